"""Keeps BLAS from competing with our threads, changing a result's bits, or ending the process."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

import threadpoolctl

from widemargin._runtime.machine import room_under_limits

# The largest work buffer among the usual builds of OpenBLAS, and a margin.
_BUFFER_BYTES = 132 << 20

_ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
_APPLE_SINGLE_THREADED = 1


@contextmanager
def single_threaded() -> Iterator[None]:
    claim = object()
    try:
        _hold.take(claim)
        with accelerate_held():
            yield
    finally:
        _hold.drop(claim)


@contextmanager
def accelerate_held() -> Iterator[None]:
    """Hold Apple's BLAS, which threadpoolctl cannot, to one thread. Its setting is per thread."""
    if (library := _accelerate()) is None:
        yield
        return
    earlier = library.BLASGetThreading()
    try:
        library.BLASSetThreading(_APPLE_SINGLE_THREADED)
        yield
    finally:
        library.BLASSetThreading(earlier)


@cache
def _accelerate() -> Any:
    """Return the library if it can be limited, as it can from macOS 15 on."""
    library = ctypes.CDLL(_ACCELERATE) if sys.platform == "darwin" else None
    return library if hasattr(library, "BLASSetThreading") else None


def reserve_buffers() -> None:
    """Have each loaded BLAS take its work buffer now, or raise MemoryError.

    OpenBLAS takes it on first use and keeps it. If that fails, it exits or tries for ever.
    """
    for module in ("numpy.linalg", "scipy.linalg"):
        if module in sys.modules:
            _reserve_buffer(module)


@cache
def _reserve_buffer(module: str) -> None:
    if (room := room_under_limits()) < _BUFFER_BYTES:
        raise MemoryError(
            f"The process's memory limit leaves {room / 2**20:.0f} MB, and BLAS may need "
            f"{_BUFFER_BYTES >> 20} MB to start. Raise the limit (ulimit -v or -d)."
        )
    import_module(module).cholesky([[1.0]])


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own)

    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
    # After a fork, setting a limit restarts OpenBLAS's threads, which take any buffer that is idle.
    _set_limits({library: library.num_threads for library in libraries})
    _reserve_buffer.cache_clear()
    reserve_buffers()
    return list(libraries)


def _set_limits(limits: dict[Any, int]) -> None:
    for library, count in limits.items():
        library.set_num_threads(count)
        # Newer threadpoolctl would now ignore every other thread, such as the one to lift this.
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread()


class _Hold:
    """The limit may hold for the whole process, so only the last claim to be dropped lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._threads: dict[object, int] = {}
        self._earlier: dict[Any, int] = {}

    def take(self, claim: object) -> None:
        with self.lock:
            thread = threading.get_ident()
            nested = thread in self._threads.values()
            self._threads[claim] = thread
            if not nested:
                self._earlier = self._earlier or {lib: lib.num_threads for lib in _libraries()}
                _set_limits(dict.fromkeys(self._earlier, 1))

    def drop(self, claim: object) -> None:
        with self.lock:
            self._threads.pop(claim, None)
            if not self._threads:
                _set_limits(self._earlier)
                self._earlier = {}

    def resume_in_child(self) -> None:
        """Drop the claims of the threads that a fork has left behind."""
        self.lock.release()
        for claim, thread in list(self._threads.items()):
            if thread != threading.get_ident():
                self.drop(claim)


_hold = _Hold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold.lock.acquire,
        after_in_parent=_hold.lock.release,
        after_in_child=_hold.resume_in_child,
    )
