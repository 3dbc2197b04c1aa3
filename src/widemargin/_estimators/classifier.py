"""What the classifiers share."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._estimators import devices, inputs
from widemargin._estimators.docs import documented
from widemargin._estimators.modelled import Certified
from widemargin._model.model import Model
from widemargin._types import Array, Floats, Indices, Mask

NO_PROBABILITIES = (
    "predict_proba is not available when fitted with probability=False. "
    "Fit again with probability=True."
)


def _has_probability(estimator: Any) -> bool:
    if not estimator._wants_probability():
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class ClassScores:
    """A classifier's scores, and the two methods that exist only under ``probability=True``."""

    probability: bool | str

    def _wants_probability(self) -> bool:
        """Read the argument, whose default in scikit-learn is the text "deprecated"."""
        return not isinstance(self.probability, str) and bool(self.probability)

    def _probabilities(self, X: Any, *, log: bool) -> Floats:
        raise NotImplementedError

    def _scores(self, X: Any) -> Floats:
        raise NotImplementedError

    @documented
    def decision_function(self, X: Any) -> Floats:
        """Return the scores.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, positive for ``classes_[1]``. With more, one column per class: its
            score in `LinearSVC` and `LSSVC`, and otherwise its votes plus a tie-breaker below 1/3.
            Under ``decision_function_shape="ovo"``, one per pair, positive for the earlier class.
        """
        return devices.answer(self, X, self._scores(X))

    @available_if(_has_probability)
    @documented
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class. It needs ``probability=True``.

        The probabilities are fitted to held-out scores while `predict` follows the scores
        themselves, so near the boundary the likeliest class can differ from the predicted one.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return devices.answer(self, X, self._probabilities(X, log=False))

    @available_if(_has_probability)
    @documented
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`. It needs ``probability=True``.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return devices.answer(self, X, self._probabilities(X, log=True))


class Classifier(devices.ScoredOnHost, ClassifierMixin, ClassScores, Certified):
    """One function per pair of classes, or per class."""

    classes_: Array

    # Against the rest, a class without weight may keep its function.
    _one_vs_rest: ClassVar = False
    _with_one_class: ClassVar = "there is no margin"

    @documented
    def predict(self, X: Any) -> Array:
        """Return the class with the most votes, or in `LinearSVC` and `LSSVC` the highest score.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        winners = self._winners(X)
        return devices.answer(self, X, self.classes_.take(winners), labels=True)

    def _scores(self, X: Any) -> Floats:
        return self._output(X, Model.decisions)

    def _winners(self, X: Any) -> Indices:
        scores = self._output(X, Model.decisions)
        return np.asarray(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _probabilities(self, X: Any, *, log: bool) -> Floats:
        check_is_fitted(self)
        if len(self.probA_) == 0:
            raise NotFittedError(NO_PROBABILITIES)
        return self._output(X, lambda model, rows: model.probabilities(rows, log=log))

    def _dataset(self, rows: Rows, y: Any, sample_weight: Any) -> Dataset:
        classes, codes = inputs.class_labels(self, y, len(rows))
        weights = inputs.row_weights(sample_weight, len(rows))
        totals = np.bincount(codes, weights, len(classes))
        listed = getattr(self, "class_weight", None)
        factors = inputs.class_weights(listed, classes, totals, self._with_one_class)
        targets = codes.astype(np.float64)
        data = Dataset(rows=rows, targets=targets, weights=weights, class_factors=factors)
        if self._one_vs_rest:
            self.classes_ = classes
            return data
        return self._keep_classes(data, classes, totals * factors > 0)

    def _keep_classes(self, data: Dataset, classes: Array, kept: Mask) -> Dataset:
        """Take some of the classes for the model's, and number them afresh."""
        factors, codes = np.asarray(data.class_factors), data.codes
        self.classes_, self.class_weight_ = classes[kept], factors[kept]
        return Dataset(
            rows=data.rows,
            targets=np.maximum(np.cumsum(kept) - 1.0, 0)[codes],
            weights=data.weights * (factors > 0)[codes],
            class_factors=self.class_weight_,
        )

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        with np.errstate(divide="ignore", invalid="ignore"):
            indefinite = np.isnan(getattr(model.certificate, "relative_gap", 0.0))
            norms = model.squared_norms if indefinite else np.maximum(model.squared_norms, 0)
            self.margin_ = 1 / np.sqrt(norms)
        self._show_sigmoids(model)

    def _show_sigmoids(self, model: Model) -> None:
        slopes, offsets = np.empty((2, 0)) if model.sigmoids is None else model.sigmoids.T
        self.probA_, self.probB_ = -slopes, -offsets if model.rule == "ovr" else offsets

    def _calibrate(self, sigmoids: Floats | None) -> None:
        """Give a fitted model the probabilities that were found on held-out rows, or none."""
        self.probability = sigmoids is not None
        self._show_sigmoids(replace(self._functions(), sigmoids=sigmoids))

    def _sigmoids(self) -> Floats | None:
        """Return those of the attributes, if there are any."""
        if len(getattr(self, "probA_", ())) == 0:
            return None
        return np.column_stack([-self.probA_, (-1) ** self._one_vs_rest * self.probB_])
