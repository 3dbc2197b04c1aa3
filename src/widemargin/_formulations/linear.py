"""The objectives of `LinearSVC` and `LinearSVR`, and those confined to some landmarks."""

from dataclasses import dataclass

from widemargin._formulations.formulation import Formulation
from widemargin._formulations.tasks import Tasks
from widemargin._solvers.tolerance import Tolerance


@dataclass(frozen=True, kw_only=True)
class LinearLoss(Formulation):
    """min penalty(w) + C sum_i weight_i e_i, or e_i^2 if `squared`, solved for w itself.

    Attributes
    ----------
    epsilon : float, optional
        The excess e is max(0, |y - f(x)| - epsilon), or without one max(0, 1 - y f(x)).
    l1 : bool
        Whether the penalty is the sum of abs(w), rather than |w|^2 / 2.
    bias : float
        The constant feature whose weight gives the intercept; 0 for none.
    free_intercept : bool
        Whether that weight is left out of the penalty. The bias is then 1.
    """

    C: float
    epsilon: float | None = None
    squared: bool = False
    l1: bool = False
    bias: float = 1.0
    free_intercept: bool = True

    def tolerance(self, tasks: Tasks, tol: float) -> Tolerance:
        return Tolerance.of_gap(tol)


@dataclass(frozen=True, kw_only=True)
class CrammerSinger(LinearLoss):
    """min |W|^2 / 2 + C sum_i weight_i max_k ([k is not y_i] + f_k(x_i) - f_y(x_i))."""
