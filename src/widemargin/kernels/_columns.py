"""A kernel on some of the columns."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from widemargin import _arguments as rules
from widemargin._data import DenseRows, NumericRows, ObjectRows, Rows
from widemargin._data.finite import require_finite
from widemargin._data.storage import columns_of
from widemargin._gram.expression import Fitted, Select
from widemargin._lazy import public
from widemargin._types import Floats
from widemargin.kernels._algebra import A_KERNEL, operand
from widemargin.kernels._kernel import Kernel

_COLUMNS = rules.Rule(
    "a position, a name, a list of either, a slice or a mask",
    lambda value: (
        not isinstance(value, bool)
        and (isinstance(value, int | np.integer | str | slice) or np.ndim(value) == 1)
    ),
)


@public("widemargin.kernels")
class OnColumns(Kernel, made_by="on"):
    """A kernel that sees only some columns. ``kernel.on(columns)`` is the short form.

    Parameters
    ----------
    kernel : Kernel
        Its gamma of "scale" is worked out from these columns alone.
    columns : int, str, list of either, slice or mask
        Integers are positions, and strings are names in a data frame, which may mix text and
        numbers. A slice of names includes its end. One column of objects, named without a list,
        reaches the kernel as a 1-D batch. A fitted model's `kernel_` holds positions.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {"kernel": A_KERNEL, "columns": _COLUMNS}
    _takes_objects = True

    def __init__(self, kernel: Kernel, columns: Any) -> None:
        self.kernel = kernel
        self.columns = columns

    def __repr__(self) -> str:
        columns = self.columns.tolist() if hasattr(self.columns, "tolist") else self.columns
        return f"{operand(self.kernel, self._binding)}.on({columns!r})"

    def _resolved(self, rows: Rows, weights: Floats) -> Self:
        self._check()
        kernel = type(self)(self.kernel, positions_of(self.columns, _width(rows), rows.names))
        kernel.kernel = self.kernel._resolved(kernel._select(rows), weights)
        return kernel

    def _expression(self) -> Select:
        return Select(self.kernel._expression(), self._fit, np.atleast_1d(self.columns))

    def _between(self, left: Rows, right: Rows) -> Floats:
        return self.kernel._between(self._select(left), self._select(right))

    def _faults(self, vectors: Rows) -> Iterator[str]:
        width, columns = _width(vectors), np.atleast_1d(self.columns).tolist()
        inside = all(type(column) is int and 0 <= column < width for column in columns)
        if not (inside and 0 < len(columns) == len(set(columns))):
            yield "a kernel's columns are impossible"
        elif isinstance(vectors, NumericRows):  # They are finite, so only their width matters.
            yield from self.kernel._faults(DenseRows(np.empty((0, len(columns)))))
        else:
            yield from self.kernel._faults(self._select(vectors))

    def _fit(self, rows: Rows) -> Fitted:
        return self._select(rows), partial(self._select, width=_width(rows))

    def _select(self, rows: Rows, width: int | None = None) -> Rows:
        if width is not None and _width(rows) != width:
            raise ValueError(f"X has {_width(rows)} columns, but {self!r} expects {width}.")
        positions = np.atleast_1d(self.columns).tolist()
        part = columns_of(rows, positions, self._calls_function)
        if isinstance(part, ObjectRows):
            part = self._from_objects(part)
        if isinstance(part, DenseRows):
            part.names = rows.names and tuple(rows.names[position] for position in positions)
            require_finite(part, part.names or positions)
        return part

    def _from_objects(self, part: ObjectRows) -> Rows:
        """Return numbers as numbers, even if their table held other things too."""
        cells = np.asarray(part.data, object)
        numeric = all(isinstance(cell, int | float | np.number | np.bool_) for cell in cells.flat)
        if self.kernel._takes_objects and not numeric:
            return part if np.ndim(self.columns) else ObjectRows(cells[:, 0])
        try:
            return DenseRows(cells.astype(np.float64))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{self.kernel!r} needs numbers in the columns {part.names or self.columns}"
                f" ({error}). Fill in missing values, and encode text or give it to Spectrum."
            ) from None


def _width(rows: Rows) -> int:
    if isinstance(rows, NumericRows):
        return rows.width
    shape = (np.array(rows.data, object) if isinstance(rows.data, list) else rows.data).shape
    if len(shape) != 2:
        raise ValueError("A kernel on some columns needs a table: a data frame or a 2-D array.")
    return int(shape[1])


def positions_of(columns: Any, width: int, names: tuple[Any, ...] | None) -> int | list[int]:
    """Return what `columns` means, as positions from 0."""
    if isinstance(columns, slice):
        start, stop = columns.start, columns.stop
        if isinstance(start, str):
            start = _position(start, width, names)
        if isinstance(stop, str):
            stop = _position(stop, width, names) + 1
        positions = list(range(width)[start : stop : columns.step])
    elif np.ndim(columns) == 0:
        return _position(columns, width, names)
    elif len(columns) and all(isinstance(column, bool | np.bool_) for column in columns):
        if len(columns) != width:
            raise ValueError(f"The mask has {len(columns)} entries, but X has {width} columns.")
        positions = np.flatnonzero(columns).tolist()
    else:
        positions = [_position(column, width, names) for column in columns]
    if not positions or len(set(positions)) < len(positions):
        raise ValueError(f"{columns!r} must pick at least one of the {width} columns, each once.")
    return positions


def _position(column: Any, width: int, names: tuple[Any, ...] | None) -> int:
    if not isinstance(column, str):
        if not isinstance(column, int | np.integer) or not -width <= column < width:
            raise ValueError(f"X has no column {column!r}: its positions are 0 to {width - 1}.")
        return int(column) % width
    if names is None:
        raise ValueError(
            f"The kernel asks for the column {column!r}, but X has no column names. Pass a data "
            'frame (in a pipeline, set_output(transform="pandas")), or use positions.'
        )
    if names.count(column) != 1:
        raise ValueError(f"X needs exactly one column named {column!r}. It has {list(names)}.")
    return names.index(column)
