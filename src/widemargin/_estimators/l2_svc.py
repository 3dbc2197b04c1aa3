"""The kernel classifier with a squared hinge."""

from collections.abc import Mapping
from typing import Any, ClassVar

from widemargin import _arguments as rules
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.svc import PairwiseClassifier
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.l2_svc import L2Svc
from widemargin._lazy import public


@public("widemargin")
@documented
class L2SVC(PairwiseClassifier):
    """Classifier with a squared hinge: min |w|^2 / 2 + sum_i C_i max(0, 1 - y_i f(x_i))^2.

    Its score estimates 2 p - 1 for a probability p, where that of `SVC` estimates only the sign. So
    it ranks a rare class better. More than two classes are fitted in pairs. For the linear kernel,
    `LinearSVC` is far faster.

    Parameters
    ----------
    C : float, default=1.0
        The price of the loss. C_i is C times the row's weight and its class's.
    {kernel}
    {classes}
    {solver}

    Attributes
    ----------
    {class_attributes}
    {attributes}
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {**PairwiseClassifier._rules, "C": rules.POSITIVE}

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
        return L2Svc(float(self.C))
