"""Read one sheet of a workbook into a grid."""

import io
import zipfile
from typing import Any

import numpy as np
import polars as pl

from widemargin._extras import require
from widemargin.io._tables.messages import listed, quoted
from widemargin.io._tables.records import Grid, Reading
from widemargin.io._tables.source import check_unpacked_size
from widemargin.io._tables.text import match_names

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ZIP_ERRORS = (zipfile.BadZipFile, NotImplementedError, UnicodeError)


def read_sheet(content: bytes, reading: Reading) -> Grid:
    fastexcel = require("fastexcel", extra="cli", purpose="Reading an Excel workbook")
    reading.unit = "row"
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_unpacked_size(sum(part.file_size for part in archive.infolist()), reading)
        book = fastexcel.read_excel(content)
        name = _choose_sheet(book, reading)
        cells = _cells(book, name)
    except BaseException as error:
        # The reader is Rust, and its panics are of a class that is no Exception and has no import.
        panic = type(error).__name__ == "PanicException"
        if not (panic or isinstance(error, (*_ZIP_ERRORS, fastexcel.FastExcelError))):
            raise
        raise reading.error(
            "this is not a readable workbook: it is damaged, locked by a password, or another "
            "kind of archive. Unpack it, or save it again as .xlsx or CSV."
        ) from error
    if cells.is_empty():
        raise reading.error(f"the sheet {quoted(name)} is empty.")
    return Grid(cells, np.arange(1, cells.height + 1), np.full(cells.height, cells.width), None)


def _choose_sheet(book: Any, reading: Reading) -> str:
    names: list[str] = book.sheet_names
    if not names:
        raise reading.error("this workbook has no sheets, so it is damaged. Save it again.")
    wanted = reading.options.sheet
    if wanted is None:
        sizes = {name: _size(book, name) for name in names} if len(names) > 1 else {names[0]: 1}
        # A sheet a tenth the size of another is a cover or a page of notes.
        chosen = next(name for name in names if 10 * sizes[name] >= max(sizes.values()))
        if others := [name for name in names if name != chosen]:
            text = f"Read the sheet {quoted(chosen)}, not {listed(others)}. For another, pass"
            reading.note(text, "sheet", others[0])
        return chosen
    if isinstance(wanted, str) and (found := match_names([wanted], names)):
        return found[wanted]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    text = f"there is no sheet {wanted!r}. The sheets are {listed(names, 30)}. Pass one, as in"
    raise reading.error(text, "sheet", names[0])


def _size(book: Any, name: str) -> int:
    sheet = book.load_sheet(name, header_row=None, dtypes="string")
    return int(sheet.total_height * sheet.width) if sheet.visible == "visible" else 0


def _cells(book: Any, name: str) -> pl.DataFrame:
    text, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float")
    )
    return pl.DataFrame([_exact(text[column], numbers[column]) for column in text.columns])


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Restore the digits that are lost when a numeric cell is turned into text."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text).alias(text.name)
