"""The regressor that tunes itself."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from widemargin._data.ragged import Ragged
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.svr import SVR
from widemargin._formulations.tasks import Tasks
from widemargin._lazy import public
from widemargin._tuning.grid import Axis
from widemargin._tuning.plan import Plan
from widemargin._tuning.search import Search

# Default values of C, as powers of four times the targets' standard deviation.
_C_POWERS = (-1, 3)

# Default values of epsilon, as powers of four times a tenth of it.
_EPSILON_POWERS = (-1, 1)


@public("widemargin")
@documented
class SVRCV(RegressorMixin, Search):
    """An `SVR` whose C, epsilon, gamma and kernel are chosen by cross-validation.

    It gives the table of `GridSearchCV`, from fits that share their work.

    Parameters
    ----------
    Cs : list of float or int, optional
        By default 1/4 to 64 standard deviations of y in steps of four, and further while an end is
        strictly the best. An integer spreads that many values over the same range. From 600 rows
        on, if none of `Cs`, `epsilons` and `gammas` is given, only the quick cells and those on the
        way to the best are scored.
    epsilons : list of float or int, optional
        By default 0.025, 0.1 and 0.4 standard deviations of y.
    {search}
    kernel, degree, coef0, fit_intercept, tol, shrinking, max_iter, n_threads, device
        As in `SVR`.

    Attributes
    ----------
    {search_attributes}
    """

    _model_type: ClassVar[Any] = SVR

    def __init__(
        self,
        *,
        Cs: int | ArrayLike | None = None,
        gammas: int | ArrayLike | None = None,
        epsilons: int | ArrayLike | None = None,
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
        verbose: bool | int = False,
        max_iter: int = -1,
        fit_intercept: bool = True,
        max_time: float | None = None,
        n_threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.epsilons = epsilons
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
        self.verbose = verbose
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.max_time = max_time
        self.n_threads = n_threads
        self.device = device

    score = Search.score

    def _axes(self, plan: Plan) -> tuple[Axis, Axis | None]:
        everyone = Ragged.of(np.arange(len(plan.targets)))
        unit = float(Tasks(everyone, plan.targets, plan.weights).target_spread()[0])
        return Axis.of(self.Cs, unit, _C_POWERS), Axis.of(self.epsilons, unit / 10, _EPSILON_POWERS)

    def _scoring(self) -> Any:
        """R2 is undefined on a single row."""
        alone = self.scoring is None and self._leaves_one_out()
        return "neg_mean_squared_error" if alone else self.scoring
