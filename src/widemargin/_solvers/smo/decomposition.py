"""One large problem: search in float32, certify in float64, and go on until that holds."""

import math

import numpy as np

from widemargin._gram.gram import Gram, slices
from widemargin._solvers.control import OutOfTime
from widemargin._solvers.iterates import Iterates, Optimality
from widemargin._solvers.problems import OVERFLOW
from widemargin._solvers.smo.descent import Descent, Halt
from widemargin._solvers.smo.refinement import Refiner
from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.stepper import Stepper
from widemargin._solvers.tolerance import AIM, OPTIMAL, PRECISION, STATUSES, STOPPED
from widemargin._types import Precision

# float32 is used only while gradients and bounds stay this far inside its range.
SINGLE_RANGE = 1e10

# Below this share of the tolerance, a float32 violation says nothing more about the gap.
FINEST_SINGLE = 1e-3

# float32 is given up when its error reaches this share of the violation that it was to remove.
TOO_ROUGH = 0.25

# Rounds in float64 that may fail to improve anything before rounding is blamed.
PATIENCE = 3

# Rounding can also allow tiny gains without end, so the violation must halve within so many rounds.
ROUNDS_TO_HALVE = 100

# The multiply-adds of a first gradient between looks at the clock, and the fewest sources.
FIRST_WORK, FIRST_SOURCES = 1e10, 1024


def solve_large(iterates: Iterates, number: int, gram: Gram) -> None:
    """Solve one problem of a batch in place. Raise `OutOfTime` if its start cannot be reached."""
    solver = _Solver(iterates, number, gram)
    iterates.status[number] = solver.solve()
    iterates.steps[number], single = solver.stepper.steps, solver.stepper.dtype is np.float32
    iterates.step_length[number] = solver.stepper.step_length if single else 0
    # Only the last solution of a single problem is ever continued.
    iterates.exact = solver.refiner.exact() if single and len(iterates.status) == 1 else None


class _Solver:
    def __init__(self, iterates: Iterates, number: int, gram: Gram) -> None:
        self.iterates, self.number, self.settings = iterates, number, iterates.settings
        self.tolerance = iterates.problems.tolerance.take(number)
        self.tol = float(self.tolerance.kkt)
        self.state = State.of(iterates, number)
        self.stepper = Stepper(gram, int(iterates.steps[number]), self.settings.control.max_iter)
        self.descent = Descent(self.stepper, self.settings, self.tol)
        self.refiner = Refiner(gram, self.state)
        if iterates.exact is not None and iterates.step_length[number] < math.inf:
            span = iterates.span(number)
            self.refiner.take_as_known(iterates.exact[span], iterates.anchor[span])

    def solve(self) -> int:
        self._begin()
        goal, idle = AIM * self.tol, 0
        best_violation, best_dual = self.state.violation, -math.inf
        halved_to, waited = best_violation, 0
        while idle < PATIENCE and waited < ROUNDS_TO_HALVE:
            goal, halt = self._search(goal)
            trusted = self.settings.purpose == "rough" and halt is None
            if trusted and self.tolerance.met_by(self._measure()):
                return OPTIMAL
            self._refine(max(best_violation, self.tol))
            found = self._measure()
            if (status := int(self.tolerance.status(found))) != STOPPED:
                return status
            if halt is not None and halt != "stalled" and halt != "rough":
                return STATUSES.index(halt)
            least_gain = found.noise * found.mass
            if not (found.violation < best_violation / 2 or found.dual > best_dual + least_gain):
                idle += self.stepper.dtype is np.float64
                self._use_double()
            waited += 1
            if found.violation < halved_to / 2:
                halved_to, waited = found.violation, 0
            best_violation = min(best_violation, found.violation)
            best_dual = max(best_dual, found.dual)
            goal = max(min(goal, float(self.tolerance.next_goal(found))), found.noise / 4)
        return PRECISION

    def _measure(self) -> Optimality:
        self.iterates.negative_curvature[self.number] |= self.stepper.negative_curvature
        return self.iterates.measure(self.number)

    def _search(self, goal: float) -> tuple[float, Halt | None]:
        """Descend until the searched gradient meets the tolerance: float64 values are expensive."""
        state, stepper = self.state, self.stepper
        while True:
            halt = self.descent.run(state, goal)
            state.settle()
            if stepper.dtype is np.float64 or halt not in (None, "rough"):
                return goal, halt
            if halt == "rough":
                self._use_double()
                continue
            found = self._measure()
            if self.tolerance.met_by(found) or found.violation < FINEST_SINGLE * self.tol:
                return goal, halt
            goal = float(self.tolerance.next_goal(found))

    def _begin(self) -> None:
        """Bring the gradient to x. One that is in float64 already shows that float32 fell short."""
        iterates, stepper, span = self.iterates, self.stepper, self.iterates.span(self.number)
        stepper.dtype, length = self._first_precision(), iterates.step_length[self.number]
        if length == 0 and iterates.anchor[span].any():
            stepper.dtype = np.float64
        elif length == math.inf or stepper.dtype is np.float64:
            iterates.forget_gradient(self.number)
        stepper.step_length = float(iterates.step_length[self.number])
        moves = self.state.x - iterates.anchor[span]
        moved = np.flatnonzero(moves)
        # A nu formulation starts with a share nu of all rows, and has no model to show until then.
        size = max(FIRST_SOURCES, int(FIRST_WORK / (len(moves) * stepper.gram.cost)))
        for part in slices(len(moved), size if iterates.cold else len(moved)):
            if part.start and self.settings.control.ended():
                raise OutOfTime
            stepper.account(self.state, moved[part], moves[moved[part]])

    def _first_precision(self) -> Precision:
        state = self.state
        sizes = [float((state.upper - state.lower).max()), float(np.ptp(state.linear)) or 1.0]
        in_range = all(1 / SINGLE_RANGE < size < SINGLE_RANGE for size in sizes)
        return self.stepper.gram.fastest if in_range else np.float64

    def _refine(self, scale: float) -> None:
        if self.stepper.dtype is np.float64:
            self.refiner.refine_all()
        elif not (
            math.isfinite(self.state.violation)
            and self.refiner.refine_doubtful(self.stepper.step_length) < TOO_ROUGH * scale
        ):
            self._use_double()
        if not math.isfinite(self.state.violation):
            raise ValueError(OVERFLOW)

    def _use_double(self) -> None:
        if self.stepper.dtype is np.float32:
            self.stepper.dtype = np.float64
            self.refiner.refine_all()
