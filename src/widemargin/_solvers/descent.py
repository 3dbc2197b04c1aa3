"""The search: solve one block after another, on ever fewer variables.

Each round takes the worst violators, solves their block, and updates the gradient from the
variables that moved. Variables far from violating are set aside; their gradient is brought up to
date, in one go, when the others have made enough progress to make that worth checking.
"""

import math
import os
from typing import Any, Literal, TypeAlias

import numpy as np

from widemargin._solvers.audit import EPSILON, length
from widemargin._solvers.block import Block, Outcome
from widemargin._solvers.certificate import Status
from widemargin._solvers.control import Control
from widemargin._solvers.state import State
from widemargin._types import Floats, Indices, Precision
from widemargin.kernels._operators.operator import Operator

# Why a descent ended short of its goal. "rough": a round's own rounding rivals the violation.
Halt: TypeAlias = Status | Literal["stalled", "rough"]


def T(name: str, default: Any) -> Any:
    return type(default)(os.environ.get(name, default))


# Variables per block: its float32 matrix then fits the second-level cache.
BLOCK_SIZE = T("BS", 512)

# A problem up to this size is one block.
WHOLE_SIZE = T("WS", 768)

# A block is solved until the violation has fallen by this factor; the rest would soon be undone.
BLOCK_GAIN = T("BG", 0.2)

# Variables that are set aside are looked at again once the violation has fallen by this factor.
RECHECK_GAIN = T("RG", 0.1)

# Narrowing pays once at most this share of the variables is left.
NARROW_SHARE = T("NS", 0.6)

# A bounded variable stays while its gradient is within this many violations of the middle.
KEEP_DISTANCE = T("KD", 0.3)

# Pair steps per variable of a block after which pivoting is the faster way.
PILE_UP = T("PU", 40)

# The largest block that is pivoted on; one native call on it must stay well under a second.
PIVOT_SIZE = 2048
PIVOT_WORK = 1e9

# The multiply-adds of pivoting that take as long as one variable's share of a pair step.
PIVOT_THRIFT = T("PT", 5.0)

# Rounds without a new lowest violation after which rounding is suspected.
PATIENCE = 60

# A round is too rough when its rounding bound, with errors taken as independent, is this many times
# the violation. The error to be expected is about a twentieth of that bound.
TOO_ROUGH = T("TR", 2.0)


class Descent:
    """Lowers a state's violation, in one precision."""

    def __init__(self, operator: Operator, control: Control, *, shrinking: bool) -> None:
        self.operator, self.control, self.shrinking = operator, control, shrinking
        self.dtype: Precision = np.float64
        self.iterations = 0
        self.negative_curvature = False
        # The sum of all moves, each times its row's rounding factor.
        self.travel = 0.0
        self._source_rounding = operator.source_rounding()
        self._target_rounding = operator.target_rounding()
        self._roughness = 0.0
        self._pivoting = False
        self._block_size: int = operator.block_size or BLOCK_SIZE
        self._whole_size: int = max(WHOLE_SIZE, self._block_size)

    def run(self, state: State, goal: float) -> Halt | None:
        """Descend until the violation is within `goal`. All the gradient is current after."""
        block = state.ids[:0]
        halt: Halt | None
        record, patience, next_look = math.inf, PATIENCE, math.inf
        while not (violation := state.violation) <= goal:
            if halt := self.control.check(self.iterations, violation, state.problem.tol):
                return halt
            patience -= 1
            if violation < record:
                record, patience = violation, PATIENCE + 2 * len(state) // self._block_size
            if patience < 0 or not math.isfinite(violation):
                return "stalled"
            if self.shrinking and len(state) > self._whole_size and violation < next_look:
                keep = self._near_violating(state)
                if len(keep) <= NARROW_SHARE * len(state):
                    if halt := self._run_narrowed(state, keep, max(goal, RECHECK_GAIN * violation)):
                        return halt
                    continue
                next_look = 0.85 * violation
            block = self._choose(state, block)
            whole = len(block) == len(state)
            if not self.step(
                state, block, goal if whole else max(BLOCK_GAIN * violation, goal / 2)
            ):
                return "stalled"
            if self._roughness > TOO_ROUGH * violation:
                return "rough"
        return None

    def _near_violating(self, state: State) -> Indices:
        return np.flatnonzero(state.clearance() <= (KEEP_DISTANCE - 0.5) * state.violation)

    def _run_narrowed(self, state: State, keep: Indices, goal: float) -> Halt | None:
        narrow = state.narrowed(keep)
        halt = self.run(narrow, goal)
        changed = np.flatnonzero(narrow.x != state.x[keep])
        aside = np.ones(len(state), bool)
        aside[keep] = False
        rest, moves = np.flatnonzero(aside), narrow.x[changed] - state.x[keep[changed]]
        state.gradient[rest] += state.response(
            self.operator, keep[changed], moves, self.dtype, rest
        )
        state.x[keep], state.gradient[keep] = narrow.x, narrow.gradient
        state.touch()
        return halt

    def _choose(self, state: State, last: Indices) -> Indices:
        if len(state) <= self._whole_size:
            return np.arange(len(state))
        if self._pivoting:
            kept = np.flatnonzero(state.free)
            if len(kept) + BLOCK_SIZE <= PIVOT_SIZE:
                return state.most_violating(len(kept) + BLOCK_SIZE, kept, 100 * state.violation)
        x = state.x[last]
        kept = last[(state.lower[last] < x) & (x < state.upper[last])]
        room = int(self._block_size * T("KEEP", 0.5))
        if len(kept) > room:
            kept = kept[(np.arange(room) * len(kept) // room + self.iterations) % len(kept)]
        return state.most_violating(self._block_size, kept, T("REACH", 0.0) * state.violation)

    def step(self, state: State, chosen: Indices, goal: float) -> bool:
        """Solve one block and update the state. Return whether anything moved."""
        if self._pivoting:
            return self.pivot(state, chosen, goal)
        block = Block(state, chosen, self.operator, self.dtype)
        outcome = self._count(block.pair_steps(goal, self._allowance(PILE_UP * block.size + 1000)))
        self._pivoting = not outcome.reached
        moved = self._adopt(state, chosen, block)
        return (self._pivoting and self.pivot(state, chosen, goal)) or moved

    def pivot(self, state: State, chosen: Indices, goal: float) -> bool:
        """Like `step`, by the method that is exact and indifferent to conditioning."""
        block = Block(state, chosen, self.operator, np.float64)
        free = np.count_nonzero(state.free[chosen])
        steps = min(10 * block.size + 100, int(PIVOT_WORK / (block.size * (3 * free + 100))))
        outcome = self._count(block.pivot_steps(goal, self._allowance(steps)))
        moved = self._adopt(state, chosen, block)
        # Pair steps get another chance when their whole allowance would have cost less than this.
        work = outcome.steps * free * (block.size + 3 * free) + free**3 / 3
        self._pivoting = moved and work < PIVOT_THRIFT * PILE_UP * block.size**2
        return moved

    def _allowance(self, steps: int) -> int:
        return min(steps, self.control.max_iter - self.iterations)

    def _count(self, outcome: Outcome) -> Outcome:
        self.iterations += outcome.steps
        self.negative_curvature |= outcome.negative_curvature and self.dtype is np.float64
        return outcome

    def _adopt(self, state: State, chosen: Indices, block: Block) -> bool:
        moves = block.x - state.x[chosen]
        moved = np.flatnonzero(moves)
        state.x[chosen] = block.x
        if block.size == len(state) and block.dtype is self.dtype:
            self._add_travel(state, moved, moves[moved])
            state.gradient += block.response(moved, moves[moved])
            state.touch()
        else:
            self.account(state, chosen[moved], moves[moved])
        return len(moved) > 0

    def account(self, state: State, moved: Indices, moves: Floats) -> None:
        """Update the gradient for moves that have been made."""
        if len(moved):
            self._add_travel(state, moved, moves)
            state.gradient += state.response(self.operator, moved, moves, self.dtype)
        state.touch()

    def _add_travel(self, state: State, moved: Indices, moves: Floats) -> None:
        rows = state.rows[moved]
        sizes = np.abs(moves) * self._source_rounding[rows]
        self.travel += float(sizes.sum())
        self._roughness = EPSILON[self.dtype] * length(sizes * self._target_rounding[rows])
