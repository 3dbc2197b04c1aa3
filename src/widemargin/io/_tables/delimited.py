"""Split text into a grid.

Every record is first brought into strict CSV, which nearly all already are. Polars can then
split them, and each row keeps its line and its own number of fields.
"""

import io
import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import polars as pl

from widemargin.io._tables.records import Grid, Reading
from widemargin.io._tables.separator import NAMES, NONE, SPACES, choose_separator

MAX_COLUMNS = 100_000

_QUOTED = r'"(?:[^"]|"")*"'
_WORD = re.compile(r'"((?:[^"]++|"")*+)"(?![^ \t])|([^ \t]+)')
_DECORATION = r"^\s*(?:```\w*|[-=+|: ]*[-=]{3}[-=+|: ]*)?\s*$"
_TEXT = pl.col("text")


def split_text(data: bytes, reading: Reading) -> Grid:
    separator = reading.options.separator
    if hint := re.match(rb'"?sep=([ -~\t])"?[,;\t]*(?=\n)', data):
        separator, data = separator or hint[1].decode(), data[hint.end() :]
    if not data or data.isspace():
        raise reading.error("the file is empty.")
    if not separator and _is_svmlight(data):
        raise reading.error("this is svmlight data, not a table. Read it with read_svmlight.")
    if re.match(rb'\s*(?:\[\s*)?\{\s*"|\s*<(?:\?xml|!doctype|html)', data[:200], re.IGNORECASE):
        raise reading.error("this is JSON, XML or HTML. Save the table as CSV, Excel or Parquet.")
    separator = separator or choose_separator(data)
    if separator not in (",", NONE):
        reading.inform(f"Fields are separated by {NAMES.get(separator, repr(separator))}.")
    lines = pl.read_lines(data, name="text").with_row_index("line", offset=1)
    if separator == SPACES:
        return _grid(_aligned(_without_decoration(lines)), NONE, SPACES, reading)
    records = _records(lines, separator, reading) if b'"' in data else lines
    return _grid(_without_decoration(records), separator, separator, reading)


def _is_svmlight(data: bytes) -> bool:
    """Recognise a label and index:value pairs, unless the pairs could all be times of day."""
    start = re.match(rb"[-+.\d]+(?: +(?:qid|\d+):[-+.eE\d]+){2,}", data[:500])
    return start is not None and not re.fullmatch(rb"\S+(?: +\d\d?:\d\d)+", start[0])


def _without_decoration(records: pl.DataFrame) -> pl.DataFrame:
    return records.filter(~_TEXT.str.contains(_DECORATION))


def _escaped(separator: str) -> str:
    return f"\\x{ord(separator):02x}"


def _records(lines: pl.DataFrame, separator: str, reading: Reading) -> pl.DataFrame:
    """Join the lines that a quoted line break parts."""
    records = lines
    odd = lines["text"].str.count_matches('"', literal=True) % 2
    if odd.sum():
        starts = ((odd.cum_sum() - odd) % 2 == 0).cum_sum().alias("record")
        groups = lines.group_by(starts, maintain_order=True)
        records = groups.agg(pl.col("line").first(), _TEXT.str.join("\n")).drop("record")
    mark = _escaped(separator)
    field = f'(?:{_QUOTED}|[^"{mark}]*)'
    if records["text"].str.contains(f"^{field}(?:{mark}{field})*$").all():
        return records
    return _with_loose_quotes(lines["text"].to_list(), separator, reading)


def _with_loose_quotes(lines: list[str], separator: str, reading: Reading) -> pl.DataFrame:
    """Accept quotes inside a field, as in 5" disk, and spaces around a quoted field."""
    mark = _escaped(separator)
    field = re.compile(
        rf' *+(?:"((?:[^"]++|"")*+)" *(?={mark}|\n)|(?!")([^{mark}\n]*)|("[^"\n]*"[^{mark}\n]*))'
    )
    text, at, line = "\n".join(lines) + "\n", 0, 1
    numbers, rows = [], []
    while at < len(text):
        start, row = at, list[str]()
        while not row or text[at - 1] != "\n":
            if not (found := field.match(text, at)):
                raise reading.error(
                    "a quotation mark opens a value and never closes it. Close or remove it.",
                    line=line + text.count("\n", start, at),
                )
            row.append(found[1].replace('""', '"') if found[1] else found[2] or found[3] or "")
            at = found.end() + 1
        numbers.append(line)
        rows.append(row)
        line += text.count("\n", start, at)
    return pl.DataFrame({"line": numbers, "text": _strict(rows, separator)})


def _strict(rows: Iterable[list[str]], separator: str) -> list[str]:
    return [
        separator.join('"' + cell.replace('"', '""') + '"' if cell else "" for cell in row)
        for row in rows
    ]


def _aligned(lines: pl.DataFrame) -> pl.DataFrame:
    """Split at every gap, at wide gaps, or at fixed positions, whichever keeps rows even."""
    if lines.is_empty():
        return lines
    first = lines["text"][0]
    if first.startswith("# ") and len(first.split()) == len(lines["text"][-1].split()) + 1:
        lines[0, "text"] = " " + first[1:]  # Names written as a comment, as NumPy does.
    text = lines["text"].str.strip_chars()
    if text.str.contains('"', literal=True).any():
        rows = [[q.replace('""', '"') or bare for q, bare in _WORD.findall(line)] for line in text]
        if {len(row) for row in rows[1:]} == {len(rows[0]) + 1}:
            rows[0].insert(0, "")  # R writes no name above the row names.
        return lines.with_columns(text=pl.Series(_strict(rows, NONE)))
    best, evenness, width = text, -1.0, 1
    for gap in (r"\s+", r"\s{2,}|\t"):
        split = text.str.replace_all(gap, NONE)
        widths = split.str.count_matches(NONE, literal=True).to_numpy() + 1
        tally = np.bincount(widths)
        if tally.argmax() > 1 and tally.max() / len(widths) > evenness:
            best, evenness, width = split, tally.max() / len(widths), int(tally.argmax())
        if evenness == 1:
            return lines.with_columns(text=best)
    starts = _column_starts(lines["text"])
    narrowest = text.str.count_matches(r"\s{2,}").to_numpy()
    if len(starts) >= min(width, max(2, narrowest.max() + 1)) and len(starts) > 1:
        spans = pairwise([*starts, 1 << 30])
        pieces = [_TEXT.str.slice(start, end - start) for start, end in spans]
        return lines.with_columns(text=pl.concat_str(pieces, separator=NONE))
    return lines.with_columns(text=best)


def _column_starts(text: pl.Series) -> list[int]:
    """Return where columns begin: after a position that is blank on every line."""
    inked = 0
    for pattern in text.str.replace_all(r"\S", "1").str.replace_all(r"\s", "0").unique():
        inked |= int(pattern[::-1], 2)
    spans = [run.span() for run in re.finditer("1+", f"{inked:b}"[::-1])]
    # A run with nothing above it in the first line continues the values to its left.
    return [a for i, (a, b) in enumerate(spans) if i == 0 or text[0][a:b].strip()]


def _grid(records: pl.DataFrame, separator: str, shown: str, reading: Reading) -> Grid:
    if records.is_empty():
        raise reading.error("the file is empty.")
    bare = records["text"]
    if bare.str.contains('"', literal=True).any():
        bare = bare.str.replace_all(r'"[^"]*"', "")
    widths = bare.str.count_matches(separator, literal=True).to_numpy().astype(np.int64) + 1
    lines = records["line"].to_numpy().astype(np.int64)
    if widths.max() > MAX_COLUMNS:
        text = f"{widths.max():,} fields exceed the limit of {MAX_COLUMNS:,} columns."
        raise reading.error(text, line=int(lines[widths.argmax()]))
    # One runaway line must not widen every row; the layout refuses it by its count of fields.
    width = min(int(widths.max()), 2 * int(widths.mean()) + 100)
    buffer = io.BytesIO()
    buffer.write(separator.join(map(str, range(width))).encode() + b"\n")
    records.select("text").write_csv(buffer, include_header=False, quote_style="never")
    cells = pl.read_csv(
        buffer.getvalue(), separator=separator, infer_schema=False, truncate_ragged_lines=True
    )
    return Grid(cells, lines, widths, shown)
