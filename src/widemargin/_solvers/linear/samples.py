"""Nested samples of weighted rows, by priority sampling (Duffield, Lund and Thorup, 2007)."""

import numpy as np

from widemargin._types import Floats, Indices


class Samples:
    """Heavy rows are likelier to be drawn, and each group gets an equal share of the draws."""

    def __init__(self, weights: Floats, groups: Indices | None, rng: np.random.Generator) -> None:
        self._weights = self._shares = weights
        if groups is not None:
            totals = np.bincount(groups, weights)
            self._shares = weights / np.where(totals > 0, totals, 1)[groups]
        self._priorities = self._shares / (1 - rng.random(len(weights)))

    def draw(self, size: int) -> tuple[Indices, Floats]:
        """Return at most `size` rows, and weights under which their sums are unbiased."""
        bar = 0.0
        if size < len(self._weights):
            bar = np.partition(self._priorities, -size - 1)[-size - 1]
        rows = np.flatnonzero(self._priorities > bar)
        return rows, self._weights[rows] * np.maximum(1, bar / self._shares[rows])
