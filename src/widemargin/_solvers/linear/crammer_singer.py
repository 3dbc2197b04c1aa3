"""Crammer and Singer's joint multiclass model, by Newton inside an augmented Lagrangian.

The primal is norm(W)^2 / 2 + sum C_i max_k v_ik, where v_ik = [k is not y_i] + f_k(x_i) - f_y(x_i).
Each row has shares u_i on the simplex, and multipliers beta_ik = C_i ([k is y_i] - u_ik). Arrays
have one row per class.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations, count

import numpy as np

from widemargin import _native
from widemargin._data.design import Design
from widemargin._runtime import blas
from widemargin._solvers.control import Control
from widemargin._solvers.linear.coordinate import REDUCTION, ROUND_PASSES, SLACK, until_stalled
from widemargin._solvers.linear.newton import (
    FIRST_SLOPE,
    GROWTH,
    LAST_SLOPE,
    ROUND_STEPS,
    WARM_SLOPE,
)
from widemargin._solvers.linear.problem import LinearProblem, LinearSolution, Point, evidence
from widemargin._solvers.linear.rounds import Rounds, is_small
from widemargin._solvers.linear.systems import (
    CG_PASSES,
    DIRECT_SIZE,
    conjugate_gradients,
    line_minimum,
    solve_definite,
)
from widemargin._solvers.tolerance import Tolerance
from widemargin._types import Floats, Mask

# With more weights than this, factoring for each Newton step costs more than many passes.
_NEWTON_SIZE = 256


def solve_crammer_singer(
    problem: LinearProblem, goal: Tolerance, control: Control, start: Point
) -> LinearSolution:
    """Solve from `start`, which has one row per class. The targets are class numbers."""
    kept = np.flatnonzero(problem.costs)
    joint = _Joint(problem.take(kept), len(start.weights))
    if start.multipliers is not None:
        start = Point(start.weights, start.multipliers[:, kept])
    with blas.single_threaded(), np.errstate(all="ignore"):
        rounds = Rounds(joint.design, goal, control)
        reason = rounds.follow(joint.points(start, rounds))
        solution = rounds.solution(reason, lambda: joint.measure(start.weights, joint.own))
    multipliers = np.zeros((len(start.weights), len(problem.costs)))
    multipliers[:, kept] = solution.multipliers
    return replace(solution, multipliers=multipliers)


class _Joint:
    def __init__(self, problem: LinearProblem, n_classes: int) -> None:
        self.problem, self.design, self.costs = problem, problem.design, problem.costs
        self.own = (np.arange(n_classes)[:, None] == problem.targets).astype(float)

    def points(self, start: Point, rounds: Rounds) -> Iterator[LinearSolution]:
        """Try coordinate descent first when Newton's system is large and the intercept allows."""
        large = start.weights.size > _NEWTON_SIZE and not is_small(self.design)
        if large and not self.problem.free_intercept:
            descent = self._descend(self._shares(start))
            start = yield from until_stalled(descent, start, rounds, CG_PASSES)
        shares = self._shares(start)
        yield from self._newton(start.weights, shares, rounds.aim.gap, rounds.interrupted)

    def _shares(self, start: Point) -> Floats:
        if start.multipliers is None:
            return np.asarray(self.own)
        return _on_simplex(np.asarray(self.own - start.multipliers / self.costs))

    def _descend(self, shares: Floats) -> Iterator[LinearSolution]:
        design, loss = self.design, self.problem.loss()
        weights = _sums(design, self.costs * (self.own - shares)).T.copy()
        shares, goal = shares.T.copy(), REDUCTION
        visits, norms = ROUND_PASSES * len(design), design.squared_norms
        for seed in count():
            active = np.arange(len(design))
            _native.descend_joint(
                design.native, loss, norms, shares, weights, active, visits, goal, SLACK, seed
            )
            point = self.measure(weights.T.copy(), shares.T.copy())
            goal = REDUCTION * point.measures.violation
            yield point

    def _newton(
        self, weights: Floats, shares: Floats, gap: float, interrupted: Callable[[], object]
    ) -> Iterator[LinearSolution]:
        slope = WARM_SLOPE if weights.any() else FIRST_SLOPE
        point = self.measure(weights, shares)
        while True:
            wanted = gap * point.measures.primal
            z = shares + slope * self._violations(weights)
            for steps in range(ROUND_STEPS):
                new = _on_simplex(z)
                pull = _sums(self.design, self.costs * (self.own - new))
                downhill = pull - self.problem.penalised(weights)
                enough = 0.01 * max(self._row_gap((z - shares) / slope, new), wanted)
                imbalance = np.abs(downhill[:, -1]).sum() * self.problem.free_intercept
                settled = np.vdot(downhill, downhill) + imbalance <= enough
                if (steps and settled) or interrupted():
                    break
                direction = self._direction(new > 0, slope, downhill)
                descent = float(np.vdot(downhill, direction))
                if not descent > 1e-12 * wanted:
                    break
                change = self._relative(_products(self.design, direction))
                step = self._search(z, new, change, slope, direction, descent)
                weights, z = weights + step * direction, z + step * slope * change
            shares = _on_simplex(z)
            if steps < ROUND_STEPS - 1:
                slope = min(GROWTH * slope, LAST_SLOPE)
            point = self.measure(weights, shares)
            yield point

    def measure(self, weights: Floats, shares: Floats) -> LinearSolution:
        if self.problem.free_intercept:
            shares = self._balanced(shares)
        others = shares * (1 - self.own)
        multipliers = self.costs * (self.own * others.sum(0) - others)
        violations, seen = self._violations(weights), self.problem.penalised(weights)
        mismatch = self.problem.penalised(weights - _sums(self.design, multipliers))
        worst = violations.max(0)
        primal = np.vdot(seen, seen) / 2 + self.costs @ worst
        gap = self._row_gap(violations, shares) + np.vdot(mismatch, mismatch) / 2
        violation = max((worst - violations)[shares > 1e-12].max(initial=0), np.abs(mismatch).max())
        return LinearSolution(weights, multipliers, evidence(primal, gap, violation))

    def _relative(self, scores: Floats) -> Floats:
        return np.asarray(scores - (scores * self.own).sum(0))

    def _violations(self, weights: Floats) -> Floats:
        return np.asarray(self._relative(_products(self.design, weights)) + (1 - self.own))

    def _row_gap(self, violations: Floats, shares: Floats) -> float:
        return float(self.costs @ (shares * (violations.max(0) - violations)).sum(0))

    def _balanced(self, shares: Floats) -> Floats:
        """Scale what each class gives to the others, until every class gets as much back."""
        others = shares * (1 - self.own)
        flows = (others * self.costs) @ self.own.T
        surplus = np.diag(flows.sum(0)) - flows
        scales = np.maximum(1 - np.linalg.lstsq(surplus, surplus.sum(1), rcond=1e-13)[0], 0)
        others *= (scales / max(1.0, scales.max())) @ self.own
        return np.asarray(others + self.own * (1 - others.sum(0)))

    def _search(
        self, z: Floats, at: Floats, change: Floats, slope: float, direction: Floats, descent: float
    ) -> float:
        bend = float(np.vdot(direction, self.problem.penalised(direction)))

        def derivatives(step: float) -> tuple[float, float]:
            shares = _on_simplex(z + step * slope * change)
            pull = self.costs @ ((shares - at) * change).sum(0)
            curvature = slope * self.costs @ (_centred(change, shares > 0) ** 2).sum(0)
            return step * bend + pull - descent, bend + curvature

        return line_minimum(derivatives, descent)

    def _direction(self, active: Mask, slope: float, downhill: Floats) -> Floats:
        rows = np.flatnonzero(active.sum(0) > 1)
        design, active, factors = self.design.take(rows), active[:, rows], slope * self.costs[rows]
        ridge = np.tile(self.problem.ridge, len(active))
        if downhill.size <= DIRECT_SIZE:
            hessian = _hessian(design, active, factors)
            hessian.flat[:: downhill.size + 1] += ridge
            direction = solve_definite(hessian, downhill.ravel()).reshape(downhill.shape)
        else:

            def apply(vector: Floats) -> Floats:
                scores = _products(design, vector.reshape(downhill.shape))
                return ridge * vector + _sums(design, factors * _centred(scores, active)).ravel()

            diagonal = np.concatenate([design.sum(factors * a, squares=True) for a in active])
            flat = conjugate_gradients(apply, ridge + 0.01 * diagonal, downhill.ravel())
            direction = flat.reshape(downhill.shape)
        if self.problem.free_intercept:  # Moving all intercepts together changes nothing.
            direction[:, -1] -= direction[:, -1].mean()
        return direction


def _hessian(design: Design, active: Mask, factors: Floats) -> Floats:
    """Each pair of classes that share a row is pulled together along that row."""
    hessian = np.zeros((len(active), design.width, len(active), design.width))
    factors = factors / active.sum(0)
    for a, b in combinations(range(len(active)), 2):
        if len(rows := np.flatnonzero(active[a] & active[b])):
            gram = design.take(rows).gram(factors[rows])
            hessian[a, :, a] += gram
            hessian[b, :, b] += gram
            hessian[a, :, b] = hessian[b, :, a] = -gram
    return hessian.reshape(len(active) * design.width, -1)


def _products(design: Design, weights: Floats) -> Floats:
    return np.array([design.times(row) for row in weights])


def _sums(design: Design, multipliers: Floats) -> Floats:
    return np.array([design.sum(row) for row in multipliers])


def _centred(values: Floats, active: Mask) -> Floats:
    """Apply the derivative of the projection on the simplex."""
    return np.asarray(active * (values - (active * values).sum(0) / active.sum(0)))


def _on_simplex(values: Floats) -> Floats:
    """Project each column on the simplex."""
    values = values - values.max(0)
    totals = np.cumsum(-np.sort(-values, axis=0), axis=0) - 1
    level = (totals / np.arange(1, len(values) + 1)[:, None]).max(0)
    return np.asarray(np.maximum(values - level, 0))
