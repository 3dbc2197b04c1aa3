"""The memory budget for stored kernel values, and arrays laid out for vector loops."""

import numpy as np

from widemargin._runtime import threads
from widemargin._runtime.machine import room_under_limits, usable_cores, usable_memory
from widemargin._types import Array, Precision

# The share of memory that a fit on every core may fill; the rest is left to the user's data.
_DEFAULT_SHARE = 0.25

# Under a limit on the process, a cache that took all the room would starve the fit.
_MOST_OF_ROOM = 0.5

_CACHE_LINE = 64


def budget(megabytes: float | None) -> int:
    """Return the bytes that a fit may spend on stored values.

    The default shrinks with the granted threads, so that one fit per core still fits in memory.
    """
    if megabytes is not None:
        return int(min(megabytes * 2**20, usable_memory(), _MOST_OF_ROOM * room_under_limits()))
    return int(_DEFAULT_SHARE * usable_memory() * min(1, threads.current() / usable_cores()))


def aligned_rows(count: int, width: int, dtype: Precision) -> Array:
    """Return an uninitialised matrix, at least `width` wide, whose rows start on cache lines.

    A row is an odd number of lines long, so that a column does not fall into one cache set.
    """
    row_bytes = (-(-width * np.dtype(dtype).itemsize // _CACHE_LINE) | 1) * _CACHE_LINE
    raw = np.empty(count * row_bytes + _CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % _CACHE_LINE
    return raw[start : start + count * row_bytes].reshape(count, row_bytes).view(dtype)


def bordered_square(size: int, dtype: Precision) -> Array:
    """Return `aligned_rows` for a square matrix, with zeros to its right and in a row below it."""
    matrix = aligned_rows(size + 1, size + 1, dtype)
    matrix[:, size:] = matrix[size] = 0
    return matrix
