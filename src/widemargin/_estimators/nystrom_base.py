"""What `NystromSVC` and `NystromSVR` share."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.callback import CallbackSupportMixin
from sklearn.exceptions import ConvergenceWarning

from widemargin import _arguments as rules
from widemargin._data import Rows, as_rows
from widemargin._data.dataset import Dataset
from widemargin._estimators import kernel_choice
from widemargin._estimators.base import COMMON_RULES, warn
from widemargin._estimators.landmark_model import KERNEL_RULE, LandmarkModel
from widemargin._estimators.monitor import warn_unless_converged
from widemargin._fit.nystrom import NystromMachine, Plan, train_nystrom
from widemargin._formulations.linear import LinearLoss
from widemargin._model.model import Model
from widemargin._runtime import memory
from widemargin._solvers.control import Control
from widemargin._types import Floats

# Bytes: room for half a million rows at the default rank, which is the band of ten million.
_DEFAULT_BUDGET = 2**31


class NystromModel(CallbackSupportMixin, LandmarkModel):
    """A kernel machine whose functions are sums over a fixed number of landmarks."""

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

    def _map_scores(self, X: Any, function: Callable[[Floats], Floats]) -> Floats:
        """Apply `function` to batches of scores, of shape (functions, rows)."""
        return self._map_sums(X, lambda sums: function((sums + self.intercept_).T))

    def _formulation(self) -> LinearLoss:
        """On the landmarks' features the machine is a linear one, with a free intercept."""
        epsilon = None if is_classifier(self) else float(self.epsilon)
        return LinearLoss(C=float(self.C), epsilon=epsilon)

    @property
    def _model(self) -> Model:
        """Made from the attributes each time, since users may assign to them."""
        count = len(self.landmark_coef_)
        return Model(
            kernel=self.kernel_,
            n_classes=len(self.classes_) if is_classifier(self) else 1,
            basis=as_rows(self.landmarks_),
            support=self.landmark_indices_,
            coefficients=self.landmark_coef_,
            multipliers=self.multipliers_,
            intercepts=self.intercept_,
            squared_norms=np.full(count, np.nan),
            iterations=np.full(count, self.n_iter_),
            certificate=self.certificate_,
        )

    def _plan(self, control: Control) -> Plan:
        budget = memory.budget(self.cache_size)
        return Plan(
            rank=int(self.n_components),
            c=float(self.C),
            epsilon=float(self.epsilon) if hasattr(self, "epsilon") else None,
            gap=float(self.tol),
            budget=min(budget, _DEFAULT_BUDGET) if self.cache_size is None else budget,
            control=control,
            rng=self._generator(),
            probability=bool(getattr(self, "probability", False)),
        )

    def _train(self, data: Dataset, control: Control) -> None:
        kernel = kernel_choice.chosen_kernel(self)._resolved(data.rows, data.weights)
        self._adopt(train_nystrom(kernel, data, self._plan(control)))

    def _adopt(self, machine: NystromMachine) -> None:
        landmarks = machine.landmarks
        self._keep(landmarks.kernel, landmarks.rows, landmarks.indices, machine.coefficients)
        self.intercept_, self.multipliers_ = machine.intercepts, machine.multipliers.data
        self.certificate_, self.n_iter_ = machine.certificate, int(machine.iterations.max())
        advice = {
            "max_iter": f"The fit ended at max_iter={self.max_iter}. Raise it.",
            "max_time": f"The fit ended at max_time={self.max_time}. Raise it, or lower "
            "n_components.",
            "stopped": "A callback stopped the fit.",
        }
        if machine.cramped:
            advice["precision"] = (
                "The fit stalled, perhaps because more rows lie on the margin than cache_size "
                "holds. Raise cache_size or tol."
            )
        if machine.certificate.status in advice:
            warn(f"{advice[machine.certificate.status]} {machine.certificate}", ConvergenceWarning)
        else:
            warn_unless_converged(self, machine.certificate)
