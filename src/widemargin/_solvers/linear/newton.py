"""Semismooth Newton inside an augmented Lagrangian.

A round minimises over w a smooth function whose gradient is w - X' beta(z), where
z = r + beta_0 / (s C) and beta(z) = C clip(s z), and then takes beta(z) as the next beta_0. Only
rows with beta strictly between its bounds add curvature. A squared loss is smooth as it stands,
so there z = r, s = 2, and a round is one step.
"""

from collections.abc import Callable, Iterator

import numpy as np

from widemargin import _native
from widemargin._runtime import threads
from widemargin._solvers.linear.problem import (
    LinearProblem,
    LinearSolution,
    NativeLoss,
    Point,
    measure,
)
from widemargin._solvers.linear.systems import NewtonSystem, line_minimum
from widemargin._types import Floats, Indices, Mask

# s starts low enough for every row to be curved, and higher from weights that are nearly right.
FIRST_SLOPE, WARM_SLOPE = 0.5, 4.0
# Faster growth takes fewer rounds and more steps in each, so it follows only an easy round.
GROWTH, _FAST_GROWTH, _EASY_STEPS = 3.0, 8.0, 2
# Beyond this, s times the rounding of a residual disturbs the multipliers.
LAST_SLOPE = 1e8
ROUND_STEPS = 40
# A round ends once a step gains less than this share of the gap that the next round will close.
_ROUND_SHARE = 0.02
# With fewer rows, leaving some out saves less than choosing them costs.
_WORTH_SHRINKING = 2000


def newton(
    problem: LinearProblem, start: Point, gap: float, interrupted: Callable[[], object]
) -> Iterator[LinearSolution]:
    """Yield the point after each round. `gap` is the relative gap that the caller is after."""
    state = _State(problem, start)
    point = state.measured()
    while True:
        if problem.squared:
            state.step_squared()
        else:
            state.run_round(gap * point.measures.primal, interrupted)
        point = state.measured()
        yield point


def respond(loss: NativeLoss, residuals: Floats) -> tuple[Floats, Mask]:
    """Return the multipliers of some residuals, and which of them are curved."""
    multipliers, curved = np.empty(len(residuals)), np.empty(len(residuals), bool)
    _native.multipliers_at(loss, residuals, multipliers, curved, threads.current())
    return multipliers, curved


class _State:
    def __init__(self, problem: LinearProblem, start: Point) -> None:
        self.problem, self.system = problem, NewtonSystem(problem)
        self.weights = start.weights
        self.scores = problem.design.times(self.weights)
        self.movement: Floats | None = None
        self.unit = 1.0 if problem.epsilon is None else _spread(problem, self.scores)
        self.slope = (WARM_SLOPE if self.weights[:-1].any() else FIRST_SLOPE) / self.unit
        if problem.squared:
            self.slope = 2.0
            self.multipliers, self.curved = respond(problem.loss(), problem.targets - self.scores)
        elif start.multipliers is None:
            self.multipliers = np.zeros(len(self.scores))
        else:
            self.multipliers = start.multipliers
        self.pull = problem.design.sum(self.multipliers)

    def measured(self) -> LinearSolution:
        return measure(self.problem, self.weights, self.multipliers, self.scores, self.pull)

    def step_squared(self) -> None:
        problem = self.problem
        residuals = problem.targets - self.scores
        self._step(problem, residuals, np.flatnonzero(self.curved))
        self.scores = problem.targets - residuals
        self.multipliers, self.curved = respond(problem.loss(), residuals)
        self.pull = problem.design.sum(self.multipliers)

    def run_round(self, wanted: float, interrupted: Callable[[], object]) -> None:
        """Minimise over the rows that may move, then take their multipliers."""
        problem = self.problem
        shifted = problem.targets - self.scores + self.multipliers / (self.slope * problem.costs)
        rows = self._unsettled(shifted)
        part, z, old = problem, shifted, self.multipliers
        if rows is not None:
            part, z, old = problem.take(rows), shifted[rows], old[rows]
        loss, offset = part.loss(self.slope), part.targets + old / (self.slope * part.costs)
        gain, finished = np.inf, False
        for steps in range(ROUND_STEPS + 1):
            new, curved = respond(loss, z)
            self.pull, old = self.pull + part.design.sum(new - old), new
            if steps:
                finished = self._is_finished(loss, offset - z, new, gain, wanted)
            if finished or steps == ROUND_STEPS or interrupted():
                break
            gain = self._step(part, z, np.flatnonzero(curved) if rows is None else rows[curved])
        if rows is None:
            self.multipliers = new
        else:
            self.multipliers = self.multipliers.copy()
            self.multipliers[rows] = new
        scores = problem.design.times(self.weights)
        self.movement, self.scores = scores - self.scores, scores
        if finished:
            growth = _FAST_GROWTH if steps <= _EASY_STEPS else GROWTH
            self.slope = min(growth * self.slope, LAST_SLOPE / self.unit)

    def _is_finished(
        self, loss: NativeLoss, scores: Floats, multipliers: Floats, gain: float, wanted: float
    ) -> bool:
        row_gap = _native.row_gaps(loss, scores, multipliers)[1]
        gradient = self.problem.penalised(self.weights) - self.pull
        mismatch = gradient @ gradient / 2
        if self.problem.free_intercept:
            mismatch += abs(gradient[-1]) * self.unit
        if mismatch <= 0.1 * max(row_gap, wanted) or gain <= 1e-9 * wanted:
            return True
        # On raw units the gradient stays large until the very last step, so only a round that
        # can end the fit waits for it.
        return row_gap > wanted and gain <= _ROUND_SHARE * row_gap

    def _step(self, part: LinearProblem, z: Floats, curved: Indices) -> float:
        """Move the weights and `z` along Newton's direction, and return about what that gained."""
        seen = self.problem.penalised(self.weights)
        downhill = self.pull - seen
        direction = self.system.solve(curved, self.slope, downhill)
        descent = float(downhill @ direction)
        if not descent > 0:
            return 0.0
        change, loss = part.design.times(direction), part.loss(self.slope)
        bend = float(direction @ self.problem.penalised(direction))
        first_pull = _native.slope_at(loss, z, change, 0.0)[0]

        def derivatives(step: float) -> tuple[float, float]:
            pull, curvature = _native.slope_at(loss, z, change, step)
            return step * bend + (first_pull - pull) - descent, bend + curvature

        # A slope below the rounding of its terms cannot guide a search.
        step = line_minimum(derivatives, descent) if descent > 1e-13 * abs(first_pull) else 1.0
        self.weights = self.weights + step * direction
        change *= step
        z -= change
        return max(step, 1.0) * descent / 2

    def _unsettled(self, z: Floats) -> Indices | None:
        """Return the rows whose multipliers may move in this round; None for all."""
        if self.movement is None or len(z) < _WORTH_SHRINKING:
            return None
        excess, movement = self.problem.excess(z), np.abs(self.movement)
        reach = movement + (movement.mean() + 0.5 / self.slope)
        near = np.abs(excess - 0.5 / self.slope) < reach + 0.5 / self.slope
        near |= respond(self.problem.loss(self.slope), z)[0] != self.multipliers
        return np.flatnonzero(near) if 0 < np.count_nonzero(near) < 0.7 * len(z) else None


def _spread(problem: LinearProblem, scores: Floats) -> float:
    """Return the size of a typical residual, which gives s its unit."""
    residual = np.average(np.abs(problem.targets - scores), weights=problem.costs)
    centre = np.average(problem.targets, weights=problem.costs)
    spread = np.average(np.abs(problem.targets - centre), weights=problem.costs)
    return float(max(residual, spread)) or 1.0
