"""Under the linear kernel, solving for w itself where that is faster than the kernel solver."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from widemargin._data import DenseRows, NumericRows
from widemargin._data.design import design_of
from widemargin._formulations.formulation import Formulation, one_by_one
from widemargin._formulations.tasks import Tasks
from widemargin._gram.gram import Gram
from widemargin._gram.squares import Squares
from widemargin._solvers.control import Settings
from widemargin._solvers.linear.driver import solve_linear
from widemargin._solvers.linear.problem import LinearProblem, LinearSolution, Point
from widemargin._solvers.problems import Solutions
from widemargin._solvers.tolerance import OPTIMAL, PRECISION, STATUSES, Tolerance

# The gap of a fit that nobody keeps, as a share of its `tol`: about what that violation leaves.
_ROUGH_GAP = 0.05


@dataclass(frozen=True)
class LinearRoute:
    """A hinge loss, or a tube of width `epsilon`, by whichever solver suits the Gram.

    `by_dual` is the kernel solver's way. The linear solvers are held to the same tolerance.
    """

    formulation: Formulation
    by_dual: Callable[[Tasks, Gram, Settings, Solutions | None], Solutions]
    gram: Gram
    settings: Settings
    C: float
    epsilon: float | None

    def solve(self, tasks: Tasks, start: Solutions | None) -> Solutions:
        # Few rows, or fewer than the dense columns, make the kernel matrix the smaller problem.
        rows = None if isinstance(self.gram, Squares) else self._rows(tasks)
        if rows and not (isinstance(rows, DenseRows) and tasks.subsets.sizes[0] <= rows.width):
            return one_by_one(tasks, start, self._solve_one)
        found = self.by_dual(tasks, self.gram, self.settings, start)
        for number in np.flatnonzero(found.status == PRECISION).tolist():
            if self.settings.purpose == "model" and self._rows(task := tasks.take([number])):
                other = self._weights_alone(task)
                if other.relative_gap[0] <= self.settings.tol:
                    found.put(number, other)
        return found

    def _rows(self, tasks: Tasks) -> NumericRows | None:
        """Return the features, if there are any and the costs are within the solvers' range."""
        in_range = 1e-100 < self.C * float(tasks.weights.sum()) < 1e100
        return self.gram.features if in_range else None

    def _solve_one(self, task: Tasks, start: Solutions | None) -> Solutions:
        (problem, level), settings = self._pose(task), self.settings
        goal = self.formulation.tolerance(task, settings.tol).take(0)
        if settings.purpose == "rough":
            goal = Tolerance(gap=_ROUGH_GAP * settings.tol)
        found = solve_linear(problem, goal, settings.control, _start(problem, level, start))
        if found.status != "precision" or settings.purpose == "rough":
            return _solution(task, problem, level, found)
        if _rounding(problem, found) < goal.kkt:
            guess = Solutions.guess(task.subsets, found.multipliers)
            other = self.by_dual(task, self.gram, settings, guess)
        else:
            other = self._weights_alone(task)
        return replace(other, steps=other.steps + found.iterations)

    def _weights_alone(self, task: Tasks) -> Solutions:
        """Where no multipliers can give the scores to within tol, w itself is still to be had."""
        (problem, level), settings = self._pose(task), self.settings
        found = solve_linear(problem, Tolerance.of_gap(settings.tol / 100), settings.control)
        solution = _solution(task, problem, level, found)
        solution.status[solution.status == OPTIMAL] = PRECISION
        return solution

    def _pose(self, task: Tasks) -> tuple[LinearProblem, float]:
        """Return the problem, and the level that was taken off its targets."""
        free, rows = self.formulation.fit_intercept, self.gram.features
        assert rows is not None
        level = float(np.median(task.targets)) if free and self.epsilon is not None else 0.0
        whole = np.array_equal(task.rows, np.arange(len(rows)))
        design = design_of(rows, float(free), None if whole else task.rows)
        costs = self.C * task.weights
        return LinearProblem(design, task.targets - level, costs, self.epsilon, False, free), level


def _start(problem: LinearProblem, level: float, start: Solutions | None) -> Point | None:
    if start is None or not (guess := start.coefficients).any():
        return None
    if start.weights is not None and not np.isnan(start.weights).any():
        return Point(np.append(start.weights, start.intercepts - level), guess)
    weights = problem.design.sum(guess)
    weights[-1] = 0
    if problem.free_intercept:
        free = (guess != 0) & (np.abs(guess) < problem.costs)
        residuals = problem.targets - problem.design.times(weights)
        residuals -= (problem.epsilon or 0.0) * np.sign(guess)
        weights[-1] = np.median(residuals[free if free.any() else guess != 0])
    return Point(weights, guess)


def _rounding(problem: LinearProblem, found: LinearSolution) -> float:
    """Return the rounding to be expected in a score that is summed from the multipliers."""
    norms = problem.design.squared_norms
    length = np.linalg.norm(found.multipliers * np.sqrt(norms))
    return float(np.finfo(np.float64).eps * length * np.sqrt(norms.max()))


def _solution(
    task: Tasks, problem: LinearProblem, level: float, found: LinearSolution
) -> Solutions:
    weights = found.weights[:-1]
    return Solutions.guess(
        task.subsets,
        found.multipliers + 0.0,
        **vars(found.measures),
        status=STATUSES.index(found.status),
        sums=problem.design.times(np.append(weights, 0.0)),
        intercepts=level + problem.design.bias * found.weights[-1],
        squared_norms=weights @ weights,
        steps=found.iterations,
        weights=weights[None],
    )
