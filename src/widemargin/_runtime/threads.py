"""How many threads native loops may use, and independent jobs side by side."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

import threadpoolctl

from widemargin import __version__, _native
from widemargin._runtime import blas
from widemargin._runtime.machine import room_under_limits, usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")

# Twice what a thread may map: a stack, a heap and the buffers of two BLAS libraries. Short of
# those, Python and OpenBLAS hang or exit rather than raise.
_THREAD_ROOM = 2 * (200 << 20)

# Four times the stack of a native thread, so that the stacks leave most of the room to the fit.
_STACK_ROOM = 32 << 20

# Seconds between looks for Ctrl-C, which on Windows does not end a wait.
_SIGNAL_INTERVAL = 0.1

_granted: ContextVar[int | None] = ContextVar("threads", default=None)


def current() -> int:
    """Return the number of threads that the calling code may use."""
    return _granted.get() or max(1, min(_native.get_thread_limit(), usable_cores()))


@contextmanager
def limit(n_threads: int | None) -> Iterator[int]:
    """Grant `n_threads` to the enclosed code. None keeps the grant; -1 is every core."""
    blas.reserve_buffers()  # Every fit and prediction begins here.
    count = current() if n_threads is None else int(n_threads)
    if count < 0:
        count = max(1, usable_cores() + 1 + count)
    token = _granted.set(count := int(min(count, 1 + room_under_limits() / _STACK_ROOM)))
    try:
        yield count
    finally:
        _granted.reset(token)


def map_jobs(
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    cancel: Callable[[], None] = lambda: None,
) -> list[Result]:
    """Run jobs side by side, in the order given, dividing the granted threads among them.

    The caller takes part. After an error or Ctrl-C, `cancel` is called so that running jobs end at
    their next check, and the error is raised once they have.
    """
    if (workers := _workers_for(len(jobs))) <= 1:
        return [function(job) for job in jobs]
    waiting = deque(enumerate(jobs))
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    ends: list[threading.Event] = []

    def fail(error: BaseException) -> None:
        errors.append(error)
        waiting.clear()
        cancel()

    def work() -> None:
        try:
            while entry := _next_of(waiting):
                results[entry[0]] = function(entry[1])
        except BaseException as error:
            fail(error)

    with limit(current() // workers):
        try:
            while len(ends) < workers - 1 and (ended := _start_thread(work)):
                ends.append(ended)
            work()
            _wait_for(ends)
        except BaseException as error:
            fail(error)
            _wait_for(ends)
    try:
        if errors:
            raise errors[0]
    finally:
        errors.clear()  # Or the error, by its traceback, would keep itself and the fit's memory.
    return [results[number] for number in range(len(jobs))]


def _workers_for(jobs: int) -> int:
    workers = min(current(), jobs)
    return workers if workers <= 1 else int(min(workers, 1 + room_under_limits() / _THREAD_ROOM))


def _next_of(waiting: deque[Job]) -> Job | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _start_thread(work: Callable[[], None]) -> threading.Event | None:
    """Start work in the caller's context, and return the sign of its end; None if no thread starts.

    `Thread.join` will not do: once interrupted, it takes a running thread for ended.
    """
    context, ended = copy_context(), threading.Event()

    def run() -> None:
        try:
            with blas.accelerate_held():
                context.run(work)
        finally:
            ended.set()

    try:
        threading.Thread(target=run, name="widemargin").start()
    except RuntimeError:
        return None
    return ended


def _wait_for(ends: list[threading.Event]) -> None:
    for ended in ends:
        while not ended.wait(_SIGNAL_INTERVAL):
            pass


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
