"""Permutation importance: how far a model's score falls when one column is shuffled."""

from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from widemargin._data import is_sparse
from widemargin._estimators.base import quiet
from widemargin._estimators.progress import progress_of
from widemargin._inspection.importance import feature_importance
from widemargin._inspection.unwrap import unwrap
from widemargin._types import Indices, Mask
from widemargin._workflow.assessment import Assessment
from widemargin._workflow.effort import affordable_rows
from widemargin._workflow.prepared import Prepared
from widemargin._workflow.scores import Outcome

# The fewest and the most rows that are scored, and the most shuffles of each column.
_ROWS, _MOST_REPEATS = (100, 2000), 10

# Of more columns than this, only those that move the model's output most are shuffled.
_MOST_COLUMNS = 100


@dataclass(frozen=True)
class Importances:
    """`falls` has each column's drop in the named `score` on some `rows`, the greatest first."""

    score: str
    rows: int
    falls: list[tuple[str, float]]


def importances(assessment: Assessment) -> Importances | None:
    """Shuffle a source column as a whole, with all of its categories, pieces or n-grams.

    Return None if the rows have no columns, as sequences do not.
    """
    outcome, encoder = assessment.outcome, assessment.prepared.encoder
    X, final = outcome.rows.X, unwrap(assessment.model)[0]
    shape = X.shape if hasattr(X, "shape") else np.shape(np.array(X, object))
    if (len(shape) != 2 and not encoder) or getattr(final, "kernel", None) == "precomputed":
        return None
    sources = encoder.source_columns_ if encoder else np.arange(shape[1])
    chosen = _shortlist(assessment.prepared.predictor, sources)
    evaluations = affordable_rows(final) / len(chosen)
    rows = outcome.rows.take(_sample(outcome, int(np.clip(evaluations, *_ROWS))))
    repeats = int(np.clip(evaluations // len(rows), 1, _MOST_REPEATS))
    prepared, rng = Prepared(assessment.model, rows.X), np.random.default_rng(0)
    matrix, orders = prepared.whole(), [rng.permutation(len(rows)) for _ in range(repeats)]
    name = next(name for name in ("roc_auc", "accuracy", "r2", "mae") if name in outcome.scores)

    def score(X: Any) -> float:
        again = Prepared(prepared.predictor, X)
        if name == "roc_auc":  # It needs no predictions.
            ranking = again.scores_of(outcome.terms.positive)
            return replace(outcome, rows=rows, predicted=rows.y, ranking=ranking).scores[name]
        found = Outcome.of(again, rows, outcome.terms).scores[name]
        return -found if name == "mae" else found

    with quiet(), progress_of(None) as show:
        whole, falls = score(matrix), dict[int, float]()
        for source in chosen.tolist():
            if show:
                show(len(falls) / len(chosen), f"shuffled {len(falls)} of {len(chosen)} columns")
            scores = [score(_shuffled(matrix, sources == source, order)) for order in orders]
            falls[source] = whole - float(np.mean(scores))
    names = getattr(encoder, "feature_names_in_", getattr(X, "columns", None))
    ranked = sorted(falls.items(), key=lambda pair: -pair[1])
    named = [(f"column {at + 1}" if names is None else str(names[at]), x) for at, x in ranked]
    return Importances(name, len(rows), named)


def _shortlist(predictor: Any, sources: Indices) -> Indices:
    if len(present := np.unique(sources)) <= _MOST_COLUMNS:
        return present
    try:
        slopes = np.bincount(sources, np.asarray(feature_importance(predictor)) ** 2)
    except (TypeError, ValueError):  # Steps change the columns, or the model has no slopes.
        return present
    return np.sort(np.argsort(-slopes, kind="stable")[:_MOST_COLUMNS])


def _sample(outcome: Outcome, most: int) -> Indices:
    """Return the rows to score. ROC AUC ignores class sizes, so a rare class gets up to half."""
    order = np.random.default_rng(0).permutation(len(outcome.rows))
    if outcome.ranking is None:
        return order[:most]
    is_sought = outcome.rows.y[order] == outcome.terms.positive
    fewer, more = sorted([order[is_sought], order[~is_sought]], key=len)
    return np.concatenate([fewer[: most // 2], more])[:most]


def _shuffled(X: Any, columns: Mask, order: Indices) -> Any:
    if is_sparse(X):
        kept, moved = (sparse.diags_array(1.0 * each) for each in (~columns, columns))
        return sparse.csr_matrix(X @ kept + X.tocsr()[order] @ moved)
    if isinstance(frame := nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
        return frame.with_columns(frame[:, int(columns.argmax())][order]).to_native()
    X = np.array(X, None if hasattr(X, "shape") else object)
    X[:, columns] = X[:, columns][order]
    return X
