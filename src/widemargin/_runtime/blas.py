"""Keeps BLAS threads from competing with ours, and from changing the bits of a result."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import threadpoolctl


class _Hold:
    """BLAS has one limit per process, so the first holder sets it and the last one lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders, self.limits = threading.Lock(), 0, ExitStack()


_hold = _Hold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_hold, "lock", threading.Lock()))


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own)

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded() -> Iterator[None]:
    with _hold.lock:
        if _hold.holders == 0:
            _hold.limits.enter_context(_libraries().limit(limits=1))
        _hold.holders += 1
    try:
        yield
    finally:
        with _hold.lock:
            _hold.holders -= 1
            if _hold.holders == 0:
                _hold.limits.close()
