"""One batch of rows below another."""

from typing import Any

import numpy as np

from widemargin._data.storage import DenseRows, NumericRows, ObjectRows, Rows, SparseRows, is_sparse


def stacked(top: Rows, bottom: Rows) -> Rows:
    """Return a copy of both, stored as the first is. Tables of numbers must be equally wide."""
    if not (isinstance(top, NumericRows) and isinstance(bottom, NumericRows)):
        return ObjectRows(_stacked(top.given, bottom.given))
    rows: Rows
    if isinstance(top, SparseRows):
        other, used = SparseRows.from_rows(bottom), top.starts[-1]
        rows = SparseRows(
            np.concatenate([top.values[:used], other.values]),
            np.concatenate([top.columns[:used], other.columns]),
            np.concatenate([top.starts[:-1], used + other.starts]),
            top.width,
        )
    else:
        rows = DenseRows(np.concatenate([top.values, bottom.dense()]), bottom.names or top.names)
    if top.original is not None:
        rows.original = ObjectRows(_stacked(top.given, bottom.given))
    return rows


def _stacked(top: Any, bottom: Any) -> Any:
    import narwhals
    from scipy import sparse

    if is_sparse(top):
        return sparse.vstack([top, type(top)(bottom)], "csr")
    if isinstance(top, list):
        items = list(np.asarray(bottom) if hasattr(bottom, "columns") else bottom)
        return [*top, *ObjectRows(items).take(np.arange(len(items))).data]
    if not (hasattr(top, "columns") and type(top) is type(bottom)):
        return np.concatenate([top, bottom.toarray() if is_sparse(bottom) else bottom])
    frames = [narwhals.from_native(frame, eager_only=True) for frame in (top, bottom)]
    if not frames[0].implementation.is_pandas_like():  # Only pandas finds a common type itself.
        first, second = (frame.schema for frame in frames)
        common = {n: _common(first[n], second[n]) for n in first if first[n] != second[n]}
        casts = [narwhals.col(name).cast(kind) for name, kind in common.items()]
        frames = [frame.with_columns(casts) if casts else frame for frame in frames]
    return narwhals.concat(frames).to_native()


def _common(first: Any, second: Any) -> Any:
    import narwhals

    if narwhals.Unknown in (first, second):  # A column of nulls.
        return first if second == narwhals.Unknown else second
    numbers = all(kind.is_numeric() or kind == narwhals.Boolean for kind in (first, second))
    return narwhals.Float64 if numbers else narwhals.String
