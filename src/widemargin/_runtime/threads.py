"""How many threads native loops may use, and independent jobs side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import threadpoolctl

from widemargin import __version__, _native
from widemargin._runtime.machine import usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")

_granted: ContextVar[int | None] = ContextVar("threads", default=None)


def current() -> int:
    """Return the number of threads that the calling code may use."""
    return _granted.get() or max(1, min(_native.get_thread_limit(), usable_cores()))


@contextmanager
def limit(n_threads: int | None) -> Iterator[int]:
    """Grant `n_threads` to the enclosed code. None keeps the grant; -1 is every core."""
    count = current() if n_threads is None else int(n_threads)
    if count < 0:
        count = max(1, usable_cores() + 1 + count)
    token = _granted.set(count)
    try:
        yield count
    finally:
        _granted.reset(token)


def map_jobs(
    function: Callable[[Job], Result], jobs: Sequence[Job], cancel: Callable[[], None]
) -> list[Result]:
    """Run jobs side by side, in the order given, dividing the granted threads among them.

    After an error or Ctrl-C, `cancel` is called so that running jobs end at their next check.
    """
    workers = min(current(), len(jobs))
    if workers <= 1:
        return [function(job) for job in jobs]
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(workers, "widemargin", _granted.set, (current() // workers,))
    try:
        return list(executor.map(function, jobs))
    except BaseException:
        cancel()
        raise
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


class _Controller(threadpoolctl.LibController):
    """Lets `threadpoolctl.threadpool_limits` see and limit the native pool."""

    user_api = "widemargin"
    internal_api = "widemargin"
    filename_prefixes = ("_native",)
    check_symbols = ("widemargin_get_thread_limit",)

    def get_num_threads(self) -> int:
        return _native.get_thread_limit()

    def set_num_threads(self, num_threads: int) -> None:
        _native.set_thread_limit(num_threads)

    def get_version(self) -> str:
        return __version__


def _initial_limit() -> int:
    """Follow OMP_NUM_THREADS, which joblib and Dask set in their workers."""
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return (int(requested) if requested.isdigit() else 0) or usable_cores()


_native.set_thread_limit(_initial_limit())
threadpoolctl.register(_Controller)
