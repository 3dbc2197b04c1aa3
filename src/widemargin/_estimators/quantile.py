"""The quantile regressor."""

from collections.abc import Mapping
from typing import ClassVar

from widemargin import _arguments as rules
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.svr import KernelRegressor
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.quantile import Pinball
from widemargin._lazy import public


@public("widemargin")
@documented
class QuantileSVR(KernelRegressor):
    """Quantile regression: min |w|^2 / 2 + sum_i C_i max(q r_i, (q - 1) r_i), for r = y - f(x).

    When the targets' standard deviation is below 1, `tol` is multiplied by it.

    Parameters
    ----------
    quantile : float, default=0.5
        q. Without a tube, at most this share of the training weight lies below f, and at most
        1 - q above it.
    C : float, default=1.0
        The price of the loss; C_i is C times the row's weight.
    epsilon : float, default=0.0
        The half-width of a tube, from whose edges the residuals are measured. It leaves fewer
        support vectors, and moves f towards the median by up to epsilon.
    {kernel}
    {solver}

    Attributes
    ----------
    {attributes}
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **KernelRegressor._rules,
        "C": rules.POSITIVE,
        "quantile": rules.number("a number between 0 and 1, such as 0.9", lambda q: 0 < q < 1),
    }

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        C: float = 1.0,
        epsilon: float = 0.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.quantile = quantile
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads
        self.device = device

    def _formulation(self) -> Formulation:
        return Pinball(float(self.C), float(self.quantile), float(self.epsilon))
