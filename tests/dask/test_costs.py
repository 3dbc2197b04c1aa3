"""The cost model of docs/cluster.md, against what goes over the wire."""

from dataclasses import asdict

import dask.array as da
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from widemargin._data.design import design_of
from widemargin.dask._fit import sharded
from widemargin.dask._rows import ShardedRows
from widemargin.kernels import RBF

N, D, WORKERS = 40_000, 20, 2
X = np.random.default_rng(0).normal(size=(N, D))
EVERY = np.arange(N)

# Bytes of a message that are not data.
ENVELOPE = 1000


@pytest.fixture
def rows(client):
    with sharded(client, da.random.default_rng(0).normal(size=(N, D), chunks=(7000, -1))) as made:
        yield ShardedRows(made[0], D)


def cost_of(rows, action):
    before = asdict(rows.cluster.counters)
    action()
    return {name: count - before[name] for name, count in asdict(rows.cluster.counters).items()}


def assert_traffic(cost, trips, sent, received):
    assert cost["round_trips"] == trips
    assert 0 <= cost["bytes_sent"] - sent <= ENVELOPE * WORKERS * trips
    assert 0 <= cost["bytes_received"] - received <= ENVELOPE * WORKERS * trips


def solver_round(gram, targets, chosen, moved):
    gram.restricted(chosen, 0)
    gram.apply(targets, chosen[:moved], np.ones(moved), np.float32)


def test_a_round_of_the_kernel_solver(rows):
    gram, b, m = RBF(0.05)._gram(rows), 2048, 1000
    first = EVERY[::19][:b]
    second = np.union1d(first[::2], first[1::2] + 1)
    for chosen, fetched, new_targets in ((first, b, N), (second, b // 2, 0)):
        cost = cost_of(rows, lambda chosen=chosen: solver_round(gram, EVERY, chosen, m))
        sent = 8 * fetched + WORKERS * m * (8 * D + 16) + 4 * new_targets
        assert_traffic(cost, 2, sent, 8 * D * fetched + 8 * N)
        assert cost["worker_values"] == m * N


def test_a_region_is_solved_on_the_client(rows):
    region, some = EVERY[::10], np.arange(300)
    local = RBF(0.05)._gram(rows).restricted(region, 2**20)
    assert_traffic(cost_of(rows, lambda: local.block(some, some)), 0, 0, 0)
    expected = rbf_kernel(rows.take(region[some]).values, gamma=0.05)
    np.testing.assert_allclose(local.block(some, some), expected, atol=1e-12)


def test_one_row_of_values_fetches_no_other_rows(rows):
    gram, values = RBF(0.05)._gram(rows), []
    cost = cost_of(rows, lambda: values.append(gram.block(EVERY[:1], EVERY)))
    assert cost["rows_fetched"] == 1
    some = rows.take(EVERY[:50]).values
    np.testing.assert_allclose(values[0][0, :50], rbf_kernel(some, gamma=0.05)[0], atol=1e-12)


def test_the_products_of_the_linear_solver(rows):
    design, p = design_of(rows, 1.0), D + 1
    assert_traffic(cost_of(rows, lambda: design.times(np.ones(p))), 1, 8 * p * WORKERS, 8 * N)
    assert_traffic(cost_of(rows, lambda: design.sum(np.ones(N))), 1, 8 * N, 8 * p * WORKERS)
    curved = design.take(EVERY[::8])
    cost = cost_of(rows, lambda: curved.gram(np.ones(len(curved))))
    assert_traffic(cost, 1, 16 * len(curved), 8 * p * p * WORKERS)


def test_rows_may_be_asked_for_in_any_order(client):
    rng = np.random.default_rng(1)
    targets, sources, factors = rng.integers(N, size=900), rng.permutation(N)[:70], rng.random(70)
    with sharded(client, da.from_array(X[:, :2], (9000, -1))) as (cluster, _):
        rows = ShardedRows(cluster, 2)
        np.testing.assert_array_equal(rows.take(targets).values, X[targets, :2])
        found = RBF(0.5)._gram(rows).apply(targets, sources, factors)
    expected = rbf_kernel(X[targets, :2], X[sources, :2], gamma=0.5) @ factors
    np.testing.assert_allclose(found, expected, atol=1e-12)
