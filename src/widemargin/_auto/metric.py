"""A distance between encoded rows, its parameters, and the chain rule back to them.

Rows are embedded, and the distance is the Euclidean one between their images. An image has:

- a *curve* for each number: a rising broken line, which is a weighted sum of its pieces. The
  curves are then mixed by a matrix near the identity;
- *own* coordinates: each category, and each piece again, times a factor. Those of the pieces make
  the squared distance grow like abs(x - z), which lets the function take steps;
- each block of n-grams, times one factor.

Every parameter starts at 0 and has a normal prior. All but the mixing are logarithms.
"""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from widemargin._data import dense
from widemargin._types import Floats, Indices

Parameters: TypeAlias = dict[str, Floats]

# The priors' standard deviations. A column may matter far more than the next, while one piece or
# category should seldom differ much from its neighbours.
_DEVIATIONS = {"scale": 1.5, "blocks": 3.0, "columns": 0.4, "steps": 1.5, "texts": 1.5}

# The prior's standard deviation for the mixing matrix. It falls in proportion once more than this
# many curves matter.
_MIXING, _FEW_CURVES = 0.12, 10

# The penalty on the logarithm of each block's weight, which shrinks useless blocks towards zero.
_SHRINKAGE = 1.0

# With more plain numeric columns than this, they get no mixing matrix, whose cost is quadratic.
_MOST_MIXED = 128

# At the start, embedded rows lie about this far from their mean, and a piece's own coordinate has
# this share of its curve's weight.
_RADIUS, _STEP_SHARE = 0.3, 0.37


@dataclass(frozen=True)
class Batch:
    """Some rows: a float32 `table` of all but the n-grams, and a sparse matrix for each block."""

    table: Floats
    texts: list[Any]

    def take(self, rows: Indices) -> Self:
        return type(self)(self.table[rows], [text[rows] for text in self.texts])


class Metric:
    """`blocks` has the kind and the width of each run of columns, and `sample` some rows."""

    def __init__(self, blocks: list[tuple[str, int]], sample: Any, *, with_steps: bool) -> None:
        kinds, widths = map(np.array, zip(*blocks, strict=True))
        ends, is_text = np.cumsum(widths), kinds == "ngrams"
        self._spans = [slice(a, b) for a, b in np.c_[ends - widths, ends][is_text].tolist()]
        self._columns = np.flatnonzero(~is_text.repeat(widths))
        self._width, kinds, widths = int(ends[-1]), kinds[~is_text], widths[~is_text]
        self._block = np.arange(len(kinds)).repeat(widths)

        are_pieces, are_numbers = (kinds[self._block] == kind for kind in ("pieces", "numbers"))
        leads = ~are_pieces | (np.diff(self._block, prepend=-1) > 0)
        unit = np.cumsum(leads) - 1  # The pieces of a number are one unit, as is any other column.
        curved = are_pieces | are_numbers & (are_numbers.sum() <= _MOST_MIXED)
        self._curves = (unit[:, None] == np.unique(unit[curved])).astype(np.float64)
        self._curve_blocks = self._block[curved & leads]
        self._steps = are_pieces & (widths[self._block] > 1) & with_steps
        self._own = np.flatnonzero(~curved | self._steps)

        n_sources = max(1, (kinds != "numbers").sum() + are_numbers.sum())
        table = dense(sample[:, self._columns])
        self._first = _RADIUS / np.sqrt(n_sources) / _spreads(table, unit, are_pieces, are_numbers)
        self._own_first = self._first * np.where(
            self._steps, _STEP_SHARE * np.sqrt(widths[self._block] / 2), 1
        )
        n_curves = self._curves.shape[1]
        sizes = {"scale": (), "blocks": (len(kinds),), "columns": unit.shape, "steps": kinds.shape}
        sizes |= {"texts": (len(self._spans),), "mixing": (n_curves, n_curves)}
        self.start: Parameters = {name: np.zeros(shape) for name, shape in sizes.items()}

    def prior_gradient(self, parameters: Parameters) -> Parameters:
        """Return the gradient of minus the logarithm of the prior."""
        sizes = np.exp(2 * parameters["blocks"][self._curve_blocks])
        that_matter = sizes.sum() ** 2 / (sizes @ sizes) if len(sizes) else 1
        deviations = _DEVIATIONS | {"mixing": _MIXING * min(1, _FEW_CURVES / that_matter)}
        found = {name: parameters[name] / each**2 for name, each in deviations.items()}
        return found | {"blocks": found["blocks"] + _SHRINKAGE}

    def batch(self, matrix: Any) -> Batch:
        table = matrix[:, self._columns] if self._spans else matrix
        table = dense(table)
        return Batch(
            (table - table.mean(axis=0)).astype(np.float32),
            [matrix[:, span] for span in self._spans],
        )

    def at(self, parameters: Parameters) -> "Embedding":
        logs = parameters["scale"] + parameters["blocks"][self._block] + parameters["columns"]
        steps = self._steps * parameters["steps"][self._block]
        return Embedding(
            metric=self,
            curves=self._curves * (self._first * np.exp(logs))[:, None],
            mixing=np.eye(len(parameters["mixing"])) + parameters["mixing"],
            own=(self._own_first * np.exp(logs + steps))[self._own],
            texts=_RADIUS * np.exp(parameters["scale"] + parameters["texts"]),
        )


def _spreads(table: Floats, unit: Indices, are_pieces: Any, are_numbers: Any) -> Floats:
    """Return the standard deviation of each column's unit, with a floor for rare values."""
    if not len(unit):
        return np.empty(0)
    sums = np.add.reduceat(table, np.flatnonzero(np.diff(unit, prepend=-1)), axis=1)
    typical = np.sqrt(np.square(sums).sum(axis=0) / np.maximum(1, np.count_nonzero(sums, axis=0)))
    least = np.where(are_pieces, np.sqrt(np.bincount(unit)[unit]), typical[unit]) / 2
    spreads = np.maximum(sums.std(axis=0)[unit], least)
    return np.where((are_pieces | are_numbers) & (spreads > 0), spreads, 1.0)


@dataclass(frozen=True, kw_only=True)
class Embedding:
    """A metric at some parameters."""

    metric: Metric
    curves: Floats  # (columns, curves)
    mixing: Floats
    own: Floats
    texts: Floats

    def distances_from(self, rows: Batch, centre: int) -> Floats:
        """Return the squared distances from one of the rows to all."""
        images = self._images(rows.table - rows.table[centre])
        squares = np.vecdot(images, images)
        for text, factor in zip(rows.texts, self.texts, strict=True):
            products = dense(text @ text[[centre]].T).ravel()
            squares += factor**2 * ((np.diff(text.indptr) > 0) - 2 * products)
        return np.asarray(squares)

    def distances(self, rows: Batch) -> tuple[Floats, Any]:
        """Return the squared distances, and the map from a gradient in them to the parameters'."""
        table = rows.table - rows.table.mean(axis=0)
        images = self._images(table)
        exact = images.astype(np.float64)  # The root of a distance magnifies its rounding.
        of_texts = [
            _squares(factor**2 * dense(text @ text.T))
            for text, factor in zip(rows.texts, self.texts, strict=True)
        ]

        def backward(slopes: Floats) -> Parameters:
            by_images = 4 * (slopes.sum(axis=1)[:, None] * images - slopes @ images)
            by_texts = np.array([2 * np.vdot(slopes, squares) for squares in of_texts])
            return self._backward(table, images, by_images, by_texts)

        return sum(of_texts, _squares(exact @ exact.T)), backward

    def gamma(self) -> Any:
        """Return the map from encoded rows to their images: a sparse matrix, or its diagonal."""
        metric, diagonal = self.metric, np.zeros(self.metric._width)
        diagonal[metric._columns[metric._own]] = self.own
        for span, factor in zip(metric._spans, self.texts, strict=True):
            diagonal[span] = factor
        if not len(self.mixing):
            return diagonal
        places = sparse.eye_array(metric._width, format="csc")[:, metric._columns]
        mixed = places @ sparse.csc_array(self.curves @ self.mixing)
        own = sparse.diags_array(diagonal, format="csc")[:, np.flatnonzero(diagonal)]
        return sparse.csr_array(sparse.hstack([mixed, own]))

    def _images(self, table: Floats) -> Floats:
        mixed, own = (x.astype(table.dtype) for x in (self.curves @ self.mixing, self.own))
        return np.hstack([table @ mixed, table.take(self.metric._own, axis=1) * own])

    def _backward(
        self, table: Floats, images: Floats, by_images: Floats, by_texts: Floats
    ) -> Parameters:
        metric, count = self.metric, len(self.mixing)
        by_map = table.T @ by_images[:, :count]
        by_own = np.zeros(table.shape[1])
        by_own[metric._own] = np.einsum("ij,ij->j", by_images[:, count:], images[:, count:])
        by_logs = by_own + np.vecdot(by_map @ self.mixing.T, self.curves)
        return {
            "scale": by_logs.sum() + by_texts.sum(),
            "blocks": np.bincount(metric._block, by_logs),
            "columns": by_logs,
            "steps": np.bincount(metric._block, by_own * metric._steps),
            "texts": by_texts,
            "mixing": self.curves.T @ by_map,
        }


def _squares(products: Floats) -> Floats:
    norms = products.diagonal()
    return np.maximum(norms[:, None] + norms - 2 * products, 0)
