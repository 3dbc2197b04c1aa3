"""Read a table, with everything that the command line needs to know about it."""

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from widemargin._formats.text import Source
from widemargin.io._tables import source as sources
from widemargin.io._tables import workbook
from widemargin.io._tables.columns import ColumnReader, as_categories, kind_of
from widemargin.io._tables.delimited import split_text
from widemargin.io._tables.layout import cut_table
from widemargin.io._tables.messages import TableError
from widemargin.io._tables.records import Options, Reading, Schema, Table
from widemargin.io._tables.text import find_columns, match_names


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
    reading = Reading(sources.name_of(source), options, known, labels)
    content = sources.content_of(source, reading)
    if isinstance(content, bytes) and content.startswith(b"PAR1\x15"):
        return _parquet(content, reading)
    if isinstance(content, bytes) and content.startswith(workbook.MAGIC):
        grid = workbook.read_sheet(content, reading)
    else:
        grid = split_text(sources.as_utf8(content, reading), reading)
    del content
    body, has_header = cut_table(grid, reading)
    body = replace(body, cells=_with_known_names(body.cells, reading))
    reader = ColumnReader(body, reading)
    kinds = _stated_kinds(body.cells.columns, reading)
    frame = pl.DataFrame([reader.read(name, kinds.get(name)) for name in body.cells.columns])
    markers = None if reader.markers is None else list(reader.markers)
    schema = Schema(
        _kinds(frame), has_header, reader.decimal, reader.day_first, markers, reader.units
    )
    return Table(frame, reader.written, body.lines, reading.notices, schema)


def _kinds(frame: pl.DataFrame) -> dict[str, str]:
    return {column.name: kind_of(column) if column.count() else "text" for column in frame}


def _with_known_names(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    found = match_names(reading.known.kinds if reading.known else (), frame.columns)
    return frame.rename({present: name for name, present in found.items() if name != present})


def _stated_kinds(names: list[str], reading: Reading) -> dict[str, str]:
    known = reading.known
    kinds = {name: known.kinds.get(name, "text") for name in names} if known else {}
    try:
        return kinds | dict.fromkeys(find_columns(reading.options.categorical, names), "text")
    except TableError as error:
        raise TableError(f"{reading.name}: {error}") from None


def _parquet(content: bytes, reading: Reading) -> Table:
    reading.unit = "row"
    try:
        frame = _with_known_names(pl.read_parquet(io.BytesIO(content)), reading)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise reading.error(f"the Parquet data is damaged or cut short ({error}).") from error
    if frame.is_empty():
        raise reading.error("there are no rows of data.")
    flat = [c for c in frame if not c.dtype.is_nested() and c.dtype not in (pl.Binary, pl.Duration)]
    written = pl.DataFrame([column.cast(pl.String) for column in flat])
    kinds = _stated_kinds(frame.columns, reading)
    frame = frame.with_columns(as_categories(c) for c in written if kinds.get(c.name) == "text")
    return Table(frame, written, np.arange(1, frame.height + 1), [], Schema(_kinds(frame)))
