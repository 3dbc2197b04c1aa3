"""nu-SVR: regression that finds the width of its tube."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._formulations.conditions import Conditions
from widemargin._formulations.epsilon_svr import EpsilonSvr, Regression
from widemargin._formulations.formulation import costs_of, interleaved
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.tolerance import INDEFINITE, PRECISION, Measures, Tolerance
from widemargin._types import Floats

# Coefficients that fall short of C nu W by this share do so by more than the rounding of their sum.
_SHORT = 1e-13


@dataclass(frozen=True)
class NuSvr(Regression):
    """epsilon-SVR with epsilon as a variable, at a price of C nu W epsilon."""

    C: float
    nu: float

    finds_its_tube = True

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
            second = Regression.solve(EpsilonSvr(self.C, 0.0), task, gram, rest, guess)
            feasible = np.abs(second.coefficients).sum() <= mass[number]
            if feasible and (second.status[0] <= INDEFINITE or not converged):
                found.put(number, second)
            found.steps[number] = first.steps[0] + second.steps[0]
        return found

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        epsilon = self._epsilon(tasks, np.abs(tasks.targets - answers.scores(tasks))).item()
        return Roles.of_tube(tasks, answers, self.C * tasks.weights, epsilon)

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        each, x, costs = tasks.subsets, answers.coefficients, self.C * tasks.weights
        closed, total = Conditions(tasks, answers, costs, costs), self.nu * each.sum(costs)
        epsilon = self._epsilon(tasks, np.abs(closed.residuals))
        found = replace(closed, epsilon=each.spread(epsilon))
        # alpha and alpha* each have an equality multiplier, and the intercept lies midway.
        up = replace(closed, answers=replace(answers, coefficients=x.clip(0)), above=0 * costs)
        down = replace(
            closed, answers=replace(answers, coefficients=x.clip(None, 0)), below=0 * costs
        )
        (rise, fall), (other_rise, other_fall) = up.slopes(), down.slopes()
        apart = np.maximum(rise + fall, other_rise + other_fall)
        overlap = (rise + fall >= 0) & (other_rise + other_fall >= 0)
        off_centre = np.where(overlap, -np.minimum(rise + other_rise, fall + other_fall), 0)
        return found.measures(
            primal=found.primal() + total * epsilon,
            dual=closed.dual(),
            violation=np.maximum(apart, off_centre).clip(0),
            excess=each.sum(np.abs(x)) / total - 1,
        )

    def _epsilon(self, tasks: Tasks, errors: Floats) -> Floats:
        """A model does not store its epsilon. The best leaves a share nu of the weight outside."""
        each = tasks.subsets
        order = np.lexsort((-errors, each.spread(np.arange(len(each)))))
        weights = tasks.weights[order]
        running = np.cumsum(weights)
        running -= each.spread((running - weights)[each.starts[:-1]])
        reached = running >= each.spread(self.nu * each.sum(weights))
        return each.max(errors[order] * reached) * (self.nu < 1)

    def _mass(self, tasks: Tasks) -> Floats:
        return self.nu * tasks.subsets.sum(costs_of(self.C, tasks))
