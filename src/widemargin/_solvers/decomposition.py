"""The kernel solver: search in float32, certify in float64, and go on until that holds."""

import math
from dataclasses import replace

import numpy as np

from widemargin._solvers.audit import Audit, Corrector, audit
from widemargin._solvers.certificate import Certificate, Status
from widemargin._solvers.control import Control
from widemargin._solvers.descent import Descent, Halt
from widemargin._solvers.problem import Problem, Solution
from widemargin._solvers.state import State, distinct
from widemargin._solvers.stepper import Stepper
from widemargin._types import Precision
from widemargin.kernels._kernel import Definiteness
from widemargin.kernels._operators.operator import Operator

# A problem on up to this many rows is searched in float64 and finished exactly.
SMALL_ROWS = 256

# The search aims this far inside the tolerance, so that its rounding seldom costs another round.
AIM = 0.9

# float32 is used only while gradients and bounds stay this far inside its range.
SINGLE_RANGE = 1e10

# float32 is given up when its error reaches this share of the violation that it was to remove.
TOO_ROUGH = 0.25

# The violation is the spread of many gradients, so it sees several times the noise of one.
NOISE_SPREAD = 6

# Rounds in float64 that may fail to improve anything before rounding is blamed.
STRIKES = 3


def solve(
    problem: Problem,
    operator: Operator,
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
    return _Solver(problem, operator, control, shrinking).solve(resume, certify)


class _Solver:
    def __init__(
        self, problem: Problem, operator: Operator, control: Control, shrinking: bool
    ) -> None:
        self.problem, self.operator = problem, operator
        self.small = len(distinct(problem.rows)[0]) <= SMALL_ROWS
        ids = np.arange(len(problem.rows))
        self.state = State(problem, ids, problem.start.copy(), problem.linear.copy())
        self.stepper = Stepper(operator, control.max_iter)
        self.descent = Descent(self.stepper, control, shrinking=shrinking)
        self.corrector = Corrector(operator, self.state)

    def solve(self, resume: Solution | None, certify: bool) -> Solution:
        state, stepper = self.state, self.stepper
        self._begin(resume)
        goal, strikes = AIM * self.problem.tol, 0
        best_violation, best_dual = state.violation, -math.inf
        while True:
            halt = self.descent.run(state, goal)
            if self.small and halt is None:
                stepper.pivot(state, state.ids, self.corrector.noise())
            state.settle()
            if stepper.dtype is np.float32 and halt is None:
                # The gap is judged on the searched gradient first: float64 values are dear.
                rough = audit(state)
                if self._meets(rough) and not certify:
                    return self._solution(rough, "optimal")
                if not self._meets(rough) and rough.violation > 1e-3 * AIM * self.problem.tol:
                    goal = self._next_goal(rough)
                    continue
            if stepper.dtype is np.float32 and halt == "rough":
                self._use_double()
                continue
            self._correct(max(best_violation, self.problem.tol))
            found = audit(state)
            if status := self._verdict(found, halt):
                return self._solution(found, status)
            noise = self.corrector.noise() * float(np.abs(state.x).sum())
            if not (found.violation < best_violation / 2 or found.dual > best_dual + noise):
                strikes += stepper.dtype is np.float64
                if strikes == STRIKES:
                    return self._solution(found, "precision")
                self._use_double()
            best_violation = min(best_violation, found.violation)
            best_dual = max(best_dual, found.dual)
            goal = min(
                goal, self._next_goal(found), found.violation / 2 if self._meets(found) else goal
            )
            goal = max(goal, self.corrector.noise() / 4)

    def _begin(self, resume: Solution | None) -> None:
        state, stepper = self.state, self.stepper
        stepper.dtype = self._first_precision()
        moves = state.x
        if resume is not None and (resume.precision is np.float64 or stepper.dtype is np.float32):
            stepper.dtype, stepper.travel = resume.precision, resume.travel
            state.gradient[:], moves = resume.gradient, state.x - resume.x
        moved = np.flatnonzero(moves)
        stepper.account(state, moved, moves[moved])

    def _first_precision(self) -> Precision:
        if self.small:
            return np.float64
        problem = self.problem
        sizes = [float((problem.upper - problem.lower).max()), float(np.ptp(problem.linear)) or 1.0]
        in_range = all(1 / SINGLE_RANGE < size < SINGLE_RANGE for size in sizes)
        return self.operator.fastest if in_range else np.float64

    def _correct(self, scale: float) -> None:
        if self.stepper.dtype is np.float64:
            self.corrector.correct_all()
        elif not (
            math.isfinite(self.state.violation)
            and self.corrector.correct_doubtful(self.stepper.travel) < TOO_ROUGH * scale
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
            self.corrector.correct_all()

    def _meets(self, found: Audit) -> bool:
        return found.violation <= self.problem.tol and (
            self._indefinite(found) or found.relative_gap <= self.problem.gap_tol
        )

    def _indefinite(self, found: Audit) -> bool:
        if self.problem.definiteness is not Definiteness.ASSUMED:
            return self.problem.definiteness is Definiteness.INDEFINITE
        # Given values may carry float32 rounding, which alone can make x'Kx slightly negative.
        doubt = self.corrector.rounding() * 2**29 * float(np.abs(self.state.x).sum())
        return self.stepper.negative_curvature or found.curvature < -doubt

    def _verdict(self, found: Audit, halt: Halt | None) -> Status | None:
        if self._meets(found):
            if self._meets(self._blurred(found)):
                return "indefinite" if self._indefinite(found) else "optimal"
            if not self._meets(self._blurred(replace(found, violation=0.0, gap=0.0))):
                return "precision"
        return None if halt is None or halt == "stalled" or halt == "rough" else halt

    def _blurred(self, found: Audit) -> Audit:
        """Return the audit as another float64 evaluation of the same point might have it."""
        state, noise = self.state, self.corrector.noise()
        gap = found.gap + noise * float((state.upper - state.lower)[state.free].sum())
        return replace(found, violation=found.violation + NOISE_SPREAD * noise, gap=gap)

    def _next_goal(self, found: Audit) -> float:
        """Return the violation at which the gap, which falls in step with it, should be met."""
        excess = found.relative_gap / self.problem.gap_tol
        if excess <= 1:
            return AIM * self.problem.tol
        return min(AIM * self.problem.tol, found.violation * max(0.5 / excess, 0.01))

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
            rounding=self.corrector.rounding(),
            certificate=certificate,
            iterations=self.stepper.steps,
            precision=self.stepper.dtype,
            travel=self.stepper.travel,
        )
