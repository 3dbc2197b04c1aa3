"""The least-squares machines."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data.dataset import Dataset
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.kernel_model import KernelClassifier, KernelModel
from widemargin._estimators.svr import KernelRegressor
from widemargin._fit.fit import fit
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.least_squares import LeastSquares
from widemargin._lazy import public
from widemargin._model.model import Model
from widemargin._runtime import memory, threads
from widemargin._solvers.control import Control, OutOfTime, Settings
from widemargin._solvers.ridge.cholesky import factor_bytes
from widemargin._solvers.ridge.driver import exact_bytes
from widemargin._types import Floats, Indices
from widemargin.kernels._custom import Precomputed

# By default, a factor of about 23,000 rows. Beyond that, conjugate gradients are far faster.
_DEFAULT_MEGABYTES = 2048


class LeastSquaresModel(KernelModel):
    """The leave-one-out residuals cost as much as the fit, so they wait until they are read.

    `_residuals_` is None without a factorisation. Otherwise it holds the residuals of leaving out
    and None; or, until those are read, the fit's own residuals and the support vectors' costs.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {**KernelModel._rules, "C": rules.POSITIVE}
    _residuals_: tuple[Floats, Floats | None] | None

    def _settings(self, control: Control) -> Settings:
        most = min(memory.budget(None), memory.budget(_DEFAULT_MEGABYTES))
        budget = most if self.cache_size is None else memory.budget(self.cache_size)
        return Settings(tol=float(self.tol), budget=budget, control=control)

    def _remember(self, model: Model, data: Dataset) -> None:
        self._residuals_ = None
        if (shares := model.solutions[0].residual_shares) is None:
            return
        costs, unused = self.C * data.costs[model.support], np.flatnonzero(data.weights == 0)
        residuals = np.empty((len(model.intercepts), len(data.rows)))
        residuals[:, model.support] = model.coefficients / costs
        if len(unused):
            residuals[:, unused] = data.against_the_rest(unused) - model.scores(
                data.rows.subset(unused)
            )
        needs_all_rows = isinstance(model.kernel, Precomputed) or model.context is not None
        if not (needs_all_rows or self._wants_probability()):
            self._residuals_ = residuals, costs
            return
        with suppress(OutOfTime):
            self._residuals_ = _left_out(residuals, np.sort(model.support), shares()), None

    def _adopt_unsolved(self, model: Model) -> None:
        super()._adopt_unsolved(model)
        self._residuals_ = None

    @property
    def loo_residuals_(self) -> Floats:
        """For each training row, y - f(x) in the fit without that row."""
        check_is_fitted(self)
        if self.certificate_ is None:
            raise AttributeError("A compressed model has no loo_residuals_. Read the original's.")
        if self._residuals_ is None:
            kernel, basis, size = self._model.kernel, self._model.basis, len(self.support_)
            least = exact_bytes(kernel._gram(basis), size) if len(basis) else factor_bytes(size)
            raise AttributeError(
                "loo_residuals_ is only available where the system was factorised. That needs a "
                f"cache_size of {1 + least // 2**20:,} MB, and enough max_time."
            )
        residuals, costs = self._residuals_
        if costs is not None:
            residuals = _left_out(residuals, self._model.support, self._residual_shares(costs))
            self._residuals_ = residuals, None
        return residuals[0] if len(residuals) == 1 else residuals.T

    def _mean_leverage(self) -> float:
        """Return the mean share that a row's own target has in its fit, or 1 if that is unknown."""
        costs = self._residuals_ and self._residuals_[1]
        return 1.0 if costs is None else 1 - float(self._residual_shares(costs).mean())

    def _residual_shares(self, costs: Floats) -> Floats:
        data = Dataset(rows=self._model.basis, targets=np.zeros(len(costs)), weights=costs)
        settings = Settings(tol=1.0, budget=sys.maxsize)
        with threads.limit(self.n_threads):
            again = fit(LeastSquares(1.0, classes=False), self._model.kernel, data, settings)
            shares = again.solutions[0].residual_shares
            assert shares is not None
            return shares()


def _left_out(residuals: Floats, rows: Indices, shares: Floats) -> Floats:
    """Without its only row a fit has no residual: NaN."""
    factors = np.ones(residuals.shape[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        factors[rows] = shares if len(rows) > 1 else np.nan
        return residuals / factors


@public("widemargin")
@documented
class LSSVR(LeastSquaresModel, KernelRegressor):
    """Least-squares regression: min |w|^2 / 2 + sum_i C_i (y_i - f(x_i))^2 / 2.

    This is kernel ridge regression with alpha = 1 / C and a free intercept. Every row is a support
    vector. When the targets' standard deviation is below 1, `tol` is multiplied by it.

    Parameters
    ----------
    C : float, default=1.0
        The price of the loss; C_i is C times the row's weight.
    {kernel}
    {least_squares}

    Attributes
    ----------
    loo_residuals_ : ndarray of shape (n_samples,)
        y - f(x) in the fit without that row, at the same gamma. Only where the system was
        factorised. The first reading can take twice as long as the fit.
    {attributes}
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads
        self.device = device

    def _formulation(self) -> Formulation:
        return LeastSquares(float(self.C), classes=False)


@public("widemargin")
@documented
class LSSVC(LeastSquaresModel, KernelClassifier):
    """Least-squares classifier: `LSSVR` on -1 and +1, for each class against the rest.

    All classes share one factorisation, so many cost little more than two.

    Parameters
    ----------
    C : float, default=1.0
        The price of the loss. A row's C_i is C times its weight and its class's, in every problem.
    {kernel}
    probability : bool, default=True
        Whether to fit `predict_proba` to the leave-one-out scores, which doubles the time. Without
        a factorisation, it is fitted to held-out folds.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.
    random_state : int or RandomState, optional
        Draws those folds.
    {least_squares}

    Attributes
    ----------
    loo_residuals_ : ndarray of shape (n_samples,), or (n_samples, n_classes) with more than two
        -1 or +1, less the score in the fit without that row. Only where the system was factorised.
    classes_ : ndarray of shape (n_classes,)
        The labels that have any weight.
    class_weight_ : ndarray of shape (n_classes,)
    margin_ : ndarray of shape (n_problems,)
        1 / norm(w).
    probA_, probB_ : ndarray of shape (n_problems,) or (0,)
        A class with the score f has a share in proportion to 1 / (1 + exp(probA_ f + probB_)).
    {attributes}
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        probability: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.probability = probability
        self.class_weight = class_weight
        self.random_state = random_state
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads
        self.device = device

    def _formulation(self) -> Formulation:
        return LeastSquares(float(self.C), classes=True)
