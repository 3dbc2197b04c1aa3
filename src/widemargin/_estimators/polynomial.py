"""Polynomial regression, reported in plain powers but computed in Chebyshev polynomials."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import gen_batches

from widemargin import _arguments as rules
from widemargin._estimators import inputs
from widemargin._estimators.basis import LeastSquares
from widemargin._estimators.docs import documented
from widemargin._lazy import public
from widemargin._runtime.machine import usable_memory
from widemargin._solvers.least_squares import least_squares
from widemargin._types import Floats

# About as many copies of the design as are alive during a solve.
_WORKING_COPIES = 5

# Values of the design held at once by predict: 8 MB.
_BATCH_VALUES = 1 << 20


@public("widemargin")
@documented
class PolynomialRegressor(LeastSquares):
    """The least-squares polynomial in one or several variables.

    Minimises ``sum_i weight_i (y_i - p(x_i))^2 + alpha norm(coef_)^2``. The fit and `predict` work
    in Chebyshev polynomials on the range of the data, so they stay accurate where raw powers fail.

    Parameters
    ----------
    degree : int, default=2
        The largest total degree of a term.
    alpha : float, default=0
        The strength of the ridge penalty on `coef_`. The intercept is not penalised.

    Attributes
    ----------
    coef_ : ndarray of shape (n_terms,)
        The coefficients of plain powers of the raw x, ascending: x, x^2, ... for one variable.
    intercept_ : float
    powers_ : ndarray of shape (n_terms, n_features_in_)
        The exponent of each variable in each term, in the order of `PolynomialFeatures`.
    {columns}
    """

    _rules: ClassVar = {"degree": rules.integer(0), "alpha": rules.NON_NEGATIVE}

    def __init__(self, degree: int = 2, *, alpha: float = 0.0) -> None:
        self.degree = degree
        self.alpha = alpha

    def _solve(self, X: Floats, y: Floats, weights: Floats) -> tuple[int, int, str]:
        self._choose_basis(X)
        to_powers = self._to_powers()
        penalty = np.sqrt(self.alpha) * to_powers[1:] if self.alpha else None
        fit = least_squares(self._design(X), y, weights, penalty, fit_intercept=True)
        self._series_, self._level_ = fit.coefficients, fit.intercept
        if fit.penalised is None:
            self.coef_ = to_powers[1:] @ fit.coefficients
        else:
            self.coef_ = fit.penalised / np.sqrt(self.alpha)
        self.intercept_ = float(fit.intercept + to_powers[0] @ fit.coefficients)
        return fit.rank + 1, len(to_powers), "Lower the degree"

    def _values(self, X: Floats) -> Floats:
        batches = gen_batches(len(X), 1 + _BATCH_VALUES // (1 + len(self._series_)))
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.concatenate([self._design(X[batch]) @ self._series_ for batch in batches])
        if not (finite := np.isfinite(values)).all():
            raise ValueError(
                f"The value of row {finite.argmin()} overflows. Scale X as it was for the fit."
            )
        return values + self._level_

    def _table(self, X: Any, *, reset: bool) -> Floats:
        return np.asarray(inputs.numeric_rows(self, X, reset=reset).dense(), np.float64)

    def _choose_basis(self, X: Floats) -> None:
        rows, width = X.shape
        terms = math.comb(width + int(self.degree), width)
        if _WORKING_COPIES * X.itemsize * terms * (rows + terms) > usable_memory():
            raise ValueError(
                f"Degree {self.degree} in {width} variables has {terms:,} terms, too many for this "
                f"machine with {rows:,} rows. Lower the degree, or use SVR(kernel='poly')."
            )
        self.powers_ = PolynomialFeatures((0, int(self.degree))).fit(X[:1]).powers_[1:]
        low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
        self._centres_, self._radii_ = high + low, np.where(high > low, high - low, 1.0)

    def _design(self, X: Floats) -> Floats:
        """Return, for each term, the product of its variables' Chebyshev polynomials."""
        design = np.ones((len(X), len(self.powers_)))
        scaled = (X - self._centres_) / self._radii_
        for column, powers in zip(scaled.T, self.powers_.T, strict=True):
            terms = np.flatnonzero(powers)
            design[:, terms] *= chebvander(column, powers.max(initial=0))[:, powers[terms]]
        return design

    def _to_powers(self) -> Floats:
        """Return the design's columns in plain powers: a row for the constant, then one a term."""
        matrix = np.ones((1 + len(self.powers_), len(self.powers_)))
        with np.errstate(over="ignore", invalid="ignore"):
            for centre, radius, powers in zip(
                self._centres_, self._radii_, self.powers_.T, strict=True
            ):
                matrix *= _expansions(self.degree, centre, radius)[np.ix_(np.r_[0, powers], powers)]
        if not (np.isfinite(matrix).all() and matrix[1:].diagonal().all()):
            raise ValueError(
                f"At degree {self.degree}, the coefficients of powers of X do not fit in float64. "
                "Lower the degree, or scale X with sklearn.preprocessing.StandardScaler."
            )
        return matrix


def _expansions(degree: int, centre: float, radius: float) -> Floats:
    """Return the coefficient of x^i in T_j((x - centre) / radius) at [i, j]."""
    table = np.zeros((degree + 1, degree + 1))
    table[0, 0] = 1
    for j in range(degree):
        times_t = (np.r_[0, table[:-1, j]] - centre * table[:, j]) / radius
        table[:, j + 1] = 2 * times_t - table[:, j - 1] if j else times_t
    return table
