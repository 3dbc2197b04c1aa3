"""Exact Shapley values of a model whose kernel is a sum of products over columns.

For one vector, let u_j be the factor of column j at the row, and w_j that at a background row. Then

    phi_j = (u_j - w_j) x the integral over t in [0, 1] of prod_{l != j} (t u_l + (1 - t) w_l).

The integrand is a polynomial, so Gauss-Legendre quadrature is exact. Sums follow by linearity.
"""

import math
from functools import cache

import numpy as np
from scipy import sparse

from widemargin import _native
from widemargin._data import NumericRows, Rows, dense
from widemargin._data.stacking import stacked
from widemargin._gram.gram import Gram, slices
from widemargin._inspection.shapley.terms import NO_SOURCE, Space, Term, terms_of
from widemargin._model.model import Model
from widemargin._runtime import threads
from widemargin._types import Floats, Indices

# Rows, and rows of the background, at a time.
_ROWS = 128

# Factors held at a time (8 MiB), and the fewest vectors in a batch however many factors that makes.
_VALUES, _FEWEST_VECTORS = 1 << 20, 64

# The multiply-adds of one native call: a fraction of a second, so that Ctrl-C is seen.
_CALL_WORK = 2e9

# Up to this many nodes, finding out whether fewer would do costs more than it saves.
_FEW_NODES = 10


def exact_values(
    model: Model, rows: Rows, background: Rows, sources: Indices, width: int
) -> Floats:
    """Return the values, of shape (rows, `width` sources, scores), or raise `NotAProduct`."""
    # The last line takes what belongs to NO_SOURCE.
    values = np.zeros((len(rows), width + 1, len(model.intercepts)))
    if model.weights is None and len(model.support) == 0:
        return values[:, :NO_SOURCE]
    for part in slices(len(rows), _ROWS):
        out = values[part]
        points = stacked(rows.take(np.arange(len(rows))[part]), background)
        for term in terms_of(model.kernel._expression(), Space(points, model.basis, sources)):
            if term.linear is not None:
                _add_linear(out, term.constant, term.linear, model)
            elif term.factors:
                out[:, list(term.factors)] += term.constant * _of_product(
                    term, model, len(out), len(points)
                )
    return values[:, :NO_SOURCE]


def _add_linear(out: Floats, constant: float, space: Space, model: Model) -> None:
    assert isinstance(space.points, NumericRows)
    weights, table, count = model.weights, space.points.data.astype(np.float64), len(out)
    weights = dense(model.expansion.data.T @ space.vectors.data if weights is None else weights)
    columns = np.arange(len(space.sources))
    by_source = sparse.csr_array(
        (np.full(len(columns), constant), (space.sources, columns)), (out.shape[1], len(columns))
    )

    def changes(values: Floats) -> Floats:
        return dense(values[:count]) - dense(values[count:].mean(axis=0))

    for row, change in enumerate(changes(table)):
        out[row] += by_source @ (change[:, None] * weights.T)
    if model.diagonal_factor:
        squares = table.multiply(table) if sparse.issparse(table) else table**2
        out[:, :, 0] += model.diagonal_factor * changes(squares) @ by_source.T


def _of_product(term: Term, model: Model, count: int, n_points: int) -> Floats:
    """Return the Shapley values of one product of factors.

    The first `count` points are the rows to explain, and the others are the background.
    """
    factors, n_vectors = list(term.factors.values()), len(model.support)
    groups = np.array_split(np.arange(count, n_points), -(-(n_points - count) // _ROWS))
    size = max(_FEWEST_VECTORS, _VALUES // (len(factors) * max(count, len(groups[0]))) // 8 * 8)
    values = np.zeros((count, len(factors), len(model.intercepts)))
    for part in slices(n_vectors, size):
        vectors = np.arange(*part.indices(n_vectors))
        own, coefficients = (
            _factors(factors, np.arange(count), vectors),
            dense(model.expansion.data[part]),
        )
        for others in groups:
            shares = _shares(own, _factors(factors, others, vectors))
            values += np.einsum(
                "rjv,vs->rjs",
                shares[..., : len(vectors)],
                coefficients,
                optimize=len(model.intercepts) > 1,
            )
    if model.diagonal_factor:
        table = np.array([math.prod(gram.diagonal() for gram in grams) for grams in factors]).T
        table = table[:, :, None].repeat(8, axis=2)
        values += model.diagonal_factor * _shares(table[:count], table[count:])[..., :1]
    return values / (n_points - count)


def _factors(factors: list[list[Gram]], points: Indices, vectors: Indices) -> Floats:
    """Return the factors' values, of shape (points, factors, vectors).

    The native loop needs a multiple of 8 vectors, so the last one is repeated.
    """
    vectors = np.pad(vectors, (0, -len(vectors) % 8), "edge")
    table = np.empty((len(points), len(factors), len(vectors)))
    for place, (first, *others) in enumerate(factors):
        first.fill(points, vectors, table[:, place])
        for gram in others:
            table[:, place] *= gram.block(points, vectors)
    return table


def _shares(own: Floats, background: Floats) -> Floats:
    """Return each vector's values, summed over the background."""
    nodes, weights = _quadrature(_node_count(own, background))
    shares, work = np.empty(own.shape), 5 * len(nodes) * background.size
    for part in slices(len(own), int(_CALL_WORK * threads.current() / work)):
        _native.product_shares(
            own[part], background, nodes, weights, shares[part], threads.current()
        )
    return shares


def _node_count(own: Floats, background: Floats) -> int:
    """Return the number of quadrature nodes: half the factors, or fewer if all are near 1.

    With factors in [0, 1] that fall short of 1 by S in all, the integrand is at most
    exp((a - 1) S / 2) on the Bernstein ellipse of parameter rho and half-axis a. The error of n
    nodes is then within 32 / 15 of that, times rho^(2 - 2n) / (rho^2 - 1).
    """
    count, sides = (int(own.shape[1]) + 1) // 2, (own, background)
    if count <= _FEW_NODES or any(side.min() < 0 or side.max() > 1 for side in sides):
        return count
    shortfall = sum(side.shape[1] - float(side.sum(axis=1).min()) for side in sides)
    rho = 1 + np.geomspace(0.01, 100, 50)
    log_errors = ((rho + 1 / rho) / 2 - 1) * shortfall / 2 + np.log(32 / 15 / (rho**2 - 1))
    return min(
        count, 1 + math.ceil(float(((log_errors - math.log(1e-17)) / (2 * np.log(rho))).min()))
    )


@cache
def _quadrature(count: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(count + -count % _native.NODE_GROUP)
    return (nodes + 1) / 2, weights / 2
