"""`explain`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import is_classifier, is_regressor

from widemargin._data import ObjectRows, Rows, as_rows, dense, is_sparse
from widemargin._data.stacking import stacked
from widemargin._data.storage import names_of
from widemargin._estimators.base import Estimator, quiet
from widemargin._estimators.kernel_choice import rows_for
from widemargin._gram.layout import sample_of
from widemargin._inspection.model_of import is_svm, model_of
from widemargin._inspection.shapley.exact import exact_values
from widemargin._inspection.shapley.explanation import Explanation
from widemargin._inspection.shapley.sampled import Players, sampled_values
from widemargin._inspection.shapley.sources import source_columns
from widemargin._inspection.shapley.terms import NotAProduct
from widemargin._inspection.unwrap import steps, transformed
from widemargin._model.model import Model
from widemargin._model.pairs import class_pairs
from widemargin._runtime import threads
from widemargin._runtime.gpu import on_host
from widemargin._types import Array, Floats
from widemargin.kernels._custom import Precomputed

# The rows of a default background.
_BACKGROUND = 100


def explain(model: Any, X: Any, *, background: Any = None) -> Explanation:
    """Split each row's score into a contribution from each column of X, as Shapley values.

    The score is that of `decision_function`, or for a regressor of `predict`. A column is "removed"
    by giving it the value that it has in a background row. The values are exact under the linear,
    RBF and Laplacian kernels, for sums and products of them, and for up to eight columns. Otherwise
    they are estimated by sampling. With more than two classes the scores are counts of votes, which
    are sampled too; set ``decision_function_shape="ovo"`` to explain each pair's score exactly.

    Parameters
    ----------
    model : fitted estimator
        One of ours, one of `sklearn.svm`, or a pipeline or search that ends in one.
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        As `predict` takes it. Texts that a pipeline's first step vectorises are explained by word.
    background : like X, optional
        The rows to compare with. The time grows with their number. By default up to 100 support
        vectors; or up to 100 rows of X, if the model keeps none or a step mixes the columns.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> from widemargin import SVC, explain
    >>> model = SVC(kernel="linear").fit([[0.0, 5.0], [2.0, 5.0]], [0, 1])
    >>> explain(model, [[3.0, 7.0]]).values.round(9).tolist()
    [[2.0, 0.0]]
    """
    transformers, final = steps(model)
    _require_explainable(final)
    if transformers and hasattr(transformers[0], "_dicts_as_array"):
        X, background = map(transformers[0]._dicts_as_array, (X, background))
    X, names = _table(X), None
    background = None if background is None else _table(background, "background")
    if len(X.shape) == 1 and transformers and hasattr(transformers[0], "get_feature_names_out"):
        first, *transformers = transformers
        X, background = (transformed([first], rows) for rows in (X, background))
        names = first.get_feature_names_out()
    X, background, names = _aligned(X, background, [*transformers, final][0], names)
    players = Players(np.arange(len(names)), len(names))
    values, errors, base = shapley_values(transformers, final, X, background, players)
    pick = 0 if len(base) == 1 else slice(None)
    return Explanation(
        values=values[..., pick],
        base_values=np.tile(base, (len(values), 1))[..., pick],
        errors=errors[..., pick],
        feature_names=names,
        output_names=_output_names(final, len(base)),
        data=_cells(X),
    )


def shapley_values(
    transformers: list[Any],
    final: Any,
    X: Any,
    background: Any,
    players: Players,
) -> tuple[Floats, Floats, Floats]:
    """Return the values (rows, players, scores), their errors, and the base values."""
    with threads.limit(getattr(final, "n_threads", None)):
        sources = source_columns(transformers, len(players.sources)) if is_svm(final) else None
        if sources is None:
            return _through_steps(transformers, final, X, background, players)
        X, background = (transformed(transformers, rows) for rows in (X, background))
        return _of_machine(final, X, background, replace(players, sources=players.sources[sources]))


def _of_machine(
    final: Any, X: Any, background: Any, players: Players
) -> tuple[Floats, Floats, Floats]:
    """Explain the final estimator, where each column that it sees comes from one column of X."""
    model = model_of(final)
    model = replace(model, intercepts=model.intercepts - getattr(final, "_cut_", 0.0))
    rows = rows_for(final, X, model.kernel, reset=False)
    if background is not None:
        others = rows_for(final, background, model.kernel, reset=False)
    else:
        others = (
            sample_of(model.basis, _BACKGROUND) if len(model.basis) else _sample_of_x(rows, final)
        )
    in_pairs = _shows_pairs(final) and model.n_classes > 2

    def score(table: Any) -> Floats:
        method = Model.scores if in_pairs else Model.decisions
        scores = np.atleast_2d(method(model, model.kernel._rows(table))).T
        return -scores if in_pairs else scores

    base, votes = score(others).mean(axis=0), model.rule == "ovo" and model.n_classes > 2
    if players.count == 1:
        values = (score(rows) - base)[:, None]
        return values, np.zeros(values.shape), base
    if in_pairs or not votes:
        with suppress(NotAProduct):
            values = (
                model.sign * exact_values(model, rows, others, players.sources, players.count) + 0.0
            )
            return values, np.zeros(values.shape), base
    return *_sampled(score, rows, others, players, len(base)), base


def _through_steps(
    transformers: list[Any], final: Any, X: Any, background: Any, players: Players
) -> tuple[Floats, Floats, Floats]:
    """Explain a pipeline whose steps mix columns, by sampling mixtures of the raw rows."""
    method = final.predict if is_regressor(final) else final.decision_function

    def score(table: Any) -> Floats:
        scores = dense(method(transformed(transformers, table)))
        return scores.reshape(len(scores), -1)

    own, rows = score(X), ObjectRows(X)
    others = _sample_of_x(rows, final) if background is None else ObjectRows(background)
    base = score(others.data).mean(axis=0)
    if len(X.shape) == 1:
        return (own - base)[:, None], np.zeros((len(own), 1, len(base))), base
    with quiet():  # The rows have had their warnings.
        return *_sampled(score, rows, others, players, len(base)), base


def _sampled(
    score: Callable[[Any], Floats],
    rows: Rows,
    others: Rows,
    players: Players,
    outputs: int,
) -> tuple[Floats, Floats]:
    tables = (_table(stacked(rows.take(np.array([i])), others).given) for i in range(len(rows)))
    values, errors = np.stack([sampled_values(score, t, players, outputs) for t in tables], axis=1)
    return values, errors


def _require_explainable(final: Any) -> None:
    if not (is_svm(final) or (isinstance(final, Estimator) and is_regressor(final))):
        raise TypeError(
            f"explain has no score of this {type(final).__name__} to explain. Pass a model of "
            "widemargin or sklearn.svm, or a pipeline or search that ends in one."
        )
    if is_svm(final) and isinstance(model_of(final).kernel, Precomputed):
        raise ValueError(
            'With kernel="precomputed" the model sees only kernel values, so there are no columns '
            "to explain it by. Fit on the rows themselves, with a function as the kernel."
        )


def _table(X: Any, name: str = "X") -> Any:
    """Return a batch as something with a shape, in which numbers beside text stay numbers."""
    X = on_host(X)
    if isinstance(X, str | bytes) or not (hasattr(X, "__len__") or is_sparse(X)):
        raise ValueError(
            f"{name} must be a batch of rows, not one {type(X).__name__}. Pass an array, a data "
            "frame in memory or a list, even for a single row."
        )
    if not hasattr(X, "shape"):
        X = np.array(X, object) if isinstance(as_rows(X), ObjectRows) else np.asarray(X)
    if X.shape[0] == 0:
        raise ValueError(f"{name} has no rows. Pass at least one.")
    return X.tocsr() if is_sparse(X) else X


def _aligned(X: Any, background: Any, first: Any, names: Any) -> tuple[Any, Any, list[str]]:
    """Return the tables and the names of their columns, in the order of training."""
    trained = getattr(first, "feature_names_in_", None)
    if hasattr(first, "transform") and trained is not None:
        X, background = (_as_trained(table, first) for table in (X, background))
    if background is not None and background.shape[1:] != X.shape[1:]:
        raise ValueError(
            f"X has the shape {X.shape} and background has {background.shape}. Give both the same "
            "columns, and as a batch of rows even if there is only one."
        )
    width = X.shape[1] if len(X.shape) > 1 else 1
    for known in (names, names_of(X), trained):
        if known is not None and len(known) == width:
            return X, background, [str(name) for name in known]
    return X, background, [f"x{place}" for place in range(width)]


def _as_trained(table: Any, step: Any) -> Any:
    """Return a table with the columns that a step was fitted to, in that order.

    Some steps accept columns in any order, with extra ones, or without those that they do not use.
    """
    trained = step.feature_names_in_.tolist()
    if (names := names_of(table)) is None or list(names) == trained:
        return table
    frame, own = nw.from_native(table, eager_only=True), [str(name) for name in names]
    with quiet():
        step.transform(frame.head(1).to_native())  # The others refuse them here.
    found = step._matched(own) if hasattr(step, "_matched") else dict(zip(own, own, strict=True))
    blank = nw.lit(float("nan"))
    return frame.select(
        (frame[:, own.index(found[name])] if name in found else blank).alias(name)
        for name in trained
    ).to_native()


def _sample_of_x(rows: Rows, final: Any) -> Rows:
    if len(rows) == 1:
        raise ValueError(
            f"This {type(final).__name__} keeps no rows in the columns of X, and a single row "
            "cannot be compared with itself. Pass some training rows as background."
        )
    return sample_of(rows, _BACKGROUND)


def _shows_pairs(final: Any) -> bool:
    return getattr(final, "decision_function_shape", None) == "ovo"


def _output_names(final: Any, count: int) -> list[str]:
    if not is_classifier(final):
        return ["the prediction" if is_regressor(final) else "an inlier"]
    labels = [str(label) for label in final.classes_]
    if count == 1 or not _shows_pairs(final):
        return labels[-count:]
    return [f"{labels[i]} vs {labels[j]}" for i, j in zip(*class_pairs(len(labels)), strict=True)]


def _cells(X: Any) -> Array:
    if hasattr(X, "columns") and isinstance(as_rows(X), ObjectRows):
        columns = nw.from_native(X, eager_only=True).iter_columns()
        return np.column_stack([np.fromiter(column.to_list(), object) for column in columns])
    cells = dense(X) if is_sparse(X) else np.array(X)
    return cells.reshape(len(cells), -1)
