"""In place of `liblinear.train_wrap`, for the losses of support vector machines."""

from typing import Any

import numpy as np

import widemargin
from widemargin._accelerate.calls import Call, Declined, Replacement, class_weights
from widemargin._estimators.base import quiet

# By LIBLINEAR's numbers, which differ between the primal and the dual solver of one problem.
_SOLVERS: dict[int, tuple[str, dict[str, str]]] = {
    1: ("LinearSVC", {"loss": "squared_hinge"}),
    2: ("LinearSVC", {"loss": "squared_hinge"}),
    3: ("LinearSVC", {"loss": "hinge"}),
    4: ("LinearSVC", {"multi_class": "crammer_singer"}),
    5: ("LinearSVC", {"loss": "squared_hinge", "penalty": "l1"}),
    11: ("LinearSVR", {"loss": "squared_epsilon_insensitive"}),
    12: ("LinearSVR", {"loss": "squared_epsilon_insensitive"}),
    13: ("LinearSVR", {"loss": "epsilon_insensitive"}),
}


def _fit(call: Call) -> tuple[tuple[Any, Any], object]:
    estimator = _estimator(call)
    with quiet():
        estimator.fit(call.X, call.Y, call.sample_weight)
    if estimator.n_iter_ >= call.max_iter:
        raise Declined("The fit ends at max_iter, which counts scikit-learn's own steps.")
    weights = np.atleast_2d(estimator.coef_)
    if call.bias > 0:
        weights = np.column_stack([weights, estimator.intercept_ / call.bias])
    if getattr(estimator, "multi_class", "ovr") != "ovr" and len(weights) == 1:
        weights = np.vstack([-weights, weights]) / 2  # A function for each of the two classes.
    rounds = np.full(len(weights), estimator.n_iter_, np.int32)
    return (np.asfortranarray(weights), rounds), estimator.certificate_


def _estimator(call: Call) -> Any:
    if call.solver_type not in _SOLVERS:
        raise Declined("It is not a support vector machine.")
    name, loss = _SOLVERS[call.solver_type]
    own: dict[str, Any] = {"epsilon": call.epsilon}
    if name == "LinearSVC":
        own = {"class_weight": class_weights(call.Y, call.sample_weight, call.class_weight)}
    intercept = {"intercept_scaling": call.bias} if call.bias > 0 else {"fit_intercept": False}
    shared = {"C": call.C, "tol": call.eps, "max_iter": call.max_iter}
    return getattr(widemargin, name)(**shared, **loss, **own, **intercept)


def _title(call: Call) -> str:
    name = _SOLVERS[call.solver_type][0] if call.solver_type in _SOLVERS else "LogisticRegression"
    return f"{name}.fit on {len(call.Y):,} rows"


CALLS = {
    "train_wrap": Replacement(
        "X Y is_sparse solver_type eps bias C class_weight max_iter random_seed epsilon "
        "sample_weight",
        _title,
        _fit,
    )
}
