"""The eigenfunctions of a kernel under the distribution of some rows."""

import numpy as np

from widemargin._data import Rows
from widemargin._fit import landmarks
from widemargin._runtime import blas
from widemargin._runtime.machine import usable_memory
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel

# Up to here the whole matrix is decomposed, in about a second.
EXACT_ROWS = 2000
# Landmarks per wanted component, and at least: the leading eigenfunctions need some to spare.
_SPARE, _LEAST_LANDMARKS = 2, 200
# The matrix, its eigenvectors and LAPACK's workspace.
_EXACT_COPIES = 4


# Some rows l, the c of h_j(x) = sum over l of c[j, l] k(x, l), and the eigenvalues.
Eigenfunctions = tuple[Indices, Floats, Floats]


def eigenfunctions(
    kernel: Kernel, rows: Rows, count: int | None, rng: np.random.Generator
) -> Eigenfunctions:
    """Return the leading `count` of them, or all, scaled by the roots of their eigenvalues."""
    with blas.single_threaded():
        if count is None or len(rows) <= max(EXACT_ROWS, _SPARE * count):
            found = _exact(kernel, rows)
        else:
            found = _by_landmarks(kernel, rows, max(_LEAST_LANDMARKS, _SPARE * count), rng)
    indices, coefficients, eigenvalues = found[0], found[1][:count], found[2][:count].copy()
    largest = np.take_along_axis(coefficients, np.abs(coefficients).argmax(1)[:, None], 1)
    signed = np.ascontiguousarray(coefficients * np.sign(largest))
    return indices, signed, eigenvalues


def _exact(kernel: Kernel, rows: Rows) -> Eigenfunctions:
    if (needed := _EXACT_COPIES * 8 * len(rows) ** 2) > usable_memory():
        raise ValueError(
            f"The exact features of {len(rows):,} rows need {needed / 2**20:,.0f} MB of memory. "
            "Set n_components to a number well below the number of rows."
        )
    gram, everyone = kernel._gram(rows), np.arange(len(rows))
    landmarks.require_definite(kernel, gram)
    values, vectors = _spectrum(kernel, gram.block(everyone, everyone))
    return everyone, vectors / np.sqrt(values)[:, None], values / len(rows)


def _by_landmarks(
    kernel: Kernel, rows: Rows, count: int, rng: np.random.Generator
) -> Eigenfunctions:
    """Turn the landmarks' features to their principal axes over a sample of the rows."""
    size = min(len(rows), landmarks.pool_size(count))
    sample = np.sort(rng.choice(len(rows), size, replace=False))
    pool = rows.take(sample)
    chosen = landmarks.choose_landmarks(kernel, pool, np.ones(size), count, rng)
    gram = kernel._gram(chosen.rows).against(pool)
    features = gram.expand(np.arange(size), np.arange(gram.n_sources), chosen.whitener).T
    values, vectors = _spectrum(kernel, features.T @ features / size)
    return sample[chosen.indices], vectors @ chosen.whitener, values


def _spectrum(kernel: Kernel, matrix: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues that stand above rounding, descending, and a vector per row."""
    values, vectors = np.linalg.eigh(matrix)
    landmarks.require_non_negative(kernel, values)
    if not values[-1] > 0:
        raise ValueError(
            f"The kernel {kernel!r} is zero on X, so it has no features. Check that X is not all "
            "zeros, or use another kernel."
        )
    # A negative eigenvalue shows how large the rounding of the kernel's own values is.
    noise = max(len(values) * np.finfo(float).eps * values[-1], -2 * values[0])
    kept = np.flatnonzero(values > noise)[::-1]
    return values[kept], vectors.T[kept]
