"""Conjugate steps across rounds.

With more free variables than a working set holds, rounds creep along the same direction. The
gradient's change over a sweep is K times the sweep's move. So the best step in the plane of the
last two moves costs no kernel values, except for the few variables that it would carry past a
bound.
"""

import numpy as np

from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.stepper import Stepper
from widemargin._types import Floats, Indices, Mask

# Shares of the best step that are tried in turn: clipping to the bounds can spoil a long one.
_SHARES = (1.0, 0.4, 0.15)

# The free variables with the most room, which make up for what clipping takes from a sum.
_ROOMIEST = 16


class ConjugateSteps:
    def __init__(self, state: State, stepper: Stepper) -> None:
        self._state, self._stepper, self._working_set_size = state, stepper, 0
        self._rounds, self._due = 0, 4
        # The last few values of x and of the gradient, a sweep apart.
        self._history: list[tuple[Floats, Floats]] = []

    def after_round(self, working_set_size: int) -> None:
        self._rounds, self._working_set_size = self._rounds + 1, working_set_size
        if self._rounds < self._due:
            return
        state = self._state
        sweep = state.n_free / self._working_set_size
        self._due = self._rounds + (max(2, round(sweep)) if sweep > 0.5 else 8)
        if sweep <= 0.5:
            self._history.clear()
            return
        if self._history:
            self._conjugate_step()
        self._history = [*self._history[-1:], (state.x.copy(), state.gradient.copy())]

    def _conjugate_step(self) -> None:
        state = self._state
        # Only the variables that have moved take part.
        moves = state.x - np.array([x for x, _ in self._history])
        moved = np.flatnonzero(moves.any(axis=0))
        responses = state.gradient - np.array([gradient for _, gradient in self._history])
        moves, residual = moves[:, moved], state.centred_gradient()[moved]
        curvature = np.einsum("in,jn->ij", moves, responses[:, moved]).tolist()
        weights = _minimiser(curvature, np.einsum("in,n->i", moves, residual).tolist())
        if weights is None:
            return
        step, response = (np.einsum("i,in->n", weights, rows) for rows in (moves, responses))
        if any(self._try(moved, share * step, share * response, residual) for share in _SHARES):
            # The step inherits the rounding of the moves that it combines.
            sizes = np.einsum("i,in->n", np.abs(weights), np.abs(moves))
            self._stepper.note_moves(state, moved, sizes)

    def _try(self, moved: Indices, step: Floats, response: Floats, residual: Floats) -> bool:
        """Take the nearest feasible step of the `moved` variables if that lowers the objective."""
        state, stepper = self._state, self._stepper
        old, lower, upper = state.x[moved], state.lower[moved], state.upper[moved]
        aim = old + step
        x = np.minimum(np.maximum(aim, lower), upper)
        if np.count_nonzero(x != aim) > self._working_set_size / 2:
            return False
        for number in range(state.constraints):
            own = x != old if state.group is None else (x != old) & (state.group[moved] == number)
            if not _restore_sum(x, old, lower, upper, own):
                return False
        fixes = (x - aim)[fixed := np.flatnonzero(x != aim)]
        response += state.response(stepper.gram, moved[fixed], fixes, stepper.dtype)
        if not np.einsum("n,n", x - old, residual + response[moved] / 2) < 0:
            return False
        state.x[moved] = x
        state.gradient += response
        state.touch()
        return True


def _minimiser(curvature: list[list[float]], slope: list[float]) -> list[float] | None:
    """Return the lowest point of a quadratic in one or two variables, if it is convex."""
    if len(slope) == 1:
        return [-slope[0] / curvature[0][0]] if curvature[0][0] > 0 else None
    (a, b), (c, d) = curvature
    if not (a > 0 and d > 0 and (det := a * d - b * c) > 0):
        return None
    return [(b * slope[1] - d * slope[0]) / det, (c * slope[0] - a * slope[1]) / det]


def _restore_sum(x: Floats, old: Floats, lower: Floats, upper: Floats, members: Mask) -> bool:
    """Give some members of x the sum that they had before. Return whether there was room."""
    excess = ((x - old) * members).sum()
    room = np.abs(x - (lower if excess > 0 else upper)) * members
    roomiest = np.argpartition(room, -min(_ROOMIEST, len(room)))[-_ROOMIEST:]
    if not (total := room[roomiest].sum()) > abs(excess):
        return False
    x[roomiest] -= excess / total * room[roomiest]
    return True
