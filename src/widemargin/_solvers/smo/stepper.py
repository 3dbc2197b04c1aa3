"""One round of the search: solve a working set, and update the gradient from what moved."""

import numpy as np

from widemargin._gram.gram import Gram
from widemargin._solvers.smo.refinement import length
from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.working_set import Outcome, WorkingSet
from widemargin._types import EPSILON, Floats, Indices, Precision

# SMO iterations per variable of a working set after which the active-set method is the faster way.
PILE_UP = 40

# The same for a large working set of all variables, whose iterations are more expensive.
STEPS_ON_ALL = 6

# The multiply-adds of one native call: under a second.
CALL_WORK = 1e9

# The multiply-adds of the active-set method that take as long as SMO takes per variable.
ACTIVE_SET_THRIFT = 5.0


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
        self.gram, self._max_steps = gram, max_steps
        self.dtype: Precision = np.float64
        self.steps = steps
        self.on_active_set = self.negative_curvature = False
        self.step_length = self.rounding_error = 0.0
        self._source_rounding = gram.source_rounding()
        self._target_rounding = gram.target_rounding()

    def step(self, state: State, chosen: Indices, goal: float) -> bool:
        """Solve a working set to a violation of `goal`. Return whether anything moved."""
        if self.on_active_set:
            return self.step_active_set(state, chosen, goal)
        working = WorkingSet(state, chosen, self.gram, self.dtype)
        outcome = self._count(working.smo(goal, self._allowance(PILE_UP * working.size + 1000)))
        self.on_active_set = not outcome.reached
        moved = self._adopt(state, chosen, working)
        return (self.on_active_set and self.step_active_set(state, chosen, goal)) or moved

    def step_active_set(self, state: State, chosen: Indices, goal: float) -> bool:
        """Like `step`, by the method that is exact and indifferent to conditioning."""
        working = WorkingSet(state, chosen, self.gram, np.float64)
        free = int(np.count_nonzero(state.free[chosen]))
        steps = min(10 * working.size + 100, int(CALL_WORK / (working.size * (3 * free + 100))))
        outcome = self._count(working.active_set(goal, self._allowance(steps)))
        moved = self._adopt(state, chosen, working)
        self.steps += moved and not outcome.steps  # Or max_iter could not end such rounds.
        # SMO gets another chance when its whole allowance would have cost less than this.
        work = outcome.steps * free * (working.size + 3 * free) + free**3 / 3
        self.on_active_set = moved and work < ACTIVE_SET_THRIFT * PILE_UP * working.size**2
        return moved

    def step_all(self, state: State, goal: float) -> None:
        """Run SMO on all variables at once, for as long as a well-conditioned problem needs."""
        working = WorkingSet(state, everything := np.arange(len(state)), self.gram, self.dtype)
        steps = min(STEPS_ON_ALL * working.size, int(CALL_WORK / working.size))
        self._count(working.smo(goal, self._allowance(steps)))
        self._adopt(state, everything, working)

    def account(self, state: State, moved: Indices, moves: Floats) -> None:
        """Update the gradient for moves that have been made."""
        if len(moved):
            self.note_moves(state, moved, moves)
            state.gradient += self.response(state, moved, moves)
        state.touch()

    def response(
        self, state: State, moved: Indices, moves: Floats, where: Indices | None = None
    ) -> Floats:
        return state.response(self.gram, moved, moves, self.dtype, where)

    def note_moves(self, state: State, moved: Indices, moves: Floats) -> None:
        rows = state.rows[moved]
        sizes = np.abs(moves) * self._source_rounding[rows]
        self.step_length += float(sizes.sum())
        self.rounding_error = EPSILON[self.dtype] * length(sizes * self._target_rounding[rows])

    def _allowance(self, steps: int) -> int:
        return min(steps, self._max_steps - self.steps)

    def _count(self, outcome: Outcome) -> Outcome:
        self.steps += outcome.steps
        self.negative_curvature |= outcome.negative_curvature and self.dtype is np.float64
        return outcome

    def _adopt(self, state: State, chosen: Indices, working: WorkingSet) -> bool:
        moves = working.x - state.x[chosen]
        moved = np.flatnonzero(moves)
        state.x[chosen] = working.x
        if working.size == len(state) and working.dtype is self.dtype:
            self.note_moves(state, moved, moves[moved])
            state.gradient += working.response(moved, moves[moved])
            state.touch()
        else:
            self.account(state, chosen[moved], moves[moved])
        return len(moved) > 0
