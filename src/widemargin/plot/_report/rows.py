"""The rows that a model fits worst, or finds most unusual, with some of their cells."""

from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import is_outlier_detector

from widemargin._data import is_sparse
from widemargin._inspection.unwrap import unwrap
from widemargin._types import Floats
from widemargin._workflow.effort import affordable_rows
from widemargin._workflow.examples import Examples
from widemargin._workflow.prepared import Prepared, encoder_of
from widemargin.io._encoder.public import TableEncoder

# As many as can be read at a glance.
_ROWS, _CELLS_OF_A_ROW, _CELL_LENGTH = 10, 4, 160

# Longer cells are sentences, which need a wide column.
_LONG = 30

# However slow a model is, at least this many rows are scored.
_FEWEST_ROWS = 300


@dataclass(frozen=True)
class WorstRows:
    """The worst rows. `agreement` is low for them, and covers a sample of the `total` rows.

    Each of `rows` has a line or position, a true value or anomaly score, a prediction, and its
    cells in the `columns`.
    """

    is_of_anomalies: bool
    agreement: Floats
    total: int
    columns: list[str]
    rows: list[tuple[int, Any, Any, list[str]]]

    @classmethod
    def of(cls, model: Any, rows: Examples, leading: list[str]) -> Self:
        total, most = len(rows), max(_FEWEST_ROWS, affordable_rows(model))
        seen = np.sort(np.random.default_rng(0).permutation(total)[:most])
        is_of_anomalies = is_outlier_detector(unwrap(model)[0])
        agreement = _agreement(model, rows.take(seen) if total > most else rows, is_of_anomalies)
        order = np.argsort(agreement, kind="stable")[:_ROWS]
        worst, encoder = rows.take(seen[order]), encoder_of(model)
        if encoder and (is_of_anomalies or not leading):
            leading = _extreme(encoder, worst.X)
        cells = _cells(worst.X, leading)
        lines = zip(
            seen[order] if worst.lines is None else worst.lines,
            -agreement[order] if is_of_anomalies else worst.y,
            Prepared(model, worst.X).predictions(),
            ([_in_full(column[n]) for column in cells.values()] for n in range(len(order))),
            strict=True,
        )
        return cls(is_of_anomalies, agreement, total, list(cells), list(lines))

    def is_long(self, column: int) -> bool:
        return any(len(cells[column]) > _LONG for *_, cells in self.rows)

    @property
    def flagged(self) -> float:
        return float(np.mean(self.agreement < 0))


def _agreement(model: Any, rows: Examples, is_of_anomalies: bool) -> Floats:
    """Return how far each row's own class is ahead of the best other, or minus its error."""
    prepared = Prepared(model, rows.X)
    if prepared.classes is None:
        return np.asarray(-np.abs(rows.y - prepared.predictions()))
    scores, own = prepared.scores(), rows.y[:, None] == prepared.classes
    if is_of_anomalies:
        return scores[:, 1]
    lead = np.where(own, scores, -np.inf).max(axis=1) - np.where(own, -np.inf, scores).max(axis=1)
    return np.asarray(lead)


def _extreme(encoder: TableEncoder, X: Any) -> list[str]:
    """Name the columns in the order of how far from the usual these rows lie in them."""
    sizes = np.sqrt(abs(encoder._encode(X).matrix())).sum(axis=0)
    totals = np.bincount(encoder.source_columns_, np.asarray(sizes).ravel())
    order = np.argsort(-totals, kind="stable")
    return [str(name) for name in getattr(encoder, "feature_names_in_", totals)[order]]


def _cells(X: Any, leading: list[str]) -> dict[str, list[Any]]:
    """Return the leading columns of a table, or the rows that are strings."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        are_strings = not is_sparse(X) and isinstance(next(iter(X)), str)
        return {"Text": list(X)} if are_strings else {}
    names = [str(name) for name in frame.columns]
    shown = [name for name in leading if name in names] or names
    return {name: frame[:, names.index(name)].to_list() for name in shown[:_CELLS_OF_A_ROW]}


def _in_full(cell: Any) -> str:
    """Show a cell so that it can be found in the file: 2007 is not 2,007, nor 1234.56 1,235."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else f"{cell:.10g}"
    text = "" if cell is None else str(cell)
    return text if len(text) <= _CELL_LENGTH else f"{text[:_CELL_LENGTH]}..."
