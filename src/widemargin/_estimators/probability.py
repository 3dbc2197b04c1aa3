"""What the classifiers with a `probability` argument share."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin._types import Floats


def wants_probability(estimator: Any) -> bool:
    """Read the argument, whose default in scikit-learn is the text "deprecated"."""
    return not isinstance(estimator.probability, str) and bool(estimator.probability)


def _has_probability(estimator: Any) -> bool:
    if not wants_probability(estimator):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


def require_sigmoids(estimator: Any) -> None:
    """Refuse a model that is unfitted, or whose `probability` was switched on after its fit."""
    check_is_fitted(estimator)
    if len(estimator.probA_) == 0:
        raise NotFittedError(
            "predict_proba is not available when fitted with probability=False. "
            "Fit again with probability=True."
        )


class ProbabilityMixin:
    """The two methods that exist only under ``probability=True``."""

    def _probabilities(self, X: Any) -> Floats:
        raise NotImplementedError

    def _log_probabilities(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self._probabilities(X)))

    @available_if(_has_probability)
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class. It needs ``probability=True``.

        The probabilities are fitted to held-out scores while `predict` follows the scores
        themselves, so near the boundary the likeliest class can differ from the predicted one.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return self._probabilities(X)

    @available_if(_has_probability)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`. It needs ``probability=True``.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._log_probabilities(X)
