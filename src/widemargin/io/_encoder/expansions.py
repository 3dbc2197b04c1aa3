"""One number as several columns: the pieces of its range, and a date's place in the calendar.

The values are a column of shape (rows, 1). Only operators and ufuncs touch them, so that an export
can trace the same formulas.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._types import Floats

# Knots are evenly spaced in a blend of a value's rank and its size, so that long tails get some
# too. This is the weight of the size.
_VALUE_SHARE = 0.5

# In that blend, values level off at this many standard deviations.
_SOFT_LIMIT = 3


def knots_of(scaled: Floats, pieces: int) -> list[float]:
    """Return at most `pieces` + 1 rising values of a column, from its least to its greatest."""
    values, counts = np.unique(scaled, return_counts=True)
    if len(values) <= pieces + 1:
        return values.tolist()  # type: ignore[no-any-return]
    z = scaled / np.abs(values).max()
    z = (values / np.abs(values).max() - z.mean()) / z.std()
    counts = np.minimum(counts, len(scaled) / pieces)  # One common value needs only one knot.
    ranks, soft = np.cumsum(counts) - counts / 2, z / np.hypot(1, z / _SOFT_LIMIT)
    places = (1 - _VALUE_SHARE) * _from_0_to_1(ranks) + _VALUE_SHARE * _from_0_to_1(soft)
    inner = np.searchsorted(places, np.arange(1, pieces) / pieces)
    return np.unique(values[np.r_[0, inner, -1]]).tolist()  # type: ignore[no-any-return]


def _from_0_to_1(rising: Floats) -> Floats:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0]))


def ramps(values: Any, knots: list[float]) -> Any:
    """Return a column for each piece, which rises from 0 to 1 between its two knots."""
    return np.minimum(np.maximum((values - np.array(knots[:-1])) / np.diff(knots), 0.0), 1.0)


@dataclass(frozen=True)
class Cycle:
    """A `period` in days with evenly spaced `points`, the first `start` days after 1970-01-01."""

    period: float
    start: float
    points: tuple[str, ...]
    whole_days: bool = False

    def nearness(self, days: Any) -> Any:
        """Return a column for each point: 1 at that point, falling to 0 at its two neighbours."""
        count, days = len(self.points), np.floor(days) if self.whole_days else days
        turns = (days - self.start) / self.period - np.arange(count) / count
        return np.maximum(1.0 - count * np.abs(turns - np.floor(turns + 0.5)), 0.0)

    def shows_in(self, days: Floats) -> bool:
        """Tell whether dates cover the period twice, and do not all fall on one point of it."""
        return bool(
            np.ptp(days) >= 2 * self.period and np.ptp(self.nearness(days), axis=0).max() > 0.5
        )


_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
CYCLES = {
    "month": Cycle(365.2425, 15, _MONTHS),
    "weekday": Cycle(7, 4, ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"), whole_days=True),
    "hour": Cycle(1, 0, tuple(map(str, range(0, 24, 2)))),
}


def expanded(coding: dict[str, Any], filled: Any, gaps: Any) -> list[Any]:
    """Return the blocks of columns of a numeric coding. `gaps` is 1 where a value was filled in."""
    held = filled
    if coding.get("clipped"):
        held = np.minimum(np.maximum(filled, coding["range"][0]), coding["range"][1])
    scaled = (held - np.array(coding["center"])) / np.array(coding["spread"])
    blocks = [ramps(scaled, coding["knots"]) if "knots" in coding else scaled]
    blocks += [CYCLES[name].nearness(filled) for name in coding.get("cycles", ())]
    return blocks + [gaps] * coding.get("marked", False)
