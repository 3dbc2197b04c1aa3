"""The memory budget for stored kernel values, and arrays laid out for vector loops."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from widemargin._runtime import threads
from widemargin._runtime.machine import room_under_limits, usable_cores, usable_memory
from widemargin._types import Array, Precision

# The share of memory that a fit on every core may fill; the rest is left to the user's data.
_DEFAULT_SHARE = 0.25

# Under a limit on the process, a cache that took all the room would starve the fit.
_MOST_OF_ROOM = 0.5

_CACHE_LINE = 64

# Matrices from this size on are recycled, and at most this many bytes wait for their next use.
_LEAST_RECYCLED, _MOST_SPARE = 2**20, 2**29

# By size. Each change is one operation on a list or a dict, so no thread or finaliser needs a lock.
_spare: dict[int, list[Array]] = {}
_rooms: list[int] = []


def budget(megabytes: float | None) -> int:
    """Return the bytes that a fit may spend on stored values.

    The default shrinks with the granted threads, so that one fit per core still fits in memory.
    """
    if megabytes is not None:
        return int(min(megabytes * 2**20, usable_memory(), _MOST_OF_ROOM * room_under_limits()))
    return int(_DEFAULT_SHARE * usable_memory() * min(1, threads.current() / usable_cores()))


@contextmanager
def recycling(budget: int) -> Iterator[None]:
    """Let `aligned_rows` reuse the memory of matrices that are gone, up to a share of a budget.

    The first touch of new memory costs as much as the kernel values that fill it.
    """
    _rooms.append(room := min(budget // 4, _MOST_SPARE))
    try:
        yield
    finally:
        _rooms.remove(room)
        if not _rooms:
            _spare.clear()


def _bytes(count: int) -> Array:
    size = 1 << int(count).bit_length()
    if not _LEAST_RECYCLED <= size <= max(_rooms, default=0):
        return np.empty(count, np.uint8)
    try:
        memory = _spare[size].pop()
    except LookupError:
        memory = np.empty(size, np.uint8)
    loan = np.frombuffer(memory.data, np.uint8, count)  # Every view of it keeps it alive.
    weakref.finalize(loan, _take_back, memory)
    return loan


def _take_back(memory: Array) -> None:
    held = sum(size * len(arrays) for size, arrays in list(_spare.items()))
    if held + len(memory) <= max(_rooms, default=0):
        _spare.setdefault(len(memory), []).append(memory)


def padded_width(width: int, dtype: Precision) -> int:
    """Return that of an odd number of cache lines, so that a column is not all in one cache set."""
    per_line = _CACHE_LINE // np.dtype(dtype).itemsize
    return (-(-width // per_line) | 1) * per_line


def aligned_rows(count: int, width: int, dtype: Precision) -> Array:
    """Return an uninitialised matrix of the `padded_width`, whose rows start on cache lines."""
    row_bytes = padded_width(width, dtype) * np.dtype(dtype).itemsize
    raw = _bytes(count * row_bytes + _CACHE_LINE)
    start = -raw.__array_interface__["data"][0] % _CACHE_LINE
    return raw[start : start + count * row_bytes].reshape(count, row_bytes).view(dtype)


def bordered_square(size: int, dtype: Precision) -> Array:
    """Return `aligned_rows` for a square matrix, with room for another row and column."""
    return aligned_rows(size + 1, size + 1, dtype)
