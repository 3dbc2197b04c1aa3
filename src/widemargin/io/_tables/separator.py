"""Choose the separator that splits some lines most evenly, and into the most numbers and dates."""

import csv
import re
from collections import Counter

from widemargin.io._tables.header import is_value
from widemargin.io._tables.numbers import looks_numeric

SPACES = " "
NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", SPACES: "spaces"}
# Stands for "one column": the ASCII unit separator does not occur in text.
NONE = "\x1f"

# Enough lines to outvote titles and notes.
_SAMPLE_LINES = 100
_SAMPLE_BYTES = 1 << 18

_DECIMAL = re.compile(r"(?<![\d,])\d+,\d+(?![\d,])")


def choose_separator(data: bytes) -> str:
    lines = data[:_SAMPLE_BYTES].decode(errors="ignore").split("\n")
    lines = lines[:-1] if len(data) > _SAMPLE_BYTES and len(lines) > 1 else lines
    lines = [line for line in lines if line.strip()]
    lines = ([line for line in lines if not line.startswith("#")] or lines)[:_SAMPLE_LINES]
    if _is_column_of_decimals(lines):
        return NONE
    scores = {separator: _score(lines, separator) for separator in NAMES}
    if any(_outranks_commas(lines, separator) for separator in ";\t"):
        scores[","] = 0.0
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else NONE


def _is_column_of_decimals(lines: list[str]) -> bool:
    return (
        len(lines) > 1
        and not any(separator in lines[0] for separator in ",;\t")
        and all(looks_numeric(line.strip()) for line in lines[1:])
        and not looks_numeric(lines[0].split()[0])
        and all(re.fullmatch(r"\S+", line.strip()) for line in lines[1:])
    )


def _outranks_commas(lines: list[str], separator: str) -> bool:
    """Cutting "1,5" in two makes numbers as well, so these cannot speak for the comma."""
    own, commas = (_measure(_split(lines, mark))[0] for mark in (separator, ","))
    if own != commas or not own:
        return own > commas
    return 2 * sum("," in _DECIMAL.sub("", line) for line in lines) < len(lines)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line.split(separator) for line in lines]


def _score(lines: list[str], separator: str) -> float:
    if separator == SPACES:
        lines = [re.sub(r'"[^"]*"', "x", line) for line in lines]
        return max(_spaces_score(lines, gap) for gap in (r"\s+", r"\s{2,}"))
    evenness, numeric = _measure(_split(lines, separator))
    # Below this, the character is more likely part of some values than a separator.
    return evenness * (1 + numeric / 2) if evenness >= 0.25 else 0.0


def _spaces_score(lines: list[str], gap: str) -> float:
    evenness, numeric = _measure([re.split(gap, line.strip()) for line in lines])
    # Spaces also stand between words, so they need more evidence and lose every close call.
    is_table = evenness >= 0.5 and (numeric > 0 or any("  " in line.strip() for line in lines))
    return 0.65 * evenness * (1 + numeric / 2) if is_table else 0.0


def _measure(rows: list[list[str]]) -> tuple[float, float]:
    """Return the share of rows with the usual width, and of their cells that are values."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0, 0.0
    width, count = widths.most_common(1)[0]
    cells = [cell.strip() for row in rows if len(row) == width for cell in row[:50]]
    return count / len(rows), sum(map(is_value, cells)) / len(cells)
