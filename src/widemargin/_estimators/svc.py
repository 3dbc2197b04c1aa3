"""The kernel classifiers."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from widemargin import _arguments as rules
from widemargin._data.dataset import Dataset
from widemargin._estimators.docs import documented
from widemargin._estimators.incremental import IncrementalClassifier
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.kernel_model import KernelClassifier
from widemargin._fit.warm import Start
from widemargin._formulations.c_svc import CSvc
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.hard_margin import HardMargin, NotSeparableError
from widemargin._formulations.nu_svc import NuSvc
from widemargin._formulations.squared_hinge import SquaredHinge
from widemargin._lazy import public
from widemargin._model.model import Model
from widemargin._solvers.control import Control
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel


class PairwiseClassifier(KernelClassifier):
    """One function per pair of classes, and a vote."""

    def _solve(self, kernel: Kernel, data: Dataset, control: Control, start: Start | None) -> None:
        try:
            super()._solve(kernel, data, control, start)
        except NotSeparableError as error:
            raise error._named(self.classes_.tolist(), data.targets) from None

    def _scores(self, X: Any) -> Floats:
        if self.decision_function_shape == "ovo" and len(getattr(self, "classes_", ())) > 2:
            return self._output(X, lambda model, rows: np.negative(model.scores(rows), order="F"))
        return super()._scores(X)

    def _winners(self, X: Any) -> Indices:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        ranked = self.break_ties and len(getattr(self, "classes_", ())) > 2
        return super()._winners(X) if ranked else self._output(X, Model.winners)


@public("widemargin")
@documented
class SVC(PairwiseClassifier, IncrementalClassifier):
    """Support vector classifier: min |w|^2 / 2 + sum_i C_i max(0, 1 - y_i f(x_i)).

    C_i is C times the row's weight and its class's. More than two classes are fitted in pairs.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin violation. Infinity gives the model of `HardMarginSVC`.
    loss : {"hinge", "squared_hinge"}, default="hinge"
        With "squared_hinge", each row's loss is squared. The score then estimates 2 p - 1 for a
        class probability p, and not only its sign, so it ranks a rare class better. With the
        linear kernel, `LinearSVC` fits that loss far faster.
    fit_intercept : bool, default=True
        Whether f has a free intercept.
    {kernel}
    {classes}
    {solver}
    {window}

    Attributes
    ----------
    {class_attributes}
    {attributes}
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **IncrementalClassifier._rules,
        "loss": rules.one_of("hinge", "squared_hinge"),
    }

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
        device: str = "cpu",
        window: int | None = None,
        loss: str = "hinge",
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
        self.device = device
        self.window = window
        self.loss = loss

    def _formulation(self) -> Formulation:
        if math.isinf(self.C):
            return HardMargin(bool(self.fit_intercept))
        # A subclass may set only the older arguments.
        kind = CSvc if getattr(self, "loss", "hinge") == "hinge" else SquaredHinge
        return kind(float(self.C), bool(self.fit_intercept))


@public("widemargin")
@documented
class NuSVC(PairwiseClassifier):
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
        device: str = "cpu",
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
        self.device = device

    def _formulation(self) -> Formulation:
        return NuSvc(float(self.nu))


@public("widemargin")
@documented
class HardMarginSVC(PairwiseClassifier):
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
        device: str = "cpu",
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
        self.device = device

    def _formulation(self) -> Formulation:
        return HardMargin(bool(self.fit_intercept))
