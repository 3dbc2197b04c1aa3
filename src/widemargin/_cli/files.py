"""Open a data file, whether it is a table or in the svmlight format."""

import io
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from widemargin._arguments import NONE, ArgumentError
from widemargin._cli.console import CommandError, Exit, note, relay
from widemargin._cli.flags import FileFlags, refuse
from widemargin._data import SparseRows
from widemargin._formats.packing import FormatError
from widemargin._formats.svmlight import is_svmlight, read_records
from widemargin._formats.text import read_blocks
from widemargin._types import Floats, Indices
from widemargin.io._tables.messages import counted, quoted
from widemargin.io._tables.reader import load_table
from widemargin.io._tables.records import Options, Schema, Table
from widemargin.io._tables.text import find_columns, match_names

# One vector of this width takes 256 MiB, and the widest public data sets fit.
MAX_COLUMNS = 2**25


class DataFile(io.BytesIO):
    """A file's bytes, read once, since a pipe cannot be read again."""

    def __init__(self, path: str) -> None:
        if path == "-" and sys.stdin.isatty():
            note("Reading standard input; end it with Ctrl-D.")
        elif path.startswith("--") and not Path(path).exists():
            raise CommandError(f"Unknown option: {path}. See --help.", Exit.USAGE)
        super().__init__(sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
        self.name = "standard input" if path == "-" else path

    def is_svmlight(self) -> bool:
        try:
            start = next(read_blocks(io.BytesIO(self.getvalue())), b"")
        except FormatError:
            return False
        return is_svmlight(start)


@dataclass(frozen=True)
class Sparse:
    X: Any
    labels: Floats
    lines: Indices
    first_index: int


def read_table(
    file: DataFile,
    flags: FileFlags,
    *,
    as_text: Sequence[str] = (),
    known: Schema | None = None,
    optional: Sequence[str] = (),
) -> Table:
    try:
        options = _options(flags, as_text)
    except ArgumentError as error:
        accepted = " or ".join(kind for kind in error.accepted if kind != NONE.description)
        text = f"--{error.name} must be {accepted}. Got {error.given} instead."
        raise CommandError(text, Exit.USAGE) from None
    table = load_table(file, options, known=known, labels=optional)
    relay(table.notices)
    return table


def _options(flags: FileFlags, as_text: Sequence[str]) -> Options:
    sheet, header = flags.sheet, flags.header_line or flags.header
    if flags.header is False:
        refuse(flags, ("header_line",), "with --no-header")
    return Options(
        separator="\t" if flags.separator in ("tab", r"\t") else flags.separator,
        decimal=flags.decimal,
        encoding=flags.encoding,
        header="auto" if header is None else header,
        sheet=int(sheet) if sheet and sheet.isdecimal() and len(sheet) < 4 else sheet,
        categorical=list(as_text),
        missing=list(flags.missing) or None,
        day_first=flags.day_first,
    )


def find_column(name: str, present: Sequence[str]) -> str:
    """Return the column of that name, or else at that position."""
    if name not in present and name.isdecimal() and 1 <= int(name) <= len(present):
        return present[int(name) - 1]
    if not match_names([name], present) and (near := get_close_matches(name, present, 1, 0.7)):
        raise CommandError(f"There is no column {quoted(name)}. Did you mean {quoted(near[0])}?")
    return find_columns([name], present)[0]


def read_sparse(file: DataFile, first_index: int | None = None, width: int | None = None) -> Sparse:
    """Read an svmlight file. The training file settles the first index for all later ones."""
    records = read_records(file)
    rows = records.rows
    lowest = int(rows.columns.min(initial=1))
    base = min(lowest, 1) if first_index is None else first_index
    if lowest < base:
        text = "index 0 occurs, but this model's indices start at 1. Add 1 to every index."
        raise records.fault_in_entry(rows.columns.argmin(), text)
    if width is None and rows.width - base > MAX_COLUMNS:
        text = (
            f"index {rows.width - 1} is above the limit of {MAX_COLUMNS:,} columns. "
            "Number the columns from 1, without gaps."
        )
        raise records.fault_in_entry(rows.columns.argmax(), text)
    needed = max(rows.width - base, width or 1)
    X = SparseRows(rows.values, rows.columns - base, rows.starts, needed).data
    X.eliminate_zeros()
    if width is not None and needed > width:
        if extra := int((X.indices >= width).sum()):
            note(f"Left out {counted(extra, 'value')} beyond the model's {width:,} columns.")
        X.resize(X.shape[0], width)
    return Sparse(X, records.labels, records.lines, base)


def shown_cells(cells: Any) -> list[str | None]:
    """Return a column as it was written, without the midnight that a worksheet adds to dates."""
    are_days = cells.str.contains(r"^\d{4}-\d\d-\d\d 00:00:00$").all()
    return list(cells.str.strip_suffix(" 00:00:00") if are_days else cells)
