"""Conjugate steps across rounds.

With more free variables than a working set holds, rounds creep along the same direction. The
gradient's change over a sweep is K times the sweep's move. So the best step in the plane of the
last two moves costs no kernel values, except for the few variables that it would carry past a
bound.
"""

import numpy as np

from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.stepper import Stepper
from widemargin._types import Floats

# Shares of the best step that are tried in turn: clipping to the bounds can spoil a long one.
_SHARES = (1.0, 0.4, 0.15)

# The free variables with the most room, which make up for what clipping takes from a sum.
_TAKERS = 16


class ConjugateSteps:
    def __init__(self, state: State, stepper: Stepper) -> None:
        self._state, self._stepper, self._working_set_size = state, stepper, 0
        self._rounds, self._due = 0, 4
        # The last few values of x and of the gradient, a sweep apart.
        self._trail: list[tuple[Floats, Floats]] = []

    def after_round(self, working_set_size: int) -> None:
        self._rounds, self._working_set_size = self._rounds + 1, working_set_size
        if self._rounds < self._due:
            return
        state = self._state
        sweep = np.count_nonzero(state.free) / self._working_set_size
        self._due = self._rounds + (max(2, round(sweep)) if sweep > 0.5 else 8)
        if sweep <= 0.5:
            self._trail.clear()
            return
        if self._trail:
            self._leap()
        self._trail = [*self._trail[-1:], (state.x.copy(), state.gradient.copy())]

    def _leap(self) -> None:
        state = self._state
        moves = np.array([state.x - x for x, _ in self._trail])
        responses = np.array([state.gradient - gradient for _, gradient in self._trail])
        residual = state.centred_gradient(slice(None))
        curvature = np.einsum("in,jn->ij", moves, responses)
        if not (curvature.diagonal() > 0).all() or not np.linalg.det(curvature) > 0:
            return
        weights = np.linalg.solve(curvature, -np.einsum("in,n->i", moves, residual))
        step, response = (np.einsum("i,in->n", weights, rows) for rows in (moves, responses))
        if any(self._try(share * step, share * response, residual) for share in _SHARES):
            # The step inherits the rounding of the moves that it combines.
            moved = np.flatnonzero(step)
            self._stepper.note_moves(state, moved, (np.abs(weights) @ np.abs(moves[:, moved])))

    def _try(self, step: Floats, response: Floats, residual: Floats) -> bool:
        """Take the nearest feasible step if that lowers the objective."""
        state, stepper = self._state, self._stepper
        aim = state.x + step
        x = np.clip(aim, state.lower, state.upper)
        if np.count_nonzero(x != aim) > self._working_set_size / 2 or not self._restore_sums(x):
            return False
        fixed = np.flatnonzero(x != aim)
        response = response + state.response(stepper.gram, fixed, (x - aim)[fixed], stepper.dtype)
        if not ((x - state.x) * (residual + response / 2)).sum() < 0:
            return False
        state.x[:] = x
        state.gradient += response
        state.touch()
        return True

    def _restore_sums(self, x: Floats) -> bool:
        state = self._state
        for number in range(state.constraints):
            members = np.flatnonzero(
                (x != state.x) if state.group is None else (x != state.x) & (state.group == number)
            )
            excess = (x[members] - state.x[members]).sum()
            room = np.abs(x - (state.lower if excess > 0 else state.upper))[members]
            takers = np.argsort(room)[-_TAKERS:]
            if not room[takers].sum() > abs(excess):
                return False
            x[members[takers]] -= excess * room[takers] / room[takers].sum()
        return True
