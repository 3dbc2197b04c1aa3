"""`widemargin predict`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from widemargin._cli import console, files, later_files
from widemargin._cli.answers import Answers, format_for
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.flags import FileFlags
from widemargin._cli.recipe import open_model
from widemargin._formats.atomic import atomic_write
from widemargin._inspection.batched import apply
from widemargin.io._tables.messages import counted, quoted


def run(
    path: Path,
    data: str,
    output: Path | None,
    flags: FileFlags,
    *,
    probability: bool,
    copy: tuple[str, ...],
    as_json: bool,
) -> None:
    output = None if str(output) == "-" else output
    as_bytes = format_for(output, as_json=as_json)
    if output:
        console.check_destination(output, path, data)
    model, recipe = open_model(path)
    if probability and not hasattr(model, "predict_proba"):
        raise CommandError(
            f"{path} gives no probabilities. They need a classifier trained without "
            "--no-probability."
        )
    X, cells = later_files.questions(model, recipe, files.DataFile(data), flags)
    answers = _answers(later_files.after_preparation(model), X, probability)
    content = as_bytes(_copied(cells, copy, answers) | answers)
    if output is None:
        sys.stdout.buffer.write(content)
        return
    with atomic_write(output) as stream:
        stream.write(content)
    console.note(f"Wrote {counted(len(answers['prediction']), 'prediction')} to {output}.")


def _answers(predictor: Any, X: Any, probability: bool) -> Answers:
    predicted = apply(predictor.predict, X)
    answers = {"prediction": predicted.tolist()}
    if probability:
        shares = apply(predictor.predict_proba, X)
        for label, column in zip(predictor.classes_, shares.T, strict=True):
            answers[f"probability_{label}"] = column.tolist()
        if differing := np.count_nonzero(predictor.classes_[shares.argmax(axis=1)] != predicted):
            console.note(
                f"In {counted(int(differing), 'row')} the prediction is not the most probable "
                "class: it follows the boundary, and the probabilities are fitted afterwards."
            )
    return answers


def _copied(cells: pl.DataFrame | None, names: tuple[str, ...], taken: Answers) -> Answers:
    if cells is None:
        if names:
            raise CommandError("--copy needs a table, not an svmlight file.", Exit.USAGE)
        return {}
    found = [files.find_column(name, cells.columns) for name in names]
    for name in found:
        if name in taken:
            raise CommandError(f"The output has its own column {quoted(name)}. Rename the input's.")
    return {name: _without_midnights(cells[name]).to_list() for name in found}


def _without_midnights(cells: pl.Series) -> pl.Series:
    """A worksheet's dates arrive with a time of day that it does not show."""
    are_days = cells.str.contains(r"^\d{4}-\d\d-\d\d 00:00:00$").all()
    return cells.str.strip_suffix(" 00:00:00") if are_days else cells
