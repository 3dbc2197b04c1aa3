"""Fill the page."""

import os
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from widemargin import __version__
from widemargin._estimators.base import quiet
from widemargin._extras import require
from widemargin._formats.atomic import atomic_write
from widemargin._inspection.model_of import support_count
from widemargin._inspection.settings import settings_of
from widemargin._inspection.unwrap import steps, threshold_of
from widemargin._types import Floats
from widemargin._workflow.assessment import Assessment
from widemargin._workflow.curves import Curves
from widemargin._workflow.examples import Examples
from widemargin._workflow.permutation import importances
from widemargin._workflow.scores import TITLES, shown_number, shown_score
from widemargin.io._encoder.public import TableEncoder
from widemargin.plot._report import pictures, tables
from widemargin.plot._report.rows import WorstRows


@dataclass(frozen=True, kw_only=True)
class Contents:
    """`rows` are the model's training rows, unless the assessment is of rows that were given later.

    Only anomalies without labels have no assessment. `errors` are those behind the intervals.
    """

    title: str
    model: Any
    assessment: Assessment | None
    cautions: list[str]
    rows: Examples
    search: Any = None
    errors: Floats | None = None

    @property
    def is_training(self) -> bool:
        return self.assessment is None or self.assessment.scope != "given"


def write(contents: Contents, path: str | os.PathLike[str]) -> None:
    jinja2 = require("jinja2", extra="plot", purpose="A report")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "number": _shown,
        "count": "{:,}".format,
        "share": lambda value: "-" if np.isnan(value) else f"{value:.1%}",
        "score": lambda value, name: shown_score(name, value),
    }
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    with quiet():  # The rows have had their warnings.
        parts = _of_model(contents) | _of_rows(contents)
    page = environment.from_string(source).render(
        version=__version__, contents=contents, titles=TITLES, **parts
    )
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="replace"))


def _of_model(contents: Contents) -> dict[str, Any]:
    before, final = steps(contents.model)
    encoders = [step for step in before if isinstance(step, TableEncoder)]
    return {
        "estimator": type(final).__name__,
        "settings": settings_of(final),
        "support_vectors": support_count(final),
        "certificate": getattr(final, "certificate_", None),
        "threshold": threshold_of(contents.model),
        "set_aside": [name for encoder in encoders for name in encoder.set_aside_],
        "candidates": tables.candidates(contents.search),
        "search": pictures.search(contents.search),
        "margins": contents.is_training and pictures.margins(contents.model, contents.rows),
        "intervals": tables.intervals(contents.errors),
    }


def _of_rows(contents: Contents) -> dict[str, Any]:
    assessment = contents.assessment
    outcome, importance = assessment and assessment.outcome, assessment and importances(assessment)
    leading = [name for name, _ in importance.falls] if importance else []
    worst = WorstRows.of(contents.model, contents.rows, leading)
    found: dict[str, Any] = {"outcome": outcome, "importance": importance, "worst": worst}
    found |= {"histogram": worst.is_of_anomalies and pictures.anomalies(-worst.agreement)}
    if assessment is None:
        return found
    found |= {"scores": assessment.table()}
    if not assessment.outcome.is_classification:
        return found | {"residuals": pictures.residuals(assessment.outcome)}
    curves = Curves.of(assessment)
    return (
        found
        | tables.of_classes(assessment.outcome)
        | {
            "curves": curves,
            "plots": pictures.curves(curves),
            "thresholds": curves.thresholds(),
        }
    )


def _shown(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else shown_number(float(value))
    return "" if value is None else str(value)
