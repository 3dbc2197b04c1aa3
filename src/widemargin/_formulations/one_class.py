"""The one-class SVM: the widest margin between the rows and the origin."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._formulations.conditions import Conditions
from widemargin._formulations.formulation import Formulation, make_constant, vanished
from widemargin._formulations.roles import Kind, Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.tolerance import INDEFINITE, PRECISION, Measures, Tolerance
from widemargin._types import Floats


@dataclass(frozen=True)
class OneClass(Formulation):
    """min |w|^2 / 2 - nu W rho + sum_i weight_i max(0, rho - <w, psi(x_i)>)."""

    nu: float

    @property
    def moves_with_the_origin(self) -> bool:
        return False

    def has_no_boundary(self, squared_norms: Floats) -> bool:
        return not squared_norms.all()

    def tolerance(self, tasks: Tasks, tol: float) -> Tolerance:
        return Tolerance.of(tol, self._total(tasks))

    def dual(self, tasks: Tasks, tolerance: Tolerance) -> Problems:
        return Problems(
            subsets=tasks.subsets,
            linear=np.zeros(len(tasks.rows)),
            bound=tasks.weights,
            totals=self._total(tasks)[:, None],
            tolerance=tolerance,
            lowest_level=True,
        )

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        found = super().solve(tasks, gram, settings, start)
        self._admit_the_boundary(tasks, found, settings.tol)
        make_constant(found, vanished(found), 0.0)
        return found

    def _admit_the_boundary(self, tasks: Tasks, found: Solutions, tol: float) -> None:
        """Lower the offset by a rounding bound, so that rows on the boundary are inliers."""
        leeway = 2 * found.rounding * tasks.subsets.max(found.coefficients < tasks.weights)
        cost = leeway * self._total(tasks)
        found.intercepts += leeway
        found.primal, found.gap = found.primal + cost, found.gap + cost
        met = self.tolerance(tasks, tol).allows(leeway, found.relative_gap, found.indefinite)
        found.status[(found.status <= INDEFINITE) & ~met] = PRECISION

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        return Roles(
            kind=Kind.ONE_CLASS,
            tasks=tasks,
            scores=answers.scores(tasks),
            margins=answers.scores(tasks),
            alphas=answers.coefficients,
            costs=tasks.weights,
            unit=self._total(tasks).item(),
        )

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        """With b = -rho, a row pays for a score below 0."""
        zeros, total = np.zeros(len(tasks.rows)), self._total(tasks)
        found = Conditions(
            replace(tasks, targets=zeros), answers, tasks.weights, zeros, total=total
        )
        return found.measures(dual=-answers.squared_norms(tasks) / 2)

    def _total(self, tasks: Tasks) -> Floats:
        return self.nu * tasks.subsets.sum(tasks.weights)
