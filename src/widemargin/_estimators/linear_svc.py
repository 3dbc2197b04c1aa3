"""The linear classifier."""

from typing import Any, ClassVar, Self

from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import dense
from widemargin._estimators.base import public_sparse
from widemargin._estimators.classifier import Classifier
from widemargin._estimators.docs import documented
from widemargin._estimators.linear_base import LINEAR_RULES, LinearEstimator
from widemargin._formulations.linear import CrammerSinger, LinearLoss
from widemargin._lazy import public


@public("widemargin")
@documented
class LinearSVC(Classifier, LinearEstimator):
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

    _one_vs_rest: ClassVar = True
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
        self.coef_ = dense(self.coef_)
        return self

    def _formulation(self) -> LinearLoss:
        if self.multi_class == "crammer_singer":
            return CrammerSinger(**self._terms())
        if self.penalty == "l1" and self.loss == "hinge":
            self._refuse("l1", "the L1 penalty needs loss='squared_hinge'")
        if self.dual != "auto" and self.penalty == "l1" and self.dual:
            self._refuse("l1", "the L1 penalty needs dual='auto' or False")
        if self.loss == "hinge" and not self.dual:
            self._refuse("l2", "the hinge needs dual='auto' or True")
        return LinearLoss(squared=self.loss != "hinge", l1=self.penalty == "l1", **self._terms())
