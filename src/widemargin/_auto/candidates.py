"""The three families of models, and a candidate's place in its family."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from widemargin._auto.held_out import weight_unit
from widemargin._auto.learning import Learned
from widemargin._auto.views import View
from widemargin._data.dataset import Dataset
from widemargin.kernels import RBF, Kernel, Linear, Matern

# A step multiplies C or gamma by this.
_C_STEP, _GAMMA_STEP = 3.0, 2.0

# The RBF kernel's C at the start. That of the linear one is 1.
_RBF_C = 3.0

# Maps a fold's number (-1 for all rows) and a factor on gamma to a kernel and its starting C.
Start = Callable[[int, float], tuple[Kernel, float]]


@dataclass(frozen=True, eq=False)
class Family:
    """A kind of kernel, with the encoding that it sees and the `axes` along which it is tuned."""

    name: str
    view: View
    start: Start
    axes: tuple[str, ...] = ("c_steps", "gamma_steps")

    @classmethod
    def linear(cls, view: View, data: Dataset) -> Self:
        C = 1 / weight_unit(data.weights)
        return cls("linear", view, lambda fold, factor: (Linear(), C), ("c_steps",))

    @classmethod
    def rbf(cls, view: View, data: Dataset) -> Self:
        gamma = RBF()._resolved(data.rows, data.weights).gamma
        C = _RBF_C / weight_unit(data.weights)
        return cls("rbf", view, lambda fold, factor: (RBF(gamma * factor), C))

    @classmethod
    def learned(cls, view: View, metrics: Sequence[Learned]) -> Self:
        """Return the family of the learned metrics: one for each fold, and one for all rows.

        A wide kernel's variation is proportional to gamma, so C is divided by the same factor.
        """

        def start(fold: int, factor: float) -> tuple[Kernel, float]:
            return Matern(metrics[fold].gamma * factor, nu=0.5), metrics[fold].C / factor

        return cls("learned", view, start)


@dataclass(frozen=True)
class Candidate:
    family: Family
    c_steps: int = 0
    gamma_steps: int = 0

    def moved(self, axis: str, steps: int) -> Self:
        return replace(self, **{axis: getattr(self, axis) + steps})

    @property
    def gamma_factor(self) -> float:
        return float(_GAMMA_STEP**self.gamma_steps)

    def arguments(self, fold: int = -1) -> tuple[Kernel, float]:
        """Return the kernel and the C of the squared loss, for a fold or for all rows."""
        kernel, C = self.family.start(fold, self.gamma_factor)
        return kernel, C * _C_STEP**self.c_steps
