"""Quantile regression: the pinball loss (Takeuchi, Le, Sears and Smola, 2006)."""

from dataclasses import dataclass

import numpy as np

from widemargin._formulations.conditions import Conditions
from widemargin._formulations.epsilon_svr import Regression, tube_dual
from widemargin._formulations.formulation import costs_of
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._solvers.problems import Problems
from widemargin._solvers.tolerance import Measures, Tolerance
from widemargin._types import Floats


@dataclass(frozen=True)
class Pinball(Regression):
    """min |w|^2 / 2 + C sum_i weight_i max(0, q (r_i - epsilon), (1 - q) (-r_i - epsilon)).

    Here r = y - f(x), and q is the `quantile`.
    """

    C: float
    quantile: float
    epsilon: float

    def dual(self, tasks: Tasks, tolerance: Tolerance) -> Problems:
        prices = self._prices(costs_of(self.C, tasks))
        return tube_dual(tasks, tolerance, prices, self.epsilon)

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        below, above = self._prices(self.C * tasks.weights)
        return Conditions(tasks, answers, below, above, self.epsilon).measures()

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        pull = answers.coefficients
        side = np.where(pull == 0, tasks.targets - answers.scores(tasks), pull)
        costs = np.where(side > 0, *self._prices(self.C * tasks.weights))
        return Roles.of_tube(tasks, answers, costs, self.epsilon)

    def _prices(self, costs: Floats) -> tuple[Floats, Floats]:
        """Return the price of f lying below y, and of its lying above."""
        return self.quantile * costs, (1 - self.quantile) * costs
