"""Classification at C = infinity: the widest band with no row inside it, or why there is none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from widemargin._data import NumericRows
from widemargin._data.dataset import Dataset
from widemargin._data.design import design_of, on_columns, used_columns
from widemargin._formulations.conditions import Conditions, hinge
from widemargin._formulations.formulation import Formulation, one_by_one
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._lazy import public
from widemargin._solvers.control import Settings
from widemargin._solvers.hulls import Hulls, Overlap, convex
from widemargin._solvers.linear.separation import separate
from widemargin._solvers.problems import Solutions
from widemargin._solvers.tolerance import Measures
from widemargin._types import Floats, Indices

# The most entries in a factorisation of support vectors: 32 MB, and milliseconds to update.
_BASIS_ENTRIES = 2048**2

# Two points are one if they differ by this share of each column's size among their rows.
_SAME_POINT = 1e-11

# A weight below this is the rounding of a zero.
_NO_WEIGHT = 1e-14

# Pairs of rows with equal fingerprints that are compared in full.
_SUSPECTS = 32


@public("widemargin")
class NotSeparableError(ValueError):
    """No boundary leaves every row of two classes on its own side.

    The message says whether the classes' convex hulls meet, or only that any margin is below a
    bound that float64 cannot resolve.

    Attributes
    ----------
    rows : ndarray of int
        A few rows of the training data.
    weights : ndarray of float
        One for each, positive and summing to 1 within each class. The two weighted means, in the
        kernel's space, are one point in both hulls, or are within twice the bound of each other.
        Without an intercept all the weights sum to 1, and the weighted mean of y_i x_i is the
        origin, or is within the bound of it.
    """

    def __init__(self, message: str, rows: Any = (), weights: Any = ()) -> None:
        super().__init__(message)
        self.rows: Indices = np.asarray(rows, np.intp)
        self.weights: Floats = np.asarray(weights, np.float64)
        self._members: list[int] = []

    def _named(self, labels: Sequence[Any], codes: Floats) -> "NotSeparableError":
        """Return the error in the user's terms, given each row's place in the labels."""
        first, second = (labels[int(codes[row])] for row in self._members)
        message = str(self).replace("Two classes", f"The classes {first!r} and {second!r}", 1)
        return NotSeparableError(message, self.rows, self.weights)


@dataclass(frozen=True)
class HardMargin(Formulation):
    """min |w|^2 / 2 with y_i f(x_i) >= 1 on every row that has weight."""

    fit_intercept: bool = True

    # The multipliers of a thin band cancel too much to give w.
    solved_for_w = True

    def validate(self, data: Dataset) -> None:
        if (equal := _contradiction(data)) is not None:
            first, second = np.sort(equal).tolist()
            raise _refusal(
                f"are not separable under any kernel: rows {first} and {second} are equal but have "
                "different labels. Remove or relabel such rows, or use SVC with a finite C.",
                np.sort(equal),
                np.full(2, 1.0 if self.fit_intercept else 0.5),
                equal[np.argsort(data.codes[equal])],
            )

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        return one_by_one(tasks, start, partial(self._solve_one, gram, settings))

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        return Roles.of_band(tasks, answers, np.where(tasks.weights > 0, np.inf, 0))

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        """The primal is that of f divided by its least margin, which makes it feasible."""
        each, roles = tasks.subsets, self.roles(tasks, answers)
        least = each.min(np.where(tasks.weights > 0, roles.margins, np.inf))
        primal, mass = np.full(len(tasks), np.inf), each.sum(roles.alphas)
        np.divide(answers.squared_norms(tasks) / 2, least**2, out=primal, where=least > 0)
        pull = None if answers.pull is None else answers.pull(answers.coefficients)[0]
        dual = mass - replace(answers, w=pull).squared_norms(tasks) / 2
        total = 0.0 if self.fit_intercept else None
        found = Conditions(tasks, answers, *hinge(tasks, roles.costs), total=total)
        return found.measures(primal=primal, dual=dual, price=2 * mass)

    def _solve_one(
        self, gram: Gram, settings: Settings, task: Tasks, start: Solutions | None
    ) -> Solutions:
        guess = None if start is None else start.coefficients
        rows = None if gram.remote else gram.features
        if rows is not None and rows.width * min(rows.width, len(task.rows)) <= _BASIS_ENTRIES:
            found = self._by_weights(rows, task, settings, guess)
        else:
            used, free = task.weights > 0, self.fit_intercept
            hulls = Hulls(rows=task.rows, labels=task.targets, used=used, fit_intercept=free)
            found = hulls.separate(gram, settings, guess)
        if isinstance(found, Overlap):
            weights = np.where(found.weights > _NO_WEIGHT, found.weights, 0)
            weights = convex(weights, task.targets, self.fit_intercept)
            held = np.flatnonzero(weights)[np.argsort(task.rows[weights != 0])]
            members = task.rows[[task.targets.argmin(), task.targets.argmax()]]
            raise _refusal(
                self._explain(rows, task, found), task.rows[held], weights[held], members
            )
        return found

    def _by_weights(
        self, rows: NumericRows, task: Tasks, settings: Settings, guess: Floats | None
    ) -> Solutions | Overlap:
        design, used = design_of(rows, float(self.fit_intercept), task.rows), task.weights > 0
        first = np.flatnonzero([] if guess is None else guess[used])
        own = design.take(np.flatnonzero(used))
        found = separate(own, task.targets[used], settings.tol, settings.control, first)
        spread = np.zeros(len(used))
        if isinstance(found, Overlap):
            spread[used] = found.weights
            return replace(found, weights=spread)
        assert found.weights is not None
        spread[used] = found.coefficients
        sums = design.times(np.append(found.weights, 0.0))
        return replace(found, subsets=task.subsets, coefficients=spread, sums=sums)

    def _explain(self, rows: NumericRows | None, task: Tasks, overlap: Overlap) -> str:
        if math.isnan(overlap.bound):
            return (
                "have no widest separating band, since the kernel is indefinite on them. Use a "
                "positive semidefinite kernel, or SVC with a finite C."
            )
        evidence = "(see this error's rows and weights). Use SVC with a finite C"
        if rows is None or not _is_one_point(rows, task, overlap.weights):
            return (
                f"are not separable in float64: any margin is below {1.05 * overlap.bound:.2g} "
                f"{evidence}, scale the columns, or use a more flexible kernel."
            )
        if self.fit_intercept:
            return (
                f"are not separable by a hyperplane: their convex hulls share a point {evidence}, "
                'or a kernel such as "rbf".'
            )
        return (
            "are not separable by a hyperplane through the origin, which is a convex combination "
            f'of the rows times their signs {evidence}, fit_intercept=True, or kernel="rbf".'
        )


def _is_one_point(rows: NumericRows, task: Tasks, weights: Floats) -> bool:
    """Judge each column in its own units: a small one may separate what large ones hide."""
    held = np.flatnonzero(weights)
    design = design_of(rows, 0.0, task.rows[held])
    sizes = np.sqrt(design.sum(np.ones(len(held)), squares=True))
    return bool((np.abs(design.sum((weights * task.targets)[held])) <= _SAME_POINT * sizes).all())


def _refusal(reason: str, rows: Indices, weights: Floats, members: Indices) -> NotSeparableError:
    """`members` has a row of each class, the earlier one's first."""
    error = NotSeparableError(f"Two classes {reason}", rows, weights)
    error._members = members.tolist()
    return error


def _contradiction(data: Dataset) -> Indices | None:
    """Return two equal rows with different labels, if there are any."""
    rows, used = data.rows, np.flatnonzero(data.weights)
    if not (isinstance(rows, NumericRows) and (rows.local or rows.home)):
        return None
    if (columns := used_columns(rows)) is not None:
        rows = on_columns(columns, rows)
    direction = np.random.default_rng(0).normal(size=rows.width + 1)
    fingerprints = design_of(rows, 0.0, used).times(direction)
    order = np.argsort(fingerprints, kind="stable")
    places, fingerprints = used[order], fingerprints[order]
    suspects = (fingerprints[1:] == fingerprints[:-1]) & (np.diff(data.codes[places]) != 0)
    for place in np.flatnonzero(suspects)[:_SUSPECTS]:
        if np.array_equal(*rows.take(equal := places[place : place + 2]).dense()):
            return equal
    return None
