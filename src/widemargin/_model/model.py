"""The one fitted kernel model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from widemargin._data import NumericRows, ObjectRows, Rows, SparseRows, as_rows
from widemargin._fit.calibration import probabilities
from widemargin._gram.given import ColumnGram, ContextGram
from widemargin._gram.gram import Gram, slices
from widemargin._model import pairs
from widemargin._runtime.properties import cached_property
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.smo.optimality import EPSILON
from widemargin._types import Array, Floats, Indices
from widemargin.kernels import Kernel
from widemargin.kernels._custom import Custom, Precomputed

# Scores held at a time during prediction.
_BATCH_SCORES = 1 << 21

# Kernel values below which screening in float32 costs more than it saves.
_WORTH_SCREENING = 200_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Machine:
    """One score per pair of classes, or a single one: sum_s coefficient k(x, vector_s) + intercept.

    A positive score speaks for the later class of a pair. With k classes and p scores:

    Attributes
    ----------
    kernel : Kernel
        Resolved.
    vectors : Rows
        The m support vectors, grouped by class. Empty under a precomputed kernel.
    support : (m,) int
        Their training rows.
    counts : (k,) int
        How many belong to each class. One entry for regression and one-class.
    coefficients : (max(k - 1, 1), m) float
        At [r, s], the coefficient of vector s against the r-th of the other classes.
    intercepts : (p,) float
    weights : (p, columns) float, optional
        Under the linear kernel, w itself, which is more exact than its sum over the vectors.
    sigmoids : (p, 2) float, optional
        The later class has probability 1 / (1 + exp(-(slope x score + offset))) within its pair.
    context : Rows, optional
        All the training rows, for a `Custom` function that expects them as its second argument.
    squared_norms, iterations : (p,)
    certificate : Certificate, optional
        Missing for a model that another library fitted.
    """

    kernel: Kernel
    vectors: Rows
    support: Indices
    counts: Indices
    coefficients: Floats
    intercepts: Floats
    squared_norms: Floats
    iterations: Indices
    certificate: Certificate | None
    weights: Floats | None = None
    sigmoids: Floats | None = None
    context: Rows | None = None

    @property
    def n_classes(self) -> int:
        return len(self.counts)

    @cached_property
    def expansion(self) -> SparseRows:
        """The coefficients as a sparse matrix of (vectors, scores)."""
        table = (
            pairs.pairs_of_classes(self.n_classes) if self.n_classes > 1 else np.zeros((1, 1), int)
        )
        entries = SparseRows.from_dense(self.coefficients.T)
        owners = np.repeat(np.arange(self.n_classes), self.counts)[entries.entry_rows()]
        columns = table[owners, entries.columns]
        return SparseRows(entries.values, columns, entries.starts, len(self.intercepts))

    def scores(self, rows: Rows) -> Floats:
        """Return the float64 scores, of shape (p, rows)."""
        return self.map_scores(rows, lambda scores: scores)

    def map_scores(self, rows: Rows, function: Callable[[Floats], Array]) -> Array:
        """Reduce the scores batch by batch; `function` keeps the rows on its last axis."""
        gram = self._gram_for(rows)
        return _join([function(self._scores(gram, rows, some)) for some in self._batches(rows)])

    def winners(self, rows: Rows) -> Indices:
        """Return the class with the most votes, the earliest on a tie.

        A single score is a vote between 0 and 1.
        """
        gram = self._gram_for(rows)
        return _join([self._winners(gram, rows, some) for some in self._batches(rows)])

    def probabilities(self, rows: Rows) -> Floats:
        """Return the probabilities, of shape (k, rows)."""
        sigmoids = self.sigmoids
        assert sigmoids is not None
        return self.map_scores(rows, lambda scores: probabilities(scores, sigmoids, self.n_classes))

    def _winners(self, gram: Gram | None, rows: Rows, batch: Indices) -> Indices:
        winners, unsure = np.empty(len(batch), np.intp), np.arange(len(batch))
        many = len(batch) * len(self.support) >= _WORTH_SCREENING
        if gram is not None and gram.fastest is np.float32 and many and self._fits_single:
            bound = np.outer(self._masses, EPSILON[np.float32] * gram.target_rounding()[batch])
            rough = self._sums(gram, batch, np.float32) + self.intercepts[:, None]
            bound[~np.isfinite(rough)] = np.inf
            winners, sure = pairs.sure_winners(rough, bound, max(2, self.n_classes))
            unsure = np.flatnonzero(~sure)
        if len(unsure):
            scores = self._scores(gram, rows, batch[unsure])
            binary = len(scores) == 1
            winners[unsure] = (
                scores[0] >= 0 if binary else pairs.votes(scores, self.n_classes).argmax(0)
            )
        return winners

    def _scores(self, gram: Gram | None, rows: Rows, batch: Indices) -> Floats:
        if gram is not None:
            sums = self._sums(gram, batch, np.float64)
        elif self.weights is not None:
            assert isinstance(rows, NumericRows)
            with np.errstate(over="ignore", invalid="ignore"):
                sums = (rows.data[batch[0] : batch[-1] + 1] @ self.weights.T).T
        else:
            sums = np.zeros((len(self.intercepts), len(batch)))
        if not np.isfinite(sums).all():
            row = batch[np.isfinite(sums).all(axis=0).argmin()]
            raise ValueError(f"The score of row {row} overflows. Scale X as it was for the fit.")
        return sums + self.intercepts[:, None]

    def _sums(self, gram: Gram, batch: Indices, dtype: Any) -> Floats:
        if len(self.intercepts) > 1:
            return gram.apply_many(batch, self.expansion, dtype)
        return gram.apply(batch, np.arange(len(self.support)), self.coefficients[0], dtype)[None]

    def _batches(self, rows: Rows) -> Iterator[Indices]:
        for part in slices(len(rows), max(64, _BATCH_SCORES // len(self.intercepts))):
            yield np.arange(*part.indices(len(rows)))

    def _gram_for(self, rows: Rows) -> Gram | None:
        """Return None when the scores need no kernel values."""
        if self.weights is not None or len(self.support) == 0:
            return None
        return self._gram.against(rows)

    @cached_property
    def _gram(self) -> Gram:
        if isinstance(self.kernel, Precomputed):
            return ColumnGram(self.support)
        if self.context is not None and isinstance(self.kernel, Custom):
            return ContextGram(self.kernel.function, self.context, self.support)
        return self.kernel._gram(self.vectors)

    @cached_property
    def _masses(self) -> Floats:
        """For each score, the factor of its rounding bound that depends on the vectors."""
        entries = self.expansion
        terms = np.abs(entries.values) * self._gram.source_rounding()[entries.entry_rows()]
        return np.bincount(entries.columns, terms, entries.width).astype(np.float64)

    @cached_property
    def _fits_single(self) -> bool:
        """Whether underflow in float32 stays far below the rounding bound."""
        return bool((self._masses[self._masses > 0] > 1e-15).all())

    def state(self) -> dict[str, Any]:
        """Return plain values, arrays and public objects, from which `from_state` rebuilds this."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        state["vectors"], state["objects"] = self.vectors.data, isinstance(self.vectors, ObjectRows)
        if (context := state.pop("context")) is not None:
            state["context"] = context.data
        if isinstance(self.kernel, Precomputed):
            state["kernel"] = "precomputed"
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild a machine, refusing parts that do not fit each other."""
        parts = dict(state)
        wrap = ObjectRows if parts.pop("objects") else as_rows
        parts |= {name: wrap(parts[name]) for name in ("vectors", "context") if name in parts}
        if isinstance(parts["kernel"], str):
            parts["kernel"] = Precomputed()
        machine = cls(**parts)
        if not machine._is_consistent():
            raise ValueError("The stored model is damaged: its arrays do not fit each other.")
        return machine

    def _is_consistent(self) -> bool:
        k, m = self.n_classes, len(self.support)
        p = max(1, k * (k - 1) // 2)
        width = getattr(self.vectors, "width", None)
        expected = [
            (self.support, "i", (m,)),
            (self.counts, "i", (max(k, 1),)),
            (self.iterations, "i", (p,)),
            (self.coefficients, "f", (max(k - 1, 1), m)),
            (self.intercepts, "f", (p,)),
            (self.squared_norms, "f", (p,)),
            (self.weights, "f", (p, width)),
            (self.sigmoids, "f", (p, 2)),
        ]
        return (
            all(
                a is None or (a.dtype.kind, a.shape) == (kind, shape) for a, kind, shape in expected
            )
            and bool(
                (self.counts >= 0).all() and (self.counts <= m).all() and self.counts.sum() == m
            )
            and bool((self.support >= 0).all())
            and (isinstance(self.kernel, Precomputed) or len(self.vectors) == m)
        )


def _join(batches: list[Array]) -> Array:
    return batches[0] if len(batches) == 1 else np.concatenate(batches, axis=-1)
