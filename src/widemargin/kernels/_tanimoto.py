"""The Tanimoto kernel."""

from typing import Any

import numpy as np

from widemargin._data import dense
from widemargin._gram.expression import Tile
from widemargin._gram.links import OfProduct, Values
from widemargin._lazy import public
from widemargin._native import Measure
from widemargin._types import Floats
from widemargin.kernels._standard import Numeric, squared_norms


@public("widemargin.kernels")
class Tanimoto(Numeric):
    """k(x, z) = <x, z> / (<x, x> + <z, z> - <x, z>), and 1 for two rows of zeros.

    For rows of bits, such as the fingerprints of molecules, that is the share of the bits set in
    either that are set in both. It is positive semidefinite on any real numbers.
    """

    def _expression(self) -> Tile:
        return Tile(Measure.dot, TanimotoLink(), 1.0)

    def _values(self, A: Any, B: Any) -> Floats:
        shared = dense(A @ B.T)
        either = squared_norms(A)[:, None] + squared_norms(B) - shared
        return np.divide(shared, either, out=np.ones(shared.shape), where=either > 0)


class TanimotoLink(OfProduct):
    name, with_norms = "tanimoto", True

    def __call__(self, a: Any, n: Any = None) -> Any:
        both_zero = n == 0
        return (a + both_zero) / (n - a + both_zero)

    def slopes(self, values: Values, n: Any) -> tuple[Floats, Floats]:
        share = (1 + (k := values(self))) / np.where(n > 0, n, np.inf)
        return (1 + k) * share, -k * share

    def magnitude(self, a: Floats) -> Floats:
        return np.ones_like(a)

    def rounding(self, summing: float) -> float:
        """Neither a nor the denominator's distance from n exceeds n / 2."""
        return 8 + 3 * summing
