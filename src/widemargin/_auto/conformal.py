"""Split conformal intervals (Lei, G'Sell, Rinaldo, Tibshirani and Wasserman, 2018)."""

import math

import numpy as np

from widemargin._types import Floats

# In floating point, 10 x 0.7 can exceed 7.
_ROUNDING = 1e-9


def intervals(predicted: Floats, errors: Floats, coverage: float) -> Floats:
    """Return the bounds (rows, 2)."""
    return np.asarray(predicted[:, None] + half_width(errors, coverage) * np.array([-1, 1]))


def half_width(errors: Floats, coverage: float) -> float:
    """Return the half-width of every interval, from the absolute `errors` of n held-out rows.

    A new row's error is equally likely to take any of the n + 1 ranks among them.
    """
    rank = max(1, math.ceil((len(errors) + 1) * coverage - _ROUNDING))
    if rank > len(errors):
        needed = math.ceil(coverage / (1 - coverage) - _ROUNDING)
        raise ValueError(
            f"An interval of {coverage:g} needs {needed:,} held-out rows, and this model had "
            f"{len(errors):,}. Ask for at most {1000 * len(errors) // (len(errors) + 1) / 1000}, "
            "or have more rows scored in training."
        )
    return float(np.sort(errors)[rank - 1])
