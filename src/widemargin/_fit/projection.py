"""Some functions as sums over fewer of their vectors, with a bound on the change."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from widemargin._gram.gram import Gram, slices
from widemargin._types import EPSILON, Floats, Indices, Mask

# Prices of the change's squared norm beside its mean square on rows, as shares of k(x, x). Below
# the first, scores hardly come closer.
_RIDGES = 10.0 ** np.arange(-5, 2)
# Coming closer on rows may add this share to the squared norm of what is lost, or of what is kept.
_ALLOWANCE = 0.5
# A vector is left out if all but this share of its k(x, x) lies in the span of the others.
# That is below what `pursuit` asks of a vector, so it happens only between the classes of a pair.
_DEPENDENT = 1e-10
_BLOCK_ROWS = 4096

# Rows, as some targets of Grams from the same vectors.
Samples: TypeAlias = Sequence[tuple[Gram, Indices]]


class Projection(NamedTuple):
    """For each function: its coefficients, its squared RKHS norm, and the norm of its change."""

    lines: Floats
    squared_norms: Floats
    errors: Floats


class Functions:
    """Sums of kernel values at some `vectors` of a square Gram, one per line of coefficients.

    `rounding` has the Gram's `source_rounding` and `target_rounding`, as two rows.
    """

    def __init__(self, gram: Gram, rounding: Floats, vectors: Indices, lines: Floats) -> None:
        self.gram, self.rounding, self.vectors, self.lines = gram, rounding, vectors, lines
        self.values = gram.expand(vectors, vectors, lines)
        self.squared_norms = np.vecdot(lines, self.values)

    def onto(self, chosen: Mask, samples: Samples = (), tolerance: float = np.inf) -> Projection:
        """Return the functions projected on the `chosen` vectors, a mask over the Gram's.

        They are then brought closer to the originals on the `samples`, as far as that adds little
        to the norm of the change and keeps it within the `tolerance`.
        """
        from scipy.linalg import solve_triangular

        places = np.flatnonzero(chosen[self.vectors])
        if len(places) == len(self.vectors):
            return Projection(self.lines, self.squared_norms, np.zeros(len(self.lines)))
        if len(places) == 0:
            return self._measured(places, np.empty((len(self.lines), 0)), np.empty((0, 0)))
        matrix = self.gram.block(self.vectors[places], self.vectors[places])
        pivots, triangle = _factor(matrix)
        used, matrix = places[pivots], matrix[np.ix_(pivots, pivots)]

        def measured(weights: Floats) -> Projection:
            """The weights are on orthonormal features of the span: (features, functions)."""
            lines = solve_triangular(triangle, weights, lower=True, trans="T").T
            return self._measured(used, lines, matrix)

        weights = solve_triangular(triangle, self.values[:, used].T, lower=True)
        best = measured(weights)
        lost = best.errors**2
        limit = np.sqrt(lost + _ALLOWANCE * np.minimum(lost, np.abs(best.squared_norms)))
        for step in self._steps(self.vectors[used], triangle, weights, samples) if samples else ():
            if ((near := measured(weights + step)).errors <= np.minimum(limit, tolerance)).all():
                return near
        return best

    def _measured(self, used: Indices, coefficients: Floats, matrix: Floats) -> Projection:
        """The error includes a bound on the rounding of the three terms of its square."""
        lines = np.zeros(self.lines.shape)
        lines[:, used] = coefficients
        squared_norms = np.vecdot(coefficients, coefficients @ matrix)
        squares = self.squared_norms - 2 * np.vecdot(lines, self.values) + squared_norms
        masses = (np.abs(lines) + np.abs(self.lines)) @ self.rounding[:, self.vectors].T
        rounding = EPSILON[np.float64] * masses.prod(axis=1)
        return Projection(lines, squared_norms, np.sqrt(np.maximum(squares, 0) + rounding))

    def _steps(
        self, kept: Indices, triangle: Floats, weights: Floats, samples: Samples
    ) -> Iterator[Floats]:
        """Yield ever shorter changes of the weights: ridge regressions on what they miss."""
        from scipy.linalg import cho_factor, cho_solve, solve_triangular

        normal, right = np.zeros(triangle.shape), np.zeros(weights.shape)
        for gram, rows in samples:
            for part in slices(len(rows), _BLOCK_ROWS):
                features = solve_triangular(triangle, gram.block(kept, rows[part]), lower=True)
                missed = gram.expand(rows[part], self.vectors, self.lines) - weights.T @ features
                normal += features @ features.T
                right += features @ missed.T
        for ridge in _RIDGES * normal.trace():
            yield cho_solve(cho_factor(normal + ridge * np.eye(len(kept))), right)


def _factor(matrix: Floats) -> tuple[Indices, Floats]:
    """Return some rows that span the others, and the Cholesky factor of their matrix."""
    from scipy.linalg.lapack import dpstrf

    roots = np.sqrt(matrix.diagonal())
    factor, pivots, rank, _ = dpstrf(matrix / np.outer(roots, roots), tol=_DEPENDENT, lower=True)
    pivots = pivots[:rank].astype(np.intp) - 1
    return pivots, roots[pivots, None] * np.tril(factor[:rank, :rank])
