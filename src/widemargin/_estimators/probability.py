"""What the classifiers with a `probability` argument share."""

from typing import Any

from sklearn.utils.metaestimators import available_if

from widemargin._types import Floats


def _has_probability(estimator: Any) -> bool:
    if not estimator._wants_probability():
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class ProbabilityMixin:
    """The two methods that exist only under ``probability=True``."""

    probability: bool | str

    def _wants_probability(self) -> bool:
        """Read the argument, whose default in scikit-learn is the text "deprecated"."""
        return not isinstance(self.probability, str) and bool(self.probability)

    def _probabilities(self, X: Any, *, log: bool) -> Floats:
        raise NotImplementedError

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
        return self._probabilities(X, log=False)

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
        return self._probabilities(X, log=True)
