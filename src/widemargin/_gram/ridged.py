"""A square Gram with something added to its diagonal."""

import numpy as np

from widemargin._gram.gram import Gram, InDouble
from widemargin._types import Array, Floats, Indices, Precision


class Ridged(InDouble):
    """Adds a `ridge` to k(x, x) for some `rows`. Its rounding matters only in float32."""

    def __init__(self, inner: Gram, rows: Indices, ridge: Floats) -> None:
        super().__init__(inner)
        self._ridge = np.bincount(rows, ridge, inner.n_sources)

    def diagonal(self) -> Floats:
        return super().diagonal() + self._ridge

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        super().fill(sources, targets, out, places)
        both, down, across = np.intersect1d(sources, targets, return_indices=True)
        out[down if places is None else places[down], across] += self._ridge[both]

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        own = self._ridge * np.bincount(sources, coefficients, self.n_sources)
        return np.asarray(super().apply(targets, sources, coefficients) + own[targets])
