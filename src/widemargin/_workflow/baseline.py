"""The linear baseline, which a kernel model should beat."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from widemargin._auto.held_out import weight_unit
from widemargin._data import is_sparse
from widemargin._estimators.base import quiet
from widemargin._estimators.linear_svc import LinearSVC
from widemargin._estimators.linear_svr import LinearSVR
from widemargin._inspection.unwrap import steps, threshold_of, transformed
from widemargin._workflow.examples import Examples
from widemargin._workflow.prepared import classes_of
from widemargin.io._encoder.public import TableEncoder


def linear_machine(rows: Examples, *, has_classes: bool) -> Any:
    """Return a linear estimator that is close to logistic or least-squares regression."""
    C = 0.5 / (1 if rows.weights is None else weight_unit(rows.weights))
    if has_classes:
        return LinearSVC(C=C, penalize_intercept=False, random_state=0)
    return LinearSVR(C=C, penalize_intercept=False, loss="squared_epsilon_insensitive")


def linear_model(model: Any, rows: Examples, seconds: float | None = None) -> Pipeline | None:
    """Fit a linear machine to a model's training rows, with its class weights and threshold.

    Return None if the rows have no columns, or the time does not suffice.
    """
    (before, final), threshold = steps(model), threshold_of(model)
    if getattr(final, "kernel", None) == "precomputed":
        return None
    machine = linear_machine(rows, has_classes=classes_of(model) is not None)
    machine.set_params(max_time=seconds)
    if classes_of(model) is not None:
        weight = getattr(final, "class_weight", None)
        machine.set_params(class_weight=weight, probability=bool(threshold))
    with quiet():
        try:
            before = _plain(before, rows.X)
            machine.fit(transformed(before, rows.X), rows.y, sample_weight=rows.weights)
        except (TypeError, ValueError):  # A kernel may take any objects.
            return None
    if machine.certificate_.status == "max_time":
        return None
    last = threshold.around(machine) if threshold else machine
    return Pipeline([(str(number), step) for number, step in enumerate([*before, last])])


def _plain(before: list[Any], X: Any) -> list[Any]:
    """Return fitted steps that scale the columns, without cutting or clipping any number."""
    if len(before) == 1 and isinstance(before[0], TableEncoder):
        if before[0].scale and not before[0].pieces:
            return [before[0]._unclipped()]
        return [clone(before[0]).set_params(pieces=None, scale=True, clip=None).fit(X)]
    return before if before or is_sparse(X) else [TableEncoder(text="auto").fit(X)]
