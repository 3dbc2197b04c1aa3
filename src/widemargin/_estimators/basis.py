"""Least squares on a list of functions."""

from collections.abc import Callable, Sequence
from numbers import Number
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import DenseRows, Rows, is_sparse
from widemargin._estimators import inputs
from widemargin._estimators.base import Estimator, warn
from widemargin._estimators.docs import documented
from widemargin._lazy import public
from widemargin._solvers.least_squares import least_squares
from widemargin._types import Floats

_FUNCTIONS = rules.Rule(
    "a function or a non-empty list of functions",
    lambda basis: (
        callable(basis)
        or (isinstance(basis, list | tuple) and len(basis) > 0 and all(map(callable, basis)))
    ),
)


class LeastSquares(RegressorMixin, Estimator):
    """A regressor that is linear in its coefficients."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the coefficients.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Or any batch that a basis takes.
        y : array of shape (n_samples,)
            The targets.
        sample_weight : array of shape (n_samples,), optional
            A weight of k is the same as k copies of the row.

        Returns
        -------
        self
        """
        with self._fitting():
            table = self._checked(X, reset=True)
            y = inputs.targets(self, y, len(table))
            kept = (weights := inputs.row_weights(sample_weight, len(table))) > 0
            rank, terms, remedy = self._solve(table[kept], y[kept], weights[kept])
            if rank < terms:
                warn(
                    f"The {terms} terms have rank {rank} on these rows, so other coefficients fit "
                    f"equally well. {remedy}, add rows, or set alpha above 0."
                )
        return self

    def predict(self, X: Any) -> Floats:
        """Return f(x) for each row.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
            Or any batch that a basis takes.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        check_is_fitted(self)
        return np.asarray(self._values(self._checked(X, reset=False)))

    def _checked(self, X: Any, *, reset: bool) -> Floats:
        """Return the table on which `_solve` and `_values` work."""
        if is_sparse(X):
            raise TypeError(f"{type(self).__name__} takes no sparse input. Pass X.toarray().")
        return np.asarray(self._table(X, reset=reset), np.float64)


@public("widemargin")
@documented
class BasisRegressor(LeastSquares):
    """Least squares on any list of functions.

    With ``f(x) = sum_j c_j f_j(x) + b``, minimises
    ``sum_i weight_i (y_i - f(x_i))^2 + alpha norm(c)^2``.

    Parameters
    ----------
    basis : callable or list of callable
        Each maps a batch of n rows to n values, or to n rows of several values. A table of
        numbers arrives as a read-only float64 array; a batch of other objects arrives as it is.
    alpha : float, default=0
        The strength of the ridge penalty. The intercept is not penalised.
    fit_intercept : bool, default=True
        Whether to fit b. Turn it off when the basis holds a constant.

    Attributes
    ----------
    coef_ : ndarray of shape (n_terms,)
        One per column that the functions return, in their order.
    intercept_ : float
    {columns}
    """

    _rules: ClassVar = {**Estimator._rules, "basis": _FUNCTIONS, "alpha": rules.NON_NEGATIVE}

    def __init__(
        self,
        basis: Callable[[Any], Any] | Sequence[Callable[[Any], Any]],
        *,
        alpha: float = 0.0,
        fit_intercept: bool = True,
    ) -> None:
        self.basis = basis
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def _solve(self, design: Floats, y: Floats, weights: Floats) -> tuple[int, int, str]:
        """Fit, and return the rank, the number of terms, and the remedy if they differ."""
        penalty = np.sqrt(self.alpha) * np.eye(design.shape[1]) if self.alpha else None
        fit = least_squares(design, y, weights, penalty, fit_intercept=self.fit_intercept)
        self.coef_, self.intercept_ = fit.coefficients, fit.intercept
        remedy = "Drop the functions that the others or the intercept reproduce"
        return fit.rank + self.fit_intercept, design.shape[1] + self.fit_intercept, remedy

    def _values(self, design: Floats) -> Floats:
        if design.shape[1] != len(self.coef_):
            raise ValueError(
                f"The basis gave {design.shape[1]} columns, but {len(self.coef_)} during fit. "
                "Make each function return the same columns for any batch."
            )
        return design @ self.coef_ + self.intercept_

    def _table(self, X: Any, *, reset: bool) -> Floats:
        read = inputs.numeric_rows if _holds_numbers(X) else inputs.any_rows
        rows = read(self, X, reset=reset)
        batch = _protected(rows)
        functions = [self.basis] if callable(self.basis) else self.basis
        columns = [_columns(f(batch), len(rows), f"basis[{j}]") for j, f in enumerate(functions)]
        return np.hstack(columns)


def _holds_numbers(X: Any) -> bool:
    """Tell whether X is meant as a table of numbers, even if its shape or type is wrong for one."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and isinstance(X[0], Number)
    if isinstance(X, np.ndarray) and X.dtype == object:
        kinds = set(map(type, X.flat)) if X.ndim == 2 else set()
        has_text = any(issubclass(kind, str | bytes) for kind in kinds)
        return not has_text and any(issubclass(kind, Number) for kind in kinds)
    return getattr(getattr(X, "dtype", None), "kind", "O") in "biufc" and X.ndim <= 2


def _protected(rows: Rows) -> Any:
    """Return the batch in a form through which a function cannot write to the caller's array."""
    batch = rows.data
    if isinstance(batch, np.ndarray):
        batch = (np.asarray(batch, np.float64) if isinstance(rows, DenseRows) else batch).view()
        batch.flags.writeable = False
    return batch


def _columns(result: Any, n_rows: int, name: str) -> Floats:
    """Check what one function returned, and give it the shape (n_rows, any)."""
    values = np.asarray(result.toarray() if is_sparse(result) else result)
    if values.ndim not in (1, 2) or len(values) != n_rows:
        raise ValueError(
            f"{name} returned shape {values.shape} for {n_rows} rows. It is given the whole batch "
            "and must return one value or one row for each, as lambda X: X[:, 0] ** 2 does."
        )
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} returned values of type {values.dtype}. Return real numbers.")
    columns = values.astype(np.float64).reshape(n_rows, -1)
    finite = np.isfinite(columns).all(axis=1)
    if not finite.all():
        raise ValueError(
            f"{name} returned NaN or infinity, first at row {finite.argmin()}. "
            "Drop such rows, or use a function that is defined there."
        )
    return columns
