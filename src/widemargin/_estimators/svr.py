"""The kernel regressors."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.callback import with_callbacks

from widemargin._data.dataset import Dataset
from widemargin._estimators import inputs
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.monitor import monitored
from widemargin._formulations.epsilon_svr import EpsilonSvr
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.hard_tube import HardTube
from widemargin._formulations.nu_svr import NuSvr
from widemargin._lazy import public
from widemargin._model.model import Model
from widemargin._runtime import threads
from widemargin._types import Floats


class KernelRegressor(RegressorMixin, KernelModel):
    """One machine, whose score is the prediction."""

    @with_callbacks
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the function and its tube.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that the kernel takes; of shape (n_samples, n_samples) if precomputed.
        y : array of shape (n_samples,)
            The targets.
        sample_weight : array of shape (n_samples,), optional
            A weight of k is the same as k copies of the row.

        Returns
        -------
        self
        """
        with self._fitting(), monitored(self, X, y) as control:
            rows = self._training_rows(X)
            targets = inputs.targets(self, y, len(rows))
            weights = inputs.row_weights(sample_weight, len(rows))
            self._train(Dataset(rows=rows, targets=targets, weights=weights), control)
        return self

    def predict(self, X: Any) -> Floats:
        """Return f(x) for each row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Like that of `fit`. For a precomputed kernel, one column per training row.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        rows = self._rows_to_predict(X)
        with threads.limit(self.n_threads):
            return self._model.scores(rows)[0]  # type: ignore[no-any-return]

    def _score_unit(self, data: Dataset) -> float:
        return float(np.ptp(data.targets[data.weights > 0]))

    def _why_constant(self, model: Model, data: Dataset) -> str | None:
        span = self._score_unit(data)
        if span == 0:
            return None
        if len(self.support_) == 0 and hasattr(self, "epsilon"):
            return (
                f"all targets (their range is {span:.3g}) fit inside the tube of "
                f"epsilon={self.epsilon:g}. Lower epsilon, or scale the targets."
            )
        return super()._why_constant(model, data)


@public("widemargin")
@documented
class SVR(KernelRegressor):
    """Support vector regression: min |w|^2 / 2 + sum_i C_i max(0, |y_i - f(x_i)| - epsilon).

    When the targets' standard deviation is below 1, `tol` is multiplied by it.

    Parameters
    ----------
    C : float, default=1.0
        The price of leaving the tube; C_i is C times the row's weight. With infinity every row
        must fit inside.
    epsilon : float, default=0.1
        The half-width of the tube, in the units of y.
    fit_intercept : bool, default=True
        Whether f has a free intercept.
    {kernel}
    {solver}

    Attributes
    ----------
    {attributes}
    """

    def __init__(
        self,
        *,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        fit_intercept: bool = True,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads

    def _formulation(self) -> Formulation:
        kind = HardTube if np.isinf(self.C) else EpsilonSvr
        return kind(float(self.C), float(self.epsilon), bool(self.fit_intercept))


@public("widemargin")
@documented
class NuSVR(KernelRegressor):
    """Support vector regression that finds the tube's width from a share of rows outside it, nu.

    When the targets' standard deviation is below 1, `tol` is multiplied by it.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight lies outside the tube.
    C : float, default=1.0
        The price of leaving the tube, and of widening it.
    {kernel}
    {solver}

    Attributes
    ----------
    {attributes}
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads

    def _formulation(self) -> Formulation:
        if np.isinf(self.C):
            # The tube's width is priced at infinity too, so it can only be zero.
            return HardTube(np.inf, 0.0)
        return NuSvr(float(self.C), float(self.nu))
