"""The one or two columns of a picture, and rows in which only they vary."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp

from widemargin._types import Array, Floats

# Held columns named in a caption before it only counts them.
_NAMED = 3

# Room around the rows, as a share of their range.
_PADDING = 0.08


class Plane:
    """A slice through raw X. The other columns are held at their median, or commonest value."""

    def __init__(self, X: Any) -> None:
        self.frame = nw.from_native(X, eager_only=True, pass_through=True)
        self.is_frame = isinstance(self.frame, nw.DataFrame)
        if self.is_frame:
            self.names = [str(name) for name in self.frame.columns]
            kinds = self.frame.schema.dtypes()
            self.numeric = [j for j, kind in enumerate(kinds) if kind.is_numeric()]
            return
        self.frame = sp.csc_array(X) if sp.issparse(X) else np.asarray(X)
        if self.frame.ndim != 2 or self.frame.dtype.kind not in "biuf":
            raise ValueError(
                "plot.boundary needs X as a data frame or a 2-D array of numbers. "
                "For other rows, use plot.margins."
            )
        self.numeric = list(range(self.frame.shape[1]))
        self.names = [f"x{j}" for j in self.numeric]

    def positions(self, columns: Any) -> list[int]:
        """Check the user's choice of columns, by name or by position."""
        chosen = [self._position(c) for c in ([columns] if np.ndim(columns) == 0 else columns)]
        if len(chosen) not in (1, 2) or len(set(chosen)) < len(chosen):
            raise ValueError(f"columns must be one column or two different ones. Got {columns!r}.")
        return chosen

    def values(self, position: int) -> Floats:
        return self._column(position).astype(np.float64)

    def span(self, position: int, points: int) -> Floats:
        """Return evenly spaced values that cover a column."""
        low, high = np.nanmin(self.values(position)), np.nanmax(self.values(position))
        room = _PADDING * (high - low) or 1.0
        return np.linspace(low - room, high + room, points)

    def hold(self, chosen: Sequence[int]) -> str:
        """Fix the other columns, and return a caption that says how; empty if there are none."""
        others = [j for j in range(len(self.names)) if j not in chosen]
        if sp.issparse(self.frame):
            # The median is zero unless half of the rows hold a value.
            full = np.flatnonzero(2 * np.diff(self.frame.indptr) >= self.frame.shape[0])
            self.held = {j: self._typical(j) for j in full.tolist() if j not in chosen}
        else:
            self.held = {j: self._typical(j) for j in others}
        if len(others) > _NAMED:
            return f"Slice with the other {len(others):,} columns at typical values"
        held = [(self.names[j], self.held.get(j, 0.0)) for j in others]
        words = [f"{k} = {v:.3g}" if isinstance(v, float) else f"{k} = {v}" for k, v in held]
        return f"Slice at {', '.join(words)}" if words else ""

    def rows(self, varied: dict[int, Floats]) -> Any:
        """Return rows of X's own kind."""
        n = len(next(iter(varied.values())))
        if self.is_frame:
            frame = self.frame
            series = {}
            for j, name in enumerate(frame.columns):
                if j in self.numeric:
                    values = varied[j] if j in varied else np.full(n, self.held[j])
                    series[name] = nw.new_series(name, values, backend=frame.implementation)
                else:
                    # Copies of a real cell keep the column's type, and its categories.
                    cells = frame.get_column(name).to_list()
                    first = cells.index(self.held[j]) if self.held[j] is not None else 0
                    series[name] = nw.maybe_reset_index(frame.get_column(name)[[first] * n])
            return nw.from_dict(series, backend=frame.implementation).to_native()
        columns = {j: np.full(n, value) for j, value in self.held.items()} | varied
        order = sorted(columns)
        table = np.column_stack([columns[j] for j in order])
        if not sp.issparse(self.frame):
            return table
        parts = table.ravel(), np.tile(order, n), len(order) * np.arange(n + 1)
        return sp.csr_matrix(parts, shape=(n, len(self.names)))

    def _position(self, column: Any) -> int:
        width = len(self.names)
        if isinstance(column, str) and column in self.names:
            position = self.names.index(column)
        elif isinstance(column, int | np.integer) and -width <= column < width:
            position = int(column) % width
        else:
            shown = ", ".join(self.names[:20]) + ", ..." * (width > 20)
            raise ValueError(f"X has no column {column!r}. Give a position or one of: {shown}.")
        if position not in self.numeric:
            raise ValueError(f"The column {column!r} does not hold numbers. Choose another.")
        return position

    def _column(self, position: int) -> Array:
        if self.is_frame:
            return np.asarray(self.frame[:, position].cast(nw.Float64).to_numpy())
        column = self.frame[:, [position]]
        return np.ravel(column.toarray() if sp.issparse(column) else column)

    def _typical(self, position: int) -> Any:
        if self.is_frame and position not in self.numeric:
            cells = Counter(self.frame[:, position].drop_nulls().to_list())
            return cells.most_common(1)[0][0] if cells else None
        values = self.values(position)
        values = values[~np.isnan(values)]
        # The lower median is a value that occurs, which a column of codes needs.
        return float(np.quantile(values, 0.5, method="lower")) if len(values) else np.nan
