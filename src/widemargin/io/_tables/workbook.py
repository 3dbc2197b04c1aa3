"""Read one sheet of a workbook into a grid."""

import datetime as dt
import inspect
import io
import re
import zipfile
from typing import Any

import numpy as np
import polars as pl
import python_calamine as calamine

from widemargin._formats.packing import refuse_archive
from widemargin.io._tables.grid import Grid
from widemargin.io._tables.messages import listed, quoted
from widemargin.io._tables.records import Reading
from widemargin.io._tables.text import match_names

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# From 0.12 on, python-calamine warns unless it is told whether to load these. We never use them.
_KNOWN = inspect.signature(calamine.CalamineWorkbook.get_sheet_by_name).parameters
_SHEET_OPTIONS = {"load_merged_cells": False} if "load_merged_cells" in _KNOWN else {}

_DAMAGE = (zipfile.BadZipFile, NotImplementedError, UnicodeError, calamine.CalamineError)


def read_sheet(content: bytes, reading: Reading, most_bytes: int) -> Grid:
    reading.unit = "row"
    try:
        if content.startswith(b"PK"):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if not any(part.filename.endswith((".xml", ".bin")) for part in parts):
                refuse_archive(content, reading.name)
            if sum(part.file_size for part in parts) > most_bytes:
                text = f"it unpacks to more than the limit of {most_bytes:,} bytes. Save it as CSV."
                raise reading.error(text)
        sheet = _choose_sheet(calamine.load_workbook(io.BytesIO(content)), reading)
        rows = sheet.to_python()
    except BaseException as error:
        # The reader is Rust, and its panics are of a class that is no Exception and has no import.
        if not (isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException"):
            raise
        if "Cell limit" in str(error):
            raise reading.error(
                f"a sheet reaches as far as {_far_corner(content)}, which is too many cells. "
                "Delete the stray cell there, to which Ctrl+End goes, and save it again."
            ) from None
        raise reading.error(
            "this is not a readable workbook: it is damaged, locked by a password, or another "
            "kind of archive. Unpack it, or save it again as .xlsx or CSV."
        ) from error
    used = [index for index, row in enumerate(rows) if row.count("") < len(row)]
    if not used:
        raise reading.error(f"the sheet {quoted(sheet.name)} is empty.")
    cells = pl.Series([_text(cell) for index in used for cell in rows[index]], dtype=pl.String)
    return Grid.of(cells, np.add(used, sheet.start[0] + 1), np.full(len(used), len(rows[0])), None)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell) if cell.is_integer() else cell)
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"{cell} 00:00:00" if type(cell) is dt.date else str(cell)


def _far_corner(content: bytes) -> str:
    """Return the last cell of the largest sheet, which an .xlsx file states."""
    book = zipfile.ZipFile(io.BytesIO(content))
    starts = b"".join(book.open(part).read(2000) for part in book.namelist()).decode("latin-1")
    corners = re.findall(r'<dimension ref="\w+:([A-Z]+)(\d+)"', starts) or [("its edge", "")]
    return "".join(max(corners, key=lambda corner: len(corner[0] + corner[1])))


def _choose_sheet(book: Any, reading: Reading) -> Any:
    names: list[str] = book.sheet_names
    if not names:
        raise reading.error("this workbook has no sheets, so it is damaged. Save it again.")
    wanted = reading.options.sheet
    if wanted is None:
        shown = [
            s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible
        ]
        sheets = [book.get_sheet_by_name(name, **_SHEET_OPTIONS) for name in shown or names]
        # A sheet a tenth the size of another is a cover or a page of notes.
        largest = max(sheet.height * sheet.width for sheet in sheets)
        chosen = next(sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest)
        if others := [name for name in names if name != chosen.name]:
            text = f"Read the sheet {quoted(chosen.name)}, not {listed(others)}. For another, pass"
            reading.note(text, "sheet", others[0])
        return chosen
    if isinstance(wanted, str) and (found := match_names([wanted], names)):
        return book.get_sheet_by_name(found[wanted], **_SHEET_OPTIONS)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return book.get_sheet_by_name(names[int(wanted) - 1], **_SHEET_OPTIONS)
    text = f"there is no sheet {wanted!r}. The sheets are {listed(names, 30)}. Pass one, as in"
    raise reading.error(text, "sheet", names[0])
