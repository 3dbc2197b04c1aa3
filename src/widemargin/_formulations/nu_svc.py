"""nu-SVC: the soft margin, with a share of margin errors in place of their price."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._formulations.conditions import Conditions, hinge
from widemargin._formulations.formulation import Formulation, make_constant, vanished
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.tolerance import INDEFINITE, Measures, Tolerance
from widemargin._types import Floats


class InfeasibleNuError(ValueError):
    """A nu above `most`, the largest that the sizes of the classes allow."""

    def __init__(self, nu: float, most: float) -> None:
        super().__init__(nu, most)
        self.nu, self.most = nu, most

    def __str__(self) -> str:
        return (
            f"specified nu is infeasible: nu={self.nu:g} must lie in (0, {self.most:.6g}], twice "
            "the smaller class's share of the weight in a pair of classes. Lower nu, or "
            'balance the classes with class_weight="balanced".'
        )


@dataclass(frozen=True)
class NuSvc(Formulation):
    """min |w|^2 / 2 - nu W rho + sum_i weight_i max(0, rho - y_i f(x_i)), W the total weight.

    The fitted f is divided by rho, so that the margin lies at 1 as it does with C.
    """

    nu: float

    def validate(self, data: Dataset) -> None:
        totals = np.bincount(data.codes, data.costs)
        most = float(2 * totals.min() / (totals.min() + totals.max()))
        if self.nu > most * (1 + 1e-12):
            raise InfeasibleNuError(self.nu, most)

    def has_no_boundary(self, squared_norms: Floats) -> bool:
        return not squared_norms.all()

    def dual(self, tasks: Tasks, tolerance: Tolerance) -> Problems:
        return Problems(
            subsets=tasks.subsets,
            linear=np.zeros(len(tasks.rows)),
            bound=tasks.targets * tasks.weights,
            totals=np.outer(self._side_total(tasks), [1, -1]),
            tolerance=tolerance,
        )

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        mass = 2 * self._side_total(tasks)
        if start is not None:
            size = tasks.subsets.sum(np.abs(start.coefficients))
            start = start.scaled(mass / np.where(size > 0, size, mass))
        found = super().solve(tasks, gram, settings, start)
        # Far from the optimum rho may have any sign, unlike the support vectors' mean margin.
        mean_margin = np.maximum(found.rho, found.squared_norms / mass)
        # An indefinite kernel can make it negative, or zero although w is not.
        rho = np.abs(np.where(found.status > INDEFINITE, mean_margin, found.rho))
        zero, (negative, positive) = vanished(found) | (rho <= found.rounding), tasks.side_weights()
        found = found.scaled(1 / np.where(zero, 1, rho))
        make_constant(found, zero, np.where(positive > negative, 1.0, -1.0))
        return found

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        """f was divided by its margin rho, which makes it the C-SVC at C = 1 / rho."""
        each, total = tasks.subsets, self.nu * tasks.subsets.sum(tasks.weights)
        C = each.sum(np.abs(answers.coefficients)) / np.where(total > 0, total, 1)
        return Roles.of_band(tasks, answers, each.spread(C) * tasks.weights)

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        """Under an indefinite kernel the stationary rho can be negative; f keeps only its size."""
        found, other = (self._check(tasks, answers, sign) for sign in (1, -1))
        flipped = (found.dual > 0) & (other.violation < found.violation)
        return Measures(**{n: np.where(flipped, v, vars(found)[n]) for n, v in vars(other).items()})

    def _check(self, tasks: Tasks, answers: Answers, sign: int) -> Measures:
        """Undo the division by rho, which the multipliers' total gives away."""
        each, total = tasks.subsets, self.nu * tasks.subsets.sum(tasks.weights)
        mass = each.sum(np.abs(answers.coefficients))
        rho = total / np.where(mass > 0, mass, np.inf)
        factor, positive = each.spread(rho), tasks.targets > 0
        undone = Answers(
            factor * answers.coefficients,
            factor * answers.sums,
            rho * answers.intercepts,
            factor * answers.sizes,
        )
        at_rho = replace(tasks, targets=sign * factor * tasks.targets)
        found = Conditions(
            at_rho, undone, *hinge(tasks, tasks.weights), stored=answers.coefficients
        )
        violation = np.maximum(found.violation(positive), found.violation(~positive))
        return found.measures(
            primal=found.primal() - total * sign * rho,
            dual=np.where(mass > 0, -undone.squared_norms(tasks) / 2, -np.inf),
            violation=np.where(mass > 0, violation, np.inf),
        )

    def _side_total(self, tasks: Tasks) -> Floats:
        """Return what the multipliers of either class add up to. A fold may allow less than nu."""
        negative, positive = tasks.side_weights()
        return np.minimum(self.nu * (negative + positive) / 2, np.minimum(negative, positive))
