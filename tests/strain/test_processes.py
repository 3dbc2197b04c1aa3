"""Fits after a fork, in joblib's processes, and while Python exits."""

import functools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import joblib
import pytest
from joblib.externals.loky import get_reusable_executor

from tests.strain.children import PATIENCE, in_child, posix
from tests.strain.families import (
    FAMILIES,
    answer,
    blas_threads,
    calm_answer,
    data,
    estimator,
    scores,
)
from widemargin._runtime.properties import cached_property
from widemargin._solvers.control import Control


def answers():
    return list(map(answer, FAMILIES))


@contextmanager
def paused_elsewhere(work):
    """Run work(pause) on another thread, and enter the block while it is in `pause`."""
    paused, resumed = threading.Event(), threading.Event()

    def pause():
        if not paused.is_set():
            paused.set()
            resumed.wait(2 * PATIENCE)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, pause)
        try:
            assert paused.wait(PATIENCE)
            yield future
        finally:
            resumed.set()


@posix
def test_a_fork_after_the_pool_has_started():
    expected = list(map(calm_answer, FAMILIES))
    assert in_child(answers) == expected


@posix
def test_a_fork_in_the_middle_of_another_threads_fit(monkeypatch):
    expected, check = calm_answer("linear"), Control.check

    def fit(pause):
        monkeypatch.setattr(Control, "check", lambda *arguments: pause() or check(*arguments))
        return answer("linear")

    before = blas_threads()
    with paused_elsewhere(fit) as parent:
        assert set(blas_threads()) <= {1}
        assert in_child(lambda: (answer("linear"), blas_threads())) == (expected, before)
    assert (parent.result(), blas_threads()) == (expected, before)


@posix
def test_forks_while_another_thread_keeps_the_pool_busy():
    expected, done = calm_answer("kernel"), threading.Event()

    def keep_fitting():
        while not done.is_set():
            assert answer("kernel") == expected

    with ThreadPoolExecutor(1) as pool:
        parent = pool.submit(keep_fitting)
        try:
            assert {in_child(answer, "kernel") for _ in range(5)} == {expected}
        finally:
            done.set()
    parent.result()


@posix
def test_a_fork_while_another_thread_computes_a_property():
    class Lazy:
        def __init__(self, compute):
            self.compute = compute

        @cached_property
        def value(self):
            return self.compute()

    with paused_elsewhere(lambda pause: Lazy(pause).value):
        assert in_child(lambda: Lazy(list).value) == []
    ours = [module for name, module in sys.modules.items() if name.startswith("widemargin.")]
    if cached_property is not functools.cached_property:
        assert [
            m for m in ours if vars(m).get("cached_property") is functools.cached_property
        ] == []


@pytest.fixture
def loky():
    yield joblib.Parallel(2, backend="loky", max_nbytes=0)  # The data arrives mapped, read-only.
    get_reusable_executor().shutdown()


def test_fits_in_joblibs_processes(loky):
    models = loky(joblib.delayed(estimator(family).fit)(*data(family)) for family in FAMILIES)
    assert list(map(scores, models, FAMILIES)) == list(map(calm_answer, FAMILIES))


def test_jobs_run_in_a_thread_that_outlives_the_main_one():
    code = """
import threading
from widemargin._runtime import threads

def late():
    threading.main_thread().join()
    with threads.limit(2):
        print(threads.map_jobs(abs, [-1, -2], print))

threading.Thread(target=late).start()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[1, 2]\n"
