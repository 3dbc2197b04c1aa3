"""Which estimator fits a kernel to so many rows.

Squared loss estimates means and probabilities, which the hinge does not, so the least-squares
machines are used wherever they are affordable. Without a kernel, the squared hinge does better.
"""

from dataclasses import dataclass
from typing import Any

from widemargin._estimators.least_squares import LSSVC, LSSVR
from widemargin._estimators.linear_svc import LinearSVC
from widemargin._estimators.linear_svr import LinearSVR
from widemargin._estimators.nystrom import NystromSVC, NystromSVR
from widemargin._estimators.svc import SVC
from widemargin.kernels import Kernel, Linear

# The most rows for a factorisation, and for any exact fit under a kernel.
FACTORISED, _EXACT = 15_000, 100_000

_LANDMARKS = 2000

# Megabytes for the preconditioner of conjugate gradients. A larger one costs more than it saves.
_PRECONDITIONER = 400

# As shares of the targets' spread: the tolerance, and for the tube its width and a usual residual.
_TOL, _EPSILON, _RESIDUAL = 1e-3, 0.02, 0.3


@dataclass(frozen=True, kw_only=True)
class Machines:
    """`n_classes` is 1 for regression, and then `spread` is the targets' standard deviation."""

    n_classes: int
    class_weight: Any
    has_idle_classes: bool
    spread: float
    seed: int

    def make(self, kernel: Kernel, C: float, n_rows: int) -> Any:
        """Return an unfitted estimator. `C` is that of the squared loss."""
        is_large = n_rows > FACTORISED
        # LinearSVC would keep a class that has no weight, as no other does.
        if isinstance(kernel, Linear) and not self.has_idle_classes:
            return self._linear(C / 2)
        if n_rows > _EXACT:
            return self._bounded(kernel, C)
        if is_large and self.n_classes > 2:  # Pairs of classes are far smaller problems.
            return SVC(kernel=kernel, C=C, class_weight=self.class_weight)
        shared: Any = {
            "kernel": kernel,
            "C": C,
            "cache_size": _PRECONDITIONER if is_large else None,
        }
        if self.n_classes > 1:
            return LSSVC(**shared, class_weight=self.class_weight, probability=False)
        return LSSVR(**shared, tol=_TOL * max(1.0, self.spread))

    def _linear(self, C: float) -> Any:
        if self.n_classes > 1:
            return LinearSVC(C=C, class_weight=self.class_weight, penalize_intercept=False)
        return LinearSVR(C=C, loss="squared_epsilon_insensitive", penalize_intercept=False)

    def _bounded(self, kernel: Kernel, C: float) -> Any:
        shared: Any = {"kernel": kernel, "n_components": _LANDMARKS, "random_state": self.seed}
        if self.n_classes > 1:
            return NystromSVC(**shared, C=C, class_weight=self.class_weight)
        return NystromSVR(**shared, C=C * _RESIDUAL * self.spread, epsilon=_EPSILON * self.spread)
