"""Inverses of M = K + diag(1 / costs), exact or approximate.

With S the roots of the costs, they factorise B = I + S K S, which no scale of weights can harm.
Right-hand sides are the rows of an array.
"""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from widemargin._gram.gram import Gram, slices
from widemargin._gram.low_rank import pivoted_cholesky
from widemargin._runtime import blas, threads
from widemargin._runtime.properties import cached_property
from widemargin._solvers.control import Control
from widemargin._types import EPSILON, Floats, Indices

# Conjugate gradients take about this many steps, times the root of what a preconditioner leaves of
# the trace of S K S for each of its pivots.
_STEPS = 10

# A preconditioner grows until its multiply-adds take this share of the time of those steps.
_SETUP_SHARE = 0.6

# What a preconditioner leaves of k(x, x) is added to its diagonal: these shares of a row's own and
# of the mean. Without them, costs of very different sizes take tens of thousands of steps.
_OWN_SHARE, _MEAN_SHARE = 0.1, 0.5

# Rows of F F' to a thread at a time.
_STRIP = 256


class Inverse(ABC):
    """An inverse of M, restricted to coefficients that add up to 0. It is M's own if `exact`."""

    exact = True
    negative_curvature = False

    def __init__(self, costs: Floats) -> None:
        self._roots = np.sqrt(costs)

    def __call__(self, sides: Floats) -> Floats:
        """Return the x that add up to 0 and have M x + b = sides, for some number b each."""
        x, shares = self._solve(sides * self._roots) * self._roots, self._ones * self._roots
        for _ in range(2):  # The second time removes the rounding of the first.
            x -= np.outer(x.sum(axis=1), shares / shares.sum())
        return x

    def residual_shares(self) -> Floats:
        """Return each row's residual as a share of that which it has in the fit without it."""
        return self._diagonal() - self._ones**2 / float(self._ones @ self._roots)

    @cached_property
    def _ones(self) -> Floats:
        return np.asarray(self._solve(self._roots[None])[0])

    @abstractmethod
    def _solve(self, sides: Floats) -> Floats:
        """Return sides @ inverse(B)."""

    @abstractmethod
    def _diagonal(self) -> Floats:
        """Return that of the inverse of B."""


class LowRank(Inverse):
    """For K = F'F, by Woodbury's identity. `factor` is F, which is overwritten."""

    def __init__(self, costs: Floats, factor: Floats, exact: bool) -> None:
        super().__init__(costs)
        factor *= self._roots
        small = np.zeros((len(factor), len(factor)))

        def multiply(part: slice) -> None:
            small[part, : part.stop] = factor[part] @ factor[: part.stop].T

        threads.map_jobs(multiply, slices(len(factor), _STRIP)[::-1])
        # Where rounding is as large as the identity, it must not make the matrix indefinite.
        floor = len(small) * EPSILON[np.float64] * small.diagonal()
        np.fill_diagonal(small, small.diagonal() + np.maximum(1, floor))
        self.exact, self._factor, self._lower = exact, factor, np.linalg.cholesky(small)

    @classmethod
    def approximate(
        cls, gram: Gram, rows: Indices, costs: Floats, budget: int, control: Control
    ) -> Self:
        """Return a preconditioner of at most `budget` bytes, on some rising rows."""
        everyone = len(rows) == gram.n_sources
        # The factor, perhaps a copy without the unused rows, and two matrices of rank x rank.
        width = gram.n_sources * (1 if everyone else 2)
        room = (math.isqrt(width**2 + budget) - width) // 4
        importance, rng = np.zeros(gram.n_sources), np.random.default_rng(0)
        importance[rows] = costs

        def enough(rank: int, left: float) -> bool:
            steps = _STEPS * math.sqrt(left / rank)
            return rank**2 >= _SETUP_SHARE * steps * len(rows) * gram.cost

        most = min(len(rows), room)
        _, factor, left = pivoted_cholesky(gram, importance, most, rng, control.ended, enough)
        factor, left = factor if everyone else factor.take(rows, axis=1), np.maximum(left[rows], 0)
        added = _OWN_SHARE * left + _MEAN_SHARE * np.average(left, weights=costs)
        return cls(costs / (1 + costs * added), factor, exact=False)

    def _solve(self, sides: Floats) -> Floats:
        from scipy.linalg import cho_solve

        if len(self._factor) == 0:
            return sides
        inner = cho_solve((self._lower.T, False), self._factor @ sides.T, check_finite=False)
        return np.asarray(sides - inner.T @ self._factor)

    def _diagonal(self) -> Floats:
        from scipy.linalg import solve_triangular

        with blas.single_threaded():
            whitened = solve_triangular(self._lower, self._factor, lower=True)
        return np.asarray(1 - np.einsum("ij,ij->j", whitened, whitened))
