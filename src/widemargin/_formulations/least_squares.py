"""The least-squares SVM: one linear system (Suykens and Vandewalle, 1999)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from widemargin._formulations.conditions import SCORE_ROUNDING
from widemargin._formulations.formulation import Formulation, costs_of
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Solutions
from widemargin._solvers.ridge.driver import solve_ridge
from widemargin._solvers.tolerance import Measures, Tolerance

# The coefficients may miss a sum of 0 by this share of their size.
_FEASIBLE = 1e-9


@dataclass(frozen=True)
class LeastSquares(Formulation):
    """min |w|^2 / 2 + C sum_i weight_i (y_i - f(x_i))^2 / 2. For `classes`, y is -1 or +1."""

    C: float
    classes: bool
    against_the_rest: ClassVar = True

    def tolerance(self, tasks: Tasks, tol: float) -> Tolerance:
        return Tolerance.of(tol, np.ones(len(tasks)) if self.classes else tasks.target_spread())

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        """The tasks differ only in their targets, so they share a matrix."""
        first, shape, centre = tasks.subsets.span(0), (len(tasks), -1), tasks.target_centre()
        found = solve_ridge(
            gram,
            tasks.rows[first],
            costs_of(self.C, tasks)[first],
            tasks.targets.reshape(shape) - centre[:, None],
            self.tolerance(tasks, settings.tol),
            settings,
            None if start is None else start.coefficients.reshape(shape),
        )
        found.intercepts += centre
        return found

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        """At the optimum each coefficient is its row's residual times its cost."""
        each, x, costs = tasks.subsets, answers.coefficients, self.C * tasks.weights
        centred = tasks.targets - each.spread(answers.intercepts)
        residuals, used = centred - answers.sums, costs > 0
        implied, half_norm = x / np.where(used, costs, 1), answers.squared_norms(tasks) / 2
        primal = half_norm + each.sum(costs * residuals**2) / 2
        missed = np.abs(each.sum(x)) + each.sum(np.abs(x) * ~used)
        feasible = missed <= _FEASIBLE * each.sum(np.abs(x))
        dual = np.where(feasible, each.sum(x * (centred - implied / 2)) - half_norm, -np.inf)
        noise = used * SCORE_ROUNDING * (answers.sizes + np.abs(tasks.targets) + np.abs(centred))
        errors = np.abs(residuals - implied) * used
        return Measures(
            primal=primal,
            dual=dual,
            gap=np.where(feasible, each.sum(costs * errors**2) / 2, np.inf),
            violation=each.max(errors),
            violation_error=each.max(noise),
            gap_error=each.sum(costs * noise * errors),
        )

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        costs = self.C * tasks.weights
        band, tube = Roles.of_band, Roles.of_tube
        roles = band(tasks, answers, costs) if self.classes else tube(tasks, answers, costs, 0.0)
        return replace(roles, alphas=np.abs(roles.alphas), squared=True, sparse=False)
