"""How far a state is from the optimum, and the float64 gradient that this must rest on."""

import math
from dataclasses import dataclass

import numpy as np

from widemargin._gram.gram import Gram
from widemargin._solvers.certificate import relative_gap
from widemargin._solvers.smo.state import State
from widemargin._types import Floats, Indices, Mask

EPSILON = {np.float32: 2.0**-23, np.float64: 2.0**-52}

# A kernel value's error is typically below this share of its allowance.
_TYPICAL_SHARE = 1 / 16

# x'Kx may keep an expected float32 error up to this share of itself.
_CURVATURE_ERROR = 1e-5


@dataclass(frozen=True)
class Audit:
    """The optimality of a state, by its gradient as it stands."""

    violation: float
    levels: tuple[float, ...]
    dual: float
    gap: float
    curvature: float

    @property
    def relative_gap(self) -> float:
        return relative_gap(self.gap, self.dual)


def audit(state: State) -> Audit:
    """Measure a state that holds all the variables of its problem.

    With r = gradient - level, the duality gap is the sum of r (x - lower) where r is positive and
    r (x - upper) elsewhere: what each variable could gain alone, at that multiplier.
    """
    x, linear = state.x, state.problem.linear
    levels = _levels(state)
    residual = state.gradient - state.per_variable(levels)
    gap = (residual * (x - np.where(residual > 0, state.lower, state.upper))).sum()
    curvature = float((x * (state.gradient - linear)).sum())
    dual = -curvature / 2 - (x * linear).sum()
    return Audit(state.violation, levels, float(dual), float(gap), curvature)


def _levels(state: State) -> tuple[float, ...]:
    levels, free = state.middles(), state.free
    for number in range(state.problem.constraints):
        shared = state.gradient[free if state.group is None else free & (state.group == number)]
        low = state.extremes[number][0]
        if state.problem.lowest_level and low < np.inf:
            levels[number] = low
        elif len(shared):
            levels[number] = float(shared.sum() / len(shared))
    return tuple(levels)


def length(vector: Floats) -> float:
    """Return the Euclidean norm, without waking the threads of BLAS."""
    return math.sqrt(np.einsum("i,i", vector, vector))


class Refiner:
    """Replaces a searched gradient by float64 values, wherever its rounding could matter.

    A variable at a bound whose gradient is clear of the others' adds nothing to the violation or
    the gap. If it is clear by more than its rounding bound, its exact gradient is not needed.
    """

    def __init__(self, gram: Gram, state: State) -> None:
        self._gram, self._state = gram, state
        self._u = gram.source_rounding()[state.rows]
        self._v = gram.target_rounding()[state.rows]
        # The last exact values and the point at which they held: later ones are a small update.
        self._known = np.zeros(len(state), bool)
        self._values = np.zeros(len(state))
        self._known_at = state.x.copy()

    def rounding(self) -> float:
        """Return a bound on the float64 rounding of the gradient of a support vector."""
        return EPSILON[np.float64] * self._support_factor() * self._mass()

    def noise(self) -> float:
        """Return the rounding to be expected there: errors of many terms partly cancel."""
        x = self._state.x
        terms = self._support_factor() * length(self._u * x) * _TYPICAL_SHARE
        constant = float(np.abs(self._state.problem.linear[x != 0]).max(initial=0))
        return EPSILON[np.float64] * (terms + constant)

    def refine_all(self) -> None:
        state = self._state
        state.gradient[:] = self._from_scratch(None)
        state.touch()

    def refine_doubtful(self, step_length: float) -> float:
        """Correct a float32 gradient, and return the largest error found.

        The rounding bound covers both ways in which the terms' errors can add up: all of one sign
        at twice their typical size, or independent at four times their allowance. A value's error
        cancels when a move is undone, but that of summing the moves does not: hence `step_length`.
        """
        state = self._state
        terms = np.abs(self._u * state.x)
        aligned = 2 * _TYPICAL_SHARE * (terms.sum() + step_length / 2)
        bound = EPSILON[np.float32] * self._v * max(aligned, min(terms.sum(), 4 * length(terms)))
        searched, done = state.gradient.copy(), np.zeros(len(state), bool)
        movable = state.lower < state.upper
        slack = 1.0
        while True:
            # Where no variable can rise, or none can fall, the other extreme alone sets the level.
            ends = [(a if a < np.inf else b, b if b > -np.inf else a) for a, b in state.extremes]
            low, high = zip(*ends, strict=True)
            doubtful = ~(state.kkt_slack(low, high) > slack * bound) & movable
            if done.any() and self._curvature_is_blurred(searched, done):
                doubtful |= state.x != 0
            if not (fresh := np.flatnonzero(doubtful & ~done)).size:
                break
            state.gradient[fresh] = self._exact(fresh)
            state.touch()
            done[fresh] = True
            # Should any error come near its bound, the bound is widened for all the others.
            errors = np.abs(searched - state.gradient)[done]
            slack = max(1.0, 4 * float((errors / np.maximum(bound[done], 1e-300)).max()))
        self._known, self._known_at = done, state.x.copy()
        self._values[done] = state.gradient[done]
        return float(np.abs(searched - state.gradient).max())

    def _curvature_is_blurred(self, searched: Floats, done: Mask) -> bool:
        state = self._state
        typical = np.abs(searched - state.gradient)[done].mean()
        error = typical * length(state.x[~done])
        curvature = (state.x * (state.gradient - state.problem.linear)).sum()
        return bool(error > _CURVATURE_ERROR * abs(curvature))

    def _exact(self, where: Indices) -> Floats:
        state, known = self._state, self._known[where]
        values = self._values[where]
        if known.any():
            moves = state.x - self._known_at
            moved = np.flatnonzero(moves)
            values[known] += state.response(
                self._gram, moved, moves[moved], np.float64, where[known]
            )
        values[~known] = self._from_scratch(where[~known])
        return values

    def _from_scratch(self, where: Indices | None) -> Floats:
        state = self._state
        support = np.flatnonzero(state.x)
        values = state.response(self._gram, support, state.x[support], np.float64, where)
        return values + (state.problem.linear if where is None else state.problem.linear[where])

    def _mass(self) -> float:
        return float((self._u * np.abs(self._state.x)).sum())

    def _support_factor(self) -> float:
        free = self._state.free
        return float(self._v[free if free.any() else self._state.x != 0].max(initial=0))
