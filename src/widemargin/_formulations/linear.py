"""The objectives of `LinearSVC` and `LinearSVR`, and those confined to some landmarks.

A check takes the primal of w, and the dual of the multipliers after forcing them to be feasible. So
its dual is a true lower bound, whatever was stored.
"""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._data.ragged import Ragged
from widemargin._formulations.conditions import SCORE_ROUNDING, Conditions, hinge, ridge_of
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._solvers.tolerance import Measures, Tolerance
from widemargin._types import Floats, Mask


@dataclass(frozen=True, kw_only=True)
class LinearLoss(Formulation):
    """min penalty(w) + C sum_i weight_i e_i, or e_i^2 if `squared`, solved for w itself.

    Attributes
    ----------
    epsilon : float, optional
        The excess e is max(0, |y - f(x)| - epsilon), or without one max(0, 1 - y f(x)).
    l1 : bool
        Whether the penalty is the sum of abs(w), rather than |w|^2 / 2.
    bias : float
        The constant feature whose weight gives the intercept; 0 for none.
    free_intercept : bool
        Whether that weight is left out of the penalty. The bias is then 1.
    """

    C: float
    epsilon: float | None = None
    squared: bool = False
    l1: bool = False
    bias: float = 1.0
    free_intercept: bool = True

    solved_for_w = True

    @property
    def moves_with_the_origin(self) -> bool:
        return self.free_intercept

    def tolerance(self, tasks: Tasks, tol: float) -> Tolerance:
        return Tolerance.of_gap(tol)

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        if self.epsilon is None:
            roles = Roles.of_band(tasks, answers, self.C * tasks.weights)
        else:
            roles = Roles.of_tube(tasks, answers, self.C * tasks.weights, self.epsilon)
        return replace(roles, squared=self.squared)

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        each, costs, tube = tasks.subsets, self.C * tasks.weights, self.epsilon or 0.0
        bounds = np.where(costs > 0, np.inf, 0.0) if self.squared else costs
        below, above = hinge(tasks, bounds) if self.epsilon is None else (bounds, bounds)
        stored = np.clip(answers.coefficients, -above, below)
        ridge = self.squared * ridge_of(costs)
        ridged = replace(answers, coefficients=stored, sums=answers.sums + ridge * stored)
        found = Conditions(tasks, ridged, below, above, tube)
        slacks, noise = self.roles(tasks, answers).slacks, found.noise()
        loss = each.sum(costs * slacks ** (1 + self.squared))
        error = each.sum(costs * noise * (2 * (slacks + noise) if self.squared else 1))

        x = _balanced(each, stored) if self.free_intercept else stored
        w, pull, pull_noise = self._with_bias(tasks, answers, x)
        if self.l1:
            x = x / each.spread(np.maximum(1, np.abs(pull).max(axis=1)))
        targets = tasks.targets - each.spread(answers.intercepts) * self.free_intercept
        dual = each.sum(x * (targets - ridge * x / 2) - tube * np.abs(x))
        if self.l1:
            violation = np.where(w == 0, np.abs(pull) - 1, np.abs(pull - np.sign(w))).max(axis=1)
            error += 2 * np.abs(dual) * pull_noise.max(axis=1)
            return _measures(np.abs(w).sum(axis=1) + loss, dual, violation, error)
        return _measures(
            np.vecdot(w, w) / 2 + loss,
            dual - np.vecdot(pull, pull) / 2,
            np.maximum(found.violation(), np.abs(w - pull).max(axis=1)),
            error + np.vecdot(np.abs(w) + pull_noise, pull_noise),
        )

    def _with_bias(self, tasks: Tasks, answers: Answers, x: Floats) -> tuple[Floats, ...]:
        """Return w, the w of multipliers x and its rounding, with a penalised intercept's entry."""
        assert answers.w is not None and answers.pull is not None
        bias, (pull, sizes) = self.bias * (not self.free_intercept), answers.pull(x)
        return (
            np.column_stack([answers.w, answers.intercepts / (bias or np.inf)]),
            np.column_stack([pull, bias * tasks.subsets.sum(x)]),
            SCORE_ROUNDING * np.column_stack([sizes, bias * tasks.subsets.sum(np.abs(x))]),
        )


@dataclass(frozen=True, kw_only=True)
class CrammerSinger(LinearLoss):
    """min |W|^2 / 2 + C sum_i weight_i max_k ([k is not y_i] + f_k(x_i) - f_y(x_i)).

    Its one problem takes the tasks of every class against the rest together. Two classes have a
    single task, whose function is the difference of their two opposite ones.
    """

    joint = True

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        """A row's score is the lead of its class over the best other."""
        if len(tasks) == 1:
            return super().roles(tasks, replace(answers, coefficients=answers.coefficients / 2))
        assert answers.w is not None
        own, scores, x, weights = _by_class(tasks, answers)
        others, every = np.where(own, -np.inf, scores), np.ones(len(weights))
        leads = (scores * own).sum(axis=0) - others.max(axis=0)
        one = Tasks(tasks.take([0]).subsets, every, weights)
        roles = super().roles(one, Answers((x * own).sum(axis=0), leads, np.zeros(1)))
        apart = np.array([np.linalg.norm(answers.w - w, axis=1) for w in answers.w])
        return replace(roles, lengths=apart[own.argmax(axis=0), others.argmax(axis=0)])

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        from scipy.linalg import null_space

        own, scores, x, weights = _by_class(tasks, answers)
        costs, slacks = self.C * weights, ~own + scores - (scores * own).sum(axis=0)
        given = np.maximum(-x, 0) * ~own
        totals = given.sum(axis=0)
        given *= np.divide(costs, totals, out=np.ones(len(costs)), where=totals > costs)
        if self.free_intercept:
            # Shrink what each class gives to the others, until it receives as much.
            flows = own @ given.T
            basis = null_space(flows.T - np.diag(flows.sum(axis=1)), rcond=1e-13)
            scales = np.maximum(basis @ basis.sum(axis=0), 0)
            given *= scales / max(1.0, scales.max()) @ own
        x = own * given.sum(axis=0) - given
        w, pull, pull_noise = self._with_bias(tasks, answers, x[-len(tasks) :].ravel())
        copies = len(own) // len(tasks)
        w, worst = w / copies, slacks.max(axis=0)
        in_use = given + own * (costs - given.sum(axis=0)) > 1e-9 * costs
        noise = Conditions(tasks, answers, costs, costs).noise().reshape(len(tasks), -1)
        return _measures(
            copies * (w**2).sum() / 2 + costs @ worst,
            given.sum() - copies * (pull**2).sum() / 2,
            max((worst - slacks)[in_use].max(initial=0), np.abs(w - pull).max()),
            (noise @ costs).sum() + copies * np.vdot(np.abs(w) + pull_noise, pull_noise),
        )


def _by_class(tasks: Tasks, answers: Answers) -> tuple[Mask, Floats, Floats, Floats]:
    """Return membership, scores and multipliers as (classes, rows), and the rows' weights."""
    arrays = tasks.targets, answers.scores(tasks), answers.coefficients
    if len(tasks) == 1:
        signs, scores, x = (np.stack([-values, values]) / 2 for values in arrays)
        return signs > 0, scores, x, tasks.weights
    signs, scores, x, weights = (a.reshape(len(tasks), -1) for a in (*arrays, tasks.weights))
    return signs > 0, scores, x, (weights * (signs > 0)).sum(axis=0)


def _balanced(each: Ragged, x: Floats) -> Floats:
    """Shrink the heavier side, so that the multipliers sum to 0 as a free intercept requires."""
    up, down = (each.spread(each.sum(np.maximum(side, 0))) for side in (x, -x))
    return x * np.minimum(up, down) / np.where(x == 0, 1, np.where(x > 0, up, down))


def _measures(*figures: Floats | float) -> Measures:
    primal, dual, violation, error = np.atleast_1d(*figures)
    gap = np.maximum(primal - dual, 0)
    return Measures(primal=primal, dual=dual, gap=gap, violation=violation.clip(0), gap_error=error)
