"""Functions and their penalties in long double, with bounds on their rounding.

A bound is in units of the roundoff u, so it serves any precision. All follow from one fact: a sum
of m products is off by at most m u times the sum of their sizes, to first order.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from checks.sweep.kernels import LONG

# The most features that clarabel is given. Its cost grows with their square.
_RANK = 64


@dataclass(frozen=True)
class Function:
    """Scores of shape (rows, functions) and their penalty, each with its bound."""

    scores: np.ndarray
    score_bounds: np.ndarray
    penalty: float
    penalty_bound: float

    def plus(self, intercepts):
        bounds = self.score_bounds + np.abs(self.scores) + 2 * np.abs(intercepts)
        return Function(self.scores + intercepts, bounds, self.penalty, self.penalty_bound)


@dataclass(frozen=True)
class Columns:
    """Weights on the columns of `table`, under the L2 or the L1 penalty."""

    table: np.ndarray
    l1: bool = False

    def function(self, weights, weight_bounds=0):
        weights = weights.astype(LONG)
        sizes = np.abs(weights)
        bounds = weight_bounds + (len(weights) + 1) * sizes
        slopes = 1 if self.l1 else sizes
        penalty = sizes.sum() if self.l1 else (sizes**2).sum() / 2
        scores = self.table @ weights
        return Function(scores, np.abs(self.table) @ bounds, penalty, (slopes * bounds).sum())

    def features(self):
        """Return features for clarabel, and the way from their weights to a function."""
        return self.table.astype(LONG), self.function

    def diagonal(self):
        """Return each row's squared norm, and its bound."""
        squares = (self.table.astype(LONG) ** 2).sum(axis=1)
        return squares, (self.table.shape[1] + 1) * squares


@dataclass(frozen=True)
class Expansions:
    """Sums of a kernel's values at some of the `rows`: any of those numbered in `centres`.

    The first `n_scored` rows are scored. `kernel` returns values and their bounds.
    """

    rows: np.ndarray
    n_scored: int
    centres: np.ndarray
    kernel: Callable
    l1 = False

    def function(self, coefficients):
        """`coefficients` has an entry for every row."""
        used = np.flatnonzero(coefficients.any(axis=1))
        c = coefficients[used].astype(LONG)
        distinct, places = np.unique(self.rows, axis=0, return_inverse=True)
        values, bounds = (
            v[places.ravel()] for v in self.kernel(distinct[:, None], self.rows[used])
        )
        scores = values @ c
        bounds = (bounds + len(used) * np.abs(values.astype(float))) @ np.abs(c.astype(float))
        penalty, penalty_bound = (c * scores[used]).sum() / 2, (np.abs(c) * bounds[used]).sum()
        return Function(scores[: self.n_scored], bounds[: self.n_scored], penalty, penalty_bound)

    def features(self):
        """Return a pivoted Cholesky factor, and the way from its weights to a function."""
        left = self.kernel(self.rows, self.rows)[0]
        floor, factor, pivots = 1e4 * np.finfo(LONG).eps * left, np.zeros((len(left), 0), LONG), []
        while len(pivots) < _RANK and (open_ := self.centres[(left > floor)[self.centres]]).size:
            pivots.append(pivot := open_[left[open_].argmax()])
            column = self.kernel(self.rows, self.rows[pivot])[0] - factor @ factor[pivot]
            factor = np.column_stack([factor, column / np.sqrt(left[pivot])])
            left = left - factor[:, -1] ** 2
            left[pivot] = 0

        def function(weights):
            c = np.zeros((len(left), 1), LONG)
            for k in reversed(range(len(pivots))):
                c[pivots[k]] = (weights[k] - factor[:, k] @ c) / factor[pivots[k], k]
            return self.function(c)

        return factor[: self.n_scored], function

    def diagonal(self):
        """Return k(x, x) for the scored rows, and its bound."""
        return self.kernel(self.rows[: self.n_scored], self.rows[: self.n_scored])
