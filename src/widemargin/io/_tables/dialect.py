"""The separator and the quotation mark. CleverCSV chooses among those that make sense."""

import re
from collections import Counter

import clevercsv

from widemargin.io._tables.grid import kinds_of

SPACES = " "
NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", SPACES: "spaces"}
# A control character that text does not contain. As a separator it means "one column", and it also
# joins the fields of a line once they are split.
NONE = "\x1f"

_SAMPLE_CHARACTERS = 1 << 20
_NAME = re.compile(r"[^,;|\t]+")
_FIELD = "quotedfield"
_QUOTED = re.compile(r'(?<![^,;|\s])"(?:[^"]++|"")*+"(?![^,;|\s])')


def find_dialect(text: str, separator: str | None) -> tuple[str, str]:
    lines = _sample(text)
    offered = [separator] if separator else _candidates(lines)
    sample = "\n".join(re.sub(" +", " ", line.strip(" ")) for line in lines)
    found = clevercsv.Detector().detect(sample, offered, method="consistency")
    chosen = found.delimiter if found and found.delimiter else [*offered, NONE][0]
    # An apostrophe counts only if it encloses whole fields, and they have no other quotes.
    encloses = re.search(rf"(?m)(?:^|{re.escape(chosen)}) ?'.*'(?:$|{re.escape(chosen)})", sample)
    is_single = found and found.quotechar == "'" and encloses and not _QUOTED.search(text[:9999])
    return chosen, "'" if is_single else '"'


def _sample(text: str) -> list[str]:
    """Return lines from the top and from below any preamble, with a word for each quoted field."""
    end = text.find("\n", _SAMPLE_CHARACTERS)
    lines = _QUOTED.sub(_FIELD, text if end < 0 else text[:end]).replace("\0", "").split("\n")
    lines = [line for line in lines if line.strip() and not re.match(r"```|[+|: ]*[-=]{3}", line)]
    lines = [line for line in lines if not line.startswith(("#", "%"))] or lines
    count = min(30, 1 + 30_000 * len(lines) // (1 + sum(map(len, lines))))
    return lines[:count] + lines[max(count, len(lines) // 2) :][: 2 * count]


def _candidates(lines: list[str]) -> list[str]:
    values = kinds_of([*lines, *(word for line in lines for word in line.split()[:50])])
    is_named = lines and lines[0] not in values and _NAME.fullmatch(lines[0])
    if len(lines) < 2 or (is_named and set(lines[1:]) <= values.keys()):  # One column
        return [mark for mark in ",;\t|" if lines and mark in lines[0]]
    counts = {mark: [line.count(mark) for line in lines] for mark in "\t,;|"}
    # A character in fewer lines than this is part of some values.
    counts = {mark: n for mark, n in counts.items() if 4 * sum(map(bool, n)) >= len(lines)}
    if _may_be_spaced(lines, values, list(counts)):
        counts = {SPACES: [len(line.split()) for line in lines]} | counts
    # One that splits every line alike, names and all, needs no rival; and text holds no tabs.
    even = [mark for mark, n in counts.items() if len(set(n)) == 1]
    return even[:1] if "\t" in even else even or list(counts)


def _may_be_spaced(lines: list[str], values: dict[str | None, str], rivals: list[str]) -> bool:
    """Tell whether spaces may be the separator.

    Spaces also stand between words, so this needs numbers or aligned columns as evidence.
    """
    rows, half = [line.split()[:50] for line in lines], len(lines) / 2
    if sum(len(row) > 1 for row in rows) < half:
        return False
    is_aligned = sum("  " in line.strip() for line in lines) >= half
    if rivals == ["\t"]:  # Tabs may be just some of the gaps, or come in runs.
        parts = [part.split() for part in lines[-1].split("\t") if " " in part.strip()]
        is_ragged = len({line.count("\t") for line in lines}) > 1 == len(set(map(len, rows)))
        are_numbers = parts and all(values.get(x) == "number" for part in parts for x in part[:50])
        return is_ragged or is_aligned or bool(are_numbers)
    if rivals:
        return rivals == [","] and all(x in values for row in rows[-3:] for x in row if "," in x)
    count = max(Counter(map(len, rows)).values())
    has_values = any(word in values or word == _FIELD for row in rows for word in row)
    return is_aligned or (count >= half and has_values and _FIELD not in lines[1:])
