"""From scikit-learn's kernel arguments to a kernel, and the rows that it takes."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from widemargin import _arguments as rules
from widemargin._data import DenseRows, NumericRows, Rows, is_sparse
from widemargin._data.storage import with_original
from widemargin._estimators import devices, inputs
from widemargin._estimators.base import warn
from widemargin._gram.gram import slices
from widemargin._types import Array
from widemargin.kernels import RBF, Custom, Kernel, Linear, Polynomial, Sigmoid
from widemargin.kernels._custom import Precomputed
from widemargin.kernels._standard import STANDARD_RULES

KernelArgument: TypeAlias = str | Kernel | Callable[[Any, Any], Any]

RULES: Mapping[str, rules.Rule] = {
    **STANDARD_RULES,
    "kernel": rules.one_of("linear", "poly", "rbf", "sigmoid", "precomputed")
    | rules.Rule("a kernel from widemargin.kernels or a callable", callable),
}

_DEFAULTS: dict[str, Any] = {"gamma": "scale", "degree": 3, "coef0": 0.0}

# Asymmetry up to this share of the largest value is taken for rounding, as from float32.
_ROUNDING = 1e-5


def chosen_kernel(estimator: Any) -> Kernel:
    """Return the kernel that an estimator's `kernel`, `gamma`, `degree` and `coef0` describe."""
    return kernel_named(estimator.kernel, **{name: getattr(estimator, name) for name in _DEFAULTS})


def kernel_named(kernel: Any, **given: Any) -> Kernel:
    """Return the kernel of a `kernel` argument, beside any of those other three."""
    gamma, degree, coef0 = (_DEFAULTS | given).values()
    if isinstance(kernel, type):
        raise rules.ArgumentError(f"kernel must be an instance: write {kernel.__name__}(...).")
    if isinstance(kernel, Kernel):
        for name, value in given.items():
            if value != _DEFAULTS[name]:
                raise rules.ArgumentError(
                    f"{name}={value!r} would have no effect beside the kernel "
                    f"{kernel!r}. Set it on the kernel; in a search, use kernel__{name}."
                )
        kernel._check()
        return kernel
    match kernel:
        case "rbf":
            return RBF(gamma)
        case "linear":
            return Linear()
        case "poly":
            return Polynomial(degree, gamma, coef0)
        case "sigmoid":
            return Sigmoid(gamma, coef0)
        case "precomputed":
            return Precomputed()
    return Custom(kernel)


def is_bare_function(kernel: Any) -> bool:
    """Such a `kernel` argument is promised the whole training set as its second batch."""
    return callable(kernel) and not isinstance(kernel, Kernel)


def training_rows(estimator: Any, X: Any, kernel: Kernel) -> Rows:
    """Check X for a fit under a kernel."""
    rows = rows_for(estimator, X, kernel, reset=True)
    if isinstance(kernel, Precomputed) and isinstance(rows, NumericRows):
        return _symmetric(rows)
    return rows


def rows_for(estimator: Any, X: Any, kernel: Kernel, *, reset: bool) -> Rows:
    """Check that X is what a kernel takes; record (`reset`) or compare its columns."""
    if isinstance(kernel, Precomputed) and is_sparse(X):
        raise TypeError("Sparse precomputed kernels are not supported. Pass X.toarray().")
    X = devices.wrapped(estimator, X, kernel)
    if kernel._takes_objects:
        rows = inputs.any_rows(estimator, X, reset=reset, gaps=isinstance(kernel, Custom))
    else:
        rows = inputs.numeric_rows(estimator, X, reset=reset)
    return with_original(rows, X) if kernel._calls_function else rows


def asymmetry(matrix: Array) -> float:
    """Return how far mirrored entries differ, or 0 if rounding explains that."""
    # Some strips of rows against their columns: a sample whose cost is linear in the rows.
    size = max(64, len(matrix) // 8)
    strips = [slice(part.start, part.start + 64) for part in slices(len(matrix), size)]
    skew = max(np.abs(matrix[strip] - matrix[:, strip].T).max() for strip in strips)
    return float(skew * (skew > _ROUNDING * max(np.abs(matrix[strip]).max() for strip in strips)))


def _symmetric(rows: NumericRows) -> NumericRows:
    matrix = rows.values
    if len(rows) != rows.width:
        raise ValueError(
            f"Precomputed matrix must be a square matrix. Input is a {len(rows)}x{rows.width} "
            "matrix. Pass the kernel values between all pairs of training rows."
        )
    if not (skew := asymmetry(matrix)):
        return rows
    warn(
        f"The precomputed kernel is not symmetric (mirrored entries differ by {skew:.3g}), "
        "so the fit uses (K + K.T) / 2. Check how it was computed."
    )
    return DenseRows((matrix + matrix.T) / 2)
