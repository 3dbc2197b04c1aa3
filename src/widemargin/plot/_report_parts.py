"""The tables and pictures of a report."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
from sklearn.pipeline import Pipeline

from widemargin import plot
from widemargin._data import is_sparse
from widemargin._extras import require
from widemargin._inspection.batched import Batched, apply
from widemargin._inspection.importance import feature_importance
from widemargin._inspection.model_of import has_multipliers
from widemargin._inspection.scores import Outcome
from widemargin._inspection.unwrap import column_names, steps, unwrap
from widemargin._types import Array, Floats
from widemargin.io._encoder.public import TableEncoder

# As many as can be read at a glance.
_COLUMNS, _ROWS, _CELLS_OF_A_ROW, _CLASSES = 15, 10, 4, 26
# More points only make a solid blot.
_POINTS = 5000
_CELL_LENGTH = 160


@dataclass(frozen=True, kw_only=True)
class Contents:
    """`outcome` is scored; `X` and `y` are searched for rows at odds with the model.

    They are the training rows, unless `scope` is "given". Then they are the rows that are scored,
    and have been through the pipeline's TableEncoder, if it has one.
    """

    title: str
    model: Any
    outcome: Outcome
    scope: Literal["training", "test", "held out", "given"]
    X: Any
    y: Array
    weights: Floats | None
    lines: Array | None = None
    search: Any = None

    @property
    def is_training(self) -> bool:
        return self.scope != "given"


def confusion(outcome: Outcome) -> dict[str, Any]:
    """Return the matrix of the commonest classes, with each count's share of its row."""
    labels, counts = outcome.confusion()
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_CLASSES])
    rows = [
        (labels[i], [(int(counts[i, j]), counts[i, j] / max(1, totals[i])) for j in shown])
        for i in shown
    ]
    return {"labels": labels[shown], "rows": rows, "left_out": len(labels) - len(shown)}


def important_columns(model: Any) -> list[tuple[str, float]]:
    """Return the leading columns, with their importance as a share of the greatest."""
    try:
        names, values = _importances(model)
    except (TypeError, ValueError):  # Sequences and precomputed kernels have no columns.
        return []
    return [
        (f"column {i + 1}" if names is None else str(names[i]), float(values[i] / values.max()))
        for i in np.argsort(-values, kind="stable")[:_COLUMNS]
        if values[i] > 0
    ]


def _importances(model: Any) -> tuple[Any, Floats]:
    if hasattr(model, "feature_importances_"):
        return getattr(model, "feature_names_in_", None), model.feature_importances_
    values, transformers = np.asarray(feature_importance(model)), steps(model)[0]
    if transformers and isinstance(encoder := transformers[-1], TableEncoder):
        by_source = np.sqrt(np.bincount(encoder.source_columns_, values**2))
        return getattr(encoder, "feature_names_in_", None), by_source
    return column_names(model), values


def set_aside(model: Any) -> list[str]:
    """Return the columns that a TableEncoder keeps from the model."""
    encoders = [step for step in steps(model)[0] if isinstance(step, TableEncoder)]
    return [name for encoder in encoders for name in encoder.set_aside_]


def rows_at_odds(contents: Contents, columns: list[str]) -> dict[str, Any]:
    """Return the rows with the lowest margin or the largest residual, and some of their cells."""
    model, X, y = contents.model, contents.X, contents.y
    has_encoder = isinstance(model, Pipeline) and isinstance(model[0], TableEncoder)
    if has_encoder and not contents.is_training:
        model = model[1:]
    predicted = apply(model.predict, X)
    is_classification = contents.outcome.is_classification
    agreement = _lead(model, X, y, predicted) if is_classification else -np.abs(y - predicted)
    worst = np.argsort(agreement, kind="stable")[:_ROWS]
    cells = _cells(X, worst.tolist(), columns)
    places = worst if contents.lines is None else contents.lines[worst]
    rows = [
        (places[n], y[i], predicted[i], [_in_full(column[n]) for column in cells.values()])
        for n, i in enumerate(worst)
    ]
    return {"columns": list(cells), "rows": rows}


def _cells(X: Any, rows: list[int], leading: list[str]) -> dict[str, list[Any]]:
    """Return some rows of the columns behind the leading features, or the rows that are strings."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        are_strings = (
            not is_sparse(X) and not isinstance(X, Batched) and isinstance(next(iter(X)), str)
        )
        return {"Text": np.asarray(X, dtype=object)[rows].tolist()} if are_strings else {}
    names = [str(name) for name in frame.columns]
    sources = dict.fromkeys(_source_of(feature, names) for feature in leading)
    shown = [name for name in sources if name is not None] or names
    return {name: frame[rows, names.index(name)].to_list() for name in shown[:_CELLS_OF_A_ROW]}


def _source_of(feature: str, columns: list[str]) -> str | None:
    """scikit-learn's transformers name a feature as in "step__column_category"."""
    if feature in columns:
        return feature
    stem = f"{feature.rpartition('__')[2]}_"
    return max((name for name in columns if stem.startswith(f"{name}_")), key=len, default=None)


def _in_full(cell: Any) -> str:
    """Show a cell so that it can be found in the file: 2007 is not 2,007, nor 1234.56 1,235."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else f"{cell:.10g}"
    text = "" if cell is None else str(cell)
    return text if len(text) <= _CELL_LENGTH else f"{text[:_CELL_LENGTH]}..."


def _lead(model: Any, X: Any, y: Array, predicted: Array) -> Floats:
    """Return how far each row's own class is ahead of the best other."""
    classes, scores = model.classes_, apply(model.decision_function, X)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    elif getattr(unwrap(model)[0], "decision_function_shape", "ovr") == "ovo":
        first, second = np.triu_indices(len(classes), 1)
        unit = np.eye(len(classes))
        scores = scores @ (unit[first] - unit[second])
    own = y[:, None] == classes
    lead = np.where(own, scores, -np.inf).max(axis=1) - np.where(own, -np.inf, scores).max(axis=1)
    return np.asarray(np.where(y == predicted, np.abs(lead), -np.abs(lead)))


def pictures(contents: Contents) -> dict[str, str]:
    """Return the pictures that apply, as data URLs."""
    found = {}
    if not contents.outcome.is_classification:
        found["residuals"] = _picture(lambda ax: _residuals(ax, contents.outcome))
    if contents.search is not None:
        found["search"] = _picture(lambda ax: plot.search(contents.search, ax=ax))
    if contents.is_training and has_multipliers(unwrap(contents.model)[0]):
        found["margins"] = _picture(
            lambda ax: plot.margins(
                contents.model, contents.X, contents.y, sample_weight=contents.weights, ax=ax
            )
        )
    return found


def _residuals(ax: Any, outcome: Outcome) -> None:
    shown = np.random.default_rng(0).permutation(len(outcome.truth))[:_POINTS]
    predicted = outcome.predicted[shown]
    ax.axhline(0, color="0.3", linewidth=1)
    ax.scatter(predicted, outcome.truth[shown] - predicted, s=12, alpha=0.5, color="#0072b2")
    ax.set(xlabel="Predicted", ylabel="True minus predicted")


def _picture(draw: Callable[[Any], object]) -> str:
    figures = require("matplotlib.figure", extra="plot", purpose="A report")
    figure, image = figures.Figure(figsize=(8, 4.2), layout="constrained"), io.BytesIO()
    draw(figure.add_subplot())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="png", dpi=150)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
