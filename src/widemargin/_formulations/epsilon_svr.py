"""epsilon-SVR: regression with a tube of a given width."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._formulations.conditions import Conditions
from widemargin._formulations.formulation import Formulation, costs_of, interleaved
from widemargin._formulations.linear_route import LinearRoute
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.tolerance import Measures, Tolerance
from widemargin._types import Floats


class Regression(Formulation):
    """A formulation whose targets have a unit, and may lie far from zero."""

    def tolerance(self, tasks: Tasks, tol: float) -> Tolerance:
        return Tolerance.of(tol, tasks.target_spread())

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        centre = tasks.target_centre() * self.moves_with_the_origin
        centred = replace(tasks, targets=tasks.targets - tasks.subsets.spread(centre))
        found = super().solve(centred, gram, settings, start)
        found.intercepts += centre
        return found


def tube_dual(
    tasks: Tasks,
    tolerance: Tolerance,
    prices: tuple[Floats, Floats],
    epsilon: float,
    fit_intercept: bool = True,
) -> Problems:
    """Pose a tube of a given width. The `prices` are of f lying below y, and of its lying above."""
    return Problems(
        subsets=tasks.subsets,
        linear=interleaved(epsilon - tasks.targets, -epsilon - tasks.targets),
        bound=interleaved(prices[0], -prices[1]),
        totals=np.zeros((len(tasks), int(fit_intercept))),
        tolerance=tolerance,
    )


@dataclass(frozen=True)
class EpsilonSvr(Regression):
    """min |w|^2 / 2 + C sum_i weight_i max(0, |y_i - f(x_i)| - epsilon)."""

    C: float
    epsilon: float
    fit_intercept: bool = True

    def dual(self, tasks: Tasks, tolerance: Tolerance) -> Problems:
        costs = costs_of(self.C, tasks)
        return tube_dual(tasks, tolerance, (costs, costs), self.epsilon, self.fit_intercept)

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        route = LinearRoute(self, super().solve, gram, settings, self.C, self.epsilon)
        return route.solve(tasks, start)

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        costs = np.where(tasks.weights > 0, self.C, 0) * tasks.weights
        return Roles.of_tube(tasks, answers, costs, self.epsilon)

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        costs, total = self.C * tasks.weights, 0.0 if self.fit_intercept else None
        return Conditions(tasks, answers, costs, costs, self.epsilon, total).measures()
