"""The linear regressor."""

from typing import Any, ClassVar

from widemargin import _arguments as rules
from widemargin._estimators.docs import documented
from widemargin._estimators.linear_base import LINEAR_RULES, LinearEstimator
from widemargin._estimators.modelled import Regressor
from widemargin._formulations.linear import LinearLoss
from widemargin._lazy import public
from widemargin._model.model import Model


@public("widemargin")
@documented
class LinearSVR(Regressor, LinearEstimator):
    """Linear support vector regression, solved to a certified duality gap.

    Minimises ``norm(w)**2 / 2 + sum(C_i * loss(y_i - w @ x_i - b))``, where C_i is `C` times the
    row's weight. By default the intercept is part of w.

    Parameters
    ----------
    epsilon : float, default=0.0
        Residuals up to this size cost nothing.
    C : float, default=1.0
        The cost of a residual beyond `epsilon`.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        ``max(0, abs(residual) - epsilon)``, or its square.
    random_state : int or RandomState, optional
        Accepted as in scikit-learn. The solution does not depend on it.
    {linear}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,), or 0.0 without an intercept
    certificate_ : Certificate
        How close the fit is to the optimum.
    support_ : ndarray of shape (n_support,)
        The training rows with a multiplier that is not zero.
    dual_coef_ : ndarray of shape (1, n_support)
        Their multipliers, positive where the target is above the fit.
    n_iter_ : int
        The rounds that the solver took.
    {columns}

    Examples
    --------
    >>> from widemargin import LinearSVR
    >>> LinearSVR(C=10).fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]).predict([[3.0]]).round(6)
    array([7.])
    """

    _rules: ClassVar = {
        **LINEAR_RULES,
        "loss": rules.one_of("epsilon_insensitive", "squared_epsilon_insensitive"),
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: str | bool = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        penalize_intercept: bool = True,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.penalize_intercept = penalize_intercept
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads

    def _formulation(self) -> LinearLoss:
        squared = self.loss.startswith("squared")
        if not (squared or self.dual):
            self._refuse("l2", "this loss needs dual='auto' or True")
        return LinearLoss(epsilon=float(self.epsilon), squared=squared, **self._terms())

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.coef_ = self.coef_[0]
