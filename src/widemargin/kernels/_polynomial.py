"""The polynomial kernel."""

from typing import Any

from widemargin._data import dense
from widemargin._gram.expression import Definiteness, Tile
from widemargin._gram.links import Power
from widemargin._lazy import public
from widemargin._native import Measure
from widemargin._types import Floats
from widemargin.kernels._standard import Scaled


@public("widemargin.kernels")
class Polynomial(Scaled):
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

    def _expression(self) -> Tile:
        return Tile(Measure.dot, Power(int(self.degree)), float(self.gamma), float(self.coef0))

    def _values(self, A: Any, B: Any) -> Floats:
        return (float(self.gamma) * dense(A @ B.T) + self.coef0) ** self.degree

    @property
    def _definiteness(self) -> Definiteness:
        return Definiteness.INDEFINITE if self.coef0 < 0 else Definiteness.PROVEN
