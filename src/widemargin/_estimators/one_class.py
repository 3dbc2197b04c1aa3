"""The one-class estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from widemargin import _arguments as rules
from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._estimators import devices
from widemargin._estimators.docs import documented
from widemargin._estimators.incremental import Incremental
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.kernel_model import KernelModel
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.one_class import OneClass
from widemargin._lazy import public
from widemargin._model.model import Model
from widemargin._types import Array, Floats
from widemargin.kernels import RBF

# The rounding of a score, as a share of its size.
_ROUNDING = 1e-12


class OneClassModel(OutlierMixin, KernelModel):
    """One function, which is negative for outliers."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        return self

    def _dataset(self, rows: Rows, y: Any, sample_weight: Any) -> Dataset:
        return super()._dataset(rows, np.ones(len(rows)), sample_weight)

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.offset_ = -self.intercept_

    def _why_constant(self, model: Model, data: Dataset) -> str | None:
        # Equal scores on the training rows are normal here: they may all lie on the boundary.
        if isinstance(self.kernel_, RBF) and not np.any(self.kernel_.gamma):
            return "with gamma=0 all rows look alike. Raise gamma."
        return None

    @documented
    def decision_function(self, X: Any) -> Floats:
        """Return the scores, which are negative for an outlier.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        scores = self.score_samples(devices.answered_on_host(self, X))
        return devices.answer(self, X, scores - self.offset_)

    @documented
    def score_samples(self, X: Any) -> Floats:
        """Return the scores before `offset_` is taken from them.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return devices.answer(self, X, self._output(X, Model.decisions) + self.offset_)

    @documented
    def predict(self, X: Any) -> Array:
        """Return +1 for an inlier and -1 for an outlier.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return devices.answer(self, X, np.where(self._output(X, Model.winners), 1, -1))


@public("widemargin")
@documented
class OneClassSVM(OneClassModel, Incremental):
    """Novelty detection: the widest margin between the rows and the origin of the kernel's space.

    When nu times the total weight is below 1, `tol` is multiplied by it.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training weight is rejected. Rows on the boundary are inliers.
    {kernel}
    {solver}
    {window}
    contamination : float, optional
        After the fit, move the boundary so that this share of the training weight is rejected.
        Where the training rows include outliers, a large `nu` ranks them best, and this says how
        many to reject.

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        ``score_samples - decision_function``.
    {attributes}
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **Incremental._rules,
        "contamination": rules.NONE | rules.SHARE,
    }

    def __init__(
        self,
        *,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        max_time: float | None = None,
        n_threads: int | None = None,
        device: str = "cpu",
        window: int | None = None,
        contamination: float | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.max_time = max_time
        self.n_threads = n_threads
        self.device = device
        self.window = window
        self.contamination = contamination

    def _formulation(self) -> Formulation:
        return OneClass(float(self.nu))

    def _remember(self, model: Model, data: Dataset) -> None:
        """`_cut_` lies a rounding error below a row's score, so that this row is an inlier."""
        super()._remember(model, data)
        self.__dict__.pop("_cut_", None)
        if self.contamination is not None:
            scores = model.scores(data.rows)[0]
            order = np.argsort(scores)
            shares = np.cumsum(data.weights[order]) / data.weights.sum()
            cut = scores[order[min(np.sum(shares <= self.contamination), len(order) - 1)]]
            self._cut_ = float(cut - _ROUNDING * (abs(cut) + abs(model.intercepts[0])))

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.offset_ += getattr(self, "_cut_", 0.0)

    def _functions(self) -> Model:
        if not hasattr(self, "_cut_"):
            return self._model
        return replace(self._model, intercepts=self._model.intercepts - self._cut_)
