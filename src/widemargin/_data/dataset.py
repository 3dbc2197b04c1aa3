"""Training data."""

from dataclasses import dataclass

import numpy as np

from widemargin._data.ragged import Ragged
from widemargin._data.storage import Rows
from widemargin._runtime.properties import cached_property
from widemargin._types import Floats, Indices


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Rows with their targets and weights.

    Attributes
    ----------
    targets : (n,) float
        For regression the values; for classes their numbers from 0; for one-class anything.
    weights : (n,) float
        Zero leaves a row out.
    class_factors : (k,) float, optional
        For classification, and only then: what each class's weights are multiplied by.
    weighs_sigmoids : bool
        Whether the weights also count when the probabilities of pairs are fitted.
    """

    rows: Rows
    targets: Floats
    weights: Floats
    class_factors: Floats | None = None
    weighs_sigmoids: bool = True

    @property
    def n_classes(self) -> int:
        """1 without classes."""
        return 1 if self.class_factors is None else len(self.class_factors)

    @property
    def n_pairs(self) -> int:
        """1 without classes."""
        return max(1, self.n_classes * (self.n_classes - 1) // 2)

    @cached_property
    def codes(self) -> Indices:
        """Each row's class."""
        if self.class_factors is None:
            return np.zeros(len(self.targets), np.intp)
        return self.targets.astype(np.intp)

    @cached_property
    def costs(self) -> Floats:
        """Each row's weight times its class's factor."""
        factors = self.class_factors
        return self.weights if factors is None else self.weights * factors[self.codes]

    def against_the_rest(self, rows: Indices) -> Floats:
        """Return some rows' targets: a line of -1 and +1 for each class, or the later of two."""
        if self.class_factors is None:
            return self.targets[None, rows]
        classes = np.arange(int(self.n_classes == 2), self.n_classes)
        return np.where(classes[:, None] == self.codes[rows], 1.0, -1.0)

    @cached_property
    def members(self) -> Ragged:
        """The rows of each class that have weight."""
        used = np.flatnonzero(self.weights)
        codes = self.codes[used]
        sizes = np.bincount(codes, minlength=self.n_classes)
        return Ragged.of(used[np.argsort(codes, kind="stable")], sizes)
