"""Small problems, many to a native call, on kernel values that are stored or cheap.

The threads of a call claim whole problems. Each runs SMO on working sets, turns to the active-set
method if that is slow, and returns its measures. They are judged here, and those that miss their
tolerance go back with a finer goal.
"""

from dataclasses import replace

import numpy as np

from widemargin import _native
from widemargin._gram.expression import Definiteness
from widemargin._runtime import threads
from widemargin._runtime.memory import aligned_rows
from widemargin._solvers.iterates import Iterates, Optimality
from widemargin._solvers.tolerance import AIM, MAX_ITER, STATUSES, STOPPED, Tolerance
from widemargin._types import Indices

# A problem on up to this many rows is always small, and is solved to the last digits if it is kept.
SMALL_ROWS = 256

# A problem is left to the large solver after so many finer goals, or pauses at which its violation
# has not halved.
_ATTEMPTS = 6

# The end of a problem that has many rows, and turns out to have many free variables too.
_FOR_THE_LARGE = 2

# A call starts no further problem after this many seconds, so that Ctrl-C and max_time are heard.
_CALL_SECONDS = 0.1

# A gradient that is only ever updated is trusted to this many times its expected noise.
_DRIFT = 64

# However little the scores vary, they need not be finer than this share of the tolerance.
_FINEST = 1e-6


def solve_small(iterates: Iterates, values: _native.KernelValues) -> Indices:
    """Solve a batch, and return the problems that are left to the large solver."""
    problems, settings, steps = iterates.problems, iterates.settings, iterates.steps
    sizes, control = problems.subsets.sizes, settings.control
    goals = np.zeros(len(sizes)) + AIM * problems.tolerance.kkt
    certify = settings.purpose == "model"
    attempts, ends = np.zeros(len(sizes), np.intp), np.empty(len(sizes), np.int8)
    halved_to = np.full(len(sizes), np.inf)
    stale, iterates.step_length = iterates.step_length > 0, np.zeros(len(sizes))
    iterates.exact = None
    pending, error = np.argsort(-sizes, kind="stable"), 1.0
    workers = min(threads.current(), len(sizes))
    room = workers * values.scratch_size(problems.copies * int(sizes.max()))
    scratch = aligned_rows(1, room, np.float64)[0]
    while len(pending):
        halt = control.check(int(steps[pending].max()), error, float(goals[pending[0]]))
        iterates.native.solve_many(
            values,
            pending,
            iterates.x,
            iterates.anchor,
            iterates.gradient,
            stale,
            goals,
            max_steps=0 if halt else control.max_iter,
            exact_rows=SMALL_ROWS if certify else 0,
            recompute=certify,
            single=settings.definiteness is Definiteness.PROVEN,
            single_sums=settings.purpose != "scores",
            seconds=np.inf if halt else _CALL_SECONDS,
            steps=steps,
            ends=ends,
            negative_curvature=iterates.negative_curvature,
            table=iterates.table,
            scratch=scratch,
            threads=workers,
        )
        waiting, ran = pending[ends[pending] < 0], pending[ends[pending] >= 0]
        found = iterates.measured(ran)
        tolerance = problems.tolerance.take(ran)
        if settings.purpose == "scores":
            tolerance = _for_scores(tolerance, found)
        status = iterates.status[ran] = tolerance.status(found)
        if (missed := status == STOPPED).any():
            ended, error = ends[ran] > 0, float(found.violation.max())
            goals[ran] = np.where(
                ended, np.fmin(goals[ran], tolerance.next_goal(found)), goals[ran]
            )
            halved = found.violation < halved_to[ran] / 2
            halved_to[ran[halved]] = found.violation[halved]
            attempts[ran] += np.where(ends[ran] == _FOR_THE_LARGE, _ATTEMPTS, ended | ~halved)
            iterates.step_length[ran[ends[ran] == _FOR_THE_LARGE]] = np.inf
            iterates.status[ran[missed & (steps[ran] >= control.max_iter)]] = MAX_ITER
        unsettled = ran[iterates.status[ran] == STOPPED]
        if halt:
            iterates.status[unsettled] = STATUSES.index(halt)
            break
        pending = np.concatenate([unsettled[attempts[unsettled] < _ATTEMPTS], waiting])
    return np.flatnonzero((attempts >= _ATTEMPTS) & (iterates.status == STOPPED))


def _for_scores(tolerance: Tolerance, found: Optimality) -> Tolerance:
    """Tighten a tolerance where scores vary by less, which would leave predictions to chance."""
    floor = _FINEST * tolerance.kkt + _DRIFT * found.violation_error
    return replace(tolerance, kkt=np.fmin(tolerance.kkt, tolerance.kkt * found.spread + floor))
