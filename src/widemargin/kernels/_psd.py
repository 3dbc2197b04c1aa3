"""A test of whether a function is a kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin._arguments import Rule
from widemargin._lazy import public
from widemargin.kernels._custom import Custom
from widemargin.kernels._kernel import Kernel

_KERNEL = Rule(
    "a kernel such as RBF(), or a function of two batches",
    lambda value: callable(value) and not isinstance(value, type),
)

# Eigenvalues of this many rows take a fraction of a second.
_SAMPLE = 1000

# The share of the largest eigenvalue that rounding may explain, in float64 and in float32.
_ROUNDING, _ROUNDING_SINGLE = 1e-10, 1e-6


@public("widemargin.kernels")
def check_psd(kernel: Kernel | Callable[[Any, Any], Any], X: Any) -> None:
    """Check that a kernel is symmetric and positive semidefinite on some rows.

    Passing is evidence and not proof: other rows may still show a negative eigenvalue.

    Parameters
    ----------
    kernel : Kernel or callable
        A callable is taken as the `function` of `Custom`.
    X : batch of rows
        Of more than 1,000 rows, a sample is used, the same on every call.

    Raises
    ------
    ValueError
        With the most negative eigenvalue found, or the largest asymmetry.
    """
    _KERNEL.check("check_psd", "kernel", kernel)
    kernel = kernel if isinstance(kernel, Kernel) else Custom(kernel)
    rows = kernel._batch(X)
    if len(rows) == 0:
        raise ValueError("X has no rows. Pass at least one.")
    sample = rows.take(np.sort(np.random.default_rng(0).permutation(len(rows))[:_SAMPLE]))
    matrix = kernel._resolved(rows, np.ones(len(rows)))(sample)
    with np.errstate(over="ignore"):
        single = np.array_equal(matrix, matrix.astype(np.float32))
    eigenvalues = np.linalg.eigvalsh((matrix + matrix.T) / 2)
    rounding = (_ROUNDING_SINGLE if single else _ROUNDING) * np.abs(eigenvalues).max()
    if (skew := np.abs(matrix - matrix.T).max()) > rounding:
        raise ValueError(
            f"{kernel!r} is not symmetric, so not positive semidefinite: k(x, z) and k(z, x) "
            f"differ by up to {skew:.3g}. Use their mean."
        )
    if eigenvalues[0] < -rounding:
        raise ValueError(
            f"{kernel!r} is not positive semidefinite: on {len(sample)} rows its most negative "
            f"eigenvalue is {eigenvalues[0]:.6g} (the largest is {eigenvalues[-1]:.6g}). A fit "
            "with it can only be shown stationary. Sums and products of kernels are always safe."
        )
