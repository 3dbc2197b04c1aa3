"""Inverses of M = K + diag(1 / costs), exact or approximate.

With S the roots of the costs, they factorise B = I + S K S, which no scale of weights can harm.
Right-hand sides are the rows of an array.
"""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from widemargin._gram.gram import Gram
from widemargin._gram.low_rank import pivoted_cholesky
from widemargin._runtime.properties import cached_property
from widemargin._solvers.control import Control
from widemargin._types import EPSILON, Floats, Indices

# The rank of a preconditioner is at most this many times the root of the rows. It then costs about
# as much as a dozen passes over the kernel.
_RANK = 5

# Once what it leaves of S K S has this trace, a few conjugate steps do the rest.
_ENOUGH = 30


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
        from scipy.linalg.blas import dtrsm

        super().__init__(costs)
        factor *= self._roots
        self.exact, self._whitened = exact, factor
        if len(factor):
            small = factor @ factor.T
            # Where rounding is as large as the identity, it must not make the matrix indefinite.
            floor = len(small) * EPSILON[np.float64] * small.diagonal()
            lower = np.linalg.cholesky(small + np.diag(np.maximum(1, floor)))
            self._whitened = dtrsm(1, lower, factor.T, side=1, lower=1, trans_a=1, overwrite_b=1).T

    @classmethod
    def approximate(
        cls, gram: Gram, rows: Indices, costs: Floats, budget: int, control: Control
    ) -> Self:
        """Return a preconditioner of at most `budget` bytes, on some rising rows."""
        everyone = len(rows) == gram.n_sources
        room = budget // (8 * gram.n_sources * (1 if everyone else 2))
        rank = min(int(_RANK * math.sqrt(len(rows))), len(rows), room)
        importance, rng = np.zeros(gram.n_sources), np.random.default_rng(0)
        importance[rows] = costs
        factor = pivoted_cholesky(gram, importance, rank, rng, control.ended, _ENOUGH)[1]
        return cls(costs, factor if everyone else factor.take(rows, axis=1), exact=False)

    def _solve(self, sides: Floats) -> Floats:
        return sides - (sides @ self._whitened.T) @ self._whitened

    def _diagonal(self) -> Floats:
        return np.asarray(1 - np.einsum("ij,ij->j", self._whitened, self._whitened))
