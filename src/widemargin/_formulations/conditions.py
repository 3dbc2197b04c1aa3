"""Objectives and KKT conditions of a piecewise linear loss, in plain NumPy, for many tasks."""

from dataclasses import dataclass

import numpy as np

from widemargin._formulations.tasks import Answers, Tasks
from widemargin._runtime.properties import cached_property
from widemargin._solvers.tolerance import Measures
from widemargin._types import Floats, Mask

# The rounding of a score as a share of the sizes of its terms, kernel values' errors included.
SCORE_ROUNDING = 1e-12

# Multipliers may miss their constraints by this share, from rounding in float64 or float32.
_FEASIBLE, _FEASIBLE_SINGLE = 1e-9, 1e-4

# A multiplier within this share of its bound is at it, in float64 or float32.
_AT_BOUND, _AT_BOUND_SINGLE = 1e-9, 1e-6

# The inverse of a smaller cost could overflow.
_LEAST_COST = 1e-300


@dataclass(frozen=True)
class Conditions:
    """Some answers to min |w|^2 / 2 + total b + sum_i loss_i, with a price on either side of y.

    A row pays `below` for each unit by which f lies under y - epsilon, and `above` for each unit
    over y + epsilon. Its coefficient then lies between -`above` and `below`, and the coefficients
    add up to `total`, unless that is None, for a model without an intercept. `stored` has the
    coefficients as the model keeps them, if the answers are a multiple of those.
    """

    tasks: Tasks
    answers: Answers
    below: Floats
    above: Floats
    epsilon: Floats | float = 0.0
    total: Floats | float | None = 0.0
    stored: Floats | None = None

    def measures(self, **known: Floats) -> Measures:
        """Return the measures, with any that a formulation defines otherwise given by name.

        `price` is what an error of 1 in every score adds to the gap, and `excess` the share by
        which the multipliers break a further constraint. Infeasible ones bound nothing.
        """
        each, missed = self.tasks.subsets, np.maximum(self._infeasibility(), known.get("excess", 0))
        feasible = missed <= np.where(self._single, _FEASIBLE_SINGLE, _FEASIBLE)
        primal = known["primal"] if "primal" in known else self.primal()
        dual = np.where(feasible, known.get("dual", self.dual()), -np.inf)
        noise = each.max(self.noise() * (self.tasks.weights > 0))
        price = known.get("price", each.sum(np.maximum(self.below, self.above)))
        return Measures(
            primal=primal,
            dual=dual,
            gap=np.maximum(primal - dual, 0),
            violation=np.maximum(known.get("violation", self.violation()), missed * ~feasible),
            violation_error=2 * noise,
            gap_error=noise * price,
        )

    @cached_property
    def residuals(self) -> Floats:
        """y - f."""
        return self._centred - self.answers.sums

    def primal(self) -> Floats:
        under = self.below * np.maximum(self.residuals - self.epsilon, 0)
        over = self.above * np.maximum(-self.residuals - self.epsilon, 0)
        loss = self.tasks.subsets.sum(under + over)
        return self.answers.squared_norms(self.tasks) / 2 + self._offset + loss

    def dual(self) -> Floats:
        """Targets are measured from a free intercept, since they may lie far from zero."""
        x = self.answers.coefficients
        gains = x * (self.tasks.targets if self.total is None else self._centred)
        gained = self.tasks.subsets.sum(gains - self.epsilon * np.abs(x))
        return gained + self._offset - self.answers.squared_norms(self.tasks) / 2

    def slopes(self, among: Mask | bool = True) -> tuple[Floats, Floats]:
        """Return the dual's steepest slope as a coefficient in I_up rises, and as one falls."""
        each, x, epsilon = self.tasks.subsets, self.answers.coefficients, self.epsilon
        reach = each.spread(1 - np.where(self._single, _AT_BOUND_SINGLE, _AT_BOUND))
        rises = self.residuals - np.where(x >= 0, epsilon, -epsilon)
        falls = np.where(x > 0, epsilon, -epsilon) - self.residuals
        return (
            each.max(np.where(among & (x < reach * self.below), rises, -np.inf)),
            each.max(np.where(among & (x > -reach * self.above), falls, -np.inf)),
        )

    def violation(self, among: Mask | bool = True) -> Floats:
        """The residuals include the intercept, so at the optimum neither slope is positive."""
        rise, fall = self.slopes(among)
        return np.maximum(rise, 0) + np.maximum(fall, 0)

    def noise(self) -> Floats:
        """Return a bound on the rounding of each residual."""
        intercepts = self.tasks.subsets.spread(np.abs(self.answers.intercepts))
        return SCORE_ROUNDING * (self.answers.sizes + np.abs(self.tasks.targets) + intercepts)

    def _infeasibility(self) -> Floats:
        """Return by what share of their size the coefficients miss their bounds and their total."""
        each, x = self.tasks.subsets, self.answers.coefficients
        outside = each.sum(np.abs(x - np.clip(x, -self.above, self.below)))
        if self.total is not None:
            outside += np.abs(each.sum(x) - self.total)
        return outside / np.where(outside == 0, 1, np.maximum(each.sum(np.abs(x)), outside))

    @cached_property
    def _centred(self) -> Floats:
        return self.tasks.targets - self.tasks.subsets.spread(self.answers.intercepts)

    @property
    def _offset(self) -> Floats | float:
        return 0.0 if self.total is None else self.total * self.answers.intercepts

    @cached_property
    def _single(self) -> Mask:
        """Whether each task's coefficients were stored in float32, as some libraries do."""
        x = self.answers.coefficients if self.stored is None else self.stored
        return self.tasks.subsets.min(np.clip(x, -1e38, 1e38).astype(np.float32) == x)


def hinge(tasks: Tasks, costs: Floats) -> tuple[Floats, Floats]:
    """Return the prices of the hinge loss: +1 pays for a score below it, -1 for one above."""
    return np.where(tasks.targets > 0, costs, 0), np.where(tasks.targets > 0, 0, costs)


def ridge_of(costs: Floats) -> Floats:
    """Return what a squared loss adds to the kernel's diagonal, in place of bounds on its dual."""
    return np.asarray((costs > 0) / (2 * np.maximum(costs, _LEAST_COST)))
