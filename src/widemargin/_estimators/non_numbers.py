"""Errors about a value that is not a number, which name the first place that holds one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from widemargin._data.finite import place
from widemargin._types import Array


def refuse_masked(values: Any, name: str) -> None:
    """Refuse a masked array, whose hidden values NumPy's conversions would bring back."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        row = np.nonzero(np.atleast_1d(values.mask))[0][0]
        raise ValueError(
            f"Input {name} contains masked values, first at row {row}. "
            "Drop such rows, or fill them in."
        )


@contextmanager
def naming_the_cell(X: Any) -> Iterator[None]:
    """If X cannot be read as numbers, say where. scikit-learn's own words are kept at the end."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if np.iscomplexobj(X) or (found := _first_non_number(X)) is None:
            raise
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(
            f"X must hold numbers, but has {found}. Correct it, or turn text and dates into "
            f"numbers with widemargin.io.TableEncoder. ({str(error).split('. ')[0]})"
        ) from None


def _first_non_number(X: Any) -> str | None:
    with suppress(TypeError, ValueError):
        cells = np.asarray(X, object)
        for column, values in enumerate(cells.T if cells.ndim == 2 else ()):
            if not _are_numbers(values):
                row = next(row for row in range(len(values)) if not _are_numbers(values[[row]]))
                return f"{values[row]!r:.60} at {place(row, column, getattr(X, 'columns', None))}"
    return None


def _are_numbers(cells: Array) -> bool:
    try:
        cells.astype(np.float64)
    except (TypeError, ValueError):
        return False
    return True
