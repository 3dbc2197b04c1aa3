"""What a table says of its rows apart from their features: answers, weights, groups and times."""

from dataclasses import replace

import numpy as np
import polars as pl

from widemargin._cli.console import CommandError, note
from widemargin._types import Array, Floats
from widemargin.io._tables.messages import counted, quoted
from widemargin.io._tables.records import Table


def usable_rows(
    table: Table, target: str | None, weight: str | None, file: str
) -> tuple[Table, Floats | None]:
    """Leave out the rows without an answer or without weight."""
    if target is not None:
        if (gaps := _gaps(table.frame[target])).all():
            raise CommandError(f"{file}: the target {quoted(target)} is empty. Check --target.")
        table = _only(table, ~gaps, f"without a value for {quoted(target)}")
    if weight is None:
        return table, None
    weights = _weights(table.frame[weight], table.lines, file)
    return _only(table, weights > 0, "of weight 0"), weights[weights > 0]


def _gaps(column: pl.Series) -> Array:
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()


def _weights(values: pl.Series, lines: Array, file: str) -> Floats:
    if not values.dtype.is_numeric():
        raise CommandError(
            f"{file}: the weights in {quoted(values.name)} must be numbers. Check --sample-weight."
        )
    weights = values.cast(pl.Float64).to_numpy()
    if (bad := ~((weights >= 0) & np.isfinite(weights))).any():
        raise CommandError(
            f"{file}, line {lines[bad.argmax()]}, column {quoted(values.name)}: a weight must be "
            "a number, at least 0. Correct it."
        )
    if not weights.any():
        raise CommandError(
            f"{file}: every weight in {quoted(values.name)} is 0. Check --sample-weight."
        )
    return weights


def _only(table: Table, keep: Array, reason: str) -> Table:
    if keep.all():
        return table
    first = table.lines[keep.argmin()]
    note(f"Left out {counted(int((~keep).sum()), 'row')} {reason}, first on line {first}.")
    frame, written = table.frame.filter(keep), table.written.filter(keep)
    return replace(table, frame=frame, written=written, lines=table.lines[keep])


def groups(table: Table, name: str, file: str) -> Array:
    """Return each row's group as it is written. A row without one is a group of its own."""
    if name not in table.written.columns:
        raise CommandError(f"--group needs a column of names or numbers, unlike {quoted(name)}.")
    found = table.written[name].str.strip_chars().to_numpy().astype(object)
    gaps = _gaps(table.frame[name])
    found[gaps] = [f"\n{file} {line}" for line in table.lines[gaps]]
    return found.astype(str)


def times(table: Table, name: str, file: str) -> Floats:
    """Return numbers that put the rows in order. Text such as 2024-Q1 sorts by its letters."""
    column = table.frame[name]
    if (gaps := _gaps(column)).any():
        raise CommandError(
            f"{file}, line {table.lines[gaps.argmax()]}, column {quoted(name)}: --time needs a "
            "time in every row. Fill it in, or delete the row."
        )
    if not (column.dtype.is_temporal() or column.dtype.is_numeric() or _sorts_in_time(column)):
        raise CommandError(
            f"--time needs dates, numbers, or text of one length that starts with the year, but "
            f"{quoted(name)} holds {quoted(column[0])}."
        )
    return np.asarray(column.rank("dense").to_numpy(), dtype=np.float64)


def _sorts_in_time(column: pl.Series) -> bool:
    """Tell whether text sorts in the order of time.

    Cells may differ only in their digits, since 2024-Jan would sort after 2024-Feb.
    """
    if column.dtype != pl.String:
        return False
    shapes = column.str.replace_all("[0-9]", "0")
    return shapes.n_unique() == 1 and shapes[0].startswith("0000")
