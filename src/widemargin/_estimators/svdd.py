"""The estimator of the smallest ball."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from widemargin import _arguments as rules
from widemargin._data.dataset import Dataset
from widemargin._estimators.base import warn
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.one_class import OneClassModel
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.svdd import Ball
from widemargin._lazy import public
from widemargin._model.model import Model

# An objective below this share of k(x, x) is rounding.
_POINT = 1e-12


@public("widemargin")
@documented
class SVDD(OneClassModel):
    """The smallest ball in the kernel's space that leaves out at most a share nu of the rows.

    It minimises R^2 + sum_i s_i max(0, d_i^2 - R^2) / (nu W), where d is the distance from the
    centre, s a row's weight and W their sum. The score is nu W (R^2 - d^2) / 2, so that the model
    equals `OneClassSVM` when k(x, x) is constant. A precomputed kernel is refused, since it does
    not give k(x, x) for a new row.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training weight is rejected. Rows on the boundary are inliers.
    {kernel}
    {solver}

    Attributes
    ----------
    radius_ : float
        R. The centre is the mean of the support vectors' features, weighted by `dual_coef_`.
    offset_ : ndarray of shape (1,)
        ``score_samples - decision_function``.
    {attributes}
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **OneClassModel._rules,
        "kernel": rules.one_of("linear", "poly", "rbf", "sigmoid")
        | rules.Rule(
            "a Kernel or callable (a precomputed kernel lacks k(x, x) for new rows)", callable
        ),
    }

    def __init__(
        self,
        *,
        nu: float = 0.5,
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
        self.nu = nu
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
        return Ball(float(self.nu))

    def _remember(self, model: Model, data: Dataset) -> None:
        """The offset is that of the one-class SVM, were k(x, x) its mean over the centre."""
        total, diagonal = -2 * model.diagonal_factor, model.diagonal(model.basis)
        squared = (2 * model.intercepts[0] + model.squared_norms[0] / total) / total
        self.radius_ = math.sqrt(max(squared, 0.0))
        self._level_ = float(np.vecdot(model.coefficients[0], diagonal)) / 2

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.offset_ += self._level_

    def _warn_about(self, model: Model, data: Dataset) -> None:
        if abs(self.certificate_.primal) > _POINT * abs(self._level_ / model.diagonal_factor):
            return super()._warn_about(model, data)
        return warn(
            "The ball is a point: in the kernel's space the rows are equal, as far as float64 can "
            "tell. Check that the columns of X vary and are scaled, and that gamma is not tiny."
        )
