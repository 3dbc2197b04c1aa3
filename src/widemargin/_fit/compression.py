"""A model on fewer of its vectors.

They are ranked by `pursuit`, and each function is fitted anew on the first so many. Under one
against one, a vector still serves only the pairs of its class, which keeps prediction cheap.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from widemargin._data import Rows, dense
from widemargin._data.ragged import Ragged
from widemargin._fit.projection import Functions, Projection
from widemargin._fit.pursuit import pursuit
from widemargin._gram.gram import Gram
from widemargin._model.model import Model
from widemargin._model.pairs import class_pairs
from widemargin._runtime import memory
from widemargin._types import Indices, Mask

# Rows that coefficients are fitted to: so many for each kept vector, beyond a few thousand.
_ROWS_PER_VECTOR, _FEWEST_ROWS = 5, 5000


def compressed(model: Model, rows: Rows, most: int, tolerance: float | None) -> tuple[Model, float]:
    """Return a model on at most so many vectors, and the largest RKHS norm of a score's change.

    With a `tolerance`, it has the fewest vectors that keep that norm within it, if `most` can.
    """
    if not len(model.support):
        return model, 0.0
    compressor = _Compressor(model)
    count = most if tolerance is None else compressor.fewest(most, tolerance)
    found = compressor.fitted(
        compressor.first(count), rows, np.inf if tolerance is None else tolerance
    )
    smaller, error = compressor.assembled(found), max(each.errors.max() for each in found)
    if model.weights is None:
        return smaller, float(error)
    if count >= len(model.support):
        return replace(smaller, weights=model.weights), 0.0
    # The scores were those of w itself, which rounding sets apart from its sum over the vectors.
    weights = dense(smaller.expansion.data.T @ smaller.basis.data)
    error = np.linalg.norm(weights - model.weights, axis=1).max()
    return replace(smaller, weights=weights), float(error)


@dataclass(frozen=True)
class _Part:
    """Functions on the same vectors, their `places` in the coefficients, and their `classes`."""

    functions: Functions
    places: tuple[Indices, Indices]
    classes: list[int]


class _Compressor:
    def __init__(self, model: Model) -> None:
        self.model, self.size = model, len(model.support)
        self.gram = model.kernel._gram(model.basis)
        self.in_pairs = model.by_pairs and model.n_classes > 2
        counts = np.asarray(model.counts if self.in_pairs else [self.size])
        self.groups = Ragged.of(np.arange(self.size), counts)
        self.parts, self._ranking, self._order = list(self._parts()), self._ranked(), list[int]()

    def first(self, count: int) -> Mask:
        """Mark the best so many vectors, or fewer if they span the rest."""
        chosen = np.full(self.size, count >= self.size)
        if count < self.size:
            self._order += islice(self._ranking, max(0, count - len(self._order)))
            chosen[self._order[:count]] = True
        return chosen

    def fewest(self, most: int, tolerance: float) -> int:
        def suffices(count: int) -> bool:
            chosen = self.first(count)
            return all(p.functions.onto(chosen).errors.max() <= tolerance for p in self.parts)

        high = 1
        while high < most and not suffices(high):
            high *= 2
        return bisect_left(range(most), True, high // 2 + 1, min(high, most), key=suffices)

    def fitted(self, chosen: Mask, rows: Rows, tolerance: float) -> list[Projection]:
        """Fit to the vectors and a sample of the rows; for a pair, to those of its two classes."""
        count = _FEWEST_ROWS + _ROWS_PER_VECTOR * int(chosen.sum())
        rows = rows.take(np.sort(np.random.default_rng(0).permutation(len(rows))[:count]))
        owners = self.model.winners(rows) if self.in_pairs else np.zeros(len(rows), np.intp)
        members = [np.flatnonzero(owners == code) for code in range(len(self.groups))]
        other: Gram = self.gram.against(rows)
        found = []
        for part in self.parts:
            own = np.concatenate([members[code] for code in part.classes])
            samples = (self.gram, part.functions.vectors), (other, own)
            found.append(part.functions.onto(chosen, samples, tolerance))
        return found

    def assembled(self, found: list[Projection]) -> Model:
        model, table = self.model, np.zeros(self.model.coefficients.shape)
        for part, projection in zip(self.parts, found, strict=True):
            table[part.places] = projection.lines
        used, counts = np.asarray(table.any(axis=0)), model.counts
        used[0] |= not used.any()  # A model over landmarks needs one.
        if counts is not None:
            owners = np.arange(model.n_classes).repeat(counts)
            counts = np.bincount(owners[used], minlength=model.n_classes)
        return replace(
            model,
            basis=model.basis.take(np.flatnonzero(used)),
            support=model.support[used],
            counts=counts,
            coefficients=np.ascontiguousarray(table[:, used]),
            squared_norms=np.concatenate([projection.squared_norms for projection in found]),
        )

    def _parts(self) -> Iterator[_Part]:
        rounding = np.array([self.gram.source_rounding(), self.gram.target_rounding()])
        table, groups = self.model.coefficients, self.groups

        def part(lines: Indices, vectors: Indices, classes: list[int]) -> _Part:
            functions = Functions(self.gram, rounding, vectors, table[lines, vectors])
            return _Part(functions, (lines, vectors), classes)

        if not self.in_pairs:
            yield part(np.arange(len(table))[:, None], groups.values, [0])
            return
        for earlier, later in zip(*class_pairs(len(groups)), strict=True):
            vectors = np.r_[groups.span(earlier), groups.span(later)]
            lines = np.repeat([[later - 1, earlier]], groups.sizes[[earlier, later]], axis=1)
            yield part(lines, vectors, [earlier, later])

    def _ranked(self) -> Iterator[int]:
        """Each class pursues its own share of its pairs' functions, and first gets one vector."""
        queues, budget = [], memory.budget(None)
        for code in np.flatnonzero(self.groups.sizes).tolist():
            own = self.groups.values[self.groups.span(code)]
            share = budget * len(own) // self.size
            queues.append(pursuit(self.gram, own, self.model.coefficients[:, own], share))
        firsts = sorted((entry for queue in queues for entry in islice(queue, 1)), reverse=True)
        yield from (vector for _, vector in firsts)
        yield from (vector for _, vector in heapq.merge(*queues, reverse=True))
