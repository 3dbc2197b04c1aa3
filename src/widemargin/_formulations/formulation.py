"""What a formulation is, and what the formulations share.

The dual variables are signed, x_i = y_i alpha_i, so that f = Kx + b whatever the formulation.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.solve import solve
from widemargin._solvers.tolerance import PRECISION, Measures, Tolerance
from widemargin._types import Floats, Mask

# A solution counts as zero when its margin is within this many rounding bounds of it.
_VANISHING = 64


class Formulation:
    """An objective. It needs `dual` to be fitted, `check` to be verified, `roles` to be diagnosed.

    One that is not a single dual overrides `solve`.
    """

    fit_intercept: bool = True

    # Whether a linear model is judged by its own w, rather than by the w of its multipliers.
    solved_for_w: ClassVar[bool] = False

    # Whether all the tasks of a model make one problem, with one set of measures.
    joint: ClassVar[bool] = False

    # Whether `roles` reads the width of a tube off the rows, which must be the training rows then.
    finds_its_tube: ClassVar[bool] = False

    # Whether a kernel model has `Tasks.against_the_rest`, in one batch, rather than pairs.
    against_the_rest: ClassVar[bool] = False

    @property
    def moves_with_the_origin(self) -> bool:
        """Whether translating the features changes only the intercept."""
        return self.fit_intercept

    def validate(self, data: Dataset) -> None:
        """Refuse, before any work, data on which there is no solution."""

    def diagonal_factor(self, data: Dataset) -> float:
        """Return c, if the score has a term c k(x, x). The tasks' targets are then -c k(x, x)."""
        return 0.0

    def has_no_boundary(self, squared_norms: Floats) -> bool:
        """Tell from a model's values of |w|^2 whether nu has left any of its scores a constant."""
        return False

    def tolerance(self, tasks: Tasks, tol: float) -> Tolerance:
        """Say what an estimator's `tol` means for each task."""
        return Tolerance.of(tol)

    def dual(self, tasks: Tasks, tolerance: Tolerance) -> Problems:
        raise NotImplementedError

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        """Solve each task, from near the coefficients of `start`."""
        return solve(self.dual(tasks, self.tolerance(tasks, settings.tol)), gram, settings, start)

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        """Measure a model by the definition of the objective, in plain NumPy.

        It never calls `dual` or a solver, so that `verify` stays independent of them.
        """
        raise NotImplementedError

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        """Say where each row lies. On rows that the model has not seen, the coefficients are 0."""
        raise NotImplementedError


def one_by_one(
    tasks: Tasks, start: Solutions | None, solve_one: Callable[..., Solutions]
) -> Solutions:
    """Gather `solve_one(task, start)` over the tasks, for a method that takes one at a time."""
    if len(tasks) == 1:
        return solve_one(tasks, start)
    found = Solutions.guess(tasks.subsets, np.zeros(len(tasks.rows)))
    for number in range(len(tasks)):
        found.put(number, solve_one(tasks.take([number]), start and start.take([number])))
    return found


def costs_of(C: float, tasks: Tasks) -> Floats:
    if not C * float(tasks.weights.max()) * int(tasks.subsets.sizes.max()) < 1e300:
        raise ValueError(f"C={C:g} times the weights overflows. Lower C or scale the weights down.")
    return C * tasks.weights


def interleaved(alpha: Floats, alpha_star: Floats) -> Floats:
    """Give each row two adjacent variables: one that lifts f towards it, and one that lowers f."""
    return np.column_stack([alpha, alpha_star]).ravel()


def vanished(found: Solutions) -> Mask:
    """Tell where a nu formulation has w = 0 as its solution, which gives it no boundary."""
    mass = found.subsets.sum(np.abs(found.coefficients))
    return np.asarray(np.abs(found.squared_norms) <= _VANISHING * found.rounding * mass)


def make_constant(found: Solutions, which: Mask, values: Floats | float) -> None:
    """Turn some solutions into constants: their coefficients would only amplify rounding."""
    entries = found.subsets.spread(which)
    found.coefficients[entries] = found.sums[entries] = found.squared_norms[which] = 0
    found.intercepts, found.status[which] = np.where(which, values, found.intercepts), PRECISION
