"""Many small problems at once, each on its whole float64 kernel matrix.

The general solver spends more time in Python than in arithmetic on such a problem. Here the folds
of several tasks are the lines of one array: they are started and audited together, by the general
solver's rule, and only the steps are taken line by line. The notation is that of `Problem`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from widemargin import _native
from widemargin._fit.warm import follows_the_bound
from widemargin._formulations.quadratic import GAP_FACTOR, target_unit
from widemargin._gram.gram import Gram, slices
from widemargin._runtime.memory import aligned_rows
from widemargin._solvers.smo.optimality import EPSILON
from widemargin._solvers.smo.state import BOUND_TOLERANCE
from widemargin._tuning.walk import Fits, Folded, Solver
from widemargin._types import Array, Floats, Indices

# Up to this many variables, steps on the whole matrix beat blocks and shrinking.
MOST_VARIABLES = 3200

# Pair steps per variable after which a few pivots are usually all that is left.
_FIRST_STEPS = 0.5

# Factoring f free variables of n costs about f^3 / (this x n) pair steps, which are tried first.
_FACTORING_SPEED = 20

# Pivots per variable in one round: far more than a sound problem needs.
_MOST_PIVOTS = 4

# Slow lines share a native call while their cubed sizes add up to this: under a second.
_CALL_WORK = 4 * 10**9

# The steps aim this far inside the tolerance, so that the gap seldom costs another round.
_AIM = 0.5

# Rounds of ever finer goals after which a line is handed to the general solver.
_ROUNDS = 5

# The running gradient is trusted to this many roundings of its largest sum.
_DRIFT = 64 * EPSILON[np.float64]


class Batch:
    """Folded tasks with a free intercept and equally many folds, solved for one C after another."""

    def __init__(self, solver: Solver, tasks: Sequence[Folded], gram: Gram) -> None:
        self._solver, self._tasks, self._gram = solver, tasks, gram
        self._copies = 1 if solver.epsilon is None else 2
        self._folds = len(tasks[0].weights)
        shape = (len(tasks) * self._folds, self._copies * max(len(task.rows) for task in tasks))
        self._x, self._gradient, self._linear, self._unit_bound, self._lower, self._upper = (
            np.zeros(shape) for _ in range(6)
        )
        self._centre, self._level, self._largest = np.zeros((3, shape[0]))
        self._tol = np.full(shape[0], solver.settings.tol)
        self._lines: list[_native.WorkingSet] = []
        for number, task in enumerate(tasks):
            self._pose(task, slice(number * self._folds, (number + 1) * self._folds))
        self._gradient[:] = self._linear
        self._goal = _AIM * self._tol
        self._live = np.flatnonzero(self._unit_bound.any(axis=1))
        self._C = 0.0

    def _pose(self, task: Folded, lines: slice) -> None:
        rows, epsilon = np.repeat(task.rows, self._copies), self._solver.epsilon
        n = len(rows)
        matrix = aligned_rows(n, n, np.float64)
        matrix[:, n:] = 0
        self._gram.fill(rows, rows, matrix[:, :n])
        self._largest[lines] = np.abs(matrix.diagonal()).max()
        if epsilon is None:
            self._linear[lines, :n] = -task.targets
            self._unit_bound[lines, :n] = task.targets * task.weights
        else:
            self._centre[lines] = centre = np.median(task.targets)
            signs = np.tile([1.0, -1.0], len(task.rows))
            self._linear[lines, :n] = signs * epsilon - np.repeat(task.targets - centre, 2)
            self._unit_bound[lines, :n] = signs * np.repeat(task.weights, 2, axis=1)
            self._tol[lines] *= [min(1, target_unit(task.fold(f)[0])) for f in range(self._folds)]
        arrays = self._x, self._gradient, self._lower, self._upper
        for x, gradient, lower, upper in zip(*(a[lines, :n] for a in arrays), strict=True):
            variables = _native.Variables(x, gradient, lower, upper, None)
            self._lines.append(_native.WorkingSet(matrix, variables))

    def solve(self, C: float) -> list[Fits]:
        """Return each task's fits at a C above the last."""
        self._start(C)
        pending = self._live
        for _ in range(_ROUNDS):
            self._solver.check_time()
            self._step(pending)
            if not len(pending := self._unfinished(pending)):
                break
        x = self._x.copy() if self._copies == 1 else self._x[:, ::2] + self._x[:, 1::2]
        intercepts = self._centre - self._level
        for line in pending.tolist():
            intercepts[line] = self._hand_over(line, x[line])
        lines = (slice(i, i + self._folds) for i in range(0, len(x), self._folds))
        return [
            Fits(x[own, : len(task.rows)], intercepts[own])
            for task, own in zip(self._tasks, lines, strict=True)
        ]

    def _start(self, C: float) -> None:
        """Keep each line's solution or scale it with C: both are feasible, and their Kx known."""
        x, bound = self._x, C * self._unit_bound
        if self._C:
            support = x != 0
            at_bound = support & (x == self._C * self._unit_bound)
            scale = follows_the_bound(at_bound.sum(axis=1), support.sum(axis=1))
            if scale.any():
                factor = np.where(scale, C / self._C, 1.0)[:, None]
                self._gradient += (factor - 1) * (self._gradient - self._linear)
                x *= factor
                np.copyto(x, bound, where=at_bound & scale[:, None])
        np.minimum(bound, 0, out=self._lower)
        np.maximum(bound, 0, out=self._upper)
        self._C = C

    def _step(self, lines: Indices) -> None:
        """Take pair steps, which find the free variables quickly, and solve for those if slow."""
        n = self._x.shape[1]
        slow = self._run(_native.smo, lines, np.full(len(lines), int(_FIRST_STEPS * n) + 1))
        for some in (slow[part] for part in slices(len(slow), _CALL_WORK // n**3)):
            self._solver.check_time()
            x = self._x[some]
            free = ((self._lower[some] < x) & (x < self._upper[some])).sum(axis=1)
            left = self._run(_native.smo, some, free**3 // (_FACTORING_SPEED * n))
            self._run(_native.active_set, left, np.full(len(left), _MOST_PIVOTS * n))

    def _run(self, method: Callable[..., list[Any]], lines: Indices, steps: Indices) -> Indices:
        """Take up to so many steps on each line, and return those that miss their goal."""
        blocks = [self._lines[line] for line in lines.tolist()]
        outcomes = method(blocks, self._goal[lines].tolist(), steps.tolist())
        return lines[[not reached for _, reached, _ in outcomes]]

    def _unfinished(self, lines: Indices) -> Indices:
        """Audit some lines. Return those that miss the tolerance, with their goals made finer."""
        some = slice(None) if len(lines) == len(self._x) else lines
        x, gradient, linear = self._x[some], self._gradient[some], self._linear[some]
        lower, upper, tol = self._lower[some], self._upper[some], self._tol[some]
        hair = BOUND_TOLERANCE * np.minimum(upper - lower, np.abs(x).max(axis=1, keepdims=True))
        rising, falling = x < upper - hair, x > lower + hair
        low = np.where(rising, gradient, np.inf).min(axis=1)
        high = np.where(falling, gradient, -np.inf).max(axis=1)
        free = rising & falling
        count = free.sum(axis=1)
        level = np.where(count, _dots(free, gradient) / np.maximum(count, 1), (low + high) / 2)
        residual, products = gradient - level[:, None], gradient - linear
        gap = _dots(residual, x - np.where(residual > 0, lower, upper))
        primal = gap - _dots(x, products) / 2 - _dots(x, linear)
        noise = _DRIFT * self._largest[some] * np.abs(x).sum(axis=1)
        # Scores that vary by less than the tolerance would leave the predictions to chance.
        spread = np.abs(products).max(axis=1)
        allowed = np.minimum(tol - noise, np.maximum(tol * spread, 1e-6 * tol + noise))
        allowed_gap = GAP_FACTOR * self._solver.settings.tol * np.abs(primal)
        violation = high - low
        missed = ~((violation <= allowed) & (gap <= allowed_gap))
        with np.errstate(divide="ignore", invalid="ignore"):
            goal = _AIM * np.fmin(allowed, np.where(gap > 0, violation * allowed_gap / gap, np.inf))
        self._level[some], self._goal[some] = level, np.fmax(goal, 1e-9 * tol)
        return np.compress(missed, lines)

    def _hand_over(self, line: int, coefficients: Floats) -> float:
        """Finish a line's coefficients by the general solver, and return its intercept."""
        task, used = self._tasks[line // self._folds].fold(line % self._folds)
        guess = np.nan_to_num(coefficients[used])
        part = self._solver.fit(self._C, task, self._gram, guess)
        coefficients[used] = part.coefficients
        return part.intercept


def _dots(left: Array, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)  # type: ignore[no-any-return]
