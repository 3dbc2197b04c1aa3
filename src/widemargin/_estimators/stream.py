"""The rows that `partial_fit` keeps, and their stored form."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from widemargin._data import ObjectRows, Rows
from widemargin._solvers.problems import Solutions
from widemargin._types import Array, Floats
from widemargin.kernels import Kernel


@dataclass(frozen=True, kw_only=True)
class Stream:
    """Rows with their y and weights, from the oldest to the newest.

    Attributes
    ----------
    rows : Rows, optional
        Missing after a plain fit: they are then the model's support vectors, in its order.
    asked, kernel : Kernel, optional
        As the arguments last described it, and as it was resolved when they first did. The second
        is missing with the rows.
    labels : array, optional
        For a classifier, all that the argument `classes` has named.
    solutions : dict
        Those of the model, which save time and are not stored.
    """

    y: Array
    weights: Floats
    asked: Kernel | None
    rows: Rows | None = None
    kernel: Kernel | None = None
    labels: Array | None = None
    solutions: dict[int, Solutions] = field(default_factory=dict)

    def encode(self) -> dict[str, Any]:
        """The quoted names are the format."""
        state = {"y": self.y, "weights": self.weights, "asked": self.asked}
        if self.rows is None:
            return state
        rows = {"rows": self.rows.given, "objects": isinstance(self.rows, ObjectRows)}
        return state | rows | {"kernel": self.kernel, "labels": self.labels}

    @classmethod
    def decode(cls, state: dict[str, Any]) -> Self:
        if "rows" not in state:
            return cls(y=state["y"], weights=state["weights"], asked=state["asked"])
        rows = (ObjectRows if state["objects"] else state["kernel"]._rows)(state["rows"])
        known = {name: state[name] for name in ("y", "weights", "asked", "kernel", "labels")}
        return cls(rows=rows, **known)


def joined_labels(earlier: Array, later: Array) -> Array:
    """Concatenate, unless NumPy would turn numbers into text."""
    if len(earlier) and len(later) and isinstance(earlier[0], str) != isinstance(later[0], str):
        raise ValueError(
            f"This batch has labels like {later.tolist()[0]!r}, but the others are like "
            f"{earlier.tolist()[0]!r}. Make all labels text or all numbers."
        )
    return np.concatenate([earlier, later]) if len(earlier) else later.copy()
