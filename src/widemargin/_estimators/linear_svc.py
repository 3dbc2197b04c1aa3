"""The linear classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.callback import with_callbacks
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data.dataset import Dataset
from widemargin._estimators import inputs
from widemargin._estimators.base import public_sparse
from widemargin._estimators.docs import documented
from widemargin._estimators.linear_base import LINEAR_RULES, LinearEstimator
from widemargin._estimators.monitor import monitored
from widemargin._estimators.probability import ProbabilityMixin, require_sigmoids
from widemargin._fit.linear import calibrate_linear
from widemargin._formulations.linear import CrammerSinger, LinearLoss
from widemargin._lazy import public
from widemargin._model.probabilities import log_shares
from widemargin._solvers.control import Settings
from widemargin._types import Array, Floats


@public("widemargin")
@documented
class LinearSVC(ClassifierMixin, ProbabilityMixin, LinearEstimator):
    """A linear support vector classifier, solved to a certified duality gap.

    Minimises ``norm(w)**2 / 2 + sum(C_i * loss(y_i * (w @ x_i + b)))``, where C_i is `C` times
    the row's and its class's weight. By default the intercept is part of w.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" penalises ``sum(abs(w))`` instead, which sets coefficients to zero. It needs the
        squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The hinge ``max(0, 1 - margin)``, or its square.
    C : float, default=1.0
        The cost of a margin violation.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        One function per class against the rest, or one joint problem, which ignores `penalty`,
        `loss` and `dual`.
    class_weight : dict or "balanced", optional
        A factor on `C` for each class.
    probability : bool, default=False
        Whether to offer `predict_proba`, at the cost of five more fits from a warm start.
    random_state : int or RandomState, optional
        Seeds the folds of `probability`. The solution does not depend on it.
    {linear}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        All the labels of y, even one whose rows have no weight.
    coef_ : ndarray of shape (n_functions, n_features)
        One function for two classes, and otherwise one per class.
    intercept_ : ndarray of shape (n_functions,), or 0.0 without an intercept
    certificate_ : Certificate
        How close the fit is to the optimum.
    margin_ : ndarray of shape (n_functions,)
        ``1 / norm(coef_)``, the half-width of each band.
    support_ : ndarray of shape (n_support,)
        The training rows with a multiplier that is not zero.
    dual_coef_ : ndarray of shape (n_functions, n_support)
        Their signed multipliers.
    probA_, probB_ : ndarray of shape (n_functions,), or (0,) without `probability`
        A score f has the sigmoid ``1 / (1 + exp(probA_ * f + probB_))``.
    n_iter_ : int
        The most rounds that any problem took.
    {columns}

    Examples
    --------
    >>> from widemargin import LinearSVC
    >>> LinearSVC().fit([[0.0], [1.0], [3.0], [4.0]], [0, 0, 1, 1]).predict([[3.5]])
    array([1])
    """

    _rules: ClassVar = {
        **LINEAR_RULES,
        "loss": rules.one_of("hinge", "squared_hinge"),
        "multi_class": rules.one_of("ovr", "crammer_singer"),
        "penalty": rules.one_of("l1", "l2"),
        "probability": rules.BOOLEAN,
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: str | bool = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        penalize_intercept: bool = True,
        probability: bool = False,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.penalize_intercept = penalize_intercept
        self.probability = probability
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads

    @with_callbacks
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the coefficients.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            The labels.
        sample_weight : array of shape (n_samples,), optional
            A weight of k is the same as k copies of the row.

        Returns
        -------
        self
        """
        with self._fitting(), monitored(self, X, y) as control:
            self._check_pairing()
            rows = inputs.numeric_rows(self, X, reset=True)
            self.classes_, codes = inputs.class_labels(self, y, len(rows))
            weights = inputs.row_weights(sample_weight, len(rows))
            factors = inputs.class_weights(self.class_weight, self.classes_, codes, weights)
            targets = codes.astype(float)
            data = Dataset(rows=rows, targets=targets, weights=weights, class_factors=factors)
            model = self._train(data, settings := Settings(tol=float(self.tol), control=control))
            with np.errstate(divide="ignore"):
                self.margin_ = 1 / np.linalg.norm(self.coef_, axis=1)
            sigmoids = np.empty((0, 2))
            if self.probability:
                loss, rng = self._formulation(), self._generator()
                sigmoids, folds = calibrate_linear(loss, data, settings, model, rng)
                if self.certificate_.converged:
                    self._warn_unless_converged(folds)
            self.probA_, self.probB_ = -sigmoids.T
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the scores ``X @ coef_.T + intercept_``.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, positive for ``classes_[1]``. With more, one column per class.
        """
        return self._scores(X)

    def predict(self, X: Any) -> Array:
        """Return the class with the highest score for each row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        scores = self._scores(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _probabilities(self, X: Any) -> Floats:
        return np.asarray(np.exp(self._log_probabilities(X)))

    def _log_probabilities(self, X: Any) -> Floats:
        require_sigmoids(self)
        scores = self._scores(X)
        sigmoids = -np.column_stack([self.probA_, self.probB_])
        return np.ascontiguousarray(log_shares(np.atleast_2d(scores.T), sigmoids).T)

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which saves memory under the L1 penalty.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        self.coef_ = public_sparse(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        self.coef_ = self._functions().weights
        return self

    def _formulation(self) -> LinearLoss:
        if self.multi_class == "crammer_singer":
            return CrammerSinger(**self._terms())
        return LinearLoss(squared=self.loss != "hinge", l1=self.penalty == "l1", **self._terms())

    def _check_pairing(self) -> None:
        if self.multi_class == "crammer_singer":
            return
        if self.penalty == "l1" and self.loss == "hinge":
            self._refuse("l1", "the L1 penalty needs loss='squared_hinge'")
        if self.dual != "auto" and self.penalty == "l1" and self.dual:
            self._refuse("l1", "the L1 penalty needs dual='auto' or False")
        if self.loss == "hinge" and not self.dual:
            self._refuse("l2", "the hinge needs dual='auto' or True")
