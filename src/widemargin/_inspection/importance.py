"""How much each column moves a model's score."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from widemargin._data import Rows, SparseRows, dense
from widemargin._gram.gradient import no_columns
from widemargin._gram.gram import slices
from widemargin._inspection.display import Table
from widemargin._inspection.model_of import is_svm, model_of
from widemargin._inspection.unwrap import column_names, unwrap
from widemargin._model.model import Model
from widemargin._runtime import threads
from widemargin._types import Floats
from widemargin.kernels import Linear
from widemargin.kernels._custom import Precomputed

# Kernel values or derivatives held at a time.
_BLOCK_VALUES = 1 << 21

_COLUMNS_SHOWN = 20


class NamedImportances(np.ndarray[Any, np.dtype[np.float64]]):
    """An array with `names`, which prints as a ranking. Arrays computed from it are plain ones."""

    names: list[str] | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __repr__(self) -> str:
        return repr(np.asarray(self)) if self.names is None else self._ranking().text()

    def __str__(self) -> str:
        return str(np.asarray(self)) if self.names is None else repr(self)

    def _repr_html_(self) -> str | None:
        return None if self.names is None else self._ranking().html()

    def _ranking(self) -> Table:
        assert self.names is not None
        order = np.argsort(-np.asarray(self), kind="stable")
        lines = [(self.names[j], f"{self[j]:.4g}") for j in order[:_COLUMNS_SHOWN].tolist()]
        if len(order) > len(lines):
            lines.append((f"and {len(order) - len(lines):,} more", ""))
        return Table("lr", lines, ("column", "importance"))


def feature_importance(model: Any) -> Floats:
    """Return the root mean square of df/dx_j over the support vectors, for each column j.

    For a linear model that is abs(w_j). With several binary problems, the mean is also over
    those, and for a Nystrom model it is over the landmarks. The columns should be on one scale.
    It suits `sklearn.feature_selection.RFE`, as ``importance_getter=feature_importance``.

    Parameters
    ----------
    model : fitted estimator
        One of our support vector machines, or a pipeline or search that ends in one.

    Returns
    -------
    ndarray of shape (n_features,)
        One value, never negative, per column that the final estimator sees. If those columns have
        names, the array has them as ``names`` and prints as a ranking.
    """
    final, _ = unwrap(model)
    with threads.limit(getattr(final, "n_threads", None)):
        values = _importances(final)
    if (names := column_names(model)) is None:
        return values
    named = values.view(NamedImportances)
    named.names = names
    return named


def _importances(estimator: Any) -> Floats:
    if not is_svm(estimator):
        raise TypeError(
            f"feature_importance cannot differentiate this {type(estimator).__name__}. Pass a "
            "support vector machine, or a pipeline or search that ends in one."
        )
    model = model_of(estimator)
    if isinstance(model.kernel, Precomputed):
        raise no_columns('With kernel="precomputed" the model sees only kernel values')
    if isinstance(model.kernel, Linear) and not model.diagonal_factor:
        w = model.expansion.data.T @ model.basis.data if model.weights is None else model.weights
        return np.sqrt((dense(w) ** 2).mean(axis=0))  # type: ignore[no-any-return]
    if (width := getattr(estimator, "n_features_in_", None)) is None:
        raise no_columns(f"The kernel {model.kernel!r} works on objects")
    squares, by_problem = np.zeros(width), sp.csc_array(model.expansion.data)
    for number in range(by_problem.shape[1]):
        own = slice(by_problem.indptr[number], by_problem.indptr[number + 1])
        if own.stop > own.start:
            used = model.basis.take(by_problem.indices[own].astype(np.intp))
            squares += _mean_squares(model, used, by_problem.data[own], width)
    return np.sqrt(squares / by_problem.shape[1])  # type: ignore[no-any-return]


def _mean_squares(model: Model, vectors: Rows, coefficients: Floats, width: int) -> Floats:
    terms, everything = model.kernel._gradient(vectors), np.arange(len(vectors))
    held = min(width, len(vectors.columns)) if isinstance(vectors, SparseRows) else width
    squares = np.zeros(width)
    for block in slices(len(vectors), _BLOCK_VALUES // max(len(vectors), held)):
        some = everything[block]
        factors = np.tile(coefficients, (len(some), 1))
        factors[np.arange(len(some)), some] += 2 * model.diagonal_factor  # Both arguments move.
        found = list(terms(some, factors))
        if len(found) > 1:
            found = [_added(found)]
        for columns, slopes in found:
            squares[columns] += np.einsum("aj,aj->j", slopes, slopes)
    return squares / len(vectors)


def _added(terms: list[tuple[Any, Floats]]) -> tuple[Any, Floats]:
    columns = np.unique(np.concatenate([own for own, _ in terms]))
    total = np.zeros((len(terms[0][1]), len(columns)))
    for own, slopes in terms:
        total[:, np.searchsorted(columns, own)] += slopes
    return columns, total
