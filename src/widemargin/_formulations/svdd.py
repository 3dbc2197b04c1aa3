"""Support vector data description: the smallest ball around most rows (Tax and Duin, 2004).

With T = nu W for the total weight W, the centre is w / T, and the score

    f(x) = T (R^2 - |psi(x) - w / T|^2) / 2 = <w, psi(x)> + b - T k(x, x) / 2

is that of the one-class SVM, less a target of T k(x, x) / 2.
"""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._formulations.conditions import Conditions
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.one_class import OneClass
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.tolerance import Measures, Tolerance
from widemargin._types import EPSILON, Floats

# The roundings in k(x, x), and in adding it to a score.
_DIAGONAL_ROUNDING = 32


@dataclass(frozen=True)
class Ball(OneClass):
    """min R^2 + sum_i weight_i max(0, |psi(x_i) - centre|^2 - R^2) / (nu W)."""

    def diagonal_factor(self, data: Dataset) -> float:
        return -self.nu * float(data.weights.sum()) / 2

    def has_no_boundary(self, squared_norms: Floats) -> bool:
        return False

    def dual(self, tasks: Tasks, tolerance: Tolerance) -> Problems:
        """The targets are centred, so a constant k(x, x) leaves the one-class problem as it is."""
        centre = tasks.target_centre()
        return replace(
            super().dual(tasks, tolerance),
            linear=tasks.subsets.spread(centre) - tasks.targets,
            constants=centre * self._total(tasks),
        )

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        found = Formulation.solve(self, tasks, gram, settings, start)
        found.intercepts += tasks.target_centre()
        near = np.abs(tasks.targets) * (found.coefficients < tasks.weights)
        found.rounding += _DIAGONAL_ROUNDING * EPSILON[np.float64] * tasks.subsets.max(near)
        self._admit_the_boundary(tasks, found, settings.tol)
        return found.measured_as(self._in_squared_distances(tasks, found))

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        return super().roles(tasks, replace(answers, sums=answers.sums - tasks.targets))

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        """A row pays for a sum and intercept below its target."""
        free, total = np.zeros(len(tasks.rows)), self._total(tasks)
        found = Conditions(tasks, answers, tasks.weights, free, total=total).measures()
        return self._in_squared_distances(tasks, found)

    def _in_squared_distances(self, tasks: Tasks, found: Measures) -> Measures:
        """The objective in terms of w and b is T^2 / 2 times that of the ball."""
        total, figures = self._total(tasks), {n: vars(found)[n] for n in Measures.__annotations__}
        for name in "primal", "dual", "gap", "gap_error":
            figures[name] = 2 * figures[name] / total / total
        return Measures(**figures)
