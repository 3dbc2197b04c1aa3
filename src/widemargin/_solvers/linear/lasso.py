"""The L1 penalty with a squared hinge: proximal Newton on a growing set of columns.

The dual is max sum t beta - beta^2 / (4 C), with every entry of X' beta between -1 and 1.
"""

from collections.abc import Iterator

import numpy as np

from widemargin import _native
from widemargin._data import DenseRows, NumericRows, SparseRows
from widemargin._data.design import Design
from widemargin._solvers.linear.newton import respond
from widemargin._solvers.linear.problem import (
    LinearProblem,
    LinearSolution,
    Point,
    balanced,
    evidence,
)
from widemargin._solvers.linear.systems import line_minimum, solve_definite
from widemargin._types import Floats, Indices

# Columns that may join in one round, at least; later as many as are already in use.
_NEWCOMERS = 32
# Passes of coordinate descent on each quadratic model: enough to find most of its signs.
_PASSES = 20
# Operations to spend on solving a model exactly, per entry of its columns and at least.
_POLISH_WORK, _LEAST_POLISH_WORK = 2000, 1e8


def measure_l1(problem: LinearProblem, weights: Floats) -> LinearSolution:
    """Return the gap of some weights, against their own multipliers scaled to be feasible."""
    scores = problem.design.times(weights)
    multipliers, _ = respond(problem.loss(), problem.targets - scores)
    if problem.free_intercept:
        multipliers = balanced(problem, multipliers)
    seen, pull = problem.penalised(weights), problem.penalised(problem.design.sum(multipliers))
    scale = max(1.0, np.abs(pull).max())
    loss, gap, _, _ = _native.row_gaps(problem.loss(), scores, multipliers / scale)
    penalty = np.abs(seen).sum()
    violation = np.where(seen == 0, np.abs(pull) - 1, np.abs(pull - np.sign(seen))).max()
    found = evidence(penalty + loss, gap + penalty - seen @ pull / scale, violation)
    return LinearSolution(weights, multipliers / scale, found)


def proximal_newton(problem: LinearProblem, start: Point) -> Iterator[LinearSolution]:
    """Yield the point after each step."""
    design, weights = problem.design, start.weights
    penalties = problem.penalised(np.ones(design.width))
    while True:
        residuals = problem.targets - design.times(weights)
        multipliers, curved = respond(problem.loss(), residuals)
        gradient = -design.sum(multipliers)
        chosen, rows = _working_columns(weights, gradient, penalties), np.flatnonzero(curved)
        columns = _transposed(design.take(rows), chosen[:-1])
        factors, target = 2 * problem.costs[rows], weights.copy()
        moved, change = weights[chosen], np.zeros(len(rows))
        model = gradient[chosen], penalties[chosen]
        _native.descend_l1(columns.native, factors, *model, moved, change, _PASSES)
        slopes = model[0] + Design(columns).times(np.append(factors * change, 0.0))
        target[chosen] = _polished(columns, factors, slopes, model[1], moved)
        weights = _searched(problem, residuals, weights, target - weights, penalties)
        yield measure_l1(problem, weights)


def _working_columns(weights: Floats, gradient: Floats, penalties: Floats) -> Indices:
    """Return the columns in use and the worst violators, in order, the intercept's last."""
    chosen = weights != 0
    violation = np.where(chosen, 0, np.abs(gradient) - penalties)
    violators = np.flatnonzero(violation > 0)
    worst = np.argsort(-violation[violators], kind="stable")[: max(_NEWCOMERS, chosen.sum())]
    chosen[violators[worst]] = chosen[-1] = True
    return np.flatnonzero(chosen)


def _transposed(design: Design, columns: Indices) -> NumericRows:
    """Return a copy of some columns, and the constant one, as rows."""
    assert design.subset is not None
    constant = np.full((1, len(design)), design.bias)
    if isinstance(design.rows, DenseRows):
        return DenseRows(
            np.vstack([design.rows.values[np.ix_(design.subset, columns)].T, constant])
        )
    from scipy import sparse

    part = design.rows.data[:, columns][design.subset].T.tocsr()
    return SparseRows.from_scipy(sparse.vstack([part, sparse.csr_matrix(constant)], "csr"))


def _polished(
    columns: NumericRows, factors: Floats, slopes: Floats, penalties: Floats, weights: Floats
) -> Floats:
    """Minimise the model over the weights in use, dropping each one that reaches zero."""
    used = np.flatnonzero(weights)
    solves = int(
        max(_LEAST_POLISH_WORK, _POLISH_WORK * columns.values.size) / (len(used) ** 3 / 3 + 1e5)
    )
    if solves == 0 or len(used) == 0 or len(factors) == 0:
        return weights
    table = columns.take(used).data
    if isinstance(columns, SparseRows):
        hessian = (table.multiply(factors) @ table.T).toarray()
    else:
        hessian = (table * factors) @ table.T
    # Repeated columns make the matrix singular; the lift sends such a direction to a zero.
    hessian.flat[:: len(used) + 1] *= 1 + 1e-12
    values, signs = weights[used], np.sign(weights[used]) * penalties[used]
    downhill = -slopes[used] - signs
    for _ in range(solves):
        if len(live := np.flatnonzero(values)) == 0:
            break
        direction = solve_definite(hessian[np.ix_(live, live)], downhill[live])
        reach = np.where(direction * signs[live] < 0, -values[live] / direction, np.inf)
        step = min(1.0, reach.min())
        values[live] = np.where(reach <= step, 0.0, values[live] + step * direction)
        if step == 1:
            break
        downhill *= 1 - step
    weights[used] = values
    return weights


def _searched(
    problem: LinearProblem, residuals: Floats, weights: Floats, direction: Floats, penalties: Floats
) -> Floats:
    """Step towards the model's minimum, as far as lowers the objective with a linear penalty."""
    change, loss = problem.design.times(direction), problem.loss()
    # The penalty is convex, so its chord lies above it.
    chord = penalties @ (np.abs(weights + direction) - np.abs(weights))

    def derivatives(step: float) -> tuple[float, float]:
        pull, curvature = _native.slope_at(loss, residuals, change, step)
        return chord - pull, curvature

    descent = -derivatives(0.0)[0]
    if descent <= 1e-14 * np.abs(weights).sum() or derivatives(1.0)[0] <= 0.5 * descent:
        return weights + direction
    return weights + min(1.0, line_minimum(derivatives, descent)) * direction
