"""Kernels whose values come from the user."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from widemargin._arguments import Rule
from widemargin._data import dense
from widemargin._gram.expression import Definiteness, Given
from widemargin._lazy import public
from widemargin._types import Floats
from widemargin.kernels._kernel import Kernel


@public("widemargin.kernels")
class Custom(Kernel):
    """k given by a function of two batches.

    Parameters
    ----------
    function : callable
        ``function(A, B)`` returns the matrix of shape (len(A), len(B)). The rows may be any
        objects. A certificate assumes that the function is positive semidefinite.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"function": Rule("callable", callable)}
    _definiteness = Definiteness.ASSUMED
    _takes_objects = True

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def _values(self, A: Any, B: Any) -> Floats:
        return dense(self.function(A, B))


class Precomputed(Kernel):
    """The rows are themselves kernel values, against the training rows."""

    _definiteness = Definiteness.ASSUMED

    def _expression(self) -> Given:
        return Given()
