"""Weighted moments of rows: a row of weight k counts as k rows."""

from functools import singledispatch

import numpy as np

from widemargin import _native
from widemargin._data.storage import NumericRows, SparseRows
from widemargin._runtime import threads
from widemargin._types import Floats


@singledispatch
def squared_norms(rows: NumericRows, shift: Floats | None = None) -> Floats:
    """Return |x - shift|^2 for each row. Only dense rows can be shifted."""
    out = np.empty(len(rows))
    _native.shifted_norms(rows.native, shift, out, threads.current())
    return out


@singledispatch
def column_means(rows: NumericRows, weights: Floats) -> Floats:
    """Return the weighted mean of each column of dense rows."""
    out, used = np.zeros(rows.width), np.flatnonzero(weights)
    shares = weights[used] / weights.sum()
    _native.combine(rows.dense(), used, shares, None, out, threads.current())
    return out


@singledispatch
def variance(rows: NumericRows, weights: Floats) -> float:
    """Return the variance of all the entries together, stored or not."""
    used, entries = weights > 0, weights.sum() * rows.width
    if not isinstance(rows, SparseRows):
        # Going through one entry makes the variance of a constant table exactly zero.
        first = float(rows.take(np.flatnonzero(used)[:1]).values[0, 0])
        if not squared_norms(rows, np.full(rows.width, first))[used].any():
            return 0.0
        mean = np.full(rows.width, column_means(rows, weights).mean())
        return float((squared_norms(rows, mean)[used] * weights[used]).sum() / entries)
    counts = np.repeat(weights, np.diff(rows.starts))
    values = rows.values[: len(counts)][counts > 0].astype(np.float64)
    counts = counts[counts > 0]
    zeros = (weights * (rows.width - np.diff(rows.starts))).sum()
    if zeros == 0 and (values == values[0]).all():
        return 0.0
    centre = (counts * values).sum() / entries
    return float(((counts * (values - centre) ** 2).sum() + zeros * centre**2) / entries)
