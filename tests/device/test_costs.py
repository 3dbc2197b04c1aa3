"""What crosses between the host and a device, and what a device holds."""

import tracemalloc
import weakref
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

import widemargin as wm
from checks.devices import using
from tests.kernel_oracle import gram, overlapping
from widemargin._data.device import DeviceRows
from widemargin._gram.cached import with_cache
from widemargin._gram.device import cache, tiles
from widemargin._runtime import gpu
from widemargin._runtime.device import Device
from widemargin._runtime.gpu import device_of
from widemargin._solvers.smo.stepper import Stepper
from widemargin.kernels import RBF, Linear


@pytest.fixture
def traffic(monkeypatch):
    """Counts the bytes each way, and the waits. Taking a number from an array would be one too."""
    import array_api_strict

    counts, put, get = Counter(), Device.put, Device.get

    def counted_put(self, array, dtype=None):
        counts["bytes"] += np.asarray(array, dtype).nbytes * (self.place != "cpu")
        return put(self, array, dtype)

    def counted_get(self, array, **options):
        found = get(self, array, **options)
        counts.update({"bytes": found.nbytes, "waits": 1} if self.place != "cpu" else {})
        return found

    monkeypatch.setattr(Device, "put", counted_put)
    monkeypatch.setattr(Device, "get", counted_get)
    for name in ("__bool__", "__float__", "__int__", "__index__"):
        monkeypatch.delattr(type(array_api_strict.asarray(0)), name)
    return counts


def costs_of_rounds(put, traffic, monkeypatch, kernel, rows, columns, working_set):
    """Return the bytes and the waits of each round of a fit, once its rows are ready."""
    rounds, step = [], Stepper.step

    def counted(self, *arguments):
        traffic.clear()
        moved = step(self, *arguments)
        rounds.append((traffic["bytes"], traffic["waits"]))
        return moved

    X, y, _ = overlapping(rows, columns)
    with monkeypatch.context() as patches:
        patches.setattr(Stepper, "step", counted)
        patches.setattr(tiles, "_NARROW_SET", working_set)
        patches.setattr(tiles, "_WIDE_SET", working_set)
        model = wm.SVC(kernel=kernel, shrinking=False, max_iter=3 * working_set)
        with pytest.warns(match="max_iter"):
            model.fit(put(X.astype(np.float32)), y)
    assert len(rounds) > 2
    return np.transpose(rounds[1:])


@pytest.mark.parametrize("kernel", [RBF(), RBF() * (1 + 0.01 * Linear())], ids=repr)
def test_a_round_moves_its_matrix_and_a_sum_for_each_row(put, device, traffic, monkeypatch, kernel):
    if device == "emulated" and kernel != RBF():
        pytest.skip("Its calls are those of the others.")
    for rows, columns, size in [(1500, 8, 64), (6000, 8, 64), (1500, 8, 128), (1500, 300, 64)]:
        moved, waits = costs_of_rounds(put, traffic, monkeypatch, kernel, rows, columns, size)
        # Down: the padded matrix and the sums. Up: the numbers of rows, and the coefficients.
        usual = 4 * (size + 1) * (size + 16) + 12 * rows + 24 * size
        assert 4 * size**2 + 4 * rows <= np.median(moved) <= usual
        # A round that turns to the active-set method does it all again in float64, in which
        # the rows of each of the kernel's parts are made ready once.
        assert (np.median(waits), waits.max() <= 4 + 3, moved.max() <= 3 * usual) == (2, True, True)


def test_a_prediction_moves_no_rows(put, traffic):
    X, y, _ = overlapping(3000, 200)
    model, rows = wm.SVC().fit(X[:100], y[:100]), put(X.astype(np.float32))
    model.decision_function(rows)
    traffic.clear()
    model.decision_function(rows)
    if device_of(rows).widest is np.float64:
        assert traffic["bytes"] < 50 * len(X)


@pytest.mark.parametrize("megabytes", [8, 12, 40])
def test_a_device_holds_no_more_than_its_budget(monkeypatch, megabytes):
    monkeypatch.setattr(cache, "_WORTH_A_ROW", 0)
    X, every = overlapping(4000, 260)[0], np.arange(4000)
    c = np.random.default_rng(0).normal(size=300)
    with using("strict") as put:
        rows = put(X)
        built = RBF(0.004)._gram(DeviceRows.of(rows, device_of(rows, megabytes)))
        tracemalloc.start()
        built = with_cache(built, every, 0)
        kinds = np.float32, np.float32, np.float64
        found = [built.apply(every, every[:300], c, dtype) for dtype in kinds]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert "_memory" in vars(built)
    assert peak < megabytes * 2**20 + 64 * len(X)
    assert_allclose(found, 3 * [c @ gram(X[:300], X, gamma=0.004)], atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
def test_a_search_has_one_copy_of_the_rows_and_one_budget(monkeypatch, kernel):
    X, y, _ = overlapping(300)
    alive, budgets, moved = weakref.WeakSet(), set(), DeviceRows.moved

    def cuda_device(name, megabytes):
        budgets.add(megabytes)
        return device_of(put(X), megabytes)

    def counted(rows, device):
        alive.add(there := moved(rows, device))
        assert len(alive) <= 2  # A fold's model keeps its support vectors.
        return there

    with using("strict") as put:
        monkeypatch.setattr(gpu, "cuda_device", cuda_device)
        monkeypatch.setattr(DeviceRows, "moved", staticmethod(counted))
        wm.SVCCV(kernel=kernel, Cs=[1], gammas=8, n_threads=8, device="cuda").fit(X, y)
    assert budgets == {None}


def test_a_cache_computes_only_what_it_lacks_and_gives_its_room_back(put, monkeypatch):
    monkeypatch.setattr(cache, "_WORTH_A_ROW", 0)
    X = overlapping(1200, 250)[0].astype(np.float32)
    place, rows = device_of(put(X), 2), np.arange(0, 1200, 2)
    plain, K = RBF(0.004)._gram(DeviceRows.of(put(X), place)), gram(X, X, gamma=0.004)
    plain.block(rows[:1], rows[:1], np.float32)
    room, cached, rng = place.room, with_cache(plain, rows, 0), np.random.default_rng(0)
    assert place.room < room

    def check(targets, sources):
        found = cached.apply(targets, sources, c := rng.random(len(sources)), np.float32)
        assert_allclose(found, c @ K[np.ix_(sources, targets)], rtol=1e-5)

    # All the rows, most of them, others in passing, and a few for which it starts afresh.
    for targets in (rows, rows[::-1][:400], rows[:100], rows[:250]):
        for size in (50, 140, 90) if len(targets) > 100 else (20,):
            check(targets, rng.permutation(rows[:200])[:size])
    assert len(cached._targets) == 250
    check(targets, sources := rows[-40:])
    monkeypatch.setattr(plain, "values", None)
    monkeypatch.setattr(plain, "sums", None)
    check(targets[5:], sources[::2])
    cached = None
    assert place.room == room
