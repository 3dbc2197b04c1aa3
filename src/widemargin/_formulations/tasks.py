"""The binary problems of a fit, before any objective is put on them, and a model's answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._data.ragged import Ragged
from widemargin._types import Floats, Indices


@dataclass(frozen=True)
class Tasks:
    """Subsets of a Gram's rows, with a target (-1 or +1 for classes) and a weight for each entry.

    A row of weight zero has no influence but is still scored: that is how a fold is held out.
    """

    subsets: Ragged
    targets: Floats
    weights: Floats

    @classmethod
    def of(cls, data: Dataset, earlier: Indices, later: Indices) -> Self:
        """Return a task for each pair of classes: the earlier one's rows as -1, then the later's.

        Without classes, there is one task.
        """
        if data.class_factors is None:
            rows = data.members.values
            return cls(data.members, data.targets[rows], data.costs[rows])
        sides = data.members.take(np.column_stack([earlier, later]).ravel())[0]
        targets = sides.spread(np.tile([-1.0, 1.0], len(earlier)))
        return cls(
            Ragged(sides.values, sides.starts[::2].copy()), targets, data.costs[sides.values]
        )

    @classmethod
    def against_the_rest(cls, data: Dataset) -> Self:
        """Return a task for each class, or a single one, all with the same rows and weights."""
        targets = data.against_the_rest(rows := np.flatnonzero(data.weights))
        subsets = Ragged.of(np.tile(rows, len(targets)), [len(rows)] * len(targets))
        return cls(subsets, targets.ravel(), data.costs[subsets.values])

    def __len__(self) -> int:
        return len(self.subsets)

    @property
    def rows(self) -> Indices:
        return self.subsets.values

    def take(self, which: Any) -> Self:
        """Return some tasks, which may repeat."""
        subsets, entries = self.subsets.take(which)
        return type(self)(subsets, self.targets[entries], self.weights[entries])

    def in_row_order(self) -> Self:
        """Sort each task, so that its rows are read in the order in which they are stored."""
        keys = self.rows + self.subsets.spread(np.arange(len(self)) << 40)
        order = np.argsort(keys, kind="stable")
        subsets = Ragged(self.rows[order], self.subsets.starts)
        return type(self)(subsets, self.targets[order], self.weights[order])

    def rivals(self, earlier: Indices, later: Indices) -> Indices:
        """Return, for each entry, the rank of its pair's other class among all the others."""
        spread = self.subsets.spread
        return np.where(self.targets > 0, spread(earlier), spread(later - 1))

    def weighted(self, weights: Floats) -> Self:
        return replace(self, weights=weights)

    def side_weights(self) -> tuple[Floats, Floats]:
        """Return each task's total weight on the targets -1, and on +1."""
        positive = self.weights * (self.targets > 0)
        return self.subsets.sum(self.weights - positive), self.subsets.sum(positive)

    def target_spread(self) -> Floats:
        """Return each task's weighted standard deviation of the targets, or 1 if they are equal."""
        each, used = self.subsets, self.weights > 0
        low = each.min(np.where(used, self.targets, np.inf))
        span = each.max(np.where(used, self.targets, -np.inf)) - low
        unit = np.where(span > 0, span, 1.0)
        scaled = np.where(used, self.targets - each.spread(low), 0) / each.spread(unit)
        shares = self.weights / each.spread(each.sum(self.weights))
        deviations = scaled - each.spread(each.sum(shares * scaled))
        return np.where(span > 0, span * np.sqrt(each.sum(shares * deviations**2)), 1.0)

    def target_centre(self) -> Floats:
        """Return a target near the middle of each task. It ignores weights, so folds share it."""
        each = self.subsets
        order = np.lexsort((self.targets, each.spread(np.arange(len(each)))))
        return np.asarray(self.targets[order[each.starts[:-1] + each.sizes // 2]])


@dataclass(frozen=True)
class Answers:
    """What a model says on some tasks: f = `sums` + `intercepts`, where sums = K `coefficients`.

    Attributes
    ----------
    sizes : (entries,) float
        abs(K) abs(coefficients), to which the rounding of the sums is proportional.
    w : (tasks, features) float, optional
        Where the kernel's features are at hand, w itself. The sums are then its products.
    pull : callable, optional
        For a formulation that is solved for w: maps multipliers to their w, and its terms' sizes.
    """

    coefficients: Floats
    sums: Floats
    intercepts: Floats
    sizes: Floats | float = 0.0
    w: Floats | None = None
    pull: Callable[[Floats], Floats] | None = None

    def scores(self, tasks: Tasks) -> Floats:
        return self.sums + tasks.subsets.spread(self.intercepts)

    def squared_norms(self, tasks: Tasks) -> Floats:
        if self.w is None:
            return tasks.subsets.sum(self.coefficients * self.sums)
        return np.asarray(np.vecdot(self.w, self.w))
