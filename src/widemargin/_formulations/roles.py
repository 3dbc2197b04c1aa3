"""Where rows lie against a model's band, tube or boundary."""

from dataclasses import dataclass
from enum import Enum
from typing import Self

import numpy as np

from widemargin._formulations.tasks import Answers, Tasks
from widemargin._types import Floats


class Kind(Enum):
    """What a model learns. Its value names the roles, from the safest to the worst."""

    CLASSES = ("outside", "on the margin", "inside", "misclassified")
    TUBE = ("inside the tube", "on the tube", "outside the tube")
    ONE_CLASS = ("inlier", "on the boundary", "outlier")

    @property
    def edge(self) -> float:
        """The margin below which a row has slack."""
        return float(self is Kind.CLASSES)


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What each entry of some tasks means to a formulation, at the scale of the model's scores.

    Attributes
    ----------
    alphas, costs : (entries,) float
        The multiplier of a row's margin constraint, and the price of its slack.
    sparse : bool
        Whether only rows at the edge or beyond it have multipliers.
    unit : float
        The size of the scores, where that may be below 1.
    epsilon : float, optional
        The half-width of a tube.
    lengths : (entries,) float, optional
        What turns a score into a distance, if not the norm of w.
    """

    kind: Kind
    tasks: Tasks
    scores: Floats
    margins: Floats
    alphas: Floats
    costs: Floats
    squared: bool = False
    sparse: bool = True
    unit: float = 1.0
    epsilon: float | None = None
    lengths: Floats | None = None

    @classmethod
    def of_band(cls, tasks: Tasks, answers: Answers, costs: Floats) -> Self:
        scores = answers.scores(tasks)
        return cls(
            kind=Kind.CLASSES,
            tasks=tasks,
            scores=scores,
            margins=tasks.targets * scores,
            alphas=tasks.targets * answers.coefficients,
            costs=costs,
        )

    @classmethod
    def of_tube(cls, tasks: Tasks, answers: Answers, costs: Floats, epsilon: float) -> Self:
        """A regression is a single task."""
        scores = answers.scores(tasks)
        return cls(
            kind=Kind.TUBE,
            tasks=tasks,
            scores=scores,
            margins=epsilon - np.abs(tasks.targets - scores),
            alphas=np.abs(answers.coefficients),
            costs=costs,
            unit=tasks.target_spread().item(),
            epsilon=epsilon,
        )

    @property
    def slacks(self) -> Floats:
        return np.maximum(self.kind.edge - self.margins, 0.0)
