"""Checks of one stored array or number."""

from typing import Any

import numpy as np

from widemargin._data import is_sparse
from widemargin.io._store.faults import need

Shape = tuple[int | None, ...]


def expect(
    name: str, array: Any, kinds: str, shape: Shape, within: tuple[int, int] | None = None
) -> None:
    """Require a finite array. None in `shape` is any length; `within` excludes its upper end."""
    expect_shape(name, array, kinds, shape)
    if array.dtype.kind == "f":
        need(array.dtype.itemsize in (4, 8), f"{name} has the type {array.dtype}")
        need(np.isfinite(array).all(), f"{name} holds NaN or infinity")
    if within is not None and array.size:
        need(within[0] <= array.min() and array.max() < within[1], f"{name} is out of range")


def expect_shape(name: str, array: Any, kinds: str, shape: Shape) -> None:
    is_array = type(array) is np.ndarray and array.dtype.kind in kinds
    need(is_array, f"{name} is not an array of the right type")
    _expect_lengths(name, array.shape, shape)


def expect_floats(
    name: str, array: Any, shape: Shape, within: tuple[int, int] | None = None
) -> None:
    """Require finite float64 values."""
    expect(name, array, "f", shape, within)
    need(array.dtype == np.float64, f"{name} has the type {array.dtype}")


def expect_matrix(name: str, matrix: Any, shape: Shape) -> None:
    """Require finite floats, dense or sparse."""
    if is_sparse(matrix):
        _expect_lengths(name, matrix.shape, shape)
        matrix, shape = matrix.data, (None,)
    expect(name, matrix, "f", shape)


def expect_number(name: str, value: Any) -> None:
    is_number = isinstance(value, int | float | np.integer | np.floating)
    need(is_number and np.isfinite(float(value)), f"{name} is not a finite number")


def is_count(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= 0)


def _expect_lengths(name: str, found: Shape, shape: Shape) -> None:
    fits = len(found) == len(shape) and all(
        b in (None, a) for a, b in zip(found, shape, strict=True)
    )
    need(fits, f"{name} has the shape {found} instead of {shape}".replace("None", "any"))
