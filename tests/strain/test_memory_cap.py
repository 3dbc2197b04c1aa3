"""Under a limit on memory, a fit gives the right answer or MemoryError."""

import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import widemargin as wm
from tests.strain.children import in_child, in_new_process
from tests.strain.families import FAMILIES, answer, data, estimator, scores
from widemargin._runtime import blas

resource = pytest.importorskip("resource")
pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits"),
    pytest.mark.skipif("SANITIZED_MODULE" in os.environ, reason="sanitizers map terabytes"),
]

# Megabytes left: too few for anything, for a thread's stack, for a second buffer of BLAS; enough.
ROOMS = [0, 1, 12, 60]


@contextmanager
def room_for(megabytes, kind="AS"):
    """Use up the free heap, and allow just so much more."""
    pages = int(Path("/proc/self/statm").read_text().split()[{"AS": 0, "DATA": 5}[kind]])
    used, limit = pages * resource.getpagesize(), getattr(resource, f"RLIMIT_{kind}")
    earlier, ballast = resource.getrlimit(limit), []
    try:
        resource.setrlimit(limit, (used, earlier[1]))
        for size in (1 << 19, 1 << 13):
            with suppress(MemoryError):
                while True:
                    ballast.append(np.empty(size, np.uint8))
        resource.setrlimit(limit, (used + int(megabytes * 2**20), earlier[1]))
        yield
    finally:
        resource.setrlimit(limit, earlier)


def capped_fit(family, megabytes):
    """Return the error of a fit on many threads, if any, and the scores once there is room."""
    model = estimator(family, n_threads=8)
    try:
        with room_for(megabytes):
            model.fit(*data(family))
    except MemoryError as error:
        assert not hasattr(model, "n_features_in_")
        return repr(error), scores(model.fit(*data(family)), family)
    return None, scores(model, family)


def fit_with_a_large_cache(kind, cache_size):
    """The kernel is worth caching, and its whole matrix would take 100 MB."""
    y = np.arange(5000) % 2
    X = np.random.default_rng(0).normal(size=(5000, 128)) + y[:, None]
    with room_for(50, kind):
        model = wm.SVC(cache_size=cache_size, n_threads=1).fit(X, y)
    return model.certificate_.status, model.score(X, y)


def predict_with_no_room():
    """The native code's own scratch memory for such wide rows is more than there is."""
    X = np.random.default_rng(0).normal(size=(8, 50_000))
    model = wm.SVC().fit(X, np.arange(8) % 2)
    expected, errors = model.decision_function(X), []
    for megabytes in range(0, 64, 8):
        try:
            with room_for(megabytes):
                assert np.array_equal(model.decision_function(X), expected)
        except MemoryError as error:
            errors.append(str(error))
    return errors


def all_outcomes():
    # NumPy crashes if it is a ufunc's buffer that finds no room. The size can change a sum's bits.
    np.setbufsize(32)
    for family in FAMILIES:
        data(family)
    outcomes = {"cold": in_child(capped_fit, "linear", 20)}
    with blas.single_threaded():
        pass  # With its buffers in hand, BLAS no longer refuses a small room.
    for family in FAMILIES:
        outcomes[family] = [in_child(capped_fit, family, room) for room in ROOMS]
    caches = [("AS", None), ("DATA", None), ("AS", 1000)]
    outcomes["caches"] = [in_child(fit_with_a_large_cache, *cache) for cache in caches]
    outcomes["native"] = in_child(predict_with_no_room)
    outcomes["calm"] = {family: answer(family) for family in FAMILIES}
    return outcomes


def test_a_limit_on_memory():
    outcomes = in_new_process(all_outcomes)  # Where BLAS has not started yet.
    error, found = outcomes["cold"]
    assert "ulimit -v" in error and found == outcomes["calm"]["linear"]
    for family in FAMILIES:
        assert [o for o in outcomes[family] if isinstance(o, str)] == [], family
        errors, found = zip(*outcomes[family], strict=True)
        assert errors[0] and not errors[-1], family
        assert set(found) == {outcomes["calm"][family]}, family
    assert outcomes["caches"] == [("optimal", 1.0)] * 3
    assert "std::bad_alloc" in outcomes["native"]
