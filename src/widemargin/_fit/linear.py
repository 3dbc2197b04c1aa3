"""Fitting a linear model: one function, or one per class."""

from dataclasses import replace

import numpy as np

from widemargin._data import DenseRows, NumericRows
from widemargin._data.dataset import Dataset
from widemargin._data.design import centred, compressed, design_of, on_columns, used_columns
from widemargin._fit.calibration import sigmoids_by_refitting
from widemargin._formulations.linear import CrammerSinger, LinearLoss
from widemargin._model.model import Model
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.control import Control, Settings
from widemargin._solvers.linear.crammer_singer import solve_crammer_singer
from widemargin._solvers.linear.driver import solve_linear
from widemargin._solvers.linear.one_vs_rest import OneVsRest, solve_one_vs_rest
from widemargin._solvers.linear.problem import LinearProblem, LinearSolution, Point, certify
from widemargin._solvers.tolerance import STATUSES, Tolerance
from widemargin._types import Floats, Indices


def fit_linear(
    loss: LinearLoss, data: Dataset, settings: Settings, start: Model | None = None
) -> Model:
    """Fit on numeric rows. `start` is used as far as it fits the new problem."""
    rows, costs = data.rows, loss.C * data.weights
    assert isinstance(rows, NumericRows)
    if (used := used_columns(rows)) is not None:
        if start is not None and start.weights is not None:
            fits = start.weights.shape[1] == rows.width
            start = replace(start, weights=start.weights[:, used] if fits else None)
        model = fit_linear(loss, replace(data, rows=on_columns(used, rows)), settings, start)
        weights = np.zeros((len(model.intercepts), rows.width))
        weights[:, used] = model.weights
        return replace(model, weights=weights, basis=DenseRows(np.empty((0, rows.width))))
    # A free intercept absorbs a shift of the rows, so it lets them be centred.
    rows, centre = centred(rows, costs) if loss.free_intercept else (rows, np.zeros(rows.width))
    design = design_of(compressed(rows), loss.bias)
    problem = LinearProblem(
        design, data.targets, costs, loss.epsilon, loss.squared, loss.free_intercept, loss.l1
    )
    point = None if start is None else _start(start, data, loss.bias, centre)
    goal, control = Tolerance.of_gap(settings.tol), settings.control
    if data.class_factors is not None and not isinstance(loss, CrammerSinger):
        found = solve_one_vs_rest(OneVsRest(problem, data.class_factors), goal, control, point)
    else:
        control.expect(1)
        if data.class_factors is None:
            found = [solve_linear(problem, goal, control, point and point.take(0))]
        else:
            joint = replace(problem, costs=loss.C * data.costs)
            found = [_solve_jointly(joint, data.n_classes, goal, control, point)]
        control.finish()
    weights = np.vstack([solution.weights for solution in found])
    multipliers = [row for solution in found for row in np.atleast_2d(solution.multipliers)]
    support = np.flatnonzero(np.any([row != 0 for row in multipliers], axis=0))
    return Model.linear(
        weights[:, :-1].copy(),
        loss.bias * weights[:, -1] - weights[:, :-1] @ centre,
        data.n_classes,
        support=support,
        squared_norms=(weights[:, :-1] ** 2).sum(axis=1),
        coefficients=np.array([row[support] for row in multipliers]),
        iterations=np.full(len(weights), max(solution.iterations for solution in found)),
        certificate=certify(found),
    )


def calibrate_linear(
    loss: LinearLoss, data: Dataset, settings: Settings, model: Model, rng: np.random.Generator
) -> tuple[Model, Certificate]:
    """Return a fitted classifier with sigmoids, and the worst certificate of it and its folds."""
    used, certificates = np.flatnonzero(data.weights), [model.certificate]

    def refit(held: Indices) -> Floats:
        weights = data.weights.copy()
        weights[used[held]] = 0
        if not (rest := replace(data, weights=weights)).costs.any():
            return np.zeros((len(model.intercepts), len(held)))
        fold = fit_linear(loss, rest, settings, model)
        certificates.append(fold.certificate)
        return fold.scores(data.rows)[:, used[held]]

    sigmoids = sigmoids_by_refitting(refit, data.codes[used], data.weights[used], rng)
    worst = max(filter(None, certificates), key=lambda found: STATUSES.index(found.status))
    return replace(model, sigmoids=sigmoids), worst


def _solve_jointly(
    problem: LinearProblem, n_classes: int, goal: Tolerance, control: Control, start: Point | None
) -> LinearSolution:
    """With two classes, the model's one function is the second less the first."""
    if start is None:
        start = Point(np.zeros((n_classes, problem.design.width)))
    elif n_classes == 2:
        halves, known = np.array([[-0.5], [0.5]]), start.multipliers
        start = Point(halves * start.weights, None if known is None else halves * known)
    found = solve_crammer_singer(problem, goal, control, start)
    if n_classes > 2:
        return found
    weights, multipliers = np.diff(found.weights, axis=0), np.diff(found.multipliers, axis=0)
    return replace(found, weights=weights, multipliers=multipliers)


def _start(earlier: Model, data: Dataset, bias: float, centre: Floats) -> Point | None:
    weights, count = earlier.weights, data.n_classes if data.n_classes > 2 else 1
    if weights is None or weights.shape != (count, len(centre)):
        return None
    last = (earlier.intercepts + weights @ centre) / bias if bias else np.zeros(count)
    same_rows = earlier.support.max(initial=0) < len(data.rows)
    multipliers = earlier.table(len(data.rows)) if same_rows else None
    return Point(np.column_stack([weights, last]), multipliers)
