"""The standard kernels on tables of numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from widemargin import _arguments as rules
from widemargin._data import NumericRows, Rows
from widemargin._data.moments import variance
from widemargin._gram.distance import difference_gram, gaussian_gram
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._gram.layout import Layout
from widemargin._gram.linear import LinearGram
from widemargin._gram.stretched import stretched_gram
from widemargin._gram.tiled import Formula, TiledGram
from widemargin._lazy import public
from widemargin._native import Link, Measure
from widemargin._types import Floats
from widemargin.kernels._kernel import Kernel

STANDARD_RULES: Mapping[str, rules.Rule] = {
    "gamma": rules.one_of("scale", "auto") | rules.NON_NEGATIVE,
    "degree": rules.integer(0),
    "coef0": rules.FINITE,
}

_PER_COLUMN = rules.Rule(
    "one such number per column",
    lambda value: (
        np.asarray(value, object).ndim == 1 and all(map(rules.NON_NEGATIVE.accepts, value))
    ),
)


@public("widemargin.kernels")
class Linear(Kernel):
    """k(x, z) = <x, z>."""

    def _gram(self, rows: Rows) -> Gram:
        return LinearGram(_numbers(self, rows))


class _Scaled(Kernel):
    """A kernel with a gamma, which may be "scale" or "auto" until the rows are known."""

    _rules: ClassVar[Mapping[str, rules.Rule]] = STANDARD_RULES
    gamma: Any

    def _resolved(self, rows: Rows, weights: Floats) -> Kernel:
        kernel = super()._resolved(rows, weights)
        assert isinstance(kernel, _Scaled)
        if isinstance(self.gamma, str):
            kernel.gamma = self._gamma_for(_numbers(self, rows), weights)
        return kernel

    def _gamma_for(self, rows: NumericRows, weights: Floats) -> float:
        if self.gamma == "auto":
            return 1 / rows.width
        spread = variance(rows, weights)
        if not math.isfinite(spread):
            raise ValueError(
                "The variance of X overflows float64. The dual coefficients or intercepts are not "
                "finite then. Scale the columns first (sklearn.preprocessing.MinMaxScaler)."
            )
        return self._gamma_at(spread, rows.width) if spread > 0 else 1.0

    def _gamma_at(self, variance: float, width: int) -> float:
        return 1 / (width * variance)


@public("widemargin.kernels")
class Polynomial(_Scaled):
    """k(x, z) = (gamma <x, z> + coef0) ** degree. Indefinite when coef0 is negative.

    Parameters
    ----------
    degree : int, default=3
    gamma : float, "scale" or "auto", default=1
        As for `RBF`.
    coef0 : float, default=1
    """

    def __init__(self, degree: int = 3, gamma: float | str = 1, coef0: float = 1) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def _gram(self, rows: Rows) -> Gram:
        formula = Formula(
            Measure.dot, Link.power, float(self.gamma), float(self.coef0), int(self.degree)
        )
        return _product_gram(formula, _numbers(self, rows))

    @property
    def _definiteness(self) -> Definiteness:
        return Definiteness.INDEFINITE if self.coef0 < 0 else Definiteness.PROVEN


@public("widemargin.kernels")
class RBF(_Scaled):
    """k(x, z) = exp(-gamma |x - z|^2).

    Parameters
    ----------
    gamma : float, array of shape (columns,), "scale" or "auto", default="scale"
        "scale" is 1 / (columns x the weighted variance of all entries); "auto" is 1 / columns.
        With one per column, k(x, z) = exp(-sum_j gamma_j (x_j - z_j)^2).
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {"gamma": STANDARD_RULES["gamma"] | _PER_COLUMN}

    def __init__(self, gamma: float | str | Sequence[float] | Floats = "scale") -> None:
        self.gamma = gamma

    def _resolved(self, rows: Rows, weights: Floats) -> Kernel:
        kernel = super()._resolved(rows, weights)
        if np.ndim(self.gamma) == 0:
            return kernel
        if len(self.gamma) != (width := _numbers(self, rows).width):
            raise ValueError(
                f"RBF has {len(self.gamma)} values of gamma, but X has {width} columns. "
                "Give one per column, or one number for all."
            )
        return kernel.set_params(gamma=np.array(self.gamma, np.float64))

    def _gram(self, rows: Rows) -> Gram:
        if np.ndim(self.gamma):
            return stretched_gram(_numbers(self, rows), np.asarray(self.gamma, np.float64))
        return gaussian_gram(_numbers(self, rows), float(self.gamma))


@public("widemargin.kernels")
class Laplacian(_Scaled):
    """k(x, z) = exp(-gamma sum_j |x_j - z_j|).

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (columns x the weighted standard deviation of all entries), so that the units
        of X do not matter; "auto" is 1 / columns.
    """

    def __init__(self, gamma: float | str = "scale") -> None:
        self.gamma = gamma

    def _gamma_at(self, variance: float, width: int) -> float:
        return 1 / (width * math.sqrt(variance))

    def _gram(self, rows: Rows) -> Gram:
        return difference_gram(_numbers(self, rows), Measure.absolute, float(self.gamma))


@public("widemargin.kernels")
class Sigmoid(_Scaled):
    """k(x, z) = tanh(gamma <x, z> + coef0). Indefinite, so a fit can only be shown stationary.

    Parameters
    ----------
    gamma : float, "scale" or "auto", default="scale"
        As for `RBF`.
    coef0 : float, default=0
    """

    def __init__(self, gamma: float | str = "scale", coef0: float = 0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    def _gram(self, rows: Rows) -> Gram:
        formula = Formula(Measure.dot, Link.tanh, float(self.gamma), float(self.coef0))
        return _product_gram(formula, _numbers(self, rows))

    @property
    def _definiteness(self) -> Definiteness:
        return Definiteness.INDEFINITE


def _product_gram(formula: Formula, rows: NumericRows) -> Gram:
    return TiledGram(formula, rows, Layout.fastest(rows))


def _numbers(kernel: Kernel, rows: Rows) -> NumericRows:
    if not isinstance(rows, NumericRows):
        raise ValueError(
            f"{kernel!r} needs a 2-D table of numbers. Encode other data as numbers, or use a "
            "kernel that takes it. In a table with text, pick the numbers with .on(columns)."
        )
    return rows
