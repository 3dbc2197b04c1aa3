"""The status of a model whose objectives `verify` has recomputed."""

from widemargin._solvers.certificate import Certificate
from widemargin._solvers.tolerance import Status, relative_gap

# The rounding of a score as a share of the sizes of its terms, kernel values' errors included.
SCORE_ROUNDING = 1e-12

# The two objectives are long sums, so their relative difference is known no better than this.
_GAP_ROUNDING = 1e-12


def by_gap(primal: float, dual: float, violation: float, tol: float, blur: float) -> Certificate:
    """Judge a model by its gap alone. `blur` is what rounding may have added to that gap."""
    primal, dual = float(primal), float(dual)
    gap = relative_gap(max(primal - dual, 0.0), dual)
    status: Status = "optimal"
    if not gap <= tol + _GAP_ROUNDING:
        status = "precision" if within_rounding(primal, dual, tol, blur) else "stopped"
    return Certificate(
        status=status,
        primal=primal,
        dual=dual,
        relative_gap=gap,
        kkt_violation=max(float(violation), 0.0),
    )


def within_rounding(primal: float, dual: float, tol: float, blur: float) -> bool:
    """Tell whether the relative gap would be within `tol` but for `blur`."""
    return bool(relative_gap(max(float(primal - dual - blur), 0.0), dual) <= tol)
