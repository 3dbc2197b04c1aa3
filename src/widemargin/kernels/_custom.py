"""Kernels whose values come from the user."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from widemargin._arguments import Rule
from widemargin._data import Rows, dense
from widemargin._data.storage import plain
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
        objects, and reach it as they were given: integers stay integers and a data frame stays one.
        Only booleans become floats. A certificate assumes that the function is positive
        semidefinite.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"function": Rule("callable", callable)}
    _definiteness = Definiteness.ASSUMED
    _takes_objects = _calls_function = True

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def _between(self, left: Rows, right: Rows) -> Floats:
        if right.original is None:  # Rows of the same form as the training rows, then.
            return dense(
                self.function(left.data if left.original is None else plain(left), right.data)
            )
        try:
            return dense(self.function(left.given, right.given))
        except Exception as error:
            # The first release gave every table as floats, and a function may rely on that.
            try:
                return dense(self.function(plain(left), plain(right)))
            except Exception:
                raise error from None


class Precomputed(Kernel):
    """The rows are themselves kernel values, against the training rows."""

    _definiteness = Definiteness.ASSUMED

    def _expression(self) -> Given:
        return Given()
