"""What the array API standard leaves out of CuPy and PyTorch, and finding an array's device."""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from widemargin._extras import require
from widemargin._runtime.device import Device, DeviceArray, is_on_device
from widemargin._types import Array

_REMEDY = 'Or set device="cpu".'

# The status with which CUDA reports a driver that is missing or too old.
_INSUFFICIENT_DRIVER = 35


class NoGpuError(RuntimeError):
    """CuPy is installed, but cannot reach the GPU that was asked for."""


def device_of(array: DeviceArray, megabytes: float | None = None) -> Device:
    """Return the device that holds an array."""
    import array_api_compat as compat

    kind = Cupy if compat.is_cupy_array(array) else Device
    kind = Torch if compat.is_torch_array(array) else kind
    return kind(compat.array_namespace(array), compat.device(array), megabytes)


def cuda_device(name: str, megabytes: float | None = None) -> Device:
    """Return "cuda", which is CuPy's current GPU, or "cuda:N". Or else say what is missing."""
    cupy = require("cupy", extra="cuda", purpose=f"device={name!r}")
    runtime, number = cupy.cuda.runtime, name.partition(":")[2]
    try:
        count = runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        if error.status != _INSUFFICIENT_DRIVER:
            cause = f"a GPU, and the NVIDIA driver finds none ({error}). Check nvidia-smi and "
            cause += "CUDA_VISIBLE_DEVICES."
        elif runtime.driverGetVersion():
            cause = "a newer NVIDIA driver, or the build of CuPy for this one's version of CUDA."
        else:
            cause = "an NVIDIA driver, and none was found. Install one."
        raise NoGpuError(f"device={name!r} needs {cause} {_REMEDY}") from None
    if int(number or 0) >= count:
        raise NoGpuError(
            f"device={name!r} names no GPU: this machine shows {count}, numbered from 0. "
            f"Choose one of those. {_REMEDY}"
        )
    place = cupy.cuda.Device(int(number) if number else None)
    return Cupy(import_module("array_api_compat.cupy"), place, megabytes)


def is_batch_of_objects(X: Any) -> bool:
    """Tell whether X is a GPU's array that NumPy's indices can cut, for a user's own function."""
    if not is_on_device(X):
        return False
    import array_api_compat as compat

    return bool(compat.is_cupy_array(X) or compat.is_torch_array(X))


def on_host(values: Any) -> Any:
    """Return an array on a device as NumPy's, and anything else as it is."""
    if not is_on_device(values):
        return values
    device = device_of(values)
    with device.working():
        return device.get(device.readable(values))


def beside(X: DeviceArray, result: Array, *, exact: bool) -> Array:
    """Return a result on the device of X, unless that has no type for it, as for text."""
    device = device_of(X)
    held = device.xp.__array_namespace_info__().dtypes(device=device.place)
    there = result
    if result.dtype.name not in held and result.dtype.kind in "iuf":
        there = result.astype(f"{result.dtype.kind}4")
    if there.dtype.name not in held or (exact and not np.array_equal(there, result)):
        return result
    with device.working():
        return device.put(there)  # type: ignore[no-any-return]


class Cupy(Device):
    """A GPU through CuPy."""

    runs_cuda = True

    def __init__(self, xp: Any, place: Any, megabytes: float | None = None) -> None:
        self._cupy = import_module("cupy")
        super().__init__(xp, place, megabytes)
        self.name = f"cuda:{place.id}"

    def launch(self, source: str, grid: tuple[int, int], threads: int, *arguments: Any) -> None:
        _compiled(source)(grid, (threads,), arguments)

    def _has_double(self) -> bool:
        return True

    def _put(self, array: Array) -> DeviceArray:
        """`asarray` would first copy it all to pinned memory."""
        there = self._cupy.empty(array.shape, array.dtype)
        there.set(array)
        if (stream := self._cupy.cuda.get_current_stream()).ptr:
            stream.synchronize()  # Our other threads do not wait for a stream of the user's.
        return there

    def _get(self, array: DeviceArray, passing: bool) -> Array:
        """Pinned memory is several times faster to fill, and too scarce to keep."""
        empty = import_module("cupyx").empty_pinned if passing else np.empty
        return np.asarray(array.get(out=empty(array.shape, array.dtype)))

    def _free_memory(self) -> int:
        pool = self._cupy.get_default_memory_pool()
        free = self.place.mem_info[0] + pool.free_bytes()
        return int(min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free)

    def _selected(self) -> AbstractContextManager[Any]:
        return self._cupy.cuda.Device(self.place.id)  # type: ignore[no-any-return]


class Torch(Device):
    """Any device of PyTorch. On a GPU, CuPy compiles our CUDA if it is installed."""

    def __init__(self, xp: Any, place: Any, megabytes: float | None = None) -> None:
        self._torch = import_module("torch")
        self._is_gpu = place.type == "cuda"
        self.runs_cuda = self._is_gpu and not self._torch.version.hip and _has_cupy()
        super().__init__(xp, place, megabytes)

    def readable(self, array: DeviceArray) -> DeviceArray:
        array = array.detach()
        return array.float() if array.dtype == self._torch.bfloat16 else array

    def launch(self, source: str, grid: tuple[int, int], threads: int, *arguments: Any) -> None:
        cuda, own = import_module("cupy.cuda"), self._torch.cuda.current_stream(self.place)
        stream = SimpleNamespace(__cuda_stream__=lambda: (0, own.cuda_stream))
        raw = [x if isinstance(x, np.generic) else np.uintp(x.data_ptr()) for x in arguments]
        with cuda.Device(self.place.index), cuda.Stream.from_external(stream):
            _compiled(source)(grid, (threads,), tuple(raw))

    def _get(self, array: DeviceArray, passing: bool) -> Array:
        pinned = passing and self._is_gpu
        here = self._torch.empty(array.shape, dtype=array.dtype, device="cpu", pin_memory=pinned)
        return np.asarray(here.copy_(array).numpy())

    def _free_memory(self) -> int:
        if not self._is_gpu:
            return super()._free_memory()
        cuda, place = self._torch.cuda, self.place
        idle = cuda.memory_reserved(place) - cuda.memory_allocated(place)
        return int(cuda.mem_get_info(place)[0] + idle)

    def _exhausted(self) -> tuple[type[Exception], ...]:
        return MemoryError, self._torch.cuda.OutOfMemoryError


@cache
def _has_cupy() -> bool:
    """Tell whether there is a CuPy that can work in another library's stream, as 14 can."""
    try:
        return hasattr(import_module("cupy.cuda").Stream, "from_external")
    except ImportError:
        return False


@cache
def _compiled(source: str) -> Any:
    """CuPy compiles it at its first launch, and keeps the result on disk."""
    return import_module("cupy").RawKernel(source, "run", ("--std=c++17",))
