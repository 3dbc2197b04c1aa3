"""Rows that come as dicts, as from JSON or a web form."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from widemargin._types import Array
from widemargin.io._tables.messages import TableError, quoted

# How None, NaN and pandas' gaps print.
_GAPS = ("None", "nan", "<NA>", "NaT")


def is_dicts(X: Any) -> bool:
    """Tell whether X is a dict, or a batch of them."""
    if isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1):
        return len(X) > 0 and all(isinstance(row, Mapping) for row in X)
    return isinstance(X, Mapping)


def columns_of_dicts(X: Any, lists: Collection[str]) -> dict[str, Array]:
    """Return the columns of a list of rows, of one row, or of a dict of columns.

    A cell of the columns that are named in `lists` is itself a sequence.
    """
    if isinstance(X, Mapping):
        if X and all(_are_cells(value, name in lists) for name, value in X.items()):
            return _equally_long({str(name): _as_array(list(X[name])) for name in X})
        if any(isinstance(value, Mapping) for value in X.values()):
            raise TableError(
                "X is a dict of dicts. Pass a list with a dict for each row, as a data frame's "
                'to_dict("records") gives it.'
            )
        X = [X]
    names = dict.fromkeys(name for row in X for name in row)
    return {str(name): _as_array([row.get(name) for row in X]) for name in names}


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | range) or getattr(cell, "shape", ()) != ()


def is_gap(cell: Any) -> bool:
    return not (isinstance(cell, str) or is_list(cell)) and str(cell) in _GAPS


def _are_cells(value: Any, of_lists: bool) -> bool:
    return is_list(value) and (not of_lists or any(map(is_list, value)))


def _as_array(cells: list[Any]) -> Array:
    """Return numbers as floats, with NaN for a gap; anything else as objects, with None."""
    cells = [None if is_gap(cell) else _plain(cell) for cell in cells]
    if all(isinstance(cell, Real | None) and not isinstance(cell, bool) for cell in cells):
        return np.array(cells, np.float64)
    if all(isinstance(cell, bool | np.bool_) for cell in cells):
        return np.array(cells, bool)
    return np.fromiter(cells, object, len(cells))


def _plain(cell: Any) -> Any:
    """Convert a NumPy duration to Python's, since it would otherwise pass for an integer."""
    return cell.astype("m8[us]").item() if isinstance(cell, np.timedelta64) else cell


def _equally_long(columns: dict[str, Array]) -> dict[str, Array]:
    (first, cells), *others = columns.items()
    for name, other in others:
        if len(other) != len(cells):
            raise TableError(
                f"Column {quoted(name)} has {len(other):,} values and {quoted(first)} has "
                f"{len(cells):,}. Give each as many, or pass a list with a dict for each row."
            )
    return columns
