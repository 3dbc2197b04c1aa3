"""One self-contained HTML page about a fitted model."""

import os
from importlib.resources import files
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from widemargin import __version__
from widemargin._extras import require
from widemargin._formats.atomic import atomic_write
from widemargin._inspection.model_of import support_count
from widemargin._inspection.scores import TITLES, Outcome, shown_number, shown_score, trivial_guess
from widemargin._inspection.settings import settings_of
from widemargin._inspection.unwrap import unwrap
from widemargin.plot import _report_parts as parts
from widemargin.plot._report_parts import Contents


def report(
    model: Any,
    X: Any,
    y: Any,
    *,
    path: str | os.PathLike[str] = "report.html",
    sample_weight: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    title: str = "Model report",
) -> None:
    """Write one HTML page, which needs no other file and runs no script, about a fitted model.

    It has the scores beside a trivial baseline, the confusion matrix or the residuals, the search,
    the margins, the important columns and the rows most at odds with the model.

    Parameters
    ----------
    model : fitted classifier or regressor
        A support vector final, or a pipeline or search that ends in one.
    X, y
        What the model was fitted to.
    path : path, default="report.html"
    sample_weight : array of shape (n_samples,), optional
        The weights of the fit.
    X_test, y_test : optional
        Rows that the model has not seen, to score it on. Without them the scores are those of the
        training rows, and the page says so.
    title : str, default="Model report"
    """
    final = unwrap(model)[0]
    if not (is_classifier(final) or is_regressor(final)):
        raise TypeError(f"report takes a classifier or a regressor, not {type(final).__name__}.")
    if (X_test is None) != (y_test is None):
        raise ValueError("Pass X_test and y_test together.")
    weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    guess = trivial_guess(y, weights, is_classification=is_classifier(final))
    scored = (X, y, weights) if X_test is None else (X_test, y_test, None)
    last = model[-1] if isinstance(model, Pipeline) else model
    contents = Contents(
        title=title,
        model=model,
        outcome=Outcome.of(model, *scored, guess),
        scope="training" if X_test is None else "test",
        X=X,
        y=np.asarray(y).ravel(),
        weights=weights,
        search=last if hasattr(last, "cv_results_") else None,
    )
    write(contents, path)


def write(contents: Contents, path: str | os.PathLike[str]) -> None:
    jinja2 = require("jinja2", extra="plot", purpose="A report")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": _shown, "count": "{:,}".format, "score": _score}
    source = files("widemargin.plot").joinpath("_report.html").read_text(encoding="utf-8")
    final, outcome = unwrap(contents.model)[0], contents.outcome
    importance = parts.important_columns(contents.model)
    page = environment.from_string(source).render(
        version=__version__,
        contents=contents,
        outcome=outcome,
        support_vectors=support_count(final),
        certificate=getattr(final, "certificate_", None),
        estimator=type(final).__name__,
        settings=settings_of(final),
        titles=TITLES,
        confusion=parts.confusion(outcome) if outcome.is_classification else None,
        pictures=parts.pictures(contents),
        importance=importance,
        set_aside=parts.set_aside(contents.model),
        odd=parts.rows_at_odds(contents, [name for name, _ in importance]),
    )
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="replace"))


def _score(value: float, name: str) -> str:
    return shown_score(name, value)


def _shown(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else shown_number(float(value))
    return "" if value is None else str(value)
