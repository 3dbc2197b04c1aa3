"""What the classifiers share."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._estimators import inputs
from widemargin._estimators.modelled import Certified
from widemargin._estimators.probability import ProbabilityMixin
from widemargin._model.model import Model
from widemargin._types import Array, Floats, Indices


class Classifier(ClassifierMixin, ProbabilityMixin, Certified):
    """One function per pair of classes, or per class."""

    classes_: Array

    # Against the rest, a class without weight keeps its function, and `probB_` has the other sign.
    _one_vs_rest: ClassVar = False
    _with_one_class: ClassVar = "there is no margin"

    def decision_function(self, X: Any) -> Floats:
        """Return the scores.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Like that of `fit`. For a precomputed kernel, one column per training row.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, positive for ``classes_[1]``. With more, one column per class: its
            score in `LinearSVC`, and otherwise its votes plus a tie-breaker below 1/3. Under
            ``decision_function_shape="ovo"``, one per pair, positive for the earlier class.
        """
        return self._output(X, self._decisions)

    def predict(self, X: Any) -> Array:
        """Return the class with the most votes, or in `LinearSVC` the highest score.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Like that of `fit`. For a precomputed kernel, one column per training row.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        winners = self._winners(X)
        return self.classes_.take(winners)

    def _decisions(self, model: Model, rows: Rows) -> Floats:
        return model.decisions(rows)

    def _winners(self, X: Any) -> Indices:
        scores = self._output(X, Model.decisions)
        return np.asarray(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _probabilities(self, X: Any, *, log: bool) -> Floats:
        check_is_fitted(self)
        if len(self.probA_) == 0:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False. "
                "Fit again with probability=True."
            )
        return self._output(X, lambda model, rows: model.probabilities(rows, log=log))

    def _dataset(self, rows: Rows, y: Any, sample_weight: Any) -> Dataset:
        classes, codes = inputs.class_labels(self, y, len(rows))
        weights = inputs.row_weights(sample_weight, len(rows))
        totals = np.bincount(codes, weights, len(classes))
        listed = getattr(self, "class_weight", None)
        factors = inputs.class_weights(listed, classes, totals, self._with_one_class)
        if not self._one_vs_rest:
            present = totals * factors > 0
            weights[~present[codes]] = 0
            classes, factors = classes[present], factors[present]
            codes, self.class_weight_ = np.maximum(np.cumsum(present) - 1, 0)[codes], factors
        self.classes_, targets = classes, codes.astype(np.float64)
        return Dataset(rows=rows, targets=targets, weights=weights, class_factors=factors)

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        with np.errstate(divide="ignore", invalid="ignore"):
            indefinite = np.isnan(getattr(model.certificate, "relative_gap", 0.0))
            norms = model.squared_norms if indefinite else np.maximum(model.squared_norms, 0)
            self.margin_ = 1 / np.sqrt(norms)
        slopes, offsets = np.empty((2, 0)) if model.sigmoids is None else model.sigmoids.T
        self.probA_, self.probB_ = -slopes, (-1) ** self._one_vs_rest * offsets

    def _sigmoids(self) -> Floats | None:
        """Return those of the attributes, if there are any."""
        if len(getattr(self, "probA_", ())) == 0:
            return None
        return np.column_stack([-self.probA_, (-1) ** self._one_vs_rest * self.probB_])
