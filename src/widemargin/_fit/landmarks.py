"""Landmarks: a few rows whose kernel functions nearly span those of all the others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from widemargin._data import Rows
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._gram.low_rank import pivoted_cholesky
from widemargin._runtime import blas
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel

# Rows to choose from, per landmark and at least. The choice costs pool x landmarks^2 operations.
_POOL_PER_LANDMARK, _LEAST_POOL = 8, 4000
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
        pivots, factor, _ = pivoted_cholesky(gram, importance, min(count, len(pool)), rng, ended)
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
