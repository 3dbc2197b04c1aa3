"""What the kernel classifiers share."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.callback import with_callbacks

from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._estimators import inputs
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.monitor import monitored
from widemargin._estimators.probability import ProbabilityMixin, require_sigmoids, wants_probability
from widemargin._model import pairs
from widemargin._model.model import Model
from widemargin._runtime import threads
from widemargin._types import Array, Floats


def class_data(estimator: Any, rows: Rows, y: Any, sample_weight: Any) -> tuple[Array, Dataset]:
    """Return the classes and the training data. A class without weight is as if it were absent."""
    classes, codes = inputs.class_labels(estimator, y, len(rows))
    weights = inputs.row_weights(sample_weight, len(rows))
    class_weight, has_nu = getattr(estimator, "class_weight", None), hasattr(estimator, "nu")
    factors = inputs.class_weights(class_weight, classes, codes, weights, has_nu=has_nu)
    present = np.bincount(codes, weights, len(classes)) * factors > 0
    weights[~present[codes]] = 0
    numbers = np.maximum(np.cumsum(present) - 1.0, 0)[codes]
    return classes[present], Dataset(
        rows=rows, targets=numbers, weights=weights, class_factors=factors[present]
    )


class KernelClassifier(ClassifierMixin, ProbabilityMixin, KernelModel):
    """One machine per pair of classes, and a vote."""

    classes_: Array

    @with_callbacks
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a machine for each pair of classes.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that the kernel takes; of shape (n_samples, n_samples) if precomputed.
        y : array of shape (n_samples,)
            The labels.
        sample_weight : array of shape (n_samples,), optional
            A weight of k is the same as k copies of the row.

        Returns
        -------
        self
        """
        with self._fitting(), monitored(self, X, y) as control:
            classes, data = class_data(self, self._training_rows(X), y, sample_weight)
            warm = self.warm_start and np.array_equal(classes, getattr(self, "classes_", ()))
            rng = self._generator() if wants_probability(self) else None
            self.classes_, self.class_weight_ = classes, data.class_factors
            self._train(data, control, warm=warm, rng=rng)
        return self

    def _adopt(self, model: Model, fitted_c: float) -> None:
        super()._adopt(model, fitted_c)
        self.n_iter_ = np.minimum(model.iterations, np.iinfo(np.int32).max).astype(np.int32)
        with np.errstate(divide="ignore", invalid="ignore"):
            indefinite = np.isnan(getattr(model.certificate, "relative_gap", 0.0))
            norms = model.squared_norms if indefinite else np.maximum(model.squared_norms, 0)
            self.margin_ = 1 / np.sqrt(norms)
        sigmoids = np.empty((0, 2)) if model.sigmoids is None else model.sigmoids
        self.probA_, self.probB_ = -sigmoids[:, 0], sigmoids[:, 1].copy()

    def decision_function(self, X: Any) -> Floats:
        """Return the scores.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Like that of `fit`. For a precomputed kernel, one column per training row.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, positive for ``classes_[1]``. With more, one column per class ("ovr":
            its votes plus a tie-breaker below 1/3) or per pair ("ovo": positive for the earlier
            class).
        """
        rows, model = self._rows_to_predict(X), self._model
        with threads.limit(self.n_threads):
            if model.n_classes == 2:
                return model.scores(rows)[0]  # type: ignore[no-any-return]
            if self.decision_function_shape == "ovo":
                return np.negative(model.scores(rows).T, order="C")
            return np.ascontiguousarray(model.map_scores(rows, self._ranked_votes).T)

    def _ranked_votes(self, scores: Floats) -> Floats:
        return pairs.ranked_votes(scores, self._model.n_classes)

    def predict(self, X: Any) -> Array:
        """Return the class with the most votes.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Like that of `fit`. For a precomputed kernel, one column per training row.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        rows, model = self._rows_to_predict(X), self._model
        with threads.limit(self.n_threads):
            if self.break_ties and model.n_classes > 2:
                winners = model.map_scores(rows, lambda s: self._ranked_votes(s).argmax(axis=0))
            else:
                winners = model.winners(rows)
        return self.classes_[winners]

    def _probabilities(self, X: Any) -> Floats:
        require_sigmoids(self)
        rows = self._rows_to_predict(X)
        with threads.limit(self.n_threads):
            return np.ascontiguousarray(self._model.probabilities(rows).T)
