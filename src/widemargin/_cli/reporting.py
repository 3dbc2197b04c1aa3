"""The --report flag."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from widemargin._cli import summary
from widemargin._cli.console import check_destination, note
from widemargin._cli.recipe import Recipe
from widemargin._cli.steps import watching
from widemargin._extras import require
from widemargin._workflow.assessment import Assessment, assess
from widemargin._workflow.cautions import Caution
from widemargin._workflow.examples import Examples

if TYPE_CHECKING:
    from widemargin._workflow.training import Trained


def check(path: Path, *others: str | Path) -> None:
    check_destination(path, *others)
    for module in ("matplotlib", "jinja2"):
        require(module, extra="plot", purpose="--report")


def of_training(path: Path, file: str, recipe: Recipe, rows: Examples, trained: "Trained") -> None:
    subject = f"Predicting {recipe.target or 'the labels'} from"
    assessment, cautions = trained.assessment, trained.cautions
    if assessment is None and recipe.normal is None:
        assessment = assess(trained.model, rows, trained.terms, "training")
        cautions = [*cautions, *assessment.cautions]
    _write(
        path,
        cautions,
        title=f"{subject if recipe.normal is None else 'Anomalies in'} {Path(file).name}",
        model=trained.model,
        assessment=assessment,
        rows=rows,
        search=trained.tuning and trained.tuning.search,
        errors=trained.errors,
    )


def of_evaluation(path: Path, file: str, assessment: Assessment) -> None:
    _write(
        path,
        assessment.cautions,
        title=f"Evaluation on {Path(file).name}",
        model=assessment.model,
        assessment=assessment,
        rows=assessment.outcome.rows,
    )


def _write(path: Path, cautions: list[Caution], **contents: Any) -> None:
    from widemargin.plot._report.page import Contents, write

    texts = [each["text"] for each in summary.of_cautions(cautions)]
    with watching("Writing the report"):
        write(Contents(cautions=texts, **contents), path)
    note(f"Wrote the report to {path}.")
