"""Kernels whose values come from the user."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from widemargin._arguments import Rule
from widemargin._data import DenseRows, Rows
from widemargin._gram.expression import Definiteness
from widemargin._gram.given import FunctionGram, MatrixGram
from widemargin._gram.gram import Gram
from widemargin._lazy import public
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

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def _gram(self, rows: Rows) -> Gram:
        return FunctionGram(self.function, rows)

    @property
    def _definiteness(self) -> Definiteness:
        return Definiteness.ASSUMED

    @property
    def _takes_objects(self) -> bool:
        return True


class Precomputed(Kernel):
    """The rows are themselves kernel values, against the training rows."""

    def _gram(self, rows: Rows) -> Gram:
        assert isinstance(rows, DenseRows)
        return MatrixGram(rows.values)

    @property
    def _definiteness(self) -> Definiteness:
        return Definiteness.ASSUMED
