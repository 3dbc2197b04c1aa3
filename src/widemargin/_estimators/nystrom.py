"""Kernel models of bounded size, for any number of rows."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier

from widemargin import _arguments as rules
from widemargin._data.dataset import Dataset
from widemargin._estimators import kernel_choice
from widemargin._estimators.base import COMMON_RULES
from widemargin._estimators.classifier import Classifier
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.landmark_model import KERNEL_RULE, LandmarkModel
from widemargin._estimators.modelled import Certified, Regressor
from widemargin._estimators.monitor import warn_unless_converged
from widemargin._fit.nystrom import fit_nystrom
from widemargin._fit.over_landmarks import Plan
from widemargin._formulations.linear import LinearLoss
from widemargin._lazy import public
from widemargin._model.model import Model
from widemargin._runtime import memory
from widemargin._solvers.control import Control
from widemargin._solvers.tolerance import Tolerance

# Bytes: room for half a million rows at the default rank, which is the band of ten million.
_DEFAULT_BUDGET = 2**31


class NystromModel(Certified, LandmarkModel):
    """A kernel model whose functions are sums over a fixed number of landmarks."""

    _rules: ClassVar = {
        **COMMON_RULES,
        **kernel_choice.RULES,
        "kernel": KERNEL_RULE,
        "C": rules.POSITIVE,
        "n_components": rules.integer(1),
        "max_iter": rules.integer(-1),
        "probability": rules.BOOLEAN,
    }

    def _formulation(self) -> LinearLoss:
        """On the landmarks' features the model is a linear one, with a free intercept."""
        epsilon = None if is_classifier(self) else float(self.epsilon)
        return LinearLoss(C=float(self.C), epsilon=epsilon)

    def _functions(self) -> Model:
        intercepts = np.atleast_1d(self.intercept_)
        return replace(super()._functions(), intercepts=intercepts, sigmoids=self._sigmoids())

    @property
    def _model(self) -> Model:
        known = {"multipliers": self.multipliers_, "certificate": self.certificate_}
        return replace(self._functions(), **known)

    def _train(self, data: Dataset, control: Control) -> None:
        budget = memory.budget(self.cache_size)
        plan = Plan(
            rank=int(self.n_components),
            loss=self._formulation(),
            gap=Tolerance.of_gap(float(self.tol)).gap,
            budget=min(budget, _DEFAULT_BUDGET) if self.cache_size is None else budget,
            control=control,
            rng=self._generator(),
            probability=self._wants_probability(),
        )
        kernel = kernel_choice.chosen_kernel(self)._resolved(data.rows, data.weights)
        model, cramped = fit_nystrom(kernel, data, plan)
        self._adopt(model)
        advice = {
            "max_iter": f"The fit ended at max_iter={self.max_iter}. Raise it.",
            "max_time": f"The fit ended at max_time={self.max_time}. Raise it, or lower "
            "n_components.",
            "stopped": "A callback stopped the fit.",
        }
        if cramped:
            advice["precision"] = (
                "The fit stalled, perhaps because more rows lie on the margin than cache_size "
                "holds. Raise cache_size or tol."
            )
        warn_unless_converged(self, self.certificate_, **advice)

    def _adopt(self, model: Model) -> None:
        self._keep(model.kernel, model.basis, model.support, model.coefficients)
        self.intercept_, self.multipliers_ = model.intercepts, model.multipliers
        self.certificate_, self.n_iter_ = model.certificate, int(model.iterations.max())

    def _adopt_unsolved(self, model: Model) -> None:
        none = model.multipliers[:, :0]
        self._adopt(replace(model, multipliers=none, iterations=np.array([self.n_iter_])))


@public("widemargin")
@documented
class NystromSVC(Classifier, NystromModel):
    """`SVC` with its functions confined to the span of a fixed number of landmark rows.

    The fit takes time linear in the rows, within a memory budget. With more than two classes there
    is one function per pair, all on the same landmarks, and a vote. Each is positive for the later
    class of its pair: (0, 1), (0, 2), ..., (1, 2), ...

    Parameters
    ----------
    C : float, default=1.0
        As in `SVC`.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.
    probability : bool, default=False
        Also fit `predict_proba`, on up to five held-out folds.
    {nystrom}

    Attributes
    ----------
    {class_attributes}
    {nystrom_attributes}

    Examples
    --------
    >>> from widemargin import NystromSVC
    >>> NystromSVC().fit([[0.0], [1.0], [3.0], [4.0]], [0, 0, 1, 1]).predict([[3.5]])
    array([1])
    """

    def __init__(
        self,
        *,
        n_components: int = 1000,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool = False,
        max_iter: int = 1000,
        max_time: float | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.class_weight = class_weight
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.max_time = max_time
        self.random_state = random_state
        self.n_threads = n_threads


@public("widemargin")
@documented
class NystromSVR(Regressor, NystromModel):
    """`SVR` with its function confined to the span of a fixed number of landmark rows.

    The fit takes time linear in the rows, within a memory budget.

    Parameters
    ----------
    C : float, default=1.0
        As in `SVR`.
    epsilon : float, default=0.1
        Residuals up to this size cost nothing.
    {nystrom}

    Attributes
    ----------
    {nystrom_attributes}

    Examples
    --------
    >>> from widemargin import NystromSVR
    >>> model = NystromSVR(kernel="linear", C=10, epsilon=0)
    >>> model.fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]).predict([[3.0]]).round(6)
    array([7.])
    """

    def __init__(
        self,
        *,
        n_components: int = 1000,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        epsilon: float = 0.1,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool = False,
        max_iter: int = 1000,
        max_time: float | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.epsilon = epsilon
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.max_time = max_time
        self.random_state = random_state
        self.n_threads = n_threads
