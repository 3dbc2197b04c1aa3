"""One round of the search: solve a block, and update the gradient from what moved."""

from collections.abc import Callable

import numpy as np

from widemargin._gram.gram import Gram
from widemargin._solvers.smo.optimality import EPSILON, length
from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.working_set import Outcome, WorkingSet
from widemargin._types import Floats, Indices, Precision

# Pair steps per variable of a block after which pivoting is the faster way.
PILE_UP = 40

# The same for a small problem, which is pivoted on in any case.
FIRST_STEPS = 3

# The same for a large block of all variables, whose steps are dearer than those of small blocks.
STEPS_ON_ALL = 6

# The multiply-adds of one native call: under a second.
CALL_WORK = 1e9

# The multiply-adds of pivoting that take as long as one variable's share of a pair step.
ACTIVE_SET_THRIFT = 5.0


class Stepper:
    """Moves the variables of a problem, and keeps account of the moves.

    Attributes
    ----------
    dtype : type
        The precision of the kernel values behind the gradient.
    pivoting : bool
        Whether blocks are solved by pivoting rather than by pair steps.
    step_length : float
        The sum of all moves, each times its row's rounding factor.
    rounding_error : float
        The rounding bound of the last update, with the errors of its terms taken as independent.
    """

    def __init__(self, gram: Gram, max_steps: int) -> None:
        self.gram, self._max_steps = gram, max_steps
        self.dtype: Precision = np.float64
        self.steps = 0
        self.pivoting = self.negative_curvature = False
        self.step_length = self.rounding_error = 0.0
        self._source_rounding = gram.source_rounding()
        self._target_rounding = gram.target_rounding()

    def step(self, state: State, chosen: Indices, goal: float) -> bool:
        """Solve one block until its violation is within `goal`. Return whether anything moved."""
        if self.pivoting:
            return self.pivot(state, chosen, goal)
        block = WorkingSet(state, chosen, self.gram, self.dtype)
        outcome = self._count(block.smo(goal, self._allowance(PILE_UP * block.size + 1000)))
        self.pivoting = not outcome.reached
        moved = self._adopt(state, chosen, block)
        return (self.pivoting and self.pivot(state, chosen, goal)) or moved

    def pivot(self, state: State, chosen: Indices, goal: float) -> bool:
        """Like `step`, by the method that is exact and indifferent to conditioning."""
        block = WorkingSet(state, chosen, self.gram, np.float64)
        free = int(np.count_nonzero(state.free[chosen]))
        steps = min(10 * block.size + 100, int(CALL_WORK / (block.size * (3 * free + 100))))
        outcome = self._count(block.active_set(goal, self._allowance(steps)))
        moved = self._adopt(state, chosen, block)
        self.steps += moved and not outcome.steps  # Or max_iter could not end such rounds.
        # Pair steps get another chance when their whole allowance would have cost less than this.
        work = outcome.steps * free * (block.size + 3 * free) + free**3 / 3
        self.pivoting = moved and work < ACTIVE_SET_THRIFT * PILE_UP * block.size**2
        return moved

    def step_all(self, state: State, goal: float) -> None:
        """Take as many pair steps on all variables at once as a well-conditioned problem needs."""
        block = WorkingSet(state, everything := np.arange(len(state)), self.gram, self.dtype)
        steps = min(STEPS_ON_ALL * block.size, int(CALL_WORK / block.size))
        self._count(block.smo(goal, self._allowance(steps)))
        self._adopt(state, everything, block)

    def solve_whole(self, state: State, goal: float, noise: Callable[[], float]) -> None:
        """Take pair steps to `goal`, then pivot down to the noise, all on one float64 matrix."""
        block = WorkingSet(state, state.ids, self.gram, np.float64)
        self._count(block.smo(goal, self._allowance(FIRST_STEPS * block.size)))
        state.x[:] = block.x
        state.touch()
        self._count(block.active_set(noise(), self._allowance(10 * block.size + 100)))
        state.x[:] = block.x
        state.touch()
        state.settle()
        support = state.x.nonzero()[0]
        np.add(state.problem.linear, block.response(support, state.x[support]), out=state.gradient)
        state.touch()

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

    def _adopt(self, state: State, chosen: Indices, block: WorkingSet) -> bool:
        moves = block.x - state.x[chosen]
        moved = np.flatnonzero(moves)
        state.x[chosen] = block.x
        if block.size == len(state) and block.dtype is self.dtype:
            self.note_moves(state, moved, moves[moved])
            state.gradient += block.response(moved, moves[moved])
            state.touch()
        else:
            self.account(state, chosen[moved], moves[moved])
        return len(moved) > 0
