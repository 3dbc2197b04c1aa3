"""The classifier that tunes itself."""

from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.svc import SVC
from widemargin._lazy import public
from widemargin._tuning.grid import Axis
from widemargin._tuning.plan import Plan
from widemargin._tuning.search import Search
from widemargin._tuning.selection import ChosenScores

# Default values of C, as powers of four.
_C_POWERS = (-1, 5)


@public("widemargin")
@documented
class SVCCV(ClassifierMixin, ChosenScores, Search):
    """An `SVC` whose C, gamma and kernel are chosen by cross-validation.

    It gives the table of `GridSearchCV`, from fits that share their work.

    Parameters
    ----------
    Cs : list of float or int, optional
        By default 1/4 to 1,024 in steps of four, and further while an end is strictly the best.
        An integer spreads that many values over the same range. From 600 rows on, if neither `Cs`
        nor `gammas` is given, only the quick cells and those on the way to the best are scored.
    {search}
    kernel, degree, coef0, fit_intercept, tol, shrinking, max_iter, n_threads, device
        As in `SVC`.
    probability, class_weight, decision_function_shape, break_ties, random_state
        As in `SVC`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    {search_attributes}
    """

    _model_type: ClassVar[Any] = SVC

    def __init__(
        self,
        *,
        Cs: int | ArrayLike | None = None,
        gammas: int | ArrayLike | None = None,
        kernels: Sequence[KernelArgument] | None = None,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = True,
        transformer: Any = None,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        probability: bool | str = False,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        fit_intercept: bool = True,
        max_time: float | None = None,
        n_threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.kernels = kernels
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.transformer = transformer
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.probability = probability
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.verbose = verbose
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.max_time = max_time
        self.n_threads = n_threads
        self.device = device

    score = Search.score

    def _axes(self, plan: Plan) -> tuple[Axis, Axis | None]:
        return Axis.of(self.Cs, 1.0, _C_POWERS), None
