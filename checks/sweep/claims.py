"""The problems that a model was asked to solve, and its answers, read from public attributes."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from checks.sweep import objectives
from checks.sweep.kernels import LONG, kernel_of
from checks.sweep.objectives import ROOT_2, Objective
from checks.sweep.spaces import Columns, Expansions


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
    free = params.get("fit_intercept", problem.name not in ("OneClassSVM", "SVDD"))
    if free and params.get("penalize_intercept"):
        rows, free = np.column_stack([rows, np.full(len(rows), model.intercept_scaling)]), False
    for targets, weights in targets_and_weights(problem):
        used = np.flatnonzero(weights)
        space = _space(problem, rows, used)
        objective = _objective(problem, targets[used], weights[used], space)
        result.append(Posed(used, objective, space, free))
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
    scale, level = LONG(-1 if _is_pairwise(problem) else 1), None
    own, intercept = _coefficients(problem, number)[part.used, None], model.intercept_[number]
    if problem.name == "NuSVC":  # The model was divided by rho.
        level = -part.objective.price / np.abs(own).sum() if own.any() else LONG(0)
        scale *= level
    elif problem.name == "OneClassSVM":
        level, intercept = -LONG(intercept), 0
    elif problem.name == "SVDD":
        total = model.nu * problem.weights.sum(dtype=LONG)
        scale, level, intercept = ROOT_2 / total, 2 * intercept / total, 0
    if isinstance(part.space, Expansions):
        return part.space.function(scale * own).plus(scale * intercept), level
    # coef_ may have been summed from the multipliers, and then has the rounding of that sum.
    bounds = np.count_nonzero(own) * np.abs(part.space.table.T) @ np.abs(scale * own)
    if problem.name == "SVDD":  # It has none.
        weights = part.space.table.T @ own.astype(LONG)
    else:
        weights = _dense(model.coef_)[number, :, None]
    f = part.space.function(scale * weights, bounds).plus(scale * intercept)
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
    layout = np.zeros((model.dual_coef_.shape[0], n))
    layout[:, model.support_] = _dense(model.dual_coef_)
    if not _is_pairwise(problem):
        return layout[number]
    i, j = list(combinations(range(len(model.classes_)), 2))[number]
    return np.where(problem.y == i, layout[j - 1], layout[i])


def targets_and_weights(problem):
    model, y, weights = problem.model, problem.y, problem.weights
    if not problem.name.endswith("SVC"):
        return [(y if problem.name.endswith("SVR") else np.ones(len(y)), weights)]
    listed, classes = getattr(model, "class_weight", None) or {}, range(y.max() + 1)
    factors = np.array([listed.get(label, 1.0) for label in classes])[y]
    if _is_joint(model):
        return [(y, weights * factors)]
    if problem.name == "LinearSVC" and len(classes) > 2:
        return [(2.0 * (y == k) - 1, weights * np.where(y == k, factors, 1)) for k in classes]
    if problem.name == "LSSVC" and len(classes) > 2:
        return [(2.0 * (y == k) - 1, weights * factors) for k in classes]
    return [
        (2.0 * (y == j) - 1, weights * factors * ((y == i) | (y == j)))
        for i, j in combinations(classes, 2)
    ]


def _objective(problem, targets, weights, space):
    model, name = problem.model, problem.name
    if name == "HardMarginSVC":
        return objectives.margin(targets, None)
    if name in ("NuSVC", "OneClassSVM"):
        return objectives.nu_margin(targets, weights, model.nu)
    if name == "SVDD":
        return objectives.ball(*space.diagonal(), weights, model.nu)
    costs = model.C * weights
    if name.startswith("LS"):
        return objectives.squares(targets, costs)
    if name == "QuantileSVR":
        return objectives.pinball(targets, costs, model.epsilon, model.quantile)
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
    origin = rows.mean(axis=0) * (not sp.issparse(problem.X))
    return Expansions(own, len(used), centres, kernel_of(model, origin))


def _is_pairwise(problem):
    return len(problem.model.intercept_) > 1 and problem.name != "LSSVC"


def _is_joint(model):
    return getattr(model, "multi_class", "") == "crammer_singer"


def _dense(matrix):
    return np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, float)
