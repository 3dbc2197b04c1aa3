"""One round of the search: solve a working set, and update the gradient from what moved."""

from typing import Any

import numpy as np

from widemargin import _native
from widemargin._gram.gram import Gram
from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.working_set import Matrices, WorkingSet
from widemargin._types import EPSILON, Floats, Indices, Precision

# SMO iterations per variable of a working set after which the active-set method is the faster way.
MOST_SMO_STEPS = 40

# The same for a large working set of all variables, whose iterations are more expensive.
STEPS_ON_ALL = 6

# The multiply-adds of one native call: under a second.
CALL_WORK = 1e9

# The multiply-adds of the active-set method that take as long as SMO takes per variable.
ACTIVE_SET_SPEED = 5.0


class Stepper:
    """Moves the variables of a problem, and keeps account of the moves.

    Attributes
    ----------
    dtype : type
        The precision of the kernel values behind the gradient.
    on_active_set : bool
        Whether working sets are solved by the active-set method rather than by SMO.
    step_length : float
        The accumulated length of all moves, each times its row's rounding factor.
    rounding_error : float
        The rounding bound of the last update, with the errors of its terms taken as independent.
    """

    def __init__(self, gram: Gram, steps: int, max_steps: int) -> None:
        self._max_steps, self._matrices = max_steps, Matrices()
        self.dtype: Precision = np.float64
        self.steps = steps
        self.on_active_set = self.negative_curvature = False
        self.step_length = self.rounding_error = 0.0
        self.use(gram)

    def use(self, gram: Gram) -> None:
        self.gram, self._source_rounding = gram, gram.source_rounding()
        self._target_rounding = gram.target_rounding()

    def step(self, state: State, chosen: Indices, goal: float) -> bool:
        """Solve a working set to a violation of `goal`. Return whether anything moved."""
        if self.on_active_set:
            return self.step_active_set(state, chosen, goal)
        working = self._working_set(state, chosen, self.dtype)
        _, reached = self._run(working.native.smo, goal, MOST_SMO_STEPS * working.size + 1000)
        self.on_active_set = not reached
        moved = self._adopt(state, working)
        return (self.on_active_set and self.step_active_set(state, chosen, goal)) or moved

    def step_active_set(self, state: State, chosen: Indices, goal: float) -> bool:
        """Like `step`, by the method that is exact and indifferent to conditioning."""
        working = self._working_set(state, chosen, np.float64)
        free = int(np.count_nonzero(state.free[chosen]))
        steps = min(10 * working.size + 100, int(CALL_WORK / (working.size * (3 * free + 100))))
        taken = self._run(working.native.active_set, goal, steps)[0]
        moved = self._adopt(state, working)
        self.steps += moved and not taken  # Or max_iter could not end such rounds.
        # SMO gets another chance when its whole allowance would have cost less than this.
        work = taken * free * (working.size + 3 * free) + free**3 / 3
        self.on_active_set = moved and work < ACTIVE_SET_SPEED * MOST_SMO_STEPS * working.size**2
        return moved

    def step_all(self, state: State, goal: float) -> None:
        """Run SMO on all variables at once, for as long as a well-conditioned problem needs."""
        working = self._working_set(state, np.arange(len(state)), self.dtype)
        steps = min(STEPS_ON_ALL * working.size, int(CALL_WORK / working.size))
        self._run(working.native.smo, goal, steps)
        self._adopt(state, working)

    def account(self, state: State, moved: Indices, moves: Floats) -> None:
        """Update the gradient for moves that have been made."""
        if len(moved):
            self.note_moves(state, moved, moves)
            state.respond(self.gram, moved, moves, self.dtype)
        state.touch()

    def note_moves(self, state: State, moved: Indices, moves: Floats) -> None:
        roundings = self._source_rounding, self._target_rounding
        size, error = _native.move_lengths(state.rows, moved, moves, *roundings)
        self.step_length += size
        self.rounding_error = EPSILON[self.dtype] * error

    def _working_set(self, state: State, chosen: Indices, dtype: Precision) -> WorkingSet:
        return WorkingSet(state, chosen, self._matrices.of(self.gram, state.rows[chosen], dtype))

    def _run(self, method: Any, goal: float, steps: int) -> tuple[int, bool]:
        """Return the steps that a method took, and whether it reached the goal."""
        taken, reached, negative = method(goal, min(steps, self._max_steps - self.steps))
        self.steps += taken
        self.negative_curvature |= negative and self.dtype is np.float64
        return taken, reached

    def _adopt(self, state: State, working: WorkingSet) -> bool:
        moved, moves = working.native.commit()
        if working.size == len(state) and working.matrix.dtype == self.dtype:
            self.note_moves(state, moved, moves)
            state.gradient += working.response(moved, moves)
            state.touch()
        else:
            self.account(state, moved, moves)
        return len(moved) > 0
