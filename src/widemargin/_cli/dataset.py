"""Rows with their answers, in the form that a model takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from widemargin._cli import targets
from widemargin._cli.console import CommandError, note
from widemargin._types import Array, Floats, Indices
from widemargin.io._tables.messages import counted, quoted
from widemargin.io._tables.records import Table


@dataclass(frozen=True)
class Dataset:
    """`X` is a data frame, a matrix or an array of sequences. `lines` are places in the file."""

    X: Any
    y: Array
    weights: Floats | None
    lines: Array

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Indices) -> "Dataset":
        weights = None if self.weights is None else self.weights[rows]
        return Dataset(self.X[rows], self.y[rows], weights, self.lines[rows])


def answered_rows(
    table: Table, target: str, weight: str | None, file: str
) -> tuple[Table, Floats | None]:
    """Leave out the rows without an answer or without weight."""
    column = table.frame[target]
    keep = (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null().to_numpy()
    if not keep.any():
        raise CommandError(f"{file}: the target {quoted(target)} is empty.")
    table = _only(table, keep, f"without a value for {quoted(target)}")
    if weight is None:
        return table, None
    weights = targets.row_weights(table.frame[weight], table.lines, file)
    if not weights.any():
        raise CommandError(f"{file}: every weight in {quoted(weight)} is 0.")
    return _only(table, weights > 0, "of weight 0"), weights[weights > 0]


def _only(table: Table, keep: Array, reason: str) -> Table:
    if keep.all():
        return table
    first = table.lines[keep.argmin()]
    note(f"Left out {counted(int((~keep).sum()), 'row')} {reason}, first on line {first}.")
    frame, written = table.frame.filter(keep), table.written.filter(keep)
    return replace(table, frame=frame, written=written, lines=table.lines[keep])


def amounts(values: pl.Series) -> Floats:
    if not values.dtype.is_numeric():
        raise CommandError(f"The target {quoted(values.name)} must hold numbers.")
    return np.asarray(values.cast(pl.Float64).to_numpy())
