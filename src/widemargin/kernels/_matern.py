"""The Matern kernels."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from widemargin import _arguments as rules
from widemargin._gram.expression import Scale, Tile
from widemargin._gram.links import OfDistance, Values
from widemargin._lazy import public
from widemargin._native import Measure
from widemargin._types import Floats
from widemargin.kernels._standard import MATRIX, PerColumn, distances

# Rows closer than this many length scales count as being at the corner: their direction is lost
# in the rounding of the kernel's value.
_CORNER = 1e-8


@public("widemargin.kernels")
class Matern(PerColumn):
    """k(x, z) = p(s) exp(-s), with s = sqrt(2 nu) gamma |x - z|. It is rougher than `RBF`.

    Parameters
    ----------
    gamma : float, array of shape (columns,), matrix, "scale" or "auto", default="scale"
        1 / the length scale, for all columns or for each. "scale" is 1 / sqrt(columns x the
        weighted variance of all entries); "auto" is 1 / sqrt(columns). With a dense or sparse
        matrix of shape (columns, k), gamma |x - z| stands for the length of (x - z) @ gamma.
    nu : {0.5, 1.5, 2.5}, default=1.5
        The smoothness: p(s) is 1, 1 + s or 1 + s + s^2 / 3.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "gamma": PerColumn._rules["gamma"] | MATRIX,
        "nu": rules.number("0.5, 1.5 or 2.5 (for infinity, use RBF)", (0.5, 1.5, 2.5).__contains__),
    }

    def __init__(self, gamma: Any = "scale", nu: float = 1.5) -> None:
        self.gamma = gamma
        self.nu = nu

    def _gamma_at(self, variance: float, width: int) -> float:
        return 1 / math.sqrt(width * variance)

    def _expression(self) -> Tile | Scale:
        if np.ndim(self.gamma):
            return Scale(Matern(1.0, self.nu)._expression(), self._factors())
        gamma = float(self.gamma)
        return Tile(Measure.square, MaternLink(int(self.nu)), -2 * float(self.nu) * gamma * gamma)

    def _values(self, A: Any, B: Any) -> Floats:
        if np.ndim(self.gamma):
            return Matern(1.0, self.nu)._values(*self._scaled(A, B, self._factors()))
        s = math.sqrt(2 * self.nu) * float(self.gamma) * distances(A, B, "euclidean")
        return (1 + (self.nu > 1) * s + (self.nu > 2) * s * s / 3) * np.exp(-s)


class MaternLink(OfDistance):
    """p(s) exp(-s) for s = sqrt(-a), with p of this `degree`."""

    name = "matern"

    @property
    def has_corner(self) -> bool:
        return self.degree == 0

    def __call__(self, a: Any, n: Any = None) -> Any:
        decay = np.exp(-(s := np.sqrt(-a)))
        return decay * (1 + s if self.degree == 1 else 1 + s - a / 3) if self.degree else decay

    def slopes(self, values: Values, n: Any) -> tuple[Floats, None]:
        """At the corner the slope is the mean of those on all sides, which is zero."""
        if self.degree:
            return values(MaternLink(self.degree - 1)) / (4 * self.degree - 2), None
        s = -np.log(np.maximum(k := values(self), 1e-300))
        return k / np.where(s > _CORNER, 2 * s, np.inf), None
