"""When a sequence of rounds ends, and which of its points is the answer."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from widemargin._data.design import Design
from widemargin._solvers.control import Control
from widemargin._solvers.linear.problem import LinearSolution
from widemargin._solvers.tolerance import Status, Tolerance, relative_gap

# The gap of a problem that is finished exactly: a few hundred roundings.
_EXACT_GAP = 1e-13
# Rounds in a row that improve nothing before rounding takes the blame.
_PATIENCE = 12
# Rounding can also allow tiny gains without end, so the error must halve within this many rounds.
_ROUNDS_TO_HALVE = 1000
# Up to this many entries, and rows or columns, finishing exactly costs a few milliseconds.
_SMALL_ENTRIES, _SMALL_SIDE = 20_000, 200


def is_small(design: Design) -> bool:
    entries = len(design) * design.row_length
    return entries <= _SMALL_ENTRIES and min(len(design), design.width) <= _SMALL_SIDE


class Rounds:
    """Follows one problem through one or more solvers.

    The solvers aim at `aim`, which may be tighter than the `goal` that decides the verdict.
    """

    def __init__(
        self,
        design: Design,
        goal: Tolerance,
        control: Control,
        recheck: Callable[[LinearSolution], LinearSolution] = lambda point: point,
    ) -> None:
        self._design = design
        self.goal, self._control, self._recheck = goal, control, recheck
        self.aim = replace(goal, gap=min(goal.gap, _EXACT_GAP)) if is_small(design) else goal
        self.count = self._idle = 0
        self._best: LinearSolution | None = None
        self._best_dual: LinearSolution | None = None
        self._checked = False
        self._error = self._primal = math.inf
        self._dual = -math.inf
        self._halved_to, self._halved_at = math.inf, 0

    @property
    def bracket(self) -> float:
        """The relative gap between the best primal and the best dual so far."""
        return float(relative_gap(self._primal - self._dual, self._dual))

    def interrupted(self) -> Status | None:
        """Report progress, and return the reason to stop now if there is one."""
        gap = self._best.measures.relative_gap if self._best else 1.0
        return self._control.check(self.count, gap, self.goal.gap)

    def inner(self) -> Control:
        """Return the control of a solver that runs within one round."""
        return Control(observer=lambda _: bool(self.interrupted()))

    def follow(self, points: Iterator[LinearSolution]) -> Status:
        """Take points until there is a reason to stop."""
        while (reason := self.interrupted()) is None:
            self.count += 1
            if verdict := self.judge(next(points)):
                return verdict
        return reason

    def judge(self, point: LinearSolution) -> Status | None:
        """Keep a point if it is the best. Return "optimal" or "precision" if no more are needed."""
        if not math.isfinite(point.measures.relative_gap):
            return "precision"
        meets = self.aim.met_by
        if meets(point.measures) and meets((point := self._recheck(point)).measures):
            self._best, self._checked = point, True
            return "optimal"
        self._idle = 0 if self._improves(point) else self._idle + 1
        if self._error < self._halved_to / 2:
            self._halved_to, self._halved_at = self._error, self.count
        if self.count - self._halved_at > _ROUNDS_TO_HALVE:
            return "precision"
        # A fit that is far inside its goal is only being polished, and need not wait.
        return "precision" if self._idle >= (2 if self._error <= 1e-4 else _PATIENCE) else None

    def solution(self, reason: Status, fallback: Callable[[], LinearSolution]) -> LinearSolution:
        """Return the best point so far, or `fallback()` if there is none."""
        point = self._best or fallback()
        if not self._checked:
            before, point = point.measures.primal, self._recheck(point)
            # Weights remade from rough multipliers can be far worse than those they replace.
            if self._best_dual and point.measures.primal > 2 * before:
                point = min(point, self._recheck(self._best_dual), key=lambda p: p.measures.primal)
        status = "optimal" if self.goal.met_by(point.measures) else reason
        largest = self._design.squared_norms.max() if status == "precision" else 0.0
        if not np.isfinite([largest, point.measures.primal, point.weights.sum()]).all():
            raise ValueError(
                "The objective is not finite: the data or C is too large for float64. "
                "Scale X and y, or lower C."
            )
        return replace(point, iterations=self.count, status=status)

    def _improves(self, point: LinearSolution) -> bool:
        found = point.measures
        error = max(found.relative_gap / self.goal.gap, found.violation / self.goal.kkt)
        rounding = 1e-14 * abs(found.primal)
        improves = (
            error < 0.9 * self._error
            or found.primal < self._primal - rounding
            or found.dual > self._dual + rounding
        )
        # While no point is near the goal, the one with the lowest objective is the best model.
        near = min(found.relative_gap, self._best.measures.relative_gap if self._best else 1) < 0.1
        if self._best is None or (error < self._error if near else found.primal < self._primal):
            self._best = point
        self._error, self._primal = min(self._error, error), min(self._primal, found.primal)
        if found.dual > self._dual:
            self._dual, self._best_dual = found.dual, point
        return bool(improves)
