"""`widemargin evaluate`."""

from pathlib import Path
from typing import Any

from widemargin._cli import console, decisions, reporting, summary
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.files import DataFile
from widemargin._cli.flags import FileFlags
from widemargin._cli.later_files import Reader
from widemargin._cli.recipe import open_model
from widemargin._cli.steps import watching
from widemargin._workflow.assessment import assess
from widemargin._workflow.scores import Outcome, Terms

# A wider confusion matrix would wrap in a terminal.
_MOST_CLASSES_SHOWN = 12


def run(
    path: Path,
    data: str,
    report: Path | None,
    flags: FileFlags,
    *,
    target: str | None,
    threshold: str | None,
    normal: tuple[str, ...],
    as_json: bool,
) -> None:
    if report:
        reporting.check(report, path, data)
    (model, recipe), file = open_model(path), DataFile(data)
    reader = Reader.of(model, recipe, flags)
    if normal and not reader.is_one_class:
        raise CommandError("--normal has no effect except on a model of anomalies.", Exit.USAGE)
    model = decisions.with_threshold(model, reader.recipe, threshold)
    rows = reader.examples(file, target, normal)
    with watching("Scoring"):
        assessment = assess(model, rows, recipe.terms(Terms.for_model(model, rows)), "given")
    console.relay(assessment.prepared.notices)
    result = summary.of_assessment(assessment)
    result["cautions"] = summary.of_cautions(assessment.cautions)
    lines = summary.score_lines(result, "row")
    if assessment.outcome.is_classification:
        result |= _by_class(assessment.outcome)
        lines += _confusion_lines(**result["confusion"])
    console.show(result, lines, json=as_json)
    for line in summary.caution_lines(result["cautions"]):
        console.note(line)
    if report:
        reporting.of_evaluation(report, file.name, assessment)


def _by_class(outcome: Outcome) -> dict[str, Any]:
    labels, counts = (array.tolist() for array in outcome.confusion())
    return {"confusion": {"labels": labels, "counts": counts}, "by_class": outcome.by_class()}


def _confusion_lines(labels: list[Any], counts: list[list[int]]) -> list[str]:
    if len(labels) > _MOST_CLASSES_SHOWN:
        return []
    table = [["True \\ predicted", *labels]]
    table += [[label, *row] for label, row in zip(labels, counts, strict=True)]
    return ["", *console.aligned([[str(cell) for cell in row] for row in table])]
