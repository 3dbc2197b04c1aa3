"""`plot.report`."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.pipeline import Pipeline

from widemargin._inspection.unwrap import unwrap
from widemargin._runtime.gpu import on_host
from widemargin._workflow.assessment import assess
from widemargin._workflow.examples import ANOMALY, NORMAL, Examples
from widemargin._workflow.scores import Terms
from widemargin.plot._report.page import Contents, write

# By the kind of a caution.
_REMEDIES = {
    "useless": "Check the columns, or add rows.",
    "linear": "Try LinearSVC or LinearSVR.",
    "missed": 'To find more, at the price of false alarms, fit with class_weight="balanced".',
    "missed_of_many": 'To find more, fit with class_weight="balanced".',
    "unflagged": "To flag more, raise contamination.",
    "leak": "In that case, drop the column.",
    "shared": "In that case, split the rows by that column, as GroupShuffleSplit does.",
    "seen": "Pass X_test and y_test for an honest score.",
}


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

    It opens with the scores, their intervals and two baselines, and with any cautions. Then come
    the errors by class, the curves and thresholds or the residuals, the important columns, the rows
    that the model fits worst, and last the solver's certificate.

    Parameters
    ----------
    model : fitted classifier, regressor or one-class model
        A support vector machine, or a pipeline or search that ends in one.
    X, y
        What the model was fitted to. For a one-class model y is None, or -1 for each known anomaly
        and 1 for the other rows.
    path : path, default="report.html"
    sample_weight : array of shape (n_samples,), optional
        The weights of the fit.
    X_test, y_test : optional
        Rows that the model has not seen, to score it on. Without them the scores are those of the
        training rows, and the page says so.
    title : str, default="Model report"
    """
    X, y, sample_weight, X_test, y_test = map(on_host, (X, y, sample_weight, X_test, y_test))
    final = unwrap(model)[0]
    is_one_class = is_outlier_detector(final)
    if not (is_classifier(final) or is_regressor(final) or is_one_class):
        raise TypeError(f"report takes a model that predicts, not {type(final).__name__}.")
    if (X_test is None) != (y_test is None):
        raise ValueError("Pass X_test and y_test together.")
    weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    rows = replace(_examples(X, y, is_one_class), weights=weights)
    terms, assessment = Terms.for_model(model, rows), None
    if X_test is not None:
        assessment = assess(model, _examples(X_test, y_test, is_one_class), terms, "test", rows)
    elif y is not None:
        assessment = assess(model, rows, terms, "training", rows)
    last, cautions = model[-1] if isinstance(model, Pipeline) else model, []
    for each in assessment.cautions if assessment else ():
        cautions.append(f"{each.text} {_REMEDIES.get(each.kind, '')}")
    contents = Contents(
        title=title,
        model=model,
        assessment=assessment,
        cautions=cautions,
        rows=rows,
        search=last,
        errors=getattr(last, "held_out_errors_", None),
    )
    write(contents, path)


def _examples(X: Any, y: Any, is_one_class: bool) -> Examples:
    table = X if hasattr(X, "columns") else None
    if not is_one_class:
        return Examples(X, np.asarray(y).ravel(), table=table)
    if y is None:
        return Examples.unlabelled(X)
    if not np.isin(y, (-1, 1)).all():
        raise ValueError("The labels for a one-class model must be -1 for anomalies, and else 1.")
    return Examples(X, np.where(np.ravel(y) < 0, ANOMALY, NORMAL), table=table)
