"""Under the linear kernel, solving for w itself where that is faster than the kernel solver."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows
from widemargin._data.design import compressed, design_of
from widemargin._formulations.formulations import SoftMargin, Tube
from widemargin._formulations.hard_margin import HardMargin
from widemargin._formulations.quadratic import gap_goal, target_unit
from widemargin._formulations.task import Formulation, Part, Settings, Task
from widemargin._gram.gram import Gram
from widemargin._solvers.linear import Goal, LinearProblem, LinearSolution, Point, solve_linear
from widemargin._solvers.smo.decomposition import SMALL_ROWS
from widemargin._types import Floats
from widemargin.kernels import Kernel, Linear

# The gap of a fit that nobody keeps, as a share of its `tol`: about what that violation leaves.
_ROUGH_GAP = 0.05


def routed(formulation: Formulation, kernel: Kernel, rows: Rows) -> Formulation:
    """Return the same objective, solved with whatever help the rows behind its Gram give."""
    if not isinstance(rows, NumericRows):
        return formulation
    linear = isinstance(kernel, Linear)
    if isinstance(formulation, HardMargin) and rows.local:
        return replace(formulation, rows=rows, linear=linear)
    if linear and isinstance(formulation, SoftMargin | Tube):
        return ByWeights(formulation, compressed(rows))
    return formulation


@dataclass(frozen=True)
class ByWeights:
    """A formulation on the linear solvers, held to the kernel solver's stopping rule."""

    inner: SoftMargin | Tube
    rows: NumericRows

    @property
    def moves_with_the_origin(self) -> bool:
        return self.inner.moves_with_the_origin

    def check(self, task: Task) -> None:
        self.inner.check(task)

    def fit(
        self,
        task: Task,
        gram: Gram,
        settings: Settings,
        guess: Floats | None = None,
        resume: Part | None = None,
    ) -> Part:
        if not 1e-100 < self.inner.C * float(task.weights.sum()) < 1e100:
            return self.inner.fit(task, gram, settings, guess, resume)
        if not self._pays(task):
            part = self.inner.fit(task, gram, settings, guess, resume)
            if part.certificate.status != "precision" or not settings.certify:
                return part
            other = self._weights_alone(task, settings)
            solved = other.certificate.relative_gap <= settings.tol
            return other if solved else part
        problem, level = self._pose(task)
        goal, control = self._goal(task, settings), settings.control
        found = solve_linear(problem, goal, control, _start(problem, level, guess, resume))
        if found.certificate.status != "precision" or not settings.certify:
            return _part(problem, level, found)
        if _rounding(problem, found) < goal.violation:
            part = self.inner.fit(task, gram, settings, found.multipliers)
        else:
            part = self._weights_alone(task, settings)
        return replace(part, iterations=found.iterations + part.iterations)

    def _weights_alone(self, task: Task, settings: Settings) -> Part:
        """Where no multipliers can give the scores to within tol, w itself is still to be had."""
        problem, level = self._pose(task)
        found = solve_linear(problem, Goal(settings.tol / 100), settings.control)
        if found.certificate.converged:
            found = replace(found, certificate=replace(found.certificate, status="precision"))
        return _part(problem, level, found)

    def _pays(self, task: Task) -> bool:
        """Few rows, or fewer than the dense columns, make the kernel matrix the smaller problem."""
        side = self.rows.width if isinstance(self.rows, DenseRows) else 0
        return len(task.rows) > max(SMALL_ROWS, side)

    def _pose(self, task: Task) -> tuple[LinearProblem, float]:
        """Return the problem, and the level that was taken off its targets."""
        inner, free = self.inner, self.inner.fit_intercept
        epsilon = inner.epsilon if isinstance(inner, Tube) else None
        level = float(np.median(task.targets)) if free and epsilon is not None else 0.0
        subset = None if len(task.rows) == len(self.rows) else task.rows
        design, costs = design_of(self.rows, float(free), subset), inner.C * task.weights
        return LinearProblem(design, task.targets - level, costs, epsilon, False, free), level

    def _goal(self, task: Task, settings: Settings) -> Goal:
        if not settings.certify:
            return Goal(_ROUGH_GAP * settings.tol)
        unit = target_unit(task) if isinstance(self.inner, Tube) else 1.0
        return Goal(gap_goal(settings.tol, unit), settings.tol * min(1.0, unit))


def _start(
    problem: LinearProblem, level: float, guess: Floats | None, resume: Part | None
) -> Point | None:
    if guess is None or not guess.any():
        return None
    if resume is not None and resume.weights is not None:
        return Point(np.append(resume.weights, resume.intercept - level), guess)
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


def _part(problem: LinearProblem, level: float, found: LinearSolution) -> Part:
    weights = found.weights[:-1]
    return Part(
        coefficients=found.multipliers + 0.0,
        intercept=level + problem.design.bias * float(found.weights[-1]),
        scores=level + problem.design.times(found.weights),
        squared_norm=float(weights @ weights),
        certificate=found.certificate,
        iterations=found.iterations,
        weights=weights,
    )
