"""Rows with their answers."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from widemargin._tuning.plan import take
from widemargin._types import Array, Floats, Indices

# The classes of a one-class model. As for a classifier, a positive score means the later one.
ANOMALY, NORMAL = "anomaly", "normal"


@dataclass(frozen=True)
class Examples:
    """`X` is as a model takes it, and `lines` are places in a file.

    `table` has the columns that came with the rows, used or not, apart from the answers. Rows of
    one of the `groups` belong together, and `times` put the rows in order.
    """

    X: Any
    y: Array
    weights: Floats | None = None
    lines: Array | None = None
    table: Any = None
    groups: Array | None = None
    times: Floats | None = None

    @classmethod
    def unlabelled(cls, X: Any) -> "Examples":
        """Return rows that are all labelled normal, as a one-class model assumes."""
        return cls(X, np.full(X.shape[0] if hasattr(X, "shape") else len(X), NORMAL))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices) -> "Examples":
        parts = (getattr(self, field.name) for field in fields(self))
        found: list[Any] = [None if part is None else take(part, rows) for part in parts]
        return Examples(*found)

    def shuffled(self, most: int | None = None) -> "Examples":
        """Return up to `most` rows in a random order, which is the same every time."""
        return self.take(np.random.default_rng(0).permutation(len(self))[:most])

    @property
    def n_groups(self) -> int | None:
        return None if self.groups is None else len(np.unique(self.groups))

    def units(self) -> Indices:
        """Number the sets of rows that vary together: groups, stretches of time, or single rows."""
        if self.groups is not None:
            return np.unique(self.groups, return_inverse=True)[1]
        if self.times is None:
            return np.arange(len(self))
        # A block of about the cube root of the rows suits a bootstrap of a series.
        ranks: Indices = np.argsort(np.argsort(self.times, kind="stable"))
        return ranks // int(np.cbrt(len(self)).round())
