"""C-SVC: the soft margin."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._formulations.conditions import Conditions, hinge
from widemargin._formulations.formulation import Formulation, costs_of
from widemargin._formulations.linear_route import LinearRoute
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.tolerance import OPTIMAL, PRECISION, Measures, Tolerance


@dataclass(frozen=True)
class CSvc(Formulation):
    """min |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i f(x_i))."""

    C: float
    fit_intercept: bool = True

    def dual(self, tasks: Tasks, tolerance: Tolerance) -> Problems:
        return Problems(
            subsets=tasks.subsets,
            linear=-tasks.targets,
            bound=tasks.targets * costs_of(self.C, tasks),
            totals=np.zeros((len(tasks), int(self.fit_intercept))),
            tolerance=tolerance,
        )

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        return LinearRoute(self, self._by_dual, gram, settings, self.C, None).solve(tasks, start)

    def _by_dual(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        found = super().solve(tasks, gram, settings, start)
        for number in np.flatnonzero((found.status == PRECISION) & ~found.indefinite).tolist():
            one = self._without_slack(tasks.take([number]), found.take([number]), settings.tol)
            found.put(number, one)
        return found

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        return Roles.of_band(tasks, answers, self.C * tasks.weights)

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        prices, total = hinge(tasks, self.C * tasks.weights), 0.0 if self.fit_intercept else None
        return Conditions(tasks, answers, *prices, total=total).measures()

    def _without_slack(self, task: Tasks, found: Solutions, tol: float) -> Solutions:
        """Stretch f until no margin is short of 1, if that shows it optimal.

        At a huge C, the price of rounding errors in the margins can outweigh a separating solution.
        """
        margins, alpha = task.targets * found.scores, np.abs(found.coefficients)
        least = margins[task.weights > 0].min() - found.rounding
        if not least > 0 or (alpha > least * self.C * task.weights).any():
            return found
        primal = found.squared_norms / least**2 / 2
        dual, violation = alpha.sum() / least - primal, margins[alpha > 0].max() / least - 1
        measures = Measures(primal=primal, dual=dual, gap=primal - dual, violation=violation)
        if not self.tolerance(task, tol).met_by(measures):
            return found
        return replace(found.scaled(1 / least).measured_as(measures), status=np.array([OPTIMAL]))
