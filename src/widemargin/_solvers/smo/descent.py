"""The search: one round after another, on as few variables as will do.

Shrinking leaves out variables far from violating. Their gradient is brought up to date, in one
go, when the others have made enough progress to make that worth checking.
"""

import math
from typing import Literal, TypeAlias

import numpy as np

from widemargin._solvers.control import Settings
from widemargin._solvers.smo.conjugate import ConjugateSteps
from widemargin._solvers.smo.selection import Selector
from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.stepper import Stepper
from widemargin._solvers.tolerance import Status
from widemargin._types import Indices, Mask

# Why a descent ended short of its goal. "rough": a round's own rounding rivals the violation.
Halt: TypeAlias = Status | Literal["stalled", "rough"]

# A working set is solved until the violation has fallen by this factor; more would be undone.
WORKING_SET_GAIN = 0.2

# The same for a neighbourhood, of whose moves less is undone.
LOCAL_GAIN = 0.08

# Shrunk variables are looked at again once the violation has fallen by this factor.
RECHECK_GAIN = 0.18

# Shrinking pays once at most this share of the variables is left.
SHRUNK_SHARE = 0.55

# A bounded variable stays while its gradient is within this many violations of the middle.
KEEP_DISTANCE = 0.25

# It waits for the end if it is this many drifts further out.
DRIFTS = 1.5

# Whether to shrink is asked again when the violation has fallen by this factor.
NEXT_LOOK = 0.85

# From this many variables on, a search from zero begins with this share of them, solved roughly.
SUBSAMPLE_FROM = 4000
SUBSAMPLE_SHARE = 0.15
SUBSAMPLE_GAIN = 0.25

# Likely support vectors are within this share of the first violation from the sample's margin.
# They are solved apart only if they are at most the second share of all, and only by this gain:
# the others will undo more.
LIKELY_DISTANCE = 0.1
LIKELY_SHARE = 0.75
LIKELY_GAIN = 0.25

# Where a value costs more than this, rows are cached, and a sample's would be wasted.
SUBSAMPLE_COST = 100

# Rounds, beyond a few sweeps of the variables, that the violation may take to halve before the
# active-set method is tried, and to set a new low before rounding is suspected.
ROUNDS_TO_HALVE = 30
PATIENCE = 60

# A new low is this share of the last one: rounding alone can lower it a little for ever.
NEW_LOW = 0.999

# A round is too rough when its rounding bound is this many violations. The error to be expected
# is about a twentieth of the bound.
TOO_ROUGH = 2.0


class Descent:
    """Lowers a state's violation."""

    def __init__(self, stepper: Stepper, settings: Settings, tol: float) -> None:
        self._stepper, self._control, self._tol = stepper, settings.control, tol
        self._settings, self._shrinking = settings, settings.shrinking
        self._selector = Selector(stepper.gram)

    def run(self, state: State, goal: float) -> Halt | None:
        """Descend until the violation is within `goal`. All the gradient is current after."""
        stepper, size = self._stepper, self._selector.working_set_size
        chosen, next_look, drift = np.empty(0, np.intp), math.inf, math.inf
        sweep = len(state) // size
        new_low, halving = (
            _Wait(NEW_LOW, PATIENCE + 2 * sweep),
            _Wait(0.5, ROUNDS_TO_HALVE + 4 * sweep),
        )
        conjugate, untried = ConjugateSteps(state, stepper), True
        halt = (
            self._start_from_subsample(state, goal) if self._wants_subsample(state, goal) else None
        )
        while halt is None and not (violation := state.violation) <= goal:
            if halt := self._control.check(stepper.steps, violation, self._tol):
                break
            if new_low.is_over(state) or not math.isfinite(violation):
                return "stalled"
            if halving.is_over(state):
                stepper.on_active_set = state.n_free < size
            if (
                untried
                and not stepper.on_active_set
                and self._selector.prefers_all(state, stepper.dtype)
            ):
                stepper.step_all(state, goal)
                untried = False
                continue
            if self._shrinking and len(state) > size and violation < next_look:
                if shrinkage := self._shrinkage(state, goal, drift):
                    halt, drift = self._run_shrunk(state, *shrinkage)
                    continue
                next_look = NEXT_LOOK * violation
            region = None if stepper.on_active_set else self._selector.region(state, stepper.dtype)
            if region is not None:
                aim = self._aim(state, region, goal)
                halt = self._run_shrunk(state, region, aim, apart=True)[0]
                conjugate.after_round(len(region))
                continue
            choose = (
                self._selector.for_active_set if stepper.on_active_set else self._selector.for_smo
            )
            chosen = choose(state, chosen, stepper.dtype)
            if not stepper.step(state, chosen, self._aim(state, chosen, goal)):
                return "stalled"
            if stepper.rounding_error > TOO_ROUGH * violation:
                return "rough"
            if not (len(chosen) == len(state) or stepper.on_active_set):
                conjugate.after_round(size)
        return halt

    def _aim(self, state: State, chosen: Indices, goal: float) -> float:
        """Return the violation to which some variables are to be solved."""
        gain = LOCAL_GAIN if self._selector.local else WORKING_SET_GAIN
        return goal if len(chosen) == len(state) else max(gain * state.violation, goal / 2)

    def _shrinkage(self, state: State, goal: float, drift: float) -> tuple[Indices, float] | None:
        """Return the variables to go on with and their goal, if they are few enough.

        `drift` is how far the last shrunk run moved the others' gradient. Later runs move it
        less, so variables that are clear by more than that can wait until the end.
        """
        middles = state.middles()
        kkt_slack = state.kkt_slack(middles, middles)
        # Under the active-set method, a round moves the gradient by much more than the violation.
        distance = (2.0 if self._stepper.on_active_set else KEEP_DISTANCE) * state.violation
        options = [(distance, max(goal, RECHECK_GAIN * state.violation))]
        if RECHECK_GAIN * state.violation > goal:
            options.insert(0, (distance + DRIFTS * drift, goal))
        for reach, aim in options:
            if np.count_nonzero(near := kkt_slack <= reach) <= SHRUNK_SHARE * len(state):
                return np.flatnonzero(near), aim
        return None

    def _run_shrunk(
        self, state: State, keep: Indices, goal: float, apart: bool = False
    ) -> tuple[Halt | None, float]:
        """Descend on some variables. Return also the typical change of the others' gradient."""
        shrunk = state.shrunk(keep)
        halt = self._run_apart(shrunk, goal) if apart else self.run(shrunk, goal)
        changed = np.flatnonzero(shrunk.x != state.x[keep])
        aside = np.ones(len(state), bool)
        aside[keep] = False
        rest, moves = np.flatnonzero(aside), shrunk.x[changed] - state.x[keep[changed]]
        change = state.response(self._stepper.gram, keep[changed], moves, self._stepper.dtype, rest)
        state.gradient[rest] += change
        state.x[keep], state.gradient[keep] = shrunk.x, shrunk.gradient
        state.touch()
        with np.errstate(over="ignore", invalid="ignore"):
            drift = float(change.std()) if len(rest) else math.inf
        return halt, drift if drift < math.inf else math.inf

    def _run_apart(self, state: State, goal: float) -> Halt | None:
        """Like `run`, on a Gram of the state's rows alone if there is one."""
        (own, rows), stepper, whole = state.renumbered(), self._stepper, self._stepper.gram
        if (gram := whole.restricted(rows, self._settings.budget)) is None:
            return self.run(state, goal)
        stepper.use(gram)
        try:
            return Descent(stepper, self._settings, self._tol).run(own, goal)
        finally:
            stepper.use(whole)

    def _wants_subsample(self, state: State, goal: float) -> bool:
        large = len(state) >= SUBSAMPLE_FROM and self._stepper.gram.cost < SUBSAMPLE_COST
        return self._shrinking and large and not state.x.any() and state.violation > goal

    def _start_from_subsample(self, state: State, goal: float) -> Halt | None:
        """Solve a sample, then the variables that its solution shows to be likely support vectors.

        From zero, the worst violators are outliers, and a gradient built on them says little about
        which rows are far from the margin. A sample has a wider margin than the whole, so its band
        holds nearly all the support vectors.
        """
        scale, rising, falling = state.violation, state.upper > 0, state.lower < 0
        sample = _draw(state, rising, falling)
        if halt := self._run_shrunk(state, sample, max(goal, SUBSAMPLE_GAIN * scale))[0]:
            return halt
        middles = state.shrunk(sample).middles()
        likely = (state.kkt_slack(middles, middles) < LIKELY_DISTANCE * scale) | (state.x != 0)
        if likely.sum() > LIKELY_SHARE * len(state) or not state.x.any():
            return None
        return self._run_shrunk(state, np.flatnonzero(likely), max(goal, LIKELY_GAIN * scale))[0]


def _draw(state: State, rising: Mask, falling: Mask) -> Indices:
    """Return a fixed random sample of whole rows, in which a rare class has at least a quarter."""
    rows = np.cumsum(np.diff(state.rows, prepend=state.rows[0]) != 0)
    lots = np.random.default_rng(len(state)).random(rows[-1] + 1)[rows]
    shares = [
        SUBSAMPLE_SHARE * max(1, len(state) / (4 * side.sum() + 1)) for side in (rising, falling)
    ]
    return np.flatnonzero(lots < rising * shares[0] + falling * shares[1])


class _Wait:
    """Counts the rounds since the violation last fell to a share of its lowest.

    While support vectors are still being gathered it stays level, and that is no lack of progress.
    """

    def __init__(self, share: float, rounds: int) -> None:
        self._share, self._rounds = share, rounds
        self._mark, self._waited = math.inf, 0
        self._support = 0

    def is_over(self, state: State) -> bool:
        self._waited += 1
        if state.violation < self._share * self._mark:
            self._mark, self._waited = state.violation, 0
        if self._waited == self._rounds // 2:
            self._support = int(np.count_nonzero(state.x))
        if self._waited <= self._rounds:
            return False
        self._waited = 0
        return bool(np.count_nonzero(state.x) <= self._support + self._rounds)
