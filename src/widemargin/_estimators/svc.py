"""The soft-margin kernel classifiers."""

import math
from typing import Any, ClassVar

from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.kernel_classifier import KernelClassifier
from widemargin._formulations.c_svc import CSvc
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.hard_margin import HardMargin
from widemargin._formulations.nu_svc import NuSvc
from widemargin._lazy import public


@public("widemargin")
@documented
class SVC(KernelClassifier):
    """Support vector classifier: min |w|^2 / 2 + sum_i C_i max(0, 1 - y_i f(x_i)).

    C_i is C times the row's weight and its class's. More than two classes are fitted in pairs.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin violation. Infinity gives the model of `HardMarginSVC`.
    fit_intercept : bool, default=True
        Whether f has a free intercept.
    {kernel}
    {classes}
    {solver}

    Attributes
    ----------
    {class_attributes}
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
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        fit_intercept: bool = True,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.fit_intercept = fit_intercept
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads

    def _formulation(self) -> Formulation:
        if math.isinf(self.C):
            return HardMargin(bool(self.fit_intercept))
        return CSvc(float(self.C), bool(self.fit_intercept))


@public("widemargin")
@documented
class NuSVC(KernelClassifier):
    """Support vector classifier with a share of margin errors, nu, in place of their price.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight violates the margin, and at least this share is on support
        vectors. It cannot exceed twice the smaller class's share in any pair of classes.
    {kernel}
    {classes}
    {solver}

    Attributes
    ----------
    {class_attributes}
    {attributes}
    """

    _with_one_class: ClassVar = "any specified nu is infeasible"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads

    def _formulation(self) -> Formulation:
        return NuSvc(float(self.nu))
