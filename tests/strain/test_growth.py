"""A thousand fits leave nothing behind."""

import ctypes
import gc
import itertools
import os
import sys
import weakref

import numpy as np
import pytest
import scipy.sparse as sp

import widemargin as wm
from tests.kernel_oracle import overlapping
from tests.strain.children import in_child, posix
from tests.strain.families import FAMILIES, data, estimator


class HeapTotals(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = (("sizes", ctypes.c_size_t * 10),)


def heap_in_use():
    """Return the bytes that native code and NumPy hold, more exactly than resident memory."""
    if (totals := getattr(ctypes.CDLL(None), "mallinfo2", None)) is None:
        return 0
    totals.restype = HeapTotals
    sizes = totals().sizes
    return sizes[4] + sizes[7]  # Mapped blocks, and those in the arenas.


def holdings():
    gc.collect()
    files = len(os.listdir("/dev/fd"))
    threads = len(os.listdir("/proc/self/task")) if sys.platform == "linux" else 0
    return np.array([heap_in_use(), sys.getallocatedblocks(), files, threads])


def growth_over_a_thousand_fits():
    X, y, target = overlapping(12, classes=3, gap=4)
    cheap = [
        (wm.SVC(), X, y > 0),
        (wm.NuSVC(nu=0.3), sp.csr_matrix(X), y > 0),
        (wm.SVR(warm_start=True), X, target),
        (wm.OneClassSVM(), X.astype(np.float32), None),
    ]
    dear = [
        (wm.LinearSVC(n_threads=2), X, y),
        (wm.NystromSVR(n_components=4, random_state=0), X, target),
        (wm.SVCCV(Cs=[1.0], gammas=[0.5, 1.0], cv=2, n_threads=2), X, y > 0),
    ]
    fits = cheap * 12 + dear

    def run(count):
        for model, rows, labels in itertools.islice(itertools.cycle(fits), count):
            model.fit(rows, labels).predict(rows)

    gc.freeze()  # The collector then passes over all that the test process had.
    run(2 * len(fits))
    before = holdings()
    run(1000)
    return (holdings() - before).tolist()


@posix
def test_a_thousand_fits_leave_nothing_behind():
    heap, objects, files, threads = in_child(growth_over_a_thousand_fits)
    # Free lists and caches fill a little. A leak of one object or 100 bytes a fit is more.
    assert heap < 100_000 and objects < 1000
    assert files == 0 and threads <= 1  # The last job's thread may not have gone yet.


@pytest.mark.parametrize("family", FAMILIES)
def test_the_data_is_freed_without_the_cycle_collector(family):
    X, y = (array.copy() for array in data(family))
    rows = weakref.ref(X)
    gc.disable()
    try:
        model = estimator(family).fit(X, y)
        del X
        assert rows() is None and model.n_features_in_
    finally:
        gc.enable()
