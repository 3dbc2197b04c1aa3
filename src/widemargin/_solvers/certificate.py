"""The record of how close a fit came to the optimum."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self, TypeAlias

from widemargin._lazy import public

Status: TypeAlias = Literal["optimal", "indefinite", "precision", "max_iter", "max_time", "stopped"]

# From the best outcome to the worst.
_VERDICTS: dict[Status, str] = {
    "optimal": "Optimal",
    "indefinite": "Stationary, but the kernel is indefinite, so a better solution may exist",
    "precision": "Not shown optimal, since float64 cannot resolve this problem any further",
    "max_iter": "Not shown optimal, since the fit reached max_iter",
    "max_time": "Not shown optimal, since the fit reached max_time",
    "stopped": "Not shown optimal, since the solution stops short of the tolerance",
}


@public("widemargin")
@dataclass(frozen=True, kw_only=True)
class Certificate:
    """How close a fit is to the optimum, which lies between `dual` and `primal`.

    Attributes
    ----------
    status : str
        "optimal"; "indefinite" for a stationary point under an indefinite kernel; or why the fit
        ended early: "max_iter", "max_time", "stopped" or "precision".
    converged : bool
        Whether the tolerance was met: true for "optimal" and "indefinite".
    primal : float
        The objective of the fitted model.
    dual : float
        A lower bound on the objective of any model.
    relative_gap : float
        ``(primal - dual) / max(abs(primal), abs(dual))``. NaN under an indefinite kernel.
    kkt_violation : float
        The largest violation of the optimality conditions.
    parts : tuple of Certificate
        One per binary problem. The whole sums their objectives and takes their worst violation.
    caveat : str
        What the verdict rests on, when that is more than the data.
    """

    status: Status
    primal: float
    dual: float
    relative_gap: float
    kkt_violation: float
    parts: tuple["Certificate", ...] = ()
    caveat: str = ""

    @property
    def converged(self) -> bool:
        return self.status in ("optimal", "indefinite")

    def __str__(self) -> str:
        evidence = f"the KKT violation is {self.kkt_violation:.2g}"
        if not math.isnan(self.relative_gap):
            evidence = (
                f"the objective {self.primal:.6g} is within a relative {self.relative_gap:.2g} "
                f"of the best possible, and {evidence}"
            )
        scope = f" ({len(self.parts)} binary problems)" if len(self.parts) > 1 else ""
        caveat = f", {self.caveat}" if self.caveat else ""
        return f"{_VERDICTS[self.status]}{scope}: {evidence}{caveat}."

    __repr__ = __str__

    def __getstate__(self) -> dict[str, Any]:
        return asdict(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, parts=tuple(map(self._from_state, state["parts"])))

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        certificate = cls.__new__(cls)
        certificate.__setstate__(state)
        return certificate


def relative_gap(gap: float, dual: float) -> float:
    """Return a duality gap as a share of the larger of the two objectives."""
    scale = max(abs(dual), abs(dual + gap))
    return gap / scale if 0 < scale < math.inf else gap


def widened(found: Certificate, cost: float) -> Certificate:
    """Return a certificate for the same model after a change that costs at most so much."""
    gap = found.relative_gap * max(abs(found.primal), abs(found.dual)) + cost
    return replace(found, primal=found.primal + cost, relative_gap=relative_gap(gap, found.dual))


def combine(parts: Sequence[Certificate], caveat: str = "") -> Certificate:
    """Return the certificate of a model made of one or more binary problems."""
    primal, dual = sum(part.primal for part in parts), sum(part.dual for part in parts)
    # Each part knows its gap more exactly than the difference of its objectives does.
    gap = sum(part.relative_gap * max(abs(part.primal), abs(part.dual)) for part in parts)
    return Certificate(
        status=max((part.status for part in parts), key=list(_VERDICTS).index),
        primal=primal,
        dual=dual,
        relative_gap=parts[0].relative_gap if len(parts) == 1 else relative_gap(gap, dual),
        kkt_violation=max(part.kkt_violation for part in parts),
        parts=tuple(parts),
        caveat=caveat,
    )
