"""The float64 gradient on which the optimality check of a float32 search must rest."""

import math

import numpy as np

from widemargin import _native
from widemargin._gram.gram import Gram
from widemargin._solvers.smo.state import State
from widemargin._types import EPSILON, Floats, Indices, Mask

# x'Kx may keep an expected float32 error up to this share of itself.
_CURVATURE_ERROR = 1e-5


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

    def take_as_known(self, exact: Mask, point: Floats) -> None:
        """Note that some of the gradient, as it stands, holds float64 values at some point."""
        self._known, self._known_at = exact.copy(), point.copy()
        self._values = self._state.gradient.copy()

    def exact(self) -> Mask:
        """Tell which of the gradient holds float64 values."""
        state = self._state
        current = np.array_equal(self._known_at, state.x)
        return np.asarray(self._known & current & (self._values == state.gradient))

    def refine_all(self) -> None:
        state = self._state
        state.gradient[:] = self._from_scratch(None)
        state.touch()

    def refine_doubtful(self, step_length: float) -> float:
        """Refine a float32 gradient, and return the largest error found.

        The rounding bound covers both ways in which the terms' errors can add up: all of one sign
        at twice their typical size, or independent at four times their allowance. A value's error
        cancels when a move is undone, but that of summing the moves does not: hence `step_length`.
        """
        state = self._state
        terms = np.abs(self._u * state.x)
        aligned = 2 * _native.TYPICAL_SHARE * (terms.sum() + step_length / 2)
        bound = EPSILON[np.float32] * self._v * max(aligned, min(terms.sum(), 4 * length(terms)))
        searched, done = state.gradient.copy(), np.zeros(len(state), bool)
        movable = state.lower < state.upper
        slack = 1.0
        while True:
            # Where I_up or I_low is empty, the other extreme alone sets the multiplier.
            ends = [(a if a < np.inf else b, b if b > -np.inf else a) for a, b in state.extremes]
            low, high = zip(*ends, strict=True)
            doubtful = ~(state.kkt_slack(low, high) > slack * bound) & movable
            if done.any() and self._curvature_is_inexact(searched, done):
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

    def _curvature_is_inexact(self, searched: Floats, done: Mask) -> bool:
        state = self._state
        typical = np.abs(searched - state.gradient)[done].mean()
        error = typical * length(state.x[~done])
        curvature = (state.x * (state.gradient - state.linear)).sum()
        return bool(error > _CURVATURE_ERROR * abs(curvature))

    def _exact(self, where: Indices) -> Floats:
        state, values = self._state, self._values[where]
        moved = np.flatnonzero(moves := state.x - self._known_at)
        known = self._known[where] & (len(moved) < np.count_nonzero(state.x))
        if known.any():
            values[known] += state.response(
                self._gram, moved, moves[moved], np.float64, where[known]
            )
        values[~known] = self._from_scratch(where[~known])
        return values

    def _from_scratch(self, where: Indices | None) -> Floats:
        state = self._state
        support = np.flatnonzero(state.x)
        values = state.response(self._gram, support, state.x[support], np.float64, where)
        return values + (state.linear if where is None else state.linear[where])
