"""The record of how close a fit came to the optimum."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from widemargin._lazy import public
from widemargin._solvers.tolerance import STATUSES, Measures, Status, relative_gap
from widemargin._types import Array

ASSUMPTION = "assuming that the kernel is positive semidefinite"

_VERDICTS: dict[Status, str] = {
    "optimal": "Optimal",
    "indefinite": "Stationary, but the kernel is indefinite, so a better solution may exist",
    "precision": "Not shown optimal, since float64 cannot resolve this problem any further",
    "max_iter": "Not shown optimal, since the fit reached max_iter",
    "max_time": "Not shown optimal, since the fit reached max_time",
    "stopped": "Not shown optimal, since the solution stops short of the tolerance",
}


class _Parts:
    """Parts may be given as a table, and are made when first read: a million objects take seconds.

    A row has the place of the status in `STATUSES`, and then the four figures.
    """

    def __set__(self, whole: Any, parts: Any) -> None:
        vars(whole)["parts"] = parts

    def __get__(self, whole: Any, owner: type | None = None) -> tuple["Certificate", ...]:
        given = () if whole is None else vars(whole)["parts"]
        if not isinstance(given, np.ndarray):
            return given
        if "_made" not in vars(whole):
            vars(whole)["_made"] = tuple(
                Certificate(
                    status=STATUSES[int(status)],
                    primal=primal,
                    dual=dual,
                    relative_gap=gap,
                    kkt_violation=violation,
                )
                for status, primal, dual, gap, violation in given.tolist()
            )
        return vars(whole)["_made"]  # type: ignore[no-any-return]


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
    parts: tuple["Certificate", ...] = _Parts()  # type: ignore[assignment]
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
        count = len(vars(self)["parts"])
        scope = f" ({count} binary problems)" if count > 1 else ""
        caveat = f", {self.caveat}" if self.caveat else ""
        return f"{_VERDICTS[self.status]}{scope}: {evidence}{caveat}."

    __repr__ = __str__

    def _state(self) -> dict[str, Any]:
        """Return the stored form. These names are the format, whatever the fields are called."""
        return {
            "status": self.status,
            "primal": self.primal,
            "dual": self.dual,
            "relative_gap": self.relative_gap,
            "kkt_violation": self.kkt_violation,
            "parts": vars(self)["parts"],
            "caveat": self.caveat,
        }

    def __getstate__(self) -> dict[str, Any]:
        return self._state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(parts := state["parts"], tuple):  # Format 1 has the state of each.
            found = (self._from_state(x) if isinstance(x, dict) else x for x in parts)
            vars(self)["parts"] = tuple(found)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        certificate = cls.__new__(cls)
        certificate.__setstate__(state)
        return certificate


def certificate_of(found: Measures, status: Array, caveat: str = "") -> Certificate:
    """Return the certificate of a model, given the measures and status of each of its problems."""
    shares = np.where(found.indefinite, np.nan, found.relative_gap)
    table = np.column_stack([status, found.primal, found.dual, shares, found.violation])
    with np.errstate(invalid="ignore"):
        primal, dual, gap = (float(np.sum(part)) for part in (found.primal, found.dual, found.gap))
    return Certificate(
        status=STATUSES[int(table[:, 0].max())],
        primal=primal,
        dual=dual,
        relative_gap=math.nan if np.any(found.indefinite) else relative_gap(gap, dual),
        kkt_violation=float(table[:, 4].max()),
        parts=table,  # type: ignore[arg-type]
        caveat=caveat,
    )
