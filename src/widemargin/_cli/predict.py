"""`widemargin predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from widemargin._auto import conformal
from widemargin._cli import console, decisions, files
from widemargin._cli.answers import Answers, format_for
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.explanations import explanations
from widemargin._cli.flags import AnswerFlags, FileFlags, refuse
from widemargin._cli.later_files import Reader
from widemargin._cli.recipe import Recipe, open_model
from widemargin._cli.steps import watching
from widemargin._formats.atomic import atomic_write
from widemargin._inspection.unwrap import threshold_of
from widemargin._types import Array
from widemargin._workflow.examples import ANOMALY, NORMAL
from widemargin._workflow.prepared import Prepared
from widemargin.io._tables.messages import counted, quoted


def run(
    path: Path,
    data: str,
    output: Path | None,
    threshold: str | None,
    wanted: AnswerFlags,
    flags: FileFlags,
    *,
    as_json: bool,
) -> None:
    output = None if str(output) == "-" else output
    as_bytes = format_for(output, as_json=as_json)
    if output:
        console.check_destination(output, path, data)
    model, recipe = open_model(path)
    reader = Reader.of(model, recipe, flags)
    _check(wanted, model, reader, path)
    model = decisions.with_threshold(model, reader.recipe, threshold)
    X, cells = reader.questions(files.DataFile(data))
    copied, prepared = _copied(cells, wanted.copy), Prepared(model, X)
    console.relay(prepared.notices)
    with watching("Predicting"):
        predicted = prepared.predictions()
        columns = _columns(prepared, predicted, recipe, wanted, is_one_class=reader.is_one_class)
        answers = {name: values.tolist() for name, values in columns}
        if wanted.explain:
            answers |= explanations(model, X, predicted, recipe, cells)
    for name in copied.keys() & answers.keys():
        raise CommandError(f"The output has its own column {quoted(name)}. Rename the input's.")
    content = as_bytes(copied | answers)
    if output is None:
        sys.stdout.buffer.write(content)
        return
    with atomic_write(output) as stream:
        stream.write(content)
    console.note(f"Wrote {counted(len(predicted), 'prediction')} to {output}.")


def _check(wanted: AnswerFlags, model: Any, reader: Reader, path: Path) -> None:
    if wanted.probability and not hasattr(model, "predict_proba"):
        raise CommandError(
            f"{path} gives no probabilities. They need a classifier trained without "
            "--no-probability."
        )
    if reader.is_one_class:
        refuse(wanted, ("top", "interval"), "on anomalies; see --scores")
    elif reader.recipe.labels:
        refuse(wanted, ("interval",), "on classes; see --top and --probability")
    else:
        refuse(wanted, ("top", "scores"), "on amounts; see --interval")
    if wanted.interval and reader.recipe.errors is None:
        raise CommandError(
            f"{path} holds no errors on held-out rows, which --interval needs. A model has them "
            "from widemargin train on at least 10 rows, until it is compressed."
        )


def _columns(
    prepared: Prepared, predicted: Array, recipe: Recipe, wanted: AnswerFlags, *, is_one_class: bool
) -> Iterator[tuple[str, Array]]:
    keeps_signs = is_one_class and recipe.normal is None  # As the model predicts in Python.
    yield "prediction", np.where(predicted == NORMAL, 1, -1) if keeps_signs else predicted
    if is_one_class and (wanted.scores or not keeps_signs):
        yield "anomaly_score", prepared.scores_of(ANOMALY)
    if wanted.interval and recipe.errors is not None:
        bounds = conformal.intervals(predicted, recipe.errors, wanted.interval)
        yield from zip(("lower", "upper"), bounds.T, strict=True)
    if not is_one_class and prepared.classes is not None:
        yield from _of_classes(prepared, prepared.classes, predicted, wanted)


def _of_classes(
    prepared: Prepared, classes: Array, predicted: Array, wanted: AnswerFlags
) -> Iterator[tuple[str, Array]]:
    likeliest = predicted
    if wanted.probability:
        shares = prepared.probabilities()
        likeliest = classes[shares.argmax(axis=1)]
        yield from zip((f"probability_{label}" for label in classes), shares.T, strict=True)
    if wanted.scores:
        yield from zip((f"score_{label}" for label in classes), prepared.scores().T, strict=True)
    if wanted.top:
        labels, values = prepared.top(wanted.top)
        what = "probability" if prepared.has_probabilities else "score"
        likeliest = labels[:, 0] if prepared.has_probabilities else likeliest
        for place in range(labels.shape[1]):
            yield f"top_{place + 1}", labels[:, place]
            yield f"top_{place + 1}_{what}", values[:, place]
    if differing := int(np.count_nonzero(likeliest != predicted)):
        rule = "the boundary, and the probabilities are fitted afterwards"
        console.note(
            f"In {counted(differing, 'row')} the prediction is not the most probable class: it "
            f"follows {'the threshold' if threshold_of(prepared.predictor) else rule}."
        )


def _copied(cells: pl.DataFrame | None, names: tuple[str, ...]) -> Answers:
    if cells is None:
        if names:
            raise CommandError("--copy needs a table, not an svmlight file.", Exit.USAGE)
        return {}
    found = [files.find_column(name, cells.columns) for name in names]
    return {name: files.shown_cells(cells[name]) for name in found}
