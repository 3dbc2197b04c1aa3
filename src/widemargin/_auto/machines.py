"""Which estimator fits a kernel to so many rows.

Squared loss estimates means and probabilities, which the hinge and the tube do not. That matters
most where the targets are noisy, and there conjugate gradients solve a large system quickly. Where
they are not, the hinge is as accurate and up to a hundred times faster. Between two classes
the squared hinge estimates probabilities too, and it ranks better, since it does not penalise
rows beyond the margin.
"""

from dataclasses import dataclass
from typing import Any

from widemargin._estimators.least_squares import LSSVC, LSSVR
from widemargin._estimators.linear_svc import LinearSVC
from widemargin._estimators.linear_svr import LinearSVR
from widemargin._estimators.nystrom import NystromSVC, NystromSVR
from widemargin._estimators.svc import SVC
from widemargin._estimators.svr import SVR
from widemargin._model.pairs import MANY_CLASSES
from widemargin.kernels import Kernel, Linear

# The most rows for a Cholesky factorisation, for conjugate gradients, and for any exact kernel fit.
# At the last number, an exact fit takes about as long as a Nystrom one.
FACTORISED, _ITERATED, _EXACT = 15_000, 100_000, 300_000

# Targets count as noisy if the mean leverage of a least-squares fit to a sample is below this.
_NOISY = 0.12

# The landmarks of a Nystrom model, which bound its time and memory.
_LANDMARKS = 2000

# Megabytes for the preconditioner of conjugate gradients. A larger one costs more than it saves.
_PRECONDITIONER = 400

# The estimators' default, which is scaled up for targets that vary by more than 1.
_TOL = 1e-3


@dataclass(frozen=True, kw_only=True)
class Machines:
    """`n_classes` is 1 for regression, and then `spread` is the targets' standard deviation.

    If `all_rows` are beyond a factorisation, the choice needs the mean `leverage` of a
    least-squares fit to a sample, and the root mean square of its held-out `residual`.
    """

    n_classes: int
    class_weight: Any
    has_idle_classes: bool
    all_rows: int
    spread: float
    seed: int
    leverage: float = 1.0
    residual: float = 1.0

    def make(self, kernel: Kernel, C: float, n_rows: int) -> Any:
        """Return an unfitted estimator. `C` is that of the squared loss."""
        has_classes, shared = self.n_classes > 1, dict[str, Any](C=C)
        if has_classes:
            shared["class_weight"] = self.class_weight
        # LinearSVC would keep a class that has no weight, as no other does.
        if isinstance(kernel, Linear) and not self.has_idle_classes:
            shared |= {"C": C / 2, "penalize_intercept": False}
            loss = "squared_epsilon_insensitive"
            return LinearSVC(**shared) if has_classes else LinearSVR(**shared, loss=loss)
        shared["kernel"], tol = kernel, _TOL * max(1.0, self.spread)
        if self.n_classes == 2 and self.all_rows <= FACTORISED:
            shared["C"] = C / 2
            return SVC(**shared, loss="squared_hinge")
        # With several classes, one-vs-one gives far smaller problems than one-vs-rest.
        is_noisy = self.leverage < _NOISY and self.n_classes <= 2
        # Among hundreds, though, pairs have too few rows for their probabilities to mean anything.
        if n_rows <= (_ITERATED if is_noisy else FACTORISED) or self.n_classes > MANY_CLASSES:
            shared["cache_size"] = _PRECONDITIONER if is_noisy and n_rows > FACTORISED else None
            return LSSVC(**shared, probability=False) if has_classes else LSSVR(**shared, tol=tol)
        if not has_classes:  # A usual residual then pulls about as hard as under squared loss.
            shared |= {"C": 2 * C * self.residual, "epsilon": self.residual / 2}
        if n_rows <= _EXACT:
            return SVC(**shared) if has_classes else SVR(**shared, tol=tol)
        bounded = NystromSVC if has_classes else NystromSVR
        return bounded(**shared, n_components=_LANDMARKS, random_state=self.seed)
