"""The hard-margin classifier."""

from typing import Any

from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.kernel_classifier import KernelClassifier
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.hard_margin import HardMargin
from widemargin._lazy import public


@public("widemargin")
@documented
class HardMarginSVC(KernelClassifier):
    """The widest band between classes: min |w|^2 / 2 with y_i f(x_i) >= 1 on every row.

    The same model as ``SVC(C=inf)``. More than two classes are fitted in pairs. A row of weight
    zero is left out; other weights have no say in the band. If a pair cannot be separated, `fit`
    raises `NotSeparableError`.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether f has a free intercept.
    {kernel}
    probability, decision_function_shape, break_ties, random_state
        As in `SVC`.
    {solver}

    Attributes
    ----------
    {class_attributes}
    {attributes}
    """

    def __init__(
        self,
        *,
        kernel: KernelArgument = "linear",
        fit_intercept: bool = True,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        probability: bool | str = False,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        shrinking: bool = True,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        warm_start: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.probability = probability
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_threads = n_threads

    def _formulation(self) -> Formulation:
        return HardMargin(bool(self.fit_intercept))
