"""The linear regressor."""

from typing import Any, ClassVar, Self

from sklearn.base import RegressorMixin
from sklearn.callback import with_callbacks

from widemargin import _arguments as rules
from widemargin._estimators import inputs
from widemargin._estimators.linear_base import LINEAR_RULES, LinearEstimator
from widemargin._estimators.monitor import monitored
from widemargin._lazy import public
from widemargin._types import Floats


@public("widemargin")
class LinearSVR(RegressorMixin, LinearEstimator):
    """Linear support vector regression, solved to a certified duality gap.

    Minimises ``norm(w)**2 / 2 + sum(C_i * loss(y_i - w @ x_i - b))``, where C_i is `C` times the
    row's weight. By default the intercept is part of w.

    Parameters
    ----------
    epsilon : float, default=0.0
        Residuals up to this size cost nothing.
    tol : float, default=1e-4
        The relative duality gap to reach.
    C : float, default=1.0
        The cost of a residual beyond `epsilon`.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        ``max(0, abs(residual) - epsilon)``, or its square.
    fit_intercept : bool, default=True
        Whether there is an intercept.
    intercept_scaling : float, default=1.0
        A penalised intercept is the weight of a constant feature of this value.
    dual : "auto" or bool, default="auto"
        Checked as in scikit-learn. The method is chosen from the shape of the data.
    verbose : int, default=0
        Whether to show progress.
    random_state : int or RandomState, optional
        Accepted as in scikit-learn. The solution does not depend on it.
    max_iter : int, default=1000
        The most rounds of the solver.
    penalize_intercept : bool, default=True
        False leaves the intercept out of the penalty, as `SVR` does.
    warm_start : bool, default=False
        Whether to start from the previous fit.
    max_time : float, optional
        Seconds after which to return the best model so far.
    n_threads : int, optional
        Threads to use; by default, all that the process is allowed.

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
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only when X has column names.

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

    @with_callbacks
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to dense or sparse rows X and targets y. A row of weight k counts as k copies."""
        with self._fitting(), monitored(self, X, y) as control:
            if self.loss == "epsilon_insensitive" and not self.dual:
                self._refuse("l2", "this loss needs dual='auto' or True")
            rows = inputs.numeric_rows(self, X, reset=True)
            targets = inputs.targets(self, y, len(rows))
            costs = float(self.C) * inputs.row_weights(sample_weight, len(rows))
            trainer = self._trainer(control)
            self._adopt(trainer.regress(rows, targets, costs, float(self.epsilon)))
            self.coef_ = self.coef_[0]
        return self

    def predict(self, X: Any) -> Floats:
        """Return the fitted value of each row."""
        return self._scores(X)
