"""The optimisation problems of a fitted model, set up again on given rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier, is_regressor

from widemargin._data import NumericRows
from widemargin._data.dataset import Dataset
from widemargin._data.ragged import Ragged
from widemargin._estimators import inputs
from widemargin._estimators.kernel_choice import rows_for
from widemargin._formulations.tasks import Tasks
from widemargin._gram.gram import slices
from widemargin._inspection import model_of as reading
from widemargin._model.pairs import class_pairs
from widemargin._runtime.properties import cached_property
from widemargin._types import Floats, Indices, Mask

_MOVED = "the rows that it was trained on are missing or have moved"

# Rows per call when only the diagonal is wanted.
_DIAGONAL_ROWS = 64


class Posed:
    """An estimator's model and formulation, with rows that it may or may not have been fitted to.

    A task is known by its number, which is that of its score in the model.
    """

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.estimator, self.model = estimator, reading.model_of(estimator)
        self.formulation = reading.formulation_of(estimator)
        self.rows = rows_for(estimator, X, self.model.kernel, reset=False)
        self.weights = inputs.row_weights(sample_weight, n := len(self.rows))
        self.targets = inputs.targets(estimator, y, n) if is_regressor(estimator) else np.ones(n)
        if self.model.diagonal_factor:
            self.targets = -self.model.diagonal_factor * self._diagonal()
        self.codes, self.factors = np.zeros(n, np.intp), np.ones(1)
        if is_classifier(estimator):
            self.codes = class_codes(estimator, y, self.weights)
            self.weights[self.codes < 0] = 0
            totals = np.bincount(self.codes.clip(0), self.weights, self.model.n_classes)
            self.factors = reading.class_factors(estimator, self.model, totals.astype(float))
        self.against_the_rest = self.model.rule == "ovr" and self.model.n_classes > 2
        self.pairs = class_pairs(max(2, self.model.n_classes))

    def dataset(self, kept: Mask | bool) -> Dataset:
        """Return the rows of known classes, with a weight of 1 on those that are to be in tasks."""
        weights = (kept & (self.codes >= 0)).astype(float)
        if self.model.n_classes == 1:
            return Dataset(rows=self.rows, targets=self.targets, weights=weights)
        codes = self.codes.astype(float)
        return Dataset(rows=self.rows, targets=codes, weights=weights, class_factors=self.factors)

    def numbers(self, data: Dataset) -> Indices:
        """Return the tasks that have any rows."""
        if self.model.n_classes > 2 and not self.against_the_rest:
            return np.flatnonzero(sum(data.members.sizes[side] for side in self.pairs))
        return np.arange(len(self.model.intercepts))

    def tasks(self, data: Dataset, numbers: Indices) -> Tasks:
        """Return some tasks, each in the order of the rows."""
        if self.against_the_rest:
            each = Ragged.of(np.flatnonzero(data.weights)).take(0 * numbers)[0]
            own = self.codes[each.values] == each.spread(numbers)
            # In a linear model, a class's weight applies only in its own problem.
            weighted = own | self.formulation.against_the_rest
            factors = np.where(weighted, self.factors[self.codes[each.values]], 1)
            return Tasks(each, 2.0 * own - 1, self.weights[each.values] * factors)
        tasks = Tasks.of(data, *(side[numbers] for side in self.pairs)).in_row_order()
        return tasks.weighted(tasks.weights * self.weights[tasks.rows])

    def places(self, tasks: Tasks, numbers: Indices) -> tuple[Indices, Indices]:
        """Return the entries' places in a table with a value for each task of each row."""
        if self.against_the_rest:
            return tasks.subsets.spread(numbers), tasks.rows
        return tasks.rivals(*(side[numbers] for side in self.pairs)), tasks.rows

    def multipliers(self, tasks: Tasks, numbers: Indices) -> Floats:
        """Return the entries' signed multipliers. The rows must be the training rows."""
        if self.model.multipliers is None:
            return np.asarray(self.table[self.places(tasks, numbers)])
        return np.asarray(self.table[tasks.subsets.spread(numbers), tasks.rows])

    @cached_property
    def table(self) -> Any:
        """The multipliers, a column per row. For a Nystrom model, sparse with a line per task."""
        model = replace(self.model, support=self.support)
        if model.multipliers is None:
            return model.table(len(self.rows))
        return sp.csr_array(model.multipliers)

    @cached_property
    def support(self) -> Indices:
        """The rows of the support vectors or landmarks, having checked that X holds them."""
        n, support = reading.training_rows(self.estimator, self.model, self.weights)
        if not (n == len(self.rows) > support.max(initial=0) and self._holds_basis(support)):
            raise reading.NotTrainingData(
                f"X ({len(self.rows)} rows) is not the model's training data: "
                + (f"it was fitted to {n} rows" if n != len(self.rows) else _MOVED)
                + ". Pass the training rows, in order."
            )
        # A stream can know of classes that have no rows, and so no support vectors.
        counts = np.ones(self.model.n_classes) if self.model.counts is None else self.model.counts
        if not (self.against_the_rest or np.isin(np.flatnonzero(counts), self.codes).all()):
            raise reading.NotTrainingData(
                f"y lacks some of the model's classes, {self.estimator.classes_.tolist()}. "
                "Pass the training rows, with their labels."
            )
        return support

    def _diagonal(self) -> Floats:
        """Return k(x, x) from the plain form of the kernel."""
        every, between = np.arange(len(self.rows)), self.model.kernel._between
        batches = (self.rows.take(every[part]) for part in slices(len(every), _DIAGONAL_ROWS))
        return np.concatenate([between(batch, batch).diagonal() for batch in batches])

    def _holds_basis(self, support: Indices) -> bool:
        rows, basis = self.rows, self.model.basis
        if not (isinstance(rows, NumericRows) and isinstance(basis, NumericRows) and len(basis)):
            return True
        if basis.width != rows.width or len(basis) != len(support):
            return False
        given, stored = rows.take(support).data, basis.data
        if sp.issparse(given) != sp.issparse(stored):
            given, stored = sp.csr_matrix(given), sp.csr_matrix(stored)
        # Loose enough for a library that keeps its vectors in float32.
        return bool(abs(given - stored).max() <= 1e-6 * abs(given).max())


def class_codes(estimator: Any, y: Any, weights: Floats) -> Indices:
    """Return each row's place in `classes_`, or -1 if its class was left out of the fit."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} is a classifier, so y is needed. Pass it.")
    labels = inputs.one_per_row(estimator, y, len(weights))
    codes = np.full(len(labels), -1)
    for code, label in enumerate(estimator.classes_):
        codes[labels == label] = code
    listed = estimator.get_params(deep=False).get("class_weight")
    for row in np.flatnonzero((codes < 0) & (weights > 0)):
        if not (isinstance(listed, dict) and listed.get(labels[row]) == 0):
            raise ValueError(
                f"y has the label {labels.tolist()[row]!r} at row {row}, but the model's classes "
                f"are {estimator.classes_.tolist()}. Pass labels as they were given to fit."
            )
    return codes
