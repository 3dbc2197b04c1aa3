"""`widemargin predict`."""

import csv
import io
import re
import sys
from pathlib import Path
from typing import Any

from widemargin._cli import console, files, later_files
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.flags import FileFlags
from widemargin._cli.recipe import open_model
from widemargin._formats.atomic import atomic_write
from widemargin.io._tables.messages import counted, quoted
from widemargin.io._tables.records import Table

_FORMULA = re.compile(r"\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r]")
# Numbers, and signs alone, such as the classes + and -.
_HARMLESS = re.compile(r"[-+]+|[-+][.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?%?")


def run(
    path: Path,
    data: str,
    output: Path | None,
    flags: FileFlags,
    *,
    probabilities: bool,
    copy: tuple[str, ...],
    as_json: bool,
) -> None:
    output = None if str(output) == "-" else output
    if output:
        console.check_destination(output, path, data)
    model, recipe = open_model(path)
    if probabilities and not hasattr(model, "predict_proba"):
        raise CommandError(
            f"{path} gives no probabilities. They need a classifier trained without "
            "--no-probability."
        )
    X, table = later_files.questions(model, recipe, files.DataFile(data), flags)
    machine = later_files.after_preparation(model)
    answers = {"prediction": machine.predict(X).tolist()}
    if probabilities:
        for label, column in zip(model.classes_, machine.predict_proba(X).T, strict=True):
            answers[f"probability_{label}"] = column.tolist()
    columns = _copied(table, copy, answers) | answers
    text = _as_json(columns) if as_json else _as_csv(columns)
    if output is None:
        sys.stdout.buffer.write(text.encode())
        return
    with atomic_write(output) as stream:
        stream.write(text.encode())
    console.note(f"Wrote {counted(len(answers['prediction']), 'prediction')} to {output}.")


def _copied(table: Table | None, names: tuple[str, ...], taken: dict[str, Any]) -> dict[str, Any]:
    if table is None:
        if names:
            raise CommandError("--copy needs a table, not an svmlight file.", Exit.USAGE)
        return {}
    found = [files.find_column(name, table.written.columns) for name in names]
    for name in found:
        if name in taken:
            raise CommandError(f"The output has its own column {quoted(name)}. Rename the input's.")
    return {name: table.written[name].to_list() for name in found}


def _as_json(columns: dict[str, list[Any]]) -> str:
    rows = zip(*columns.values(), strict=True)
    return console.as_json([dict(zip(columns, row, strict=True)) for row in rows]) + "\n"


def _as_csv(columns: dict[str, list[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    writer.writerows(zip(*(map(as_text, cells) for cells in columns.values()), strict=True))
    return text.getvalue()


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    # Where lists are separated by semicolons or tabs, a spreadsheet starts a cell after each.
    return "".join(
        f"'{part}" if _FORMULA.match(part) and not _HARMLESS.fullmatch(part) else part
        for part in re.split(r"(?<=[;\t\r\n])", cell)
    )
