"""Rows that are held by other processes."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from widemargin._data.storage import NumericRows, Rows
from widemargin._types import Floats, Indices

if TYPE_CHECKING:
    from widemargin._data.design import Design
    from widemargin._gram.gram import Gram
    from widemargin.kernels import Kernel


class RemoteRows(NumericRows):
    """A checked table of numbers. Work on all of it is done where it lies.

    `names` holds the columns' names, if they have any.
    """

    local = False
    names: tuple[str, ...] | None = None

    @abstractmethod
    def take(self, rows: Indices) -> Any:
        """Fetch some rows, as dense or sparse ones."""

    @abstractmethod
    def variance(self, weights: Floats) -> float:
        """Return the weighted variance of all the entries together."""

    @abstractmethod
    def gram(self, kernel: "Kernel") -> "Gram":
        """Return the square Gram of a resolved kernel."""

    @abstractmethod
    def design(self, bias: float) -> "Design":
        """Return the rows as a linear machine sees them."""

    @abstractmethod
    def centred(self, weights: Floats, far: float) -> tuple["RemoteRows", Floats]:
        """Return the rows less a centre for the columns that are far from zero, and that centre."""

    @abstractmethod
    def mapped(
        self,
        function: Callable[[NumericRows], Rows],
        width: int,
        names: tuple[str, ...] | None = None,
    ) -> "RemoteRows":
        """Return the rows after a function that treats each of them alone."""

    def dense(self) -> NoReturn:
        raise NotImplementedError(
            "These arguments need all the rows in one process, so they are not supported on a "
            "cluster. Use a standard kernel, or compute X and call the estimator's own fit."
        )

    data = native = values = property(dense)
