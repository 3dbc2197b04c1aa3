"""nu-SVR: regression that finds the width of its tube."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._formulations.epsilon_svr import EpsilonSvr, Regression
from widemargin._formulations.formulation import costs_of, interleaved
from widemargin._formulations.tasks import Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.tolerance import INDEFINITE, PRECISION, Tolerance
from widemargin._types import Floats

# Coefficients that fall short of C nu W by this share do so by more than the rounding of their sum.
_SHORT = 1e-13


@dataclass(frozen=True)
class NuSvr(Regression):
    """epsilon-SVR with epsilon as a variable, at a price of C nu W epsilon."""

    C: float
    nu: float

    def dual(self, tasks: Tasks, tolerance: Tolerance) -> Problems:
        costs = costs_of(self.C, tasks)
        return Problems(
            subsets=tasks.subsets,
            linear=np.repeat(-tasks.targets, 2),
            bound=interleaved(costs, -costs),
            totals=np.outer(self._mass(tasks), [0.5, -0.5]),
            tolerance=tolerance,
            # A row's alpha and alpha* rank alike, so they cancel and the start has f = 0.
            ranking=np.repeat(-np.abs(tasks.targets), 2),
        )

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        """Where the tube closes, finish as an epsilon-SVR of width 0.

        alpha and alpha* then hold what the coefficients leave of C nu W, and cancelling it costs
        digits.
        """
        found, mass = super().solve(tasks, gram, settings, start), self._mass(tasks)
        closed = tasks.subsets.sum(np.abs(found.coefficients)) < (1 - _SHORT) * mass
        for number in np.flatnonzero(closed & (found.status <= PRECISION)).tolist():
            task, first = tasks.take([number]), found.take([number])
            converged = first.status[0] <= INDEFINITE
            guess = Solutions.guess(task.subsets, first.coefficients) if converged else None
            rest = replace(settings, control=settings.control.after(int(first.steps[0])))
            second = EpsilonSvr(self.C, 0.0).solve(task, gram, rest, guess)
            feasible = np.abs(second.coefficients).sum() <= mass[number]
            if feasible and (second.status[0] <= INDEFINITE or not converged):
                found.put(number, second)
            found.steps[number] = first.steps[0] + second.steps[0]
        return found

    def _mass(self, tasks: Tasks) -> Floats:
        return self.nu * tasks.subsets.sum(costs_of(self.C, tasks))
