"""Ctrl-C ends a fit, and leaves the estimator and the process as they were."""

import inspect
import itertools
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import widemargin as wm
from tests.strain.children import in_child, posix
from tests.strain.families import FAMILIES, blas_threads, calm_answer, data, estimator, scores
from widemargin._runtime import blas, threads
from widemargin._solvers.control import Control

SOURCE = str(Path(wm.__file__).parent)


def interruptible(code):
    """Python ignores errors in a generator that it discards, and no clean-up can guard itself."""
    cleans_up = code.co_flags & inspect.CO_GENERATOR or code.co_filename == blas.__file__
    return code.co_filename.startswith(SOURCE) and not cleans_up


def fit_until_call(model, X, y, last):
    """Interrupt a fit as it begins its `last` call to our code. Return how many calls it made."""
    calls = itertools.count(1)

    def trace(frame, event, argument):
        if interruptible(frame.f_code) and next(calls) == last:
            raise KeyboardInterrupt

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        model.fit(X, y)
    finally:
        sys.settrace(earlier)
    return next(calls) - 1


@pytest.mark.parametrize("family", FAMILIES)
def test_an_interrupt_at_any_stage_keeps_the_earlier_fit(family):
    X, y = data(family)
    other = X[:100, :2], y[:100] + 7
    warm = {"warm_start": True} if "warm_start" in estimator(family).get_params() else {}
    model, twin = (estimator(family, n_threads=1, **warm).fit(X, y) for _ in range(2))

    def state():
        return scores(model, family), set(vars(model)), threads.current(), blas_threads()

    before, calls = state(), fit_until_call(twin, *other, None)
    for last in np.linspace(1, calls - 1, 10).astype(int):
        try:
            made = fit_until_call(model, *other, last)
        except KeyboardInterrupt:
            assert state() == before, last
        else:  # What the earlier attempts cached has saved the last few calls.
            assert 0.8 * calls < made < last
            break
    else:
        model.fit(*other)
    assert np.array_equal(model.predict(other[0]), twin.predict(other[0]))


def signal_a_long_fit(family):
    """Fit random labels at a huge C, which takes the kernel solver hours, and send SIGINT."""
    model = estimator(family).fit(*data(family))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    check, checks = Control.check, itertools.count()

    def check_and_signal(control, *arguments):
        if next(checks) == 2:
            signal.raise_signal(signal.SIGINT)
        return check(control, *arguments)

    X, y = data(family, 10_000 if family != "cached" else 2000)
    costs = {"Cs": [1e9]} if family == "search" else {"C": 1e9}
    Control.check = check_and_signal
    with pytest.raises(KeyboardInterrupt):
        model.set_params(**costs).fit(X, np.random.default_rng(0).permutation(y))
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    return scores(model, family)


@posix
@pytest.mark.parametrize("family", FAMILIES)
def test_ctrl_c_ends_a_long_fit_and_its_threads(family):
    assert in_child(signal_a_long_fit, family) == calm_answer(family)
