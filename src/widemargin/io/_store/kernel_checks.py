"""Whether a fitted kernel and its stored vectors fit each other."""

import sys
from typing import Any

import numpy as np

from widemargin._data import NumericRows, Rows
from widemargin._formats.svmlight import MAX_INDEX
from widemargin.io._store.faults import Inconsistent, need
from widemargin.io._store.shapes import expect_matrix
from widemargin.kernels import Kernel

# Prediction takes one pass over the strings for each letter of a substring.
MAX_SUBSTRING = 10_000


def check_kernel(kernel: Any, vectors: Rows, width: int | None) -> None:
    """Require a resolved kernel, and vectors that it takes."""
    need(isinstance(kernel, Kernel), "its kernel is not one")
    if isinstance(vectors, NumericRows):
        need(width is not None, "n_features_in_ is missing")
        expect_matrix("the table of vectors", vectors.data, (None, width))
    else:
        is_batch = isinstance(vectors.data, list | np.ndarray) or hasattr(vectors.data, "__array__")
        need(is_batch and kernel._takes_objects, "its vectors are not a table of numbers")
    _resolved(kernel)
    if len(vectors) and (fault := next(kernel._faults(vectors), None)):
        raise Inconsistent(fault)


def _resolved(kernel: Kernel) -> None:
    for name, value in kernel.get_params(deep=False).items():
        if isinstance(value, Kernel):
            _resolved(value)
        elif name == "gamma":
            need(not isinstance(value, str), "its kernel's gamma is not a number")
        elif name in ("degree", "exponent", "k"):
            most = MAX_SUBSTRING if name == "k" else MAX_INDEX
            need(value <= most, f"its kernel's {name} is above the limit of {most:,}")
        if type(value) is int:
            need(abs(value) <= sys.float_info.max, f"its kernel's {name} is too large for a float")
