"""What the formulations share: posing the one problem, solving it, and reading the solution.

The variables are signed, x_i = y_i alpha_i, so that f = Kx + b whatever the formulation.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from widemargin._formulations.task import Part, Settings, Task
from widemargin._gram.gram import Gram
from widemargin._solvers.problem import Problem, Solution, fill_in_order
from widemargin._solvers.smo.decomposition import solve
from widemargin._types import Floats

# A fit goes on until its relative gap is within this many times `tol`.
GAP_FACTOR = 10

_DEFAULT_TOL = 1e-3


class Quadratic(ABC):
    """A formulation that is one call of the kernel solver."""

    @property
    def moves_with_the_origin(self) -> bool:
        return getattr(self, "fit_intercept", True)

    def check(self, task: Task) -> None:
        return

    def fit(
        self,
        task: Task,
        gram: Gram,
        settings: Settings,
        guess: Floats | None = None,
        resume: Part | None = None,
    ) -> Part:
        problem = self.pose(task, settings)
        if guess is not None:
            problem = problem.starting_near(self.variables_for(guess, problem))
        elif problem.start.any():
            problem = problem.filled(np.zeros(len(problem.rows)), self.scout(task, gram))
        solution = solve(
            problem,
            gram,
            settings.control,
            resume=resume.solution if resume else None,
            certify=settings.certify,
            shrinking=settings.shrinking,
        )
        return self.read(task, problem, solution)

    @abstractmethod
    def pose(self, task: Task, settings: Settings) -> Problem: ...

    def read(self, task: Task, problem: Problem, solution: Solution) -> Part:
        return part_of(task, problem, solution, -solution.levels[0])

    def scout(self, task: Task, gram: Gram) -> Floats:
        """If zero is not feasible, rank the variables: lowest for likely support vectors."""
        raise NotImplementedError

    def variables_for(self, coefficients: Floats, problem: Problem) -> Floats:
        """Return the variables that give some coefficients, before clipping."""
        return np.repeat(coefficients, len(problem.rows) // len(coefficients))


def target_unit(task: Task) -> float:
    """Return the weighted standard deviation of the targets, or 1 if they are all equal."""
    shares = task.weights / task.weights.sum()
    used = task.targets[task.weights > 0]
    span = float(np.ptp(used))
    if span == 0:
        return 1.0
    scaled = (np.clip(task.targets, used.min(), used.max()) - used[0]) / span
    return span * math.sqrt((shares * (scaled - (shares * scaled).sum()) ** 2).sum())


def gap_goal(tol: float, unit: float) -> float:
    """Return the relative gap to reach, for a gradient whose values are about `unit` in size.

    A `tol` that was raised to suit large targets must not loosen a gap, which has no unit.
    """
    return GAP_FACTOR * max(tol / max(1.0, unit), min(tol, _DEFAULT_TOL))


def boxed_problem(
    task: Task,
    settings: Settings,
    *,
    linear: Floats,
    bound: Floats,
    constraints: int = 0,
    totals: tuple[float, ...] = (),
    unit: float = 1.0,
) -> Problem:
    """Pose a problem whose variables lie between 0 and `bound`.

    `totals` gives the sum of all variables, or of the positive and of the negative ones.
    """
    lower, upper, start = np.minimum(bound, 0), np.maximum(bound, 0), np.zeros(len(bound))
    negative = np.signbit(bound)
    for side, total in zip((~negative, negative), totals, strict=False):
        start[side] = fill_in_order(start[side], lower[side], upper[side], total)
    return Problem(
        rows=np.repeat(task.rows, len(bound) // len(task.rows)),
        linear=linear,
        lower=lower,
        upper=upper,
        start=start,
        constraints=len(totals) or constraints,
        group=negative.view(np.uint8) if len(totals) == 2 else None,
        tol=settings.tol * min(1.0, unit),
        gap_tol=gap_goal(settings.tol, unit),
        definiteness=settings.definiteness,
    )


def part_of(task: Task, problem: Problem, solution: Solution, intercept: float) -> Part:
    copies = len(problem.rows) // len(task.rows)
    return Part(
        coefficients=solution.x if copies == 1 else solution.x[::2] + solution.x[1::2],
        intercept=float(intercept) + 0.0,
        scores=solution.gradient[::copies] - problem.linear[::copies] + intercept,
        squared_norm=solution.curvature,
        certificate=solution.certificate,
        iterations=solution.iterations,
        solution=solution,
    )
