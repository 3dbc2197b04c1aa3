"""The one fitted model."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows, SparseRows, dense, is_sparse
from widemargin._data.design import design_of, on_columns, used_columns
from widemargin._gram.given import ColumnGram
from widemargin._gram.gram import Gram, slices
from widemargin._model import pairs
from widemargin._model.probabilities import log_shares, probabilities
from widemargin._runtime.properties import cached_property
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.problems import Solutions
from widemargin._types import EPSILON, Array, Floats, Indices
from widemargin.kernels import Kernel, Linear
from widemargin.kernels._custom import Custom, Precomputed

# Scores held at a time during prediction.
_BATCH_SCORES = 1 << 21

# Kernel values below which screening in float32 costs more than it saves.
_WORTH_SCREENING = 200_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """Scores of the form sum_s coefficient k(x, basis_s) + intercept, and how classes compete.

    A positive score speaks for the later class of a pair, or for one class against the rest. With
    k classes and p scores:

    Attributes
    ----------
    kernel : Kernel
        Resolved.
    n_classes : int
        1 for regression and one-class.
    rule : "ovo" or "ovr"
        A score per pair of classes, or per class. Two classes have a single score either way.
    basis : Rows
        The m support vectors or landmarks. Empty if the kernel is precomputed, and in a model that
        keeps only its `weights`.
    support : (m,) int
        Their training rows.
    counts : (k,) int, optional
        If the basis is the support vectors, which are grouped by class: the size of each group.
    coefficients : (p, m) float, or `by_pairs` (max(k - 1, 1), m)
        In that form, [r, s] is the coefficient of vector s against the r-th of the other classes.
    multipliers : (p, training rows) sparse, optional
        The signed multipliers, where they are not the coefficients: over landmarks.
    intercepts : (p,) float
    diagonal_factor : float
        Each score also has this times k(x, x).
    weights : (p, columns) float, optional
        Under the linear kernel, w itself, which is more exact than its sum over the vectors. In a
        model that is made only to predict, it may be sparse.
    sigmoids : (p, 2) float, optional
        The later class has probability 1 / (1 + exp(-(slope x score + offset))) within its pair.
    context : Rows, optional
        All the training rows, for a `Custom` function that expects them as its second argument.
    squared_norms, iterations : (p,)
        Empty in a model that is made only to predict.
    score_ranges : (p,) float, optional
        How much each score varied over its training rows. It is not stored.
    solutions : dict
        Straight after a fit, those of the problems that were solved alone, by their number.
    certificate : Certificate, optional
        Missing for a model that another library fitted.
    """

    kernel: Kernel
    basis: Rows
    support: Indices
    n_classes: int
    rule: Literal["ovo", "ovr"] = "ovo"
    counts: Indices | None = None
    coefficients: Floats
    intercepts: Floats
    squared_norms: Floats = field(default_factory=lambda: np.empty(0))
    iterations: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    certificate: Certificate | None = None
    weights: Floats | None = None
    multipliers: Any = None
    sigmoids: Floats | None = None
    context: Rows | None = None
    score_ranges: Floats | None = None
    diagonal_factor: float = 0.0
    solutions: dict[int, Solutions] = field(default_factory=dict)

    @classmethod
    def linear(cls, weights: Floats, intercepts: Floats, n_classes: int, **known: Any) -> "Model":
        """Return the model that keeps only its weights, and any other fields that are `known`."""
        blank = {"support": np.empty(0, np.intp), "coefficients": np.empty((len(intercepts), 0))}
        basis = DenseRows(np.empty((0, weights.shape[1])))
        fields = {"weights": weights, "intercepts": intercepts, **blank, **known}
        return cls(kernel=Linear(), rule="ovr", basis=basis, n_classes=n_classes, **fields)

    @property
    def by_pairs(self) -> bool:
        """Whether each vector takes part only in the pairs of its own class."""
        return self.counts is not None and self.rule == "ovo"

    @property
    def sign(self) -> float:
        """With more than two classes, scikit-learn's scores speak for the earlier of a pair."""
        return -1.0 if self.n_classes > 2 and self.rule == "ovo" else 1.0

    @cached_property
    def expansion(self) -> SparseRows:
        """The coefficients as a sparse matrix of (vectors, scores)."""
        if self.counts is None or not self.by_pairs:
            return SparseRows.from_dense(self.coefficients.T)
        entries = SparseRows.from_dense(self.coefficients.T)
        owners = np.repeat(np.arange(self.n_classes), self.counts)[entries.entry_rows()]
        columns = self._pairs_of_classes[owners, entries.columns]
        return SparseRows(entries.values, columns, entries.starts, len(self.intercepts))

    def table(self, n_rows: int) -> Floats:
        """Return the coefficients with a column for each of the first so many training rows."""
        table, kept = np.zeros((len(self.coefficients), n_rows)), self.support < n_rows
        table[:, self.support[kept]] = self.coefficients[:, kept]
        return table

    def diagonal(self, rows: Rows) -> Floats:
        """Return k(x, x) for each row."""
        return self.kernel._gram(rows).diagonal()

    def scores(self, rows: Rows) -> Floats:
        """Return the float64 scores, of shape (p, rows)."""
        return self.map_scores(rows, lambda scores: scores)

    def map_scores(self, rows: Rows, function: Callable[[Floats], Array]) -> Array:
        """Reduce the scores batch by batch; `function` keeps the rows on its last axis."""
        gram, batches = self._gram_for(rows), self._batches(np.arange(len(rows)))
        return _join([function(self._scores(gram, rows, some)) for some in batches])

    def winners(self, rows: Rows) -> Indices:
        """Return the class with the most votes, the earliest on a tie.

        A single score is a vote between 0 and 1.
        """
        gram, everyone, winners = self._gram_for(rows), np.arange(len(rows)), np.full(len(rows), -1)
        many = self.by_pairs and self.n_classes > pairs.MANY_CLASSES and len(self.support)
        if many and (gram or rows.local):
            for part in slices(len(rows), _BATCH_SCORES // len(self.support)):
                winners[part] = self._condorcet_winners(gram, rows, everyone[part])
        for some in self._batches(everyone[winners < 0]):
            winners[some] = self._winners(gram, rows, some)
        return winners

    def decisions(self, rows: Rows) -> Floats:
        """Return a single score, of shape (rows,), or else a figure that ranks each class."""
        if len(self.intercepts) == 1:
            return self.map_scores(rows, lambda scores: scores[0])
        if self.rule == "ovr":
            return self.scores(rows)
        return self.map_scores(rows, lambda scores: pairs.ranked_votes(scores, self.n_classes))

    def probabilities(self, rows: Rows, *, log: bool = False) -> Floats:
        """Return the probabilities or their logarithms, of shape (k, rows)."""
        sigmoids = self.sigmoids
        assert sigmoids is not None
        if self.rule == "ovr":
            logs = self.map_scores(rows, lambda scores: log_shares(scores, sigmoids))
            return logs if log else np.exp(logs)
        found = self.map_scores(rows, lambda s: probabilities(s, sigmoids, self.n_classes))
        with np.errstate(divide="ignore"):
            return np.log(found) if log else found

    def _condorcet_winners(self, gram: Gram | None, rows: Rows, batch: Indices) -> Indices:
        """Return the winners that need no full vote, and -1 for the other rows."""
        counts, weights, vectors = np.asarray(self.counts), self.weights, len(self.support)
        values = gram.block(np.arange(vectors), batch).T.copy() if gram else rows.take(batch).data

        def scores(code: int, some: Indices) -> Floats:
            own = self._pairs_of_classes[code]
            if weights is None:
                sums = pairs.sums_of_class(values[some], self.coefficients, counts, code)
            else:
                sums = dense(values[some] @ weights[own].T)
            return np.asarray(sums + self.intercepts[own])

        return pairs.condorcet_winners(scores, len(batch))

    def _winners(self, gram: Gram | None, rows: Rows, batch: Indices) -> Indices:
        winners, unsure = np.empty(len(batch), np.intp), np.arange(len(batch))
        many = len(batch) * len(self.support) >= _WORTH_SCREENING
        if gram is not None and gram.fastest is np.float32 and many and self._fits_single:
            bound = np.outer(self._masses, EPSILON[np.float32] * gram.target_rounding()[batch])
            rough = self._sums(gram, batch, np.float32) + self._offsets(rows, batch)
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
        elif is_sparse(self.weights):
            sums = dense(self.weights @ rows.take(batch).data.T)
        elif self.weights is not None:
            assert isinstance(rows, NumericRows)
            some, weights = None if len(batch) == len(rows) else batch, self.weights
            if (used := used_columns(rows)) is not None:
                rows, weights = on_columns(used, rows), weights[:, used]
            sums = design_of(rows, 0.0, some).times_many(weights)
        else:
            sums = np.zeros((len(self.intercepts), len(batch)))
        if not np.isfinite(sums).all():
            row = batch[np.isfinite(sums).all(axis=0).argmin()]
            raise ValueError(f"The score of row {row} overflows. Scale X as it was for the fit.")
        return sums + self._offsets(rows, batch)

    def _offsets(self, rows: Rows, batch: Indices) -> Floats:
        if not self.diagonal_factor:
            return self.intercepts[:, None]
        return self.intercepts[:, None] + self.diagonal_factor * self.diagonal(rows.subset(batch))

    def _sums(self, gram: Gram, batch: Indices, dtype: Any) -> Floats:
        vectors = np.arange(len(self.support))
        if len(self.intercepts) == 1:
            return gram.apply(batch, vectors, self.coefficients[0], dtype)[None]
        if self.by_pairs:
            return gram.apply_many(batch, self.expansion, dtype)
        return gram.expand(batch, vectors, self.coefficients)

    def _batches(self, rows: Indices) -> Iterator[Indices]:
        """A few rows more share the reading of the coefficients, if their scores are not huge."""
        size = _BATCH_SCORES // len(self.intercepts)
        for part in slices(len(rows), max(size, min(64, 8 * (size + 1)))):
            yield rows[part]

    def _gram_for(self, rows: Rows) -> Gram | None:
        """Return None when the scores need no kernel values."""
        if self.weights is not None or len(self.support) == 0:
            return None
        if rows.home not in self._grams:
            self._grams[rows.home] = self._from_basis(rows)
        return self._grams[rows.home].against(rows)

    @cached_property
    def _grams(self) -> dict[Hashable, Gram]:
        """The basis, as it was made ready on each device that has been given rows."""
        return {}

    def _from_basis(self, rows: Rows) -> Gram:
        if isinstance(self.kernel, Precomputed):
            return ColumnGram(self.support, None, self.basis)
        if self.context is not None and isinstance(self.kernel, Custom):
            return ColumnGram(self.support, self.kernel._between, self.context)
        return self.kernel._gram(rows.alongside(self.basis))

    @cached_property
    def _pairs_of_classes(self) -> Indices:
        k = self.n_classes
        return pairs.pairs_of_classes(k) if k > 1 else np.zeros((1, 1), np.intp)

    @cached_property
    def _masses(self) -> Floats:
        """For each score, the factor of its rounding bound that depends on the vectors."""
        entries, gram = self.expansion, next(iter(self._grams.values()))
        terms = np.abs(entries.values) * gram.source_rounding()[entries.entry_rows()]
        return np.bincount(entries.columns, terms, entries.width).astype(np.float64)

    @cached_property
    def _fits_single(self) -> bool:
        """Whether underflow in float32 stays far below the rounding bound."""
        return bool((self._masses[self._masses > 0] > 1e-15).all())


def _join(batches: list[Array]) -> Array:
    return batches[0] if len(batches) == 1 else np.concatenate(batches, axis=-1)
