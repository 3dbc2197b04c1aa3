"""What `NystromSVC` and `NystromSVR` share."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier

from widemargin import _arguments as rules
from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._estimators import kernel_choice
from widemargin._estimators.base import COMMON_RULES
from widemargin._estimators.landmark_model import KERNEL_RULE, LandmarkModel
from widemargin._estimators.modelled import Certified
from widemargin._estimators.monitor import warn_unless_converged
from widemargin._fit.nystrom import Plan, fit_nystrom
from widemargin._formulations.linear import LinearLoss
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

    def _training_rows(self, X: Any) -> Rows:
        return kernel_choice.training_rows(self, X, kernel_choice.chosen_kernel(self))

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
