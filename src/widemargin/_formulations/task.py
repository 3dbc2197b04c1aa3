"""What one problem of a fit is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Protocol

from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.control import Control
from widemargin._solvers.problem import Solution
from widemargin._types import Floats, Indices


@dataclass(frozen=True)
class Task:
    """Some of a Gram's rows, with their targets (-1 or +1 for classes) and weights.

    A row of weight zero has no influence but is still scored: that is how a fold is held out.
    """

    rows: Indices
    targets: Floats
    weights: Floats


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to solve, as opposed to what. `budget` is in bytes."""

    tol: float
    budget: int
    control: Control = field(default_factory=Control)
    definiteness: Definiteness = Definiteness.PROVEN
    shrinking: bool = True
    certify: bool = True


@dataclass(frozen=True, kw_only=True)
class Part:
    """f = sum_i coefficients[i] k(., task.rows[i]) + intercept.

    Attributes
    ----------
    scores : (n,) float
        f on the task's rows, with the rounding of the search.
    squared_norm : float
        Of w, in the kernel's space.
    weights : (columns,) float, optional
        w itself, if it was solved for.
    vanished : bool
        Whether a nu formulation had w = 0 as its solution, which gives it no boundary.
    """

    coefficients: Floats
    intercept: float
    scores: Floats
    squared_norm: float
    certificate: Certificate
    iterations: int
    solution: Solution | None = None
    weights: Floats | None = None
    vanished: bool = False


class Formulation(Protocol):
    """An objective."""

    @property
    def moves_with_the_origin(self) -> bool:
        """Whether translating the features changes only the intercept."""

    def check(self, task: Task) -> None:
        """Refuse, before any work, a task that has no solution."""

    def fit(
        self,
        task: Task,
        gram: Gram,
        settings: Settings,
        guess: Floats | None = None,
        resume: Part | None = None,
    ) -> Part:
        """Solve a task, starting near the coefficients `guess`.

        `resume` is a part on the same rows and targets, whose kernel work is reused.
        """
