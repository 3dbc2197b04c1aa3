"""`widemargin evaluate`, `inspect` and `verify`."""

from pathlib import Path

from sklearn.base import is_classifier, is_outlier_detector

import widemargin
from widemargin._cli import console, later_files, reporting, summary
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.files import DataFile
from widemargin._cli.flags import FileFlags
from widemargin._cli.recipe import open_model
from widemargin._inspection.batched import whole
from widemargin._inspection.model_of import is_svm, model_of
from widemargin._inspection.scores import Outcome, trivial_guess
from widemargin._inspection.unwrap import unwrap

# A wider confusion matrix would wrap in a terminal.
_MOST_CLASSES_SHOWN = 12


def evaluate(
    path: Path,
    data: str,
    target: str | None,
    report: Path | None,
    flags: FileFlags,
    *,
    as_json: bool,
) -> None:
    if report:
        reporting.check(report, path, data)
    (model, recipe), file = open_model(path), DataFile(data)
    if is_outlier_detector(unwrap(model)[0]):
        raise CommandError(f"{path} is a one-class model, which has no score. Use predict.")
    rows = later_files.examples(model, recipe, file, flags, target)
    guess = recipe.guess
    if guess is None:
        guess = trivial_guess(rows.y, rows.weights, is_classification=is_classifier(model))
    predictor = later_files.after_preparation(model)
    outcome = Outcome.of(predictor, rows.X, rows.y, rows.weights, guess)
    result = summary.of_outcome(outcome)
    lines = summary.score_lines(result, "row")
    if outcome.is_classification:
        labels, counts = (array.tolist() for array in outcome.confusion())
        result["confusion"] = {"labels": labels, "counts": counts}
        if len(labels) <= _MOST_CLASSES_SHOWN:
            table = [["True \\ predicted", *labels]]
            table += [[label, *row] for label, row in zip(labels, counts, strict=True)]
            lines += ["", *console.aligned([[str(cell) for cell in row] for row in table])]
    console.show(result, lines, json=as_json)
    if report:
        reporting.of_evaluation(report, file.name, model, rows, outcome)


def inspect(path: Path, *, as_json: bool) -> None:
    facts = summary.of_model(*open_model(path))
    console.show(facts, summary.input_lines(facts) + summary.model_lines(facts), json=as_json)


def verify(path: Path, data: str, target: str | None, flags: FileFlags, *, as_json: bool) -> int:
    (model, recipe), file = open_model(path), DataFile(data)
    final, predictor = unwrap(model)[0], later_files.after_preparation(model)
    if not is_svm(final) or model_of(final).certificate is None:
        raise CommandError(
            f"{path} does not record the problem that it solves, which verify needs."
        )
    if is_outlier_detector(final):
        certificate = widemargin.verify(
            predictor, whole(later_files.questions(model, recipe, file, flags)[0])
        )
    else:
        rows = later_files.examples(model, recipe, file, flags, target)
        if (expected := recipe.training.get("rows", len(rows))) != len(rows):
            raise CommandError(
                f"{file.name} has {len(rows):,} usable rows, but the model learnt from "
                f"{expected:,}. Give verify the training file, and other rows to evaluate."
            )
        certificate = widemargin.verify(predictor, whole(rows.X), rows.y, rows.weights)
    console.show(summary.of_certificate(certificate), [str(certificate)], json=as_json)
    if certificate.converged:
        return Exit.OK
    if final.certificate_.converged:
        console.note("The fit was optimal when saved. Is this the training file, unchanged?")
    return Exit.NOT_OPTIMAL
