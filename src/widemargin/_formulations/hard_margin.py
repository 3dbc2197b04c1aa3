"""Classification at C = infinity: the widest band with no row inside it, or why there is none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widemargin._data import NumericRows
from widemargin._data.design import Design
from widemargin._formulations.task import Part, Settings, Task
from widemargin._gram.gram import Gram
from widemargin._lazy import public
from widemargin._solvers.hulls import Band, Hulls, Overlap, convex
from widemargin._solvers.linear.separation import separate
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
class HardMargin:
    """min |w|^2 / 2 with y_i f(x_i) >= 1 on every row that has weight.

    `rows` are the Gram's own, if they are known, and `linear` says that psi is the identity.
    """

    fit_intercept: bool = True
    rows: NumericRows | None = None
    linear: bool = False

    @property
    def moves_with_the_origin(self) -> bool:
        return self.fit_intercept

    def check(self, task: Task) -> None:
        if self.rows is None or (twins := _contradiction(self.rows, task)) is None:
            return
        first, second = task.rows[twins]
        weights = np.zeros(len(task.rows))
        weights[twins] = 1.0 if self.fit_intercept else 0.5
        raise _refusal(
            task,
            weights,
            f"are not separable under any kernel: rows {first} and {second} are equal but have "
            "different labels. Remove or relabel such rows, or use SVC with a finite C.",
        )

    def fit(
        self,
        task: Task,
        gram: Gram,
        settings: Settings,
        guess: Floats | None = None,
        resume: Part | None = None,
    ) -> Part:
        width = self.rows.width if self.rows is not None and self.linear else math.inf
        if width * min(width, len(task.rows)) <= _BASIS_ENTRIES:
            found = self._by_weights(task, settings, guess)
        else:
            found = Hulls(
                rows=task.rows,
                labels=task.targets,
                used=task.weights > 0,
                fit_intercept=self.fit_intercept,
                tol=settings.tol,
                definiteness=settings.definiteness,
            ).separate(gram, settings.control, guess, shrinking=settings.shrinking)
        if isinstance(found, Overlap):
            weights = np.where(found.weights > _NO_WEIGHT, found.weights, 0)
            weights = convex(weights, task.targets, self.fit_intercept)
            raise _refusal(task, weights, self._explain(task, found))
        return Part(**vars(found))

    def _by_weights(self, task: Task, settings: Settings, guess: Floats | None) -> Band | Overlap:
        assert self.rows is not None
        design, used = Design(self.rows, float(self.fit_intercept), task.rows), task.weights > 0
        first = np.flatnonzero([] if guess is None else guess[used])
        own = design.take(np.flatnonzero(used))
        found = separate(own, task.targets[used], settings.tol, settings.control, first)
        spread = np.zeros(len(used))
        if isinstance(found, Overlap):
            spread[used] = found.weights
            return replace(found, weights=spread)
        assert found.weights is not None
        spread[used] = found.coefficients
        scores = design.times(np.append(found.weights, found.intercept))
        return replace(found, coefficients=spread, scores=scores)

    def _explain(self, task: Task, overlap: Overlap) -> str:
        if math.isnan(overlap.bound):
            return (
                "have no widest separating band, since the kernel is indefinite on them. Use a "
                "positive semidefinite kernel, or SVC with a finite C."
            )
        evidence = "(see this error's rows and weights). Use SVC with a finite C"
        if not self._is_one_point(task, overlap.weights):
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

    def _is_one_point(self, task: Task, weights: Floats) -> bool:
        """Judge each column in its own units: a small one may separate what large ones blur."""
        if self.rows is None or not self.linear:
            return False
        held = np.flatnonzero(weights)
        design = Design(self.rows, 0.0, task.rows[held])
        sizes = np.sqrt(design.sum(np.ones(len(held)), squares=True))
        return bool(
            (np.abs(design.sum((weights * task.targets)[held])) <= _SAME_POINT * sizes).all()
        )


def _refusal(task: Task, weights: Floats, reason: str) -> NotSeparableError:
    held = np.flatnonzero(weights)
    error = NotSeparableError(f"Two classes {reason}", task.rows[held], weights[held])
    error._members = task.rows[[task.targets.argmin(), task.targets.argmax()]].tolist()
    return error


def _contradiction(rows: NumericRows, task: Task) -> Indices | None:
    """Return the places in a task of two equal rows with different labels, if there are any."""
    used = np.flatnonzero(task.weights)
    direction = np.random.default_rng(0).normal(size=rows.width + 1)
    fingerprints = Design(rows, 0.0, task.rows[used]).times(direction)
    order = np.argsort(fingerprints, kind="stable")
    places, fingerprints = used[order], fingerprints[order]
    suspects = (fingerprints[1:] == fingerprints[:-1]) & (np.diff(task.targets[places]) != 0)
    for place in np.flatnonzero(suspects)[:_SUSPECTS]:
        twins = places[place : place + 2]
        if np.array_equal(*rows.take(task.rows[twins]).dense()):
            return twins
    return None
