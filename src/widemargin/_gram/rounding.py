"""What the norms of rows say about a tile's values: their size, and their rounding."""

import math

import numpy as np

from widemargin import _native
from widemargin._data import NumericRows, Rows, dense
from widemargin._gram.cells import NEGLIGIBLE
from widemargin._gram.expression import Tile
from widemargin._gram.gram import Gram
from widemargin._gram.links import OfDistance, OfProduct
from widemargin._native import Measure
from widemargin._types import Floats

# float32 is tried only while magnitudes stay this far inside its range.
SINGLE_RANGE = 1e12

# Sums of values beyond this may overflow float64.
LARGEST_VALUE = 1e290


class BoundedTile(Gram):
    """The Gram of a `formula`, as far as it is the same in every back end.

    `source_norms` and the targets' `_norms` are squared, and a product adds up `_terms` terms.
    """

    formula: Tile
    source_norms: Floats
    _norms: Floats
    _terms: float
    _width: int
    _rounding: Floats | None

    def _alike(self, rows: Rows) -> NumericRows:
        if not isinstance(rows, NumericRows) or rows.width != self._width:
            raise ValueError(f"This kernel needs a table of numbers with {self._width} columns.")
        return rows

    def diagonal(self) -> Floats:
        f = self.formula
        if isinstance(f.link, OfDistance):
            return np.ones(self.n_sources)
        norms = f.scale * self.source_norms
        return dense(f.link(norms + f.offset, 2 * norms))

    def source_rounding(self) -> Floats:
        return self._magnitude(self.source_norms)

    def target_rounding(self) -> Floats:
        if self._rounding is None:  # Every pair of classes asks.
            self._rounding = self._allowance()
        return self._rounding

    def _allowance(self) -> Floats:
        """Allow a sum of d rounded terms an error of 2 + sqrt(d) epsilons of its magnitude.

        With a distance only nearby sources count, so the target's norm stands for theirs too.
        """
        f = self.formula
        summing = 2 + math.sqrt(self._terms)
        if isinstance(f.link, OfProduct):
            return f.link.rounding(summing) * self._magnitude(self._norms)
        reach, link = -f.scale * self._norms, 8 + NEGLIGIBLE
        if f.measure is Measure.expanded_square:
            return link + summing * (0.5 + 2 * reach)
        if f.measure is Measure.mended_square:  # The root is steepest where pairs are just apart.
            return link + summing * np.sqrt((0.25 + reach) / (2 * _native.CLOSE_SHARE))
        if f.measure is Measure.square:
            return link + summing + 2 * np.sqrt(reach)  # type: ignore[no-any-return]
        return link + summing - 2 * f.scale * np.sqrt(self._width * self._norms)

    def target_magnitude(self) -> Floats:
        return self._magnitude(self._norms)

    def _magnitude(self, norms: Floats) -> Floats:
        """Return m with abs(k(x, z)) <= m(x) m(z), by Cauchy and Schwarz."""
        f = self.formula
        if isinstance(f.link, OfProduct):
            return f.link.magnitude(f.scale * norms + abs(f.offset))
        return np.ones(norms.shape)

    def _fits_single(self) -> bool:
        norms, scale = self.source_norms, abs(self.formula.scale)
        norm = float(norms.max(initial=0))
        sizes = [math.sqrt(norm), math.sqrt(scale), float(self._magnitude(np.array(norm))) ** 2]
        if self.formula.link.with_norms:  # The shortest rows matter as much as the longest.
            sizes.append(math.sqrt(norms.min(initial=1, where=norms > 0)))
        return all(1 / SINGLE_RANGE < size < SINGLE_RANGE for size in sizes)

    def _refuse_overflow(self) -> None:
        f = self.formula
        norm = float(self._norms.max(initial=0))
        argument = abs(f.scale) * norm + abs(f.offset)
        power = max(1, f.link.degree) if isinstance(f.link, OfProduct) else 1
        if not argument < LARGEST_VALUE ** (1 / power):
            raise ValueError(
                f"Kernel values overflow: row {self._norms.argmax()} of X has a squared norm of "
                f"{norm:.3g}. The dual coefficients or intercepts are not finite then. Scale the "
                "columns (sklearn.preprocessing.StandardScaler), or lower gamma or degree."
            )
