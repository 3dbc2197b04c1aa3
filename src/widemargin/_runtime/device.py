"""A device as the array API standard shows it: transfers, a budget of memory, exact products."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

import numpy as np

from widemargin._runtime import memory
from widemargin._types import Array, Indices, Precision

# An array of any library that follows the standard.
DeviceArray: TypeAlias = Any

# The share of a device's free memory that one fit or prediction may fill by default.
_DEFAULT_SHARE = 0.5

# A tile and its temporaries take this many bytes for each value, and this share of the budget.
_TILE_BYTES, _TILE_SHARE = 32, 0.25

# The values in a tile: with fewer, a call's fixed cost is all the time; more hide no more of it.
_SMALLEST_TILE, _LARGEST_TILE = 1 << 16, 1 << 25

# Matrices of this size are large enough for a library to multiply them on its tensor cores.
_PROBE = 128

# Calls take turns, as they would in a GPU's queue, so only one tile is in memory at a time.
_turn = threading.RLock()


def is_on_device(X: Any) -> bool:
    """Tell whether X is an array outside the host's memory. One in it is read as NumPy's are."""
    if _is_on_host(X):
        return False
    import array_api_compat

    return bool(array_api_compat.is_array_api_obj(X))


def _is_on_host(X: Any) -> bool:
    if str(getattr(X, "device", "cpu")) == "cpu" or hasattr(X, "columns"):
        return True
    try:
        np.asarray(X[:0, ...] if X.ndim else X)
    except Exception:  # Each library refuses in its own way.
        return False
    return True


def tile_values(budget: int) -> int:
    """Return how many kernel values are computed at a time."""
    return min(max(int(_TILE_SHARE * budget) // _TILE_BYTES, _SMALLEST_TILE), _LARGEST_TILE)


class Device:
    """The `place` of the array library `xp`, for one fit or prediction.

    All transfers go through `put` and `get`, and all work stands inside `working`.

    Attributes
    ----------
    exact : Device
        Where float64 is computed: this device, or the host if it has no such type.
    tile_values : int
        The size of the largest temporary array.
    room : int
        The bytes of the budget that are left for arrays that are kept.
    runs_cuda : bool
        Whether `launch` works.
    """

    runs_cuda = False

    def __init__(self, xp: Any, place: Any, megabytes: float | None = None) -> None:
        self.xp, self.place, self.name = xp, place, f"{place}"
        self.exact = self if self._has_double() else _host(megabytes)
        with self.working():
            free = self._free_memory()
            self._rounds_products = self._probe()
        budget = int(_DEFAULT_SHARE * free if megabytes is None else min(megabytes * 2**20, free))
        self.tile_values, self.room = tile_values(budget), int((1 - _TILE_SHARE) * budget)

    def computing(self, dtype: Precision) -> "Device":
        """Return the device that computes in a precision."""
        return self.exact if dtype is np.float64 else self

    def type_of(self, dtype: Precision) -> Any:
        return getattr(self.xp, dtype.__name__)

    @property
    def widest(self) -> Precision:
        return np.float64 if self.exact is self else np.float32

    @contextmanager
    def working(self) -> Iterator[None]:
        """Take the device's turn, and put its running out of memory into words."""
        with _turn, self._selected(), np.errstate(all="ignore"):
            try:
                yield
            except self._exhausted() as error:
                if error.__cause__ is not None and type(error) is MemoryError:
                    raise
                raise MemoryError(
                    f"The device {self.name} ran out of memory. It must hold X, and what "
                    "cache_size allows besides. Lower cache_size, pass X as float32, free other "
                    'arrays on it, or pass NumPy arrays with device="cpu".'
                ) from error

    def put(self, array: Array, dtype: Any = None) -> DeviceArray:
        """Copy an array to the device."""
        return self._put(np.ascontiguousarray(array, dtype))

    def put_indices(self, indices: Indices) -> DeviceArray:
        return self.put(indices, np.int32)

    def get(self, array: DeviceArray, *, passing: bool = False) -> Array:
        """Wait for an array, and copy it to the host. A `passing` one is dropped soon after."""
        return self._get(array, passing)

    def readable(self, array: DeviceArray) -> DeviceArray:
        """Return a user's array without what is its library's own, such as a gradient."""
        return array

    def take(self, array: DeviceArray, rows: DeviceArray) -> DeviceArray:
        return self.xp.take(array, rows, axis=0)

    def join(self, arrays: list[DeviceArray], axis: int = 0) -> DeviceArray:
        return arrays[0] if len(arrays) == 1 else self.xp.concat(arrays, axis=axis)

    def cast(self, array: DeviceArray, dtype: Precision) -> DeviceArray:
        return self.xp.astype(array, self.type_of(dtype), copy=False)

    def zeros(self, shape: tuple[int, ...], dtype: Precision) -> DeviceArray:
        return self.xp.zeros(shape, dtype=self.type_of(dtype), device=self.place)

    def empty(self, shape: tuple[int, ...], dtype: Precision) -> DeviceArray:
        return self.xp.empty(shape, dtype=self.type_of(dtype), device=self.place)

    def product(self, left: DeviceArray, right: DeviceArray) -> DeviceArray:
        """Return left @ right to the full precision of their type, whatever the library is set to.

        TF32 and autocast shorten float32 factors, and leave float64 alone.
        """
        if not (self._rounds_products and left.dtype == self.xp.float32):
            return left @ right
        if self.exact is not self:
            raise ValueError(
                f"The device {self.name} has no float64, and its library is set to round the "
                "factors of float32 products. Turn off autocast and reduced-precision products."
            )
        return self.cast(self.cast(left, np.float64) @ self.cast(right, np.float64), np.float32)

    def reserve(self, size: int, owner: object) -> bool:
        """Take some bytes from `room` for as long as their owner lives, if there are so many."""
        with _turn:
            if fits := size <= self.room:
                self.room -= size
                weakref.finalize(owner, self._release, size)
        return fits

    def launch(self, source: str, grid: tuple[int, int], threads: int, *arguments: Any) -> None:
        """Run the CUDA function `run` of a program, on contiguous arrays and NumPy scalars."""
        raise NotImplementedError

    def _release(self, size: int) -> None:
        self.room += size

    def _probe(self) -> bool:
        """Tell whether a float32 product loses digits, which no one setting of a library says."""
        xp, kind = self.xp, {"dtype": self.xp.float32, "device": self.place}
        digits = xp.full((_PROBE, _PROBE), 4 / 3, **kind)
        found = self.cast(digits @ xp.eye(_PROBE, **kind), np.float32)
        return bool(self.get(xp.any(found != digits)))

    def _has_double(self) -> bool:
        return "float64" in self.xp.__array_namespace_info__().dtypes(device=self.place)

    def _put(self, array: Array) -> DeviceArray:
        return self.xp.asarray(array, device=self.place, copy=True)

    def _get(self, array: DeviceArray, passing: bool) -> Array:
        host = self.xp.__array_namespace_info__().default_device()
        return np.asarray(array.to_device(host))

    def _free_memory(self) -> int:
        """The standard does not say, so a device is taken to be like the host."""
        return memory.budget(None)

    def _selected(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def _exhausted(self) -> tuple[type[Exception], ...]:
        return (MemoryError,)


class _Host(Device):
    def _put(self, array: Array) -> DeviceArray:
        return array

    def _get(self, array: DeviceArray, passing: bool) -> Array:
        return np.asarray(array)


def _host(megabytes: float | None) -> Device:
    import array_api_compat.numpy

    return _Host(array_api_compat.numpy, "cpu", megabytes)
