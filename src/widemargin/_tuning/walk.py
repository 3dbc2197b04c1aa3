"""One problem under several sets of weights, solved for rising C, each from the last solution."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from widemargin._fit.warm import follows_the_bound
from widemargin._formulations.formulations import SoftMargin, Tube
from widemargin._formulations.task import Part, Settings, Task
from widemargin._gram.gram import Gram
from widemargin._types import Floats, Indices


class InterruptedWalk(Exception):
    """The time is up, or the search was cancelled."""


@dataclass(frozen=True)
class Folded:
    """A task with one row of weights per fold. A fold without any weight is left at zero."""

    rows: Indices
    targets: Floats
    weights: Floats

    def fold(self, number: int) -> tuple[Task, Indices]:
        """Return a fold's task without its held-out rows, and the places of the others."""
        used = np.flatnonzero(self.weights[number])
        return Task(self.rows[used], self.targets[used], self.weights[number, used]), used


@dataclass(frozen=True)
class Fits:
    """A folded task's solutions at one C: coefficients (folds, rows) and intercepts (folds,)."""

    coefficients: Floats
    intercepts: Floats


@dataclass(frozen=True)
class Solver:
    """The objective apart from C, and how to solve it. `epsilon` is None for classes.

    `shortfalls` collects the status of every fit that misses its tolerance.
    """

    epsilon: float | None
    fit_intercept: bool
    settings: Settings
    shortfalls: list[str] = field(default_factory=list)

    def fit(
        self,
        C: float,
        task: Task,
        gram: Gram,
        guess: Floats | None = None,
        resume: Part | None = None,
    ) -> Part:
        self.check_time()
        formulation = (
            SoftMargin(C, self.fit_intercept)
            if self.epsilon is None
            else Tube(C, self.epsilon, self.fit_intercept)
        )
        part = formulation.fit(task, gram, self.settings, guess, resume)
        if part.certificate.status in ("max_time", "stopped"):
            raise InterruptedWalk
        if not part.certificate.converged:
            self.shortfalls.append(part.certificate.status)
        return part

    def check_time(self) -> None:
        if self.settings.control.check(-1, 0.0, 0.0):
            raise InterruptedWalk


def walk(solver: Solver, folded: Folded, gram: Gram, Cs: Floats) -> Iterator[Fits]:
    """Yield the fits at each C, by the general solver."""
    tasks = {f: folded.fold(f) for f in np.flatnonzero(folded.weights.any(axis=1)).tolist()}
    paths = {f: _path(solver, task, gram, Cs) for f, (task, _) in tasks.items()}
    for _ in Cs:
        fits = Fits(np.zeros(folded.weights.shape), np.zeros(len(folded.weights)))
        for f, (_, used) in tasks.items():
            part = next(paths[f])
            fits.coefficients[f, used], fits.intercepts[f] = part.coefficients, part.intercept
        yield fits


def _path(solver: Solver, task: Task, gram: Gram, Cs: Floats) -> Iterator[Part]:
    part = solver.fit(Cs[0], task, gram)
    yield part
    for old, new in pairwise(Cs.tolist()):
        at_bound = np.abs(part.coefficients) >= old * task.weights
        guess = part.coefficients
        if follows_the_bound(at_bound.sum(), np.count_nonzero(guess)):
            part = _scaled(part, new / old)
            guess = np.where(at_bound, np.sign(guess) * new * task.weights, part.coefficients)
        part = solver.fit(new, task, gram, guess, part)
        yield part


def _scaled(part: Part, factor: float) -> Part:
    """Multiply a solution, whose gradient then follows without any kernel value."""
    solution = part.solution
    assert solution is not None
    products = np.repeat(part.scores - part.intercept, len(solution.x) // len(part.scores))
    moved = replace(
        solution,
        x=solution.x * factor,
        gradient=solution.gradient + (factor - 1) * products,
        step_length=solution.step_length * factor,
    )
    return replace(part, coefficients=part.coefficients * factor, solution=moved)
