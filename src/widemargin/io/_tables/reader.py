"""Read a table, with everything that the command line needs to know about it."""

import io
import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from widemargin._formats.packing import FormatError, Source, name_of, refuse_archive, unpacked
from widemargin.io._tables import workbook
from widemargin.io._tables.columns import read_column
from widemargin.io._tables.conventions import Conventions
from widemargin.io._tables.delimited import decode, split_text
from widemargin.io._tables.grid import without_markers
from widemargin.io._tables.layout import cut_table
from widemargin.io._tables.messages import TableError, listed
from widemargin.io._tables.records import Options, Reading, Schema, Table
from widemargin.io._tables.text import find_columns, match_names

# Some twenty million rows of twenty numbers; anything larger belongs in Parquet.
MAX_UNPACKED_BYTES = 2 << 30

_KINDS = {"Boolean": "boolean", "Date": "date", "Datetime": "date", "Time": "time"}
_KINDS |= {"Duration": "time", "List": "vector", "Array": "vector"}


def load_table(
    source: Source,
    options: Options,
    *,
    known: Schema | None = None,
    labels: Sequence[str] = (),
) -> Table:
    """Read a table.

    With `known`, columns take the names and types that they had in training, and other columns
    stay text. `labels` names target columns: a file without a header may lack them, and without
    `known` they are typed like any other. `Table.written` has their text in either case.
    """
    reading = Reading(name_of(source), options, known, labels)
    try:
        content = b"".join(unpacked(source, lambda _: MAX_UNPACKED_BYTES))
        if content.startswith(b"PAR1\x15"):
            return _parquet(content, reading)
        if content.startswith(workbook.MAGIC):
            grid = workbook.read_sheet(content, reading, MAX_UNPACKED_BYTES)
        else:
            refuse_archive(content[:999], reading.name)
            is_text = isinstance(source, io.TextIOBase) and reading.name != "<stdin>"
            encoding = "utf-8" if is_text else options.encoding
            grid = split_text(decode(content, encoding, reading), reading)
    except FormatError as error:
        raise TableError(str(error)) from None
    del content
    body, names, has_header = cut_table(grid, reading)
    names, kinds = _as_stated(names, reading)
    file, columns, written, raw = Conventions(body, names, reading), {}, {}, {}
    for cells in file.columns():
        name = cells.name
        columns[name], raw[name] = read_column(cells, kinds.get(name), file), cells.raw
        written[name] = columns[name] if name in reading.found.with_na else cells.facts["text"]
    frame = pl.DataFrame(columns)
    schema = replace(reading.found, kinds=_kinds(frame), has_header=has_header)
    return Table(frame, pl.DataFrame(written), body.lines, reading.notices, schema, raw)


def _kinds(frame: pl.DataFrame) -> dict[str, str]:
    types = {column.name: column.dtype if column.count() else pl.String() for column in frame}
    return {
        name: "number" if dtype.is_numeric() else _KINDS.get(type(dtype).__name__, "text")
        for name, dtype in types.items()
    }


def _as_stated(names: list[str], reading: Reading) -> tuple[list[str], dict[str, str]]:
    """Return the names as training spelled them, and the kinds that need not be found."""
    known = reading.known.kinds if reading.known else {}
    spelled = {present: name for name, present in match_names(known, names).items()}
    names = [spelled.get(name, name) for name in names]
    kinds = {name: known.get(name, "text") for name in names} if known else {}
    try:
        stated = find_columns(reading.options.categorical, names)
    except TableError as error:
        raise TableError(f"{reading.name}: {error}") from None
    return names, kinds | dict.fromkeys(stated, "text")


def _parquet(content: bytes, reading: Reading) -> Table:
    reading.unit = "row"
    try:
        frame = pl.read_parquet(io.BytesIO(content))
        notes = json.loads(pl.read_parquet_metadata(io.BytesIO(content)).get("pandas", "{}"))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise reading.error(f"the Parquet data is damaged or cut short ({error}).") from error
    if frame.is_empty():
        raise reading.error("there are no rows of data.")
    frame.columns, kinds = _as_stated(frame.columns, reading)
    markers, columns, written = reading.found.missing, {}, {}
    for column in frame:
        name = column.name
        column = column.ext.storage() if isinstance(column.dtype, pl.BaseExtension) else column
        if not column.dtype.is_nested() and column.dtype not in (pl.Binary, pl.Duration):
            column = without_markers(column, markers) if markers else column
            written[name] = column.cast(pl.String)
            if kinds.get(name) == "text":
                column = written[name].str.normalize("NFC").cast(pl.Categorical)
        columns[name] = column
    frame = pl.DataFrame(columns)
    index = [name for name in notes.get("index_columns", ()) if name in frame.columns]
    if named := [name for name in index if not name.startswith("__") and not reading.known]:
        reading.note(f"pandas wrote {listed(named)} as its index, and not as data.")
    schema, lines = Schema(_kinds(frame), missing=markers), np.arange(1, frame.height + 1)
    return Table(frame, pl.DataFrame(written), lines, reading.notices, schema, index=index)
