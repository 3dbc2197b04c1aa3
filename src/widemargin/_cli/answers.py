"""Writing predictions as CSV, JSON or a workbook, without letting any text run as a formula."""

import csv
import io
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from widemargin._cli import console
from widemargin._cli.console import CommandError, Exit
from widemargin._extras import require

Answers = dict[str, list[Any]]

_FORMULA = re.compile(r"\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r]")
# Numbers, and signs alone, such as the classes + and -.
_HARMLESS = re.compile(r"[-+]+|[-+][.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?%?")
# Text that a worksheet shows unchanged when it is stored as a number, unlike 007 or 1.50.
_PLAIN_NUMBER = re.compile(r"(?=.{1,11}$)(?!-0$)-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")
# CSV under one of these names would be a file that nothing opens.
_NOT_WRITTEN = (".xls", ".xlsb", ".xlsm", ".ods", ".parquet", ".gz", ".bz2", ".xz", ".zip")


def format_for(output: Path | None, *, as_json: bool) -> Callable[[Answers], bytes]:
    """Return the function that gives the bytes of a file of this name."""
    suffix = output.suffix.lower() if output else ""
    if suffix in _NOT_WRITTEN:
        text = f"Predictions are not written as {suffix}. Name a .csv, .tsv, .xlsx or .json file."
        raise CommandError(text, Exit.USAGE)
    if as_json and suffix == ".xlsx":
        raise CommandError(f"{output} names a workbook. Drop --json, or rename it.", Exit.USAGE)
    if as_json or suffix == ".json":
        return _json
    if suffix == ".xlsx":
        return _workbook
    return partial(_delimited, separator="\t" if suffix == ".tsv" else ",")


def _json(answers: Answers) -> bytes:
    rows = [dict(zip(answers, row, strict=True)) for row in zip(*answers.values(), strict=True)]
    return f"{console.as_json(rows)}\n".encode()


def _delimited(answers: Answers, separator: str) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(map(as_text, answers))
    writer.writerows(zip(*(map(as_text, cells) for cells in answers.values()), strict=True))
    return text.getvalue().encode()


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    # Where lists are separated by semicolons or tabs, a spreadsheet starts a cell after each.
    return "".join(
        f"'{part}" if _FORMULA.match(part) and not _HARMLESS.fullmatch(part) else part
        for part in re.split(r"(?<=[;\t\r\n])", cell)
    )


def _workbook(answers: Answers) -> bytes:
    xlsxwriter, stream = require("xlsxwriter", extra="cli", purpose="A workbook"), io.BytesIO()
    with xlsxwriter.Workbook(stream, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet("Predictions")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(answers) - 1, 18)
        for column, (name, cells) in enumerate(answers.items()):
            for row, cell in enumerate([name, *cells]):
                if cell is not None and _write_cell(sheet, row, column, cell) != 0:
                    raise CommandError(
                        "A worksheet holds 1,048,576 rows, and 32,767 characters in a cell, and "
                        f"row {row + 1:,} does not fit. Name a .csv file."
                    )
    return stream.getvalue()


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> Any:
    """Return 0 if the cell fits. `write` would take some text for a formula or a link."""
    if isinstance(cell, float) or _PLAIN_NUMBER.fullmatch(text := str(cell)):
        return sheet.write_number(row, column, float(cell))
    if text.startswith("<r>") and text.endswith("</r>"):  # write_string takes this for markup.
        return sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    return sheet.write_string(row, column, text)
