"""The kernel regressors."""

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._estimators.docs import documented
from widemargin._estimators.incremental import Incremental
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.modelled import Regressor
from widemargin._formulations.epsilon_svr import EpsilonSvr
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.hard_tube import HardTube
from widemargin._formulations.nu_svr import NuSvr
from widemargin._lazy import public
from widemargin._model.model import Model


class KernelRegressor(Regressor, KernelModel):
    """A kernel regressor, whose scores are in the units of its targets."""

    def _score_unit(self, data: Dataset) -> float:
        return float(np.ptp(data.targets[data.weights > 0]))

    def _why_constant(self, model: Model, data: Dataset) -> str | None:
        return super()._why_constant(model, data) if self._score_unit(data) else None


@public("widemargin")
@documented
class SVR(KernelRegressor, Incremental):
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
    {window}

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
        device: str = "cpu",
        window: int | None = None,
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
        self.device = device
        self.window = window

    def _formulation(self) -> Formulation:
        kind = HardTube if np.isinf(self.C) else EpsilonSvr
        return kind(float(self.C), float(self.epsilon), bool(self.fit_intercept))

    def _why_constant(self, model: Model, data: Dataset) -> str | None:
        if len(self.support_) or not (span := self._score_unit(data)):
            return super()._why_constant(model, data)
        return (
            f"all targets (their range is {span:.3g}) fit inside the tube of "
            f"epsilon={self.epsilon:g}. Lower epsilon, or scale the targets."
        )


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
        device: str = "cpu",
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
        self.device = device

    def _formulation(self) -> Formulation:
        if np.isinf(self.C):
            # The tube's width is priced at infinity too, so it can only be zero.
            return HardTube(np.inf, 0.0)
        return NuSvr(float(self.C), float(self.nu))
