"""Landmarks: a few rows whose kernel functions nearly span those of all the others.

They are the pivots of a randomly pivoted Cholesky factorisation (Chen, Epperly, Tropp and Webber),
proposed in blocks and thinned by rejection, which gives the same law as drawing them one by one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from widemargin._data import Rows
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._runtime import blas
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel

# Rows to choose from, per landmark and at least. The choice costs pool x landmarks^2 operations.
_POOL_PER_LANDMARK, _LEAST_POOL = 8, 4000
# Proposals at a time: enough for fast matrix products, few enough for a loop in Python.
_BLOCK = 96
# A row is spanned once this share of its k(x, x) is left. Smaller pivots would amplify rounding.
_SPANNED = 1e-10
# A user's kernel may be computed in float32, so negative curvature below this share is rounding.
_NEGATIVE = 1e-5
_SPECTRUM_ROWS = 400


@dataclass(frozen=True)
class Landmarks:
    """Rows z of a pool, and the lower triangle for which `whitener @ k(z, x)` are features of x.

    Inner products of those features are the kernel, projected on the span of the landmarks.
    """

    kernel: Kernel
    indices: Indices
    rows: Rows
    whitener: Floats


def pool_size(count: int) -> int:
    """Return the number of rows from which to choose so many landmarks."""
    return max(_LEAST_POOL, _POOL_PER_LANDMARK * count)


def choose_landmarks(
    kernel: Kernel,
    pool: Rows,
    importance: Floats,
    count: int,
    rng: np.random.Generator,
    ended: Callable[[], object] = bool,
) -> Landmarks:
    """Draw up to `count` rows, each in proportion to its importance and its unexplained k(x, x).

    Once `ended()` is true, those drawn so far must do.
    """
    from scipy.linalg import solve_triangular

    gram = kernel._gram(pool)
    with blas.single_threaded():
        require_definite(kernel, gram)
        pivots, factor = _factorise(gram, importance, min(count, len(pool)), rng, ended)
        if len(pivots) == 0:  # The kernel is zero, and so is the one feature.
            pivots, whitener = np.zeros(1, np.intp), np.zeros((1, 1))
        else:
            whitener = solve_triangular(factor[:, pivots].T, np.eye(len(pivots)), lower=True)
    return Landmarks(kernel, pivots, pool.take(pivots), whitener)


def require_definite(kernel: Kernel, gram: Gram) -> None:
    """Refuse a kernel that is known to be indefinite, or is seen to be on a sample of its rows."""
    if kernel._definiteness is Definiteness.INDEFINITE:
        raise _refusal(kernel, "")
    if kernel._definiteness is Definiteness.ASSUMED:
        some = np.arange(0, gram.n_sources, 1 + gram.n_sources // _SPECTRUM_ROWS)
        require_non_negative(kernel, np.linalg.eigvalsh(gram.block(some, some)))


def require_non_negative(kernel: Kernel, eigenvalues: Floats) -> None:
    if eigenvalues.min() < -_NEGATIVE * np.abs(eigenvalues).max():
        raise _refusal(kernel, f" (its matrix on X has the eigenvalue {eigenvalues.min():.3g})")


def _refusal(kernel: Kernel, evidence: str) -> ValueError:
    return ValueError(
        f"The kernel {kernel!r} is indefinite{evidence}, so no features have it as their inner "
        "product. Use a positive semidefinite kernel such as RBF, or fit SVC or SVR, which take "
        "any kernel."
    )


def _factorise(
    gram: Gram,
    importance: Floats,
    count: int,
    rng: np.random.Generator,
    ended: Callable[[], object],
) -> tuple[Indices, Floats]:
    """Return the pivots, and F of shape (pivots, rows) such that F' F approximates the matrix."""
    from scipy.linalg import solve_triangular

    everyone, left = np.arange(gram.n_sources), gram.diagonal().copy()
    floor = _SPANNED * np.abs(left)
    pivots, factor, rank = np.empty(count, np.intp), np.empty((count, len(left))), 0
    while rank < count and (odds := np.where(left > floor, importance * left, 0)).any():
        drawn = rng.choice(everyone, min(_BLOCK, 2 * count), p=odds / odds.sum())
        known = factor[:rank, drawn]
        block = gram.block(drawn, drawn) - known.T @ known
        bars = np.maximum(rng.random(len(drawn)) * left[drawn], floor[drawn])
        left[drawn] = np.minimum(left[drawn], block.diagonal())
        kept, triangle = _thin(block, bars, count - rank)
        if len(kept) == 0:
            continue
        new = drawn[kept]
        values = gram.block(new, everyone) - known[:, kept].T @ factor[:rank]
        values = solve_triangular(triangle, values, lower=True, check_finite=False)
        values[:, new] = triangle.T
        pivots[rank : rank + len(new)], factor[rank : rank + len(new)] = new, values
        left -= np.einsum("ij,ij->j", values, values)
        left[new], rank = 0, rank + len(new)
        if ended():
            break
    return pivots[:rank], factor[:rank]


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
