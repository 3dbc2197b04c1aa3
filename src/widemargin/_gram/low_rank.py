"""Randomly pivoted Cholesky factorisation (Chen, Epperly, Tropp and Webber).

Pivots are proposed in blocks and thinned by rejection, which gives the same law as drawing them one
by one.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from widemargin._gram.gram import Gram, slices
from widemargin._runtime import threads
from widemargin._types import Floats, Indices

# Proposals at a time: enough for fast matrix products, few enough for a loop in Python.
_BLOCK = 96
# Columns of the factor to a thread at a time.
_COLUMNS = 4096
# A row is spanned once this share of its k(x, x) is left. Smaller pivots would amplify rounding.
_SPANNED = 1e-10


def pivoted_cholesky(
    gram: Gram,
    importance: Floats,
    count: int,
    rng: np.random.Generator,
    ended: Callable[[], object],
    enough: Callable[[int, float], bool] = lambda rank, left: False,
) -> tuple[Indices, Floats, Floats]:
    """Return the pivots, F of shape (pivots, rows), and the k(x, x) that F' F leaves unexplained.

    F' F approximates the matrix. Each pivot is drawn in proportion to its importance and its
    unexplained k(x, x), until their number and the sum of those products are `enough`. Hold BLAS to
    one thread around this.
    """
    from scipy.linalg import solve_triangular

    everyone, left = np.arange(gram.n_sources), gram.diagonal().copy()
    parts = slices(len(left), _COLUMNS)
    floor = _SPANNED * np.abs(left)
    pivots, factor, rank = np.empty(count, np.intp), np.empty((count, len(left))), 0
    while rank < count and (odds := np.where(left > floor, importance * left, 0)).any():
        if rank and enough(rank, float(odds.sum())):
            break
        drawn = rng.choice(everyone, min(_BLOCK, 2 * count), p=odds / odds.sum())
        known = factor[:rank, drawn]
        block = gram.block(drawn, drawn) - known.T @ known
        bars = np.maximum(rng.random(len(drawn)) * left[drawn], floor[drawn])
        left[drawn] = np.minimum(left[drawn], block.diagonal())
        kept, triangle = _thin(block, bars, count - rank)
        if len(kept) == 0:
            continue
        new = drawn[kept]
        values = gram.block(new, everyone)
        threads.map_jobs(partial(_take_off, values, known[:, kept].T, factor[:rank]), parts)
        values = solve_triangular(triangle, values, lower=True, check_finite=False)
        values[:, new] = triangle.T
        pivots[rank : rank + len(new)], factor[rank : rank + len(new)] = new, values
        left -= np.einsum("ij,ij->j", values, values)
        left[new], rank = 0, rank + len(new)
        if ended():
            break
    return pivots[:rank], factor[:rank], left


def _take_off(values: Floats, left: Floats, right: Floats, part: slice) -> None:
    values[:, part] -= left @ right[:, part]


def _thin(block: Floats, bars: Floats, most: int) -> tuple[list[int], Floats]:
    """Accept in turn each proposal whose pivot still clears its bar; also return their factor."""
    kept: list[int] = []
    columns = np.zeros_like(block)
    for i, bar in enumerate(bars):
        column = block[i] - columns[: len(kept), i] @ columns[: len(kept)]
        if column[i] > bar and len(kept) < most:
            columns[len(kept)] = column / np.sqrt(column[i])
            kept.append(i)
    return kept, np.tril(columns[: len(kept), kept].T)
