"""NaN and infinity, with errors that name the first place that holds one."""

from functools import singledispatch
from typing import Any

import numpy as np

from widemargin._data.moments import squared_norms
from widemargin._data.storage import NumericRows, SparseRows
from widemargin._types import Array

# From this many values on, one thread's pass over them would show in the time of a fit.
_WORTH_THREADS = 1 << 20


@singledispatch
def first_non_finite(rows: NumericRows) -> tuple[int, int, float] | None:
    """Return the row, column and value of the first entry that is NaN or infinite."""
    values = rows.values.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        total = squared_norms(rows).sum() if len(values) >= _WORTH_THREADS else values.sum()
        if np.isfinite(total) or (finite := np.isfinite(values)).all():
            return None
    first = int(finite.argmin())
    if isinstance(rows, SparseRows):
        return int(rows.entry_rows()[first]), int(rows.columns[first]), values[first]
    return *divmod(first, rows.width), values[first]


def require_finite(rows: NumericRows, names: Any = None) -> None:
    """Refuse NaN and infinity in X, whose columns may have `names`."""
    if found := first_non_finite(rows):
        row, column, value = found
        raise ValueError(
            f"Input X contains {_name(value)}, first at {place(row, column, names)}. "
            "Drop such rows, or fill them in with sklearn.impute.SimpleImputer."
        )


def require_finite_vector(values: Array, name: str) -> None:
    """Refuse NaN and infinity in y or the weights."""
    finite = np.isfinite(values)
    if not finite.all():
        row = finite.argmin()
        raise ValueError(
            f"Input {name} contains {_name(values[row])}, first at row {row}. Drop such rows."
        )


def place(row: int, column: int, names: Any) -> str:
    return f"row {row}, column {column if names is None else names[column]!r}"


def _name(value: float) -> str:
    return "NaN" if np.isnan(value) else "infinity"
