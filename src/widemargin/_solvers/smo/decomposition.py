"""The kernel solver: search in float32, certify in float64, and go on until that holds."""

import math

import numpy as np

from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._solvers.certificate import Certificate, Status, relative_gap
from widemargin._solvers.control import Control
from widemargin._solvers.problem import Problem, Solution
from widemargin._solvers.smo.descent import Descent, Halt
from widemargin._solvers.smo.optimality import Audit, Refiner, audit
from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.stepper import Stepper
from widemargin._types import Precision

# A problem on up to this many rows is searched in float64 and finished exactly.
SMALL_ROWS = 256

# The search aims this far inside the tolerance, so that its rounding seldom costs another round.
AIM = 0.9

# float32 is used only while gradients and bounds stay this far inside its range.
SINGLE_RANGE = 1e10

# Below this share of the tolerance, a float32 violation says nothing more about the gap.
FINEST_SINGLE = 1e-3

# float32 is given up when its error reaches this share of the violation that it was to remove.
TOO_ROUGH = 0.25

# The violation is the spread of many gradients, so it sees several times the noise of one.
NOISE_SPREAD = 6

# Rounds in float64 that may fail to improve anything before rounding is blamed.
STRIKES = 3


def solve(
    problem: Problem,
    gram: Gram,
    control: Control,
    *,
    resume: Solution | None = None,
    certify: bool = True,
    shrinking: bool = True,
) -> Solution:
    """Solve a problem, or say why not.

    Parameters
    ----------
    resume : Solution, optional
        Of a problem with the same variables and linear term, whose gradient saves computing one.
    certify : bool
        If false, trust the searched gradient. For fits that nobody keeps, such as those of folds.
    """
    return _Solver(problem, gram, control, shrinking).solve(resume, certify)


class _Solver:
    def __init__(self, problem: Problem, gram: Gram, control: Control, shrinking: bool) -> None:
        self.problem, self.gram, self.control = problem, gram, control
        ids = np.arange(len(problem.rows))
        self.state = State(problem, ids, problem.start.copy(), problem.linear.copy())
        self.small = self.state.n_rows <= SMALL_ROWS
        self.stepper = Stepper(gram, control.max_iter)
        self.descent = Descent(self.stepper, control, shrinking=shrinking)
        self.refiner = Refiner(gram, self.state)

    def solve(self, resume: Solution | None, certify: bool) -> Solution:
        self._begin(resume)
        if self.small and (solution := self._solve_directly()):
            return solution
        goal, strikes = AIM * self.problem.tol, 0
        best_violation, best_dual = self.state.violation, -math.inf
        while strikes < STRIKES:
            goal, halt = self._search(goal)
            if not certify and halt is None and self._meets(found := audit(self.state)):
                return self._solution(found, "optimal")
            self._correct(max(best_violation, self.problem.tol))
            found, noise = audit(self.state), self.refiner.noise()
            if status := self._verdict(found, noise, halt):
                return self._solution(found, status)
            least_gain = noise * float(np.abs(self.state.x).sum())
            if not (found.violation < best_violation / 2 or found.dual > best_dual + least_gain):
                strikes += self.stepper.dtype is np.float64
                self._use_double()
            best_violation, best_dual = (
                min(best_violation, found.violation),
                max(best_dual, found.dual),
            )
            goal = max(min(goal, self._next_goal(found)), noise / 4)
        return self._solution(found, "precision")

    def _solve_directly(self) -> Solution | None:
        """Try a small problem on its whole matrix, which spares it the rounds of a search."""
        state, tol = self.state, self.problem.tol
        if self.control.check(0, state.violation, tol):
            return None
        self.stepper.solve_whole(state, AIM * tol, self.refiner.noise)
        found = audit(state)
        status = self._verdict(found, self.refiner.noise(), None)
        return status and self._solution(found, status)

    def _search(self, goal: float) -> tuple[float, Halt | None]:
        """Descend until the searched gradient meets both tolerances: float64 values are dear."""
        state, stepper = self.state, self.stepper
        while True:
            halt = self.descent.run(state, goal)
            if self.small and halt is None:
                stepper.pivot(state, state.ids, self.refiner.noise())
            state.settle()
            if stepper.dtype is np.float64 or halt not in (None, "rough"):
                return goal, halt
            if halt == "rough":
                self._use_double()
                continue
            found = audit(state)
            if self._meets(found) or found.violation < FINEST_SINGLE * self.problem.tol:
                return goal, halt
            goal = self._next_goal(found)

    def _begin(self, resume: Solution | None) -> None:
        state, stepper = self.state, self.stepper
        stepper.dtype = self._first_precision()
        moves = state.x
        if resume is not None and (resume.precision is np.float64 or stepper.dtype is np.float32):
            stepper.dtype, stepper.step_length = resume.precision, resume.step_length
            state.gradient[:], moves = resume.gradient, state.x - resume.x
        moved = np.flatnonzero(moves)
        stepper.account(state, moved, moves[moved])

    def _first_precision(self) -> Precision:
        if self.small:
            return np.float64
        problem = self.problem
        sizes = [float((problem.upper - problem.lower).max()), float(np.ptp(problem.linear)) or 1.0]
        in_range = all(1 / SINGLE_RANGE < size < SINGLE_RANGE for size in sizes)
        return self.gram.fastest if in_range else np.float64

    def _correct(self, scale: float) -> None:
        if self.stepper.dtype is np.float64:
            self.refiner.refine_all()
        elif not (
            math.isfinite(self.state.violation)
            and self.refiner.refine_doubtful(self.stepper.step_length) < TOO_ROUGH * scale
        ):
            self._use_double()
        if not math.isfinite(self.state.violation):
            raise ValueError(
                "The dual coefficients or intercepts are not finite: sums of kernel values "
                "overflow. Scale the data, or lower C, gamma or degree."
            )

    def _use_double(self) -> None:
        if self.stepper.dtype is np.float32:
            self.stepper.dtype = np.float64
            self.refiner.refine_all()

    def _meets(
        self, found: Audit, violation: float | None = None, gap: float | None = None
    ) -> bool:
        """Tell whether an audit meets both tolerances, or would with other figures."""
        if not (found.violation if violation is None else violation) <= self.problem.tol:
            return False
        share = relative_gap(found.gap if gap is None else gap, found.dual)
        return share <= self.problem.gap_tol or self._indefinite(found)

    def _indefinite(self, found: Audit) -> bool:
        if self.problem.definiteness is not Definiteness.ASSUMED:
            return self.problem.definiteness is Definiteness.INDEFINITE
        # Given values may carry float32 rounding, which alone can make x'Kx slightly negative.
        doubt = self.refiner.rounding() * 2**29 * float(np.abs(self.state.x).sum())
        return self.stepper.negative_curvature or found.curvature < -doubt

    def _verdict(self, found: Audit, noise: float, halt: Halt | None) -> Status | None:
        """Return the final status, if there is one. `noise` is that of the float64 gradient."""
        if self._meets(found):
            state = self.state
            spread = NOISE_SPREAD * noise
            blur = noise * float((state.upper - state.lower)[state.free].sum())
            if self._meets(found, found.violation + spread, found.gap + blur):
                return "indefinite" if self._indefinite(found) else "optimal"
            if not self._meets(found, spread, blur):
                return "precision"
        return None if halt is None or halt == "stalled" or halt == "rough" else halt

    def _next_goal(self, found: Audit) -> float:
        """Return a violation at which the gap, which falls in step with it, should be met too."""
        excess = found.relative_gap / self.problem.gap_tol
        if found.violation > self.problem.tol and excess <= 1:
            return AIM * self.problem.tol
        return min(AIM * self.problem.tol, found.violation * 0.5 / min(50, max(1, excess)))

    def _solution(self, found: Audit, status: Status) -> Solution:
        certificate = Certificate(
            status=status,
            primal=found.dual + found.gap,
            dual=found.dual,
            relative_gap=math.nan if self._indefinite(found) else found.relative_gap,
            kkt_violation=found.violation,
        )
        return Solution(
            x=self.state.x,
            gradient=self.state.gradient,
            levels=found.levels,
            curvature=found.curvature,
            rounding=self.refiner.rounding(),
            certificate=certificate,
            iterations=self.stepper.steps,
            precision=self.stepper.dtype,
            step_length=self.stepper.step_length,
        )
