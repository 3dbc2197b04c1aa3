"""Under the linear kernel, solving for w itself where that is faster than the kernel solver."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows
from widemargin._data.design import compressed, design_of
from widemargin._formulations.formulation import Formulation, Solver, one_by_one
from widemargin._formulations.tasks import Tasks
from widemargin._gram.gram import Gram
from widemargin._gram.squares import Squares
from widemargin._runtime.properties import cached_property
from widemargin._solvers.control import Settings
from widemargin._solvers.linear import LinearProblem, LinearSolution, Point, solve_linear
from widemargin._solvers.problems import Solutions
from widemargin._solvers.tolerance import OPTIMAL, PRECISION, STATUSES, Tolerance
from widemargin.kernels import Kernel, Linear

# The gap of a fit that nobody keeps, as a share of its `tol`: about what that violation leaves.
_ROUGH_GAP = 0.05


def by_weights(
    formulation: Formulation, kernel: Kernel, rows: Rows, C: float, epsilon: float | None
) -> Solver:
    """Return the solver of a hinge loss, or of a tube of width `epsilon`, under some kernel."""
    if isinstance(kernel, Linear) and isinstance(rows, NumericRows):
        return _ByWeights(formulation, rows, C, epsilon).solve
    return formulation.solve


@dataclass(frozen=True)
class _ByWeights:
    """A formulation on the linear solvers, held to the kernel solver's tolerance."""

    inner: Formulation
    given: NumericRows
    C: float
    epsilon: float | None

    @cached_property
    def rows(self) -> NumericRows:
        return compressed(self.given)

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        totals = tasks.subsets.sum(tasks.weights)
        if not 1e-100 < self.C * float(totals.min()) <= self.C * float(totals.max()) < 1e100:
            return self.inner.solve(tasks, gram, settings, start)
        if self._pays(tasks, gram):
            return one_by_one(tasks, start, partial(self._solve_one, gram, settings))
        found = self.inner.solve(tasks, gram, settings, start)
        if settings.purpose == "model":
            for number in np.flatnonzero(found.status == PRECISION).tolist():
                other = self._weights_alone(tasks.take([number]), settings)
                if other.relative_gap[0] <= settings.tol:
                    found.put(number, other)
        return found

    def _pays(self, tasks: Tasks, gram: Gram) -> bool:
        """Few rows, or fewer than the dense columns, make the kernel matrix the smaller problem."""
        if isinstance(gram, Squares):
            return False
        return not isinstance(self.rows, DenseRows) or tasks.subsets.sizes[0] > self.rows.width

    def _solve_one(
        self, gram: Gram, settings: Settings, task: Tasks, start: Solutions | None
    ) -> Solutions:
        problem, level = self._pose(task)
        goal = self.inner.tolerance(task, settings.tol).take(0)
        if settings.purpose == "rough":
            goal = Tolerance(gap=_ROUGH_GAP * settings.tol)
        found = solve_linear(problem, goal, settings.control, _start(problem, level, start))
        if found.status != "precision" or settings.purpose == "rough":
            return _solution(task, problem, level, found)
        if _rounding(problem, found) < goal.kkt:
            guess = Solutions.guess(task.subsets, found.multipliers)
            other = self.inner.solve(task, gram, settings, guess)
        else:
            other = self._weights_alone(task, settings)
        return replace(other, steps=other.steps + found.iterations)

    def _weights_alone(self, task: Tasks, settings: Settings) -> Solutions:
        """Where no multipliers can give the scores to within tol, w itself is still to be had."""
        problem, level = self._pose(task)
        found = solve_linear(problem, Tolerance.of_gap(settings.tol / 100), settings.control)
        solution = _solution(task, problem, level, found)
        solution.status[solution.status == OPTIMAL] = PRECISION
        return solution

    def _pose(self, task: Tasks) -> tuple[LinearProblem, float]:
        """Return the problem, and the level that was taken off its targets."""
        free = self.inner.moves_with_the_origin
        level = float(np.median(task.targets)) if free and self.epsilon is not None else 0.0
        whole = np.array_equal(task.rows, np.arange(len(self.rows)))
        design = design_of(self.rows, float(free), None if whole else task.rows)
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
