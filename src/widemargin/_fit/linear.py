"""Linear classifiers and regressors, as problems for the linear solvers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from widemargin._data import NumericRows
from widemargin._data.design import Design, centred, compressed, design_of
from widemargin._runtime import blas, threads
from widemargin._solvers.certificate import Certificate, combine
from widemargin._solvers.control import Control
from widemargin._solvers.linear import LinearProblem, LinearSolution, Point, solve_linear
from widemargin._solvers.linear.crammer_singer import solve_crammer_singer
from widemargin._solvers.tolerance import Tolerance
from widemargin._types import Floats, Indices


@dataclass(frozen=True)
class LinearMachine:
    """Linear functions, one per row of `weights`, whose last column is the intercept."""

    weights: Floats
    support: Indices
    multipliers: Floats
    certificate: Certificate
    iterations: int


@dataclass(frozen=True)
class LinearTrainer:
    """How to pose and solve a linear machine. `bias` is the constant feature, 0 for none."""

    bias: float
    free_intercept: bool
    squared: bool
    goal: Tolerance
    control: Control
    start: LinearMachine | None = None

    def regress(
        self, rows: NumericRows, targets: Floats, costs: Floats, epsilon: float
    ) -> LinearMachine:
        design, centre = self._design(rows, costs)
        problem = LinearProblem(design, targets, costs, epsilon, self.squared, self.free_intercept)
        return self._solve_each(1, lambda _: problem, centre)

    def one_vs_rest(
        self, rows: NumericRows, codes: Indices, costs: Floats, class_factors: Floats, l1: bool
    ) -> LinearMachine:
        """With more than two classes, a class's factor applies only where it is the "one"."""
        design, centre = self._design(rows, costs)
        binary = len(class_factors) == 2

        def pose(index: int) -> LinearProblem:
            positive = codes == index + binary
            rest = class_factors[0] if binary else 1.0
            weighted = costs * np.where(positive, class_factors[index + binary], rest)
            labels = np.where(positive, 1.0, -1.0)
            return LinearProblem(
                design, labels, weighted, None, self.squared, self.free_intercept, l1
            )

        return self._solve_each(1 if binary else len(class_factors), pose, centre)

    def crammer_singer(
        self, rows: NumericRows, codes: Indices, costs: Floats, class_factors: Floats
    ) -> LinearMachine:
        """With two classes, the result is the second function less the first."""
        design, centre = self._design(rows, costs)
        binary = len(class_factors) == 2
        costs = costs * class_factors[codes]
        problem = LinearProblem(
            design, codes.astype(float), costs, free_intercept=self.free_intercept
        )
        start = self._start(problem, centre, 1 if binary else len(class_factors), slice(None))
        if start is None:
            start = Point(np.zeros((len(class_factors), design.width)))
        elif binary:
            halves, known = np.array([[-0.5], [0.5]]), start.multipliers
            start = Point(halves * start.weights, None if known is None else halves * known)
        self.control.expect(1)
        found = solve_crammer_singer(problem, self.goal, self.control, start)
        self.control.finish()
        weights, multipliers = found.weights, found.multipliers
        if binary:
            weights, multipliers = np.diff(weights, axis=0), np.diff(multipliers, axis=0)
        return self._machine(weights, multipliers, [found], centre)

    def _design(self, rows: NumericRows, costs: Floats) -> tuple[Design, Floats]:
        """A free intercept absorbs a shift of the rows, so it lets them be centred."""
        rows, centre = centred(rows, costs) if self.free_intercept else (rows, np.zeros(rows.width))
        return design_of(compressed(rows), self.bias), centre

    def _solve_each(
        self, count: int, pose: Callable[[int], LinearProblem], centre: Floats
    ) -> LinearMachine:
        def solve(index: int) -> LinearSolution:
            problem = pose(index)
            start = self._start(problem, centre, count, index)
            solution = solve_linear(problem, self.goal, self.control, start)
            self.control.finish()
            return solution

        self.control.expect(count)
        with blas.single_threaded():
            found = threads.map_jobs(solve, range(count), self.control.stop)
        weights = np.array([solution.weights for solution in found])
        return self._machine(weights, [solution.multipliers for solution in found], found, centre)

    def _start(
        self, problem: LinearProblem, centre: Floats, count: int, index: int | slice
    ) -> Point | None:
        """Return the earlier solution of some functions, as far as it fits the new problem."""
        earlier = self.start
        if earlier is None or earlier.weights.shape != (count, problem.design.width):
            return None
        weights = earlier.weights[index].copy()
        intercept = weights[..., -1] + weights[..., :-1] @ centre
        weights[..., -1] = intercept / self.bias if self.bias else 0.0
        if earlier.support.max(initial=0) >= len(problem.costs):
            return Point(weights)
        multipliers = np.zeros((*weights.shape[:-1], len(problem.costs)))
        multipliers[..., earlier.support] = earlier.multipliers[index]
        return Point(weights, multipliers)

    def _machine(
        self,
        weights: Floats,
        multipliers: Floats | Sequence[Floats],
        found: Sequence[LinearSolution],
        centre: Floats,
    ) -> LinearMachine:
        weights[:, -1] = self.bias * weights[:, -1] - weights[:, :-1] @ centre
        support = np.flatnonzero(np.any([row != 0 for row in multipliers], axis=0))
        return LinearMachine(
            weights,
            support,
            np.array([row[support] for row in multipliers]),
            combine([solution.certificate for solution in found]),
            max(solution.iterations for solution in found),
        )


def linear_scores(rows: NumericRows, coef: Floats, intercept: Floats) -> Floats:
    """Return float64 scores of shape (rows, functions), without widening float32 rows."""
    if len(coef) > 2 and rows.local and rows.values.dtype == np.float64:
        return np.asarray(rows.data @ coef.T + intercept)
    design = design_of(rows, 1.0)
    return np.column_stack([design.times(w) for w in np.column_stack([coef, intercept])])
