"""The svmlight format: on each line a label, then `index:value` for the values that are not 0."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from widemargin import _native
from widemargin._data import SparseRows
from widemargin._formats.packing import FormatError, Source, name_of
from widemargin._formats.text import fault_at, quoted, read_blocks, read_lines
from widemargin._types import Array, Floats, Indices

# The largest index for which the number of columns, counted from 0, fits in 32 bits.
MAX_INDEX = 2**31 - 2

# Given as a count of digits, it means as many as it takes to read the same number back.
EXACT = 0

# Numbers printed at a time: a few megabytes of text.
BATCH_NUMBERS = 2**18

# The format is recognised from this many lines, and this many bytes of each.
_LINES_JUDGED, _LINE_START = 100, 200
_NUMBER = rb"[-+]?[.\d][-+.\deE]*"
_PAIR = rb"(?:qid:\w+|[\w.]+:(?:\d+:)? ?(?:[-+]?[.\d][-+.,\deE]*|nan|-?inf))(?=[\s,;]|$)"
# Labels of any kind or none, then a pair that ends the line or is followed by another.
_ROW = re.compile(
    rb"(?:[-+\w.]+(?:, ?[-+\w.]+)*[\s,;]+(?:[^|]*\|\w* )?)?%b(?:[\s,;]*$|[\s,;]+[\w.]+:)" % _PAIR
)

_LAYOUT = "A line should look like: 1 3:0.5 7:-2"
# Variants of the format that we do not read: a pattern for the line, and the message to give.
_DIALECTS = {
    rb"[-+\w]+(, ?[-+\w]+)+\s+\w+:": (
        "this row has several labels, and multilabel data is not read. Write a file for each label."
    ),
    rb"[^|:]*\|": "this is Vowpal Wabbit's format. Drop the bars, and number the features.",
    rb"\S+\s+\d+:\d+:": "this is LIBFFM's format, field:index:value. Drop the fields.",
    rb"[-+.\d]+\s.*\b(cost|sid):": "SVMlight's cost: and sid: fields are not read. Drop them.",
    rb"[-+.\d]+\s+(?!qid:)[A-Za-z_][\w.]*:": "the features have names. Number them from 1.",
    rb"[-+.\d]+(\s+\d+:[-+.\deE]+)?[,;] ?\d+:": "the pairs need spaces between them, not commas.",
    rb"[A-Za-z_][\w.-]*\s+\d+:": "the label is a word. Number the classes.",
}


@dataclass(frozen=True)
class Records:
    """The lines of a file. A row's columns are its indices as written, and written zeros stay."""

    name: str
    leading: Floats  # (rows, numbers before the pairs)
    rows: SparseRows
    lines: Indices

    @property
    def labels(self) -> Floats:
        return self.leading[:, 0]

    def fault_in_row(self, row: int | np.integer, message: str) -> FormatError:
        return fault_at(self.name, int(self.lines[row]), message)

    def fault_in_entry(self, entry: int | np.integer, message: str) -> FormatError:
        return self.fault_in_row(np.searchsorted(self.rows.starts, entry, "right") - 1, message)


def is_svmlight(start: bytes) -> bool:
    """Tell whether the start of a text is svmlight data, or a variant of it, and not a table."""
    lines = [line.partition(b"#")[0].strip() for line in read_lines(start)[:_LINES_JUDGED]]
    lines = [line[:_LINE_START] for line in lines if line and not re.fullmatch(_NUMBER, line)]
    rows = [line for line in lines if _ROW.match(line)]
    if 2 * len(rows) <= len(lines):
        return False
    pairs = re.findall(rb"[\w.]+:[\w.:]*", b" ".join(rows))
    could_be_times = all(re.fullmatch(rb"\d\d?(?::[0-5]\d){1,2}(?:\.\d+)?", x) for x in pairs)
    widths = {len(re.split(rb"[\s,;]+", line)) for line in lines}
    has_names = lines[0] != rows[0] and len(widths) == 1 and re.search(rb"[A-Za-z]", lines[0])
    if could_be_times:
        return not (has_names or re.search(rb"\b0\d|:\d\d:|,", b" ".join(rows)))
    return not has_names


def read_records(source: Source) -> Records:
    """Read a data file, which must have a row."""
    records = scan_records(read_blocks(source), name_of(source))
    if not len(records.rows):
        raise FormatError(f"{records.name} has no rows. {_LAYOUT}")
    return records


def scan_records(
    blocks: Iterable[bytes], name: str, *, leading_count: int = 1, first_line: int = 1
) -> Records:
    """Scan blocks of whole lines, each of which has `leading_count` numbers before its pairs."""
    parts = [_native.scan_svmlight(b"", leading_count, MAX_INDEX)[0]]
    for block in blocks:
        part, line_count, fault, word = _native.scan_svmlight(block, leading_count, MAX_INDEX)
        if fault:
            line = read_lines(block)[line_count]
            raise fault_at(
                name, first_line + line_count, _explain(fault, word, line, leading_count)
            )
        part[-1][:] += first_line
        first_line += line_count
        parts.append(part)
    leading, values, indices, lengths, lines = map(np.concatenate, zip(*parts, strict=True))
    starts = np.concatenate([[0], np.cumsum(lengths)])
    rows = SparseRows(values, indices, starts, int(indices.max(initial=-1)) + 1)
    return Records(name, leading.reshape(len(rows), leading_count), rows, lines)


def print_records(
    leading: Array,
    rows: SparseRows | None = None,
    *,
    first_index: int = 0,
    leading_digits: int = EXACT,
    value_digits: int = EXACT,
    trailing_space: bool = False,
    as_stored: bool = False,
) -> Iterator[bytes]:
    """Yield the text of finite numbers: for each row, its `leading` ones and then its pairs.

    Unless `as_stored`, zeros are left out, and so are subnormal values, for which LIBSVM would
    refuse a data file.
    """
    least = sys.float_info.min * (1 if value_digits == EXACT else 2)  # Normal even once rounded.
    if rows is None:
        rows = SparseRows(np.empty(0), np.empty(0), np.zeros(len(leading) + 1), 0)
    for batch in batches(rows, leading.shape[1]):
        starts = rows.starts[batch.start : batch.stop + 1]
        entries = slice(starts[0], starts[-1])
        values = rows.values[entries].astype(np.float64, copy=False)
        kept = as_stored | (np.abs(values) >= least)
        yield _native.print_svmlight(
            np.ascontiguousarray(leading[batch], np.float64),
            values[kept],
            rows.columns[entries][kept].astype(np.int64) + first_index,
            np.append(0, np.cumsum(kept))[starts - starts[0]],
            leading_digits,
            value_digits,
            trailing_space,
        )


def batches(rows: SparseRows, extra_per_row: int) -> Iterator[slice]:
    """Cut rows into runs of about `BATCH_NUMBERS` numbers, counting some extra for each row."""
    totals = rows.starts + extra_per_row * np.arange(len(rows) + 1)
    first = 0
    while first < len(rows):
        fitting = int(np.searchsorted(totals, totals[first] + BATCH_NUMBERS, "right")) - 1
        yield slice(first, last := max(fitting, first + 1))
        first = last


def _explain(fault: str, word: bytes, line: bytes, leading_count: int) -> str:
    if re.search(rb"[\x00-\x08]", word):
        return "this is not plain text. Save the file as UTF-8 or ASCII."
    for pattern, dialect in _DIALECTS.items() if leading_count == 1 else ():
        if re.match(pattern, line.partition(b"#")[0].strip()):
            return f"{dialect} {_LAYOUT}"
    index, colon, value = word.partition(b":")
    if fault == "repeat":
        return f"index {quoted(index)} occurs twice. Keep one of its values."
    if fault == "leading":
        return _explain_leading(word, leading_count)
    if re.fullmatch(rb"\d+\s+\d+\s+\d+\s*", line):
        return "this looks like a line of sizes, as multilabel files start with. Delete it."
    if not colon:
        return f"{quoted(word)} is not an index:value pair. {_LAYOUT}"
    if not index.removeprefix(b"+").isdigit():
        return f"the index in {quoted(word)} is not a whole number of 0 or more. {_LAYOUT}"
    if float(index) > MAX_INDEX:
        return (
            f"index {quoted(index)} is above the limit of {MAX_INDEX}. "
            "Number the features from 1, or hash them into fewer."
        )
    return f"the value in {quoted(word)} {_why_no_number(value)}"


def _explain_leading(word: bytes, count: int) -> str:
    if not word or re.match(rb"([-+.\d]+|qid):", word):
        wanted = "a label" if count == 1 else f"{count} numbers"
        return f"the line should start with {wanted}, with no weight. If it is unknown, write 0."
    if re.search(rb"[,;]", word):
        return f"{quoted(word)} is not one number. Is this a table, or a decimal comma? {_LAYOUT}"
    return f"{quoted(word)} {_why_no_number(word)} A line of comment starts with #."


def _why_no_number(word: bytes) -> str:
    if re.fullmatch(rb"(?i)[-+]?(nan?|inf(inity)?|\?)?", word):
        return "is missing or infinite. Fill it in, or drop the row."
    if re.fullmatch(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", word):
        return "is too large for a 64-bit float. Rescale it."
    return "is not a number. Write numbers like -1234.5 or 1e-3, with spaces between them."
