"""The problem that the linear solvers share, and the measure of a solution.

With residuals r = t - X w, the primal is norm(w)^2 / 2 + sum C_i e_i, or e_i^2 when squared. The
excess e is max(0, t r) for labels t of -1 and +1, and max(0, abs(r) - epsilon) for regression.
The dual has one signed multiplier beta per row, and w = X' beta at the optimum.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from widemargin import _native
from widemargin._data.design import Design
from widemargin._runtime.properties import cached_property
from widemargin._solvers.certificate import Certificate, certificate_of
from widemargin._solvers.tolerance import STATUSES, Measures, Status, Tolerance
from widemargin._types import Floats, Indices

NativeLoss = tuple[Floats, Floats, float, float, float, bool]

# Against the rows' squared norm: too little to slow Newton, enough to keep its system definite.
_INTERCEPT_DAMPING = 1e-7


@dataclass(frozen=True)
class LinearProblem:
    """One linear function to fit. `targets` and `costs` hold a value for each row of `design`.

    The intercept is `design.bias` times the last weight, so a bias of 0 means none. A free
    intercept is left out of the penalty, and needs a bias of 1. `epsilon` is None for labels.
    `l1` penalises the sum of absolute weights instead, and needs a squared loss on labels.
    """

    design: Design
    targets: Floats
    costs: Floats
    epsilon: float | None = None
    squared: bool = False
    free_intercept: bool = False
    l1: bool = False

    def take(self, rows: Indices) -> "LinearProblem":
        targets, costs = self.targets[rows], self.costs[rows]
        return replace(self, design=self.design.take(rows), targets=targets, costs=costs)

    def loss(self, slope: float = 2.0) -> NativeLoss:
        """Describe the loss to native loops. An unsquared one is rounded to have this curvature."""
        cap = math.inf if self.squared else 1.0
        return self.targets, self.costs, self.epsilon or 0.0, slope, cap, self.epsilon is None

    def excess(self, residuals: Floats) -> Floats:
        """Return how far each residual is beyond the zone that costs nothing; negative inside."""
        if self.epsilon is None:
            return self.targets * residuals
        return np.abs(residuals) - self.epsilon

    def penalised(self, weights: Floats) -> Floats:
        """Return the weights that the penalty sees."""
        if not self.free_intercept:
            return weights
        seen = weights.copy()
        seen[..., -1] = 0
        return seen

    @cached_property
    def ridge(self) -> Floats:
        """The diagonal that the penalty adds to a Newton system."""
        ridge = np.ones(self.design.width)
        if self.free_intercept:
            ridge[-1] = _INTERCEPT_DAMPING / self.design.squared_norms.mean()
        return ridge


@dataclass(frozen=True)
class Point:
    """Weights, the intercept's last, and the multipliers that go with them if any are known."""

    weights: Floats
    multipliers: Floats | None = None

    def take(self, index: int) -> "Point":
        """Return one function of a point that has a row for each."""
        known = self.multipliers
        return Point(self.weights[index], None if known is None else known[index])


@dataclass(frozen=True)
class LinearSolution:
    """A point with feasible multipliers, and the evidence for it.

    The intercept is `design.bias * weights[..., -1]`. The last two fields are set at the end.
    """

    weights: Floats
    multipliers: Floats
    measures: Measures
    iterations: int = 0
    status: Status = "stopped"


def evidence(primal: float, gap: float, violation: float) -> Measures:
    primal, gap, violation = float(primal), max(float(gap), 0.0), max(float(violation), 0.0)
    return Measures(primal=primal, dual=primal - gap, gap=gap, violation=violation)


def certify(solutions: Sequence[LinearSolution], caveat: str = "") -> Certificate:
    """Return the certificate of a model that is made of some solutions."""
    each = [vars(solution.measures) for solution in solutions]
    found = Measures(**{name: np.array([one[name] for one in each]) for name in each[0]})
    return certificate_of(found, np.array([STATUSES.index(s.status) for s in solutions]), caveat)


def measure(
    problem: LinearProblem, weights: Floats, multipliers: Floats, scores: Floats, pull: Floats
) -> LinearSolution:
    """Return a point's gap, given its `scores` X w and its `pull` X' multipliers."""
    if problem.free_intercept:
        feasible = balanced(problem, multipliers)
        pull, multipliers = pull + problem.design.sum(feasible - multipliers), feasible
    loss, gap, rise, fall = _native.row_gaps(problem.loss(), scores, multipliers)
    seen, mismatch = problem.penalised(weights), problem.penalised(weights - pull)
    violation = max(rise + fall, rise, fall, np.abs(mismatch).max())
    found = evidence(float(seen @ seen) / 2 + loss, gap + float(mismatch @ mismatch) / 2, violation)
    return LinearSolution(weights, multipliers, found)


def recheck(problem: LinearProblem, point: LinearSolution, goal: Tolerance) -> LinearSolution:
    """Measure a point from the data alone, free of the rounding that running sums gather.

    A bound on the violation also makes the weights exactly X' multipliers, as a kernel model's are.
    """
    weights, pull = point.weights, problem.design.sum(point.multipliers)
    if goal.kkt < math.inf:
        weights = np.append(pull[:-1], weights[-1]) if problem.free_intercept else pull
    return measure(problem, weights, point.multipliers, problem.design.times(weights), pull)


def balanced(problem: LinearProblem, multipliers: Floats) -> Floats:
    """Shrink the heavier side until the sum is 0, sparing multipliers at a bound if possible."""
    surplus = multipliers.sum()
    if surplus == 0:
        return multipliers
    heavy = multipliers * np.sign(surplus) > 0
    inside = heavy & (np.abs(multipliers) < problem.costs)
    if not problem.squared and abs(multipliers @ inside) >= abs(surplus):
        heavy = inside
    elif abs(surplus) <= 4 * np.finfo(float).eps * abs(multipliers @ heavy):
        return multipliers
    return np.where(heavy, multipliers * max(0, 1 - surplus / (multipliers @ heavy)), multipliers)
