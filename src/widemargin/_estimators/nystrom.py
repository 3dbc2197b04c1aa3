"""Kernel models of bounded size, for any number of rows."""

from typing import Any

from widemargin._estimators.classifier import Classifier
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.modelled import Regressor
from widemargin._estimators.nystrom_base import NystromModel
from widemargin._lazy import public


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
