"""The problems that a model was asked to solve, and its answers, read from public attributes."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from checks.sweep import objectives
from checks.sweep.objectives import Objective
from checks.sweep.spaces import LONG, Columns, Expansions
from tests.kernel_oracle import coefficients_of


@dataclass(frozen=True)
class Posed:
    """One binary problem, on the training rows numbered in `used`."""

    used: np.ndarray
    objective: Objective
    space: Columns | Expansions
    free_intercept: bool


def posed(problem):
    """Return the problems in the order of a certificate's parts."""
    model, rows = problem.model, problem.rows
    params, result = model.get_params(), []
    free = params.get("fit_intercept", problem.name != "OneClassSVM")
    if free and params.get("penalize_intercept"):
        rows, free = np.column_stack([rows, np.full(len(rows), model.intercept_scaling)]), False
    for targets, weights in _targets_and_weights(problem):
        used = np.flatnonzero(weights)
        objective = _objective(problem, targets[used], weights[used])
        result.append(Posed(used, objective, _space(problem, rows, used), free))
    return result


def answer(problem, number, part):
    """Return the fitted function of a part, and its level if the model states one."""
    model = problem.model
    if problem.name.startswith("Linear"):
        return _linear_answer(model, number, part), None
    if problem.name.startswith("Nystrom"):
        own = np.zeros((len(part.space.rows), 1))
        own[part.space.centres, 0] = model.landmark_coef_[number]
        return part.space.function(own).plus(model.intercept_[number]), None
    # With more than two classes, scikit-learn's layout speaks for the earlier one of a pair.
    scale, level = LONG(-1 if len(model.intercept_) > 1 else 1), None
    own, intercept = _coefficients(problem, number)[part.used, None], model.intercept_[number]
    if problem.name == "NuSVC":  # The model was divided by rho.
        level = -part.objective.price / np.abs(own).sum() if own.any() else LONG(0)
        scale *= level
    elif problem.name == "OneClassSVM":
        level, intercept = -LONG(intercept), 0
    if isinstance(part.space, Expansions):
        return part.space.function(scale * own).plus(scale * intercept), level
    # coef_ may have been summed from the multipliers, and then has the rounding of that sum.
    bounds = np.count_nonzero(own) * np.abs(part.space.table.T) @ np.abs(scale * own)
    weights = scale * _dense(model.coef_)[number, :, None]
    f = part.space.function(weights, bounds).plus(scale * intercept)
    by_multipliers = (np.abs(scale * own) * f.score_bounds).sum()  # |w|^2 may come from them too.
    return replace(f, penalty_bound=f.penalty_bound + by_multipliers), level


def _linear_answer(model, number, part):
    coef = np.atleast_2d(model.coef_).astype(LONG)
    intercept = np.zeros(len(coef), LONG) + model.intercept_
    if model.fit_intercept and not part.free_intercept:
        coef, intercept = (
            np.column_stack([coef, intercept / model.intercept_scaling]),
            0 * intercept,
        )
    if not _is_joint(model):
        coef, intercept = coef[[number]], intercept[[number]]
    elif len(coef) == 1:  # The model is the second function less the first.
        coef, intercept = np.vstack([-coef, coef]) / 2, np.append(-intercept, intercept) / 2
    return part.space.function(coef.T).plus(intercept)


def _coefficients(problem, number):
    model, n = problem.model, len(problem.y)
    if len(model.intercept_) == 1:
        return coefficients_of(model, n)
    i, j = list(combinations(range(len(model.classes_)), 2))[number]
    layout = np.zeros((len(model.classes_) - 1, n))
    layout[:, model.support_] = _dense(model.dual_coef_)
    return np.where(problem.y == i, layout[j - 1], layout[i])


def _targets_and_weights(problem):
    model, y, weights = problem.model, problem.y, problem.weights
    if not problem.name.endswith("SVC"):
        return [(y if problem.name.endswith("SVR") else np.ones(len(y)), weights)]
    listed, classes = getattr(model, "class_weight", None) or {}, range(y.max() + 1)
    factors = np.array([listed.get(label, 1.0) for label in classes])[y]
    if _is_joint(model):
        return [(y, weights * factors)]
    if problem.name == "LinearSVC" and len(classes) > 2:
        return [(2.0 * (y == k) - 1, weights * np.where(y == k, factors, 1)) for k in classes]
    return [
        (2.0 * (y == j) - 1, weights * factors * ((y == i) | (y == j)))
        for i, j in combinations(classes, 2)
    ]


def _objective(problem, targets, weights):
    model, name = problem.model, problem.name
    if name == "HardMarginSVC":
        return objectives.margin(targets, None)
    if name in ("NuSVC", "OneClassSVM"):
        return objectives.nu_margin(targets, weights, model.nu)
    costs = model.C * weights
    if name == "NuSVR":
        return objectives.tube(targets, costs, 0, nu=model.nu)
    if _is_joint(model):
        return objectives.crammer_singer(targets, costs, targets.max() + 1)
    power = 2 if getattr(model, "loss", "").startswith("squared") else 1
    if name.endswith("SVR"):
        return objectives.tube(targets, costs, model.epsilon, power)
    return objectives.margin(targets, costs, power)


def _space(problem, rows, used):
    model = problem.model
    kernel, own, centres = getattr(model, "kernel", "linear"), rows[used], np.arange(len(used))
    if problem.name.startswith("Nystrom"):
        # The landmarks follow the problem's own rows, since they may be of a third class.
        own = np.vstack([own, _dense(model.landmarks_)])
        centres = np.arange(len(used), len(own))
    elif kernel == "linear":
        return Columns(own, getattr(model, "penalty", "l2") == "l1")
    settings = (kernel, model.gamma, model.coef0, model.degree)
    if kernel == "linear":
        settings = ("poly", 1.0, 0.0, 1)
    elif not isinstance(kernel, str):
        settings = ("laplacian", kernel.gamma, 0.0, 1)
    origin = rows.mean(axis=0) * (not sp.issparse(problem.X))
    return Expansions(own, len(used), centres, origin, *settings)


def _is_joint(model):
    return getattr(model, "multi_class", "") == "crammer_singer"


def _dense(matrix):
    return np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, float)
