"""Every Gram, on every storage, instruction set and device, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from tests.kernel_oracle import gram
from widemargin import kernels
from widemargin._data import SparseRows, as_rows
from widemargin._gram.cached import CachedGram, WholeGram, with_cache
from widemargin._gram.layout import Layout
from widemargin._gram.symmetric import apply_symmetric, fill_symmetric
from widemargin._runtime import threads

KERNELS = {
    "rbf": (kernels.RBF(0.07), {"gamma": 0.07}),
    "laplacian": (kernels.Laplacian(0.07), {"gamma": 0.07}),
    "linear": (kernels.Linear(), {}),
    "poly": (kernels.Polynomial(5, 0.07, 0.5), {"degree": 5, "gamma": 0.07, "coef0": 0.5}),
    "sigmoid": (kernels.Sigmoid(0.07, -0.2), {"gamma": 0.07, "coef0": -0.2}),
    "matern-0.5": (kernels.Matern(0.2, 0.5), {"gamma": 0.2, "nu": 0.5}),
    "matern-2.5": (kernels.Matern(0.2, 2.5), {"gamma": 0.2, "nu": 2.5}),
    "tanimoto": (kernels.Tanimoto(), {}),
}


def table(storage, n, seed):
    rng = np.random.default_rng(seed)
    width = {"one column": 1, "narrow": 7, "float32": 37, "mostly zeros": 120, "sparse": 120}
    if storage == "yes or no":
        return 1.0 * (rng.random((n, 90)) < 0.6)
    if storage == "words":
        X = 1.0 * (rng.random((n, 1700)) < 3 / np.arange(1, 1701))
        X[3] = 0
        return sp.csr_matrix(X * rng.normal(size=(n, 1)))
    X = rng.normal(size=(n, width.get(storage, 1700)))
    if storage in ("mostly zeros", "sparse"):
        X *= rng.random(X.shape) < 0.1
    if storage == "text":
        X *= rng.random(X.shape) < 1 / np.arange(1, 1701)
        X[3] = 0
    X = X.astype(np.float32) if storage == "float32" else X
    return sp.csr_matrix(X) if storage in ("sparse", "text") else X


def skip_if_too_wide(backend, storage):
    if backend == "emulated" and storage in ("text", "words", "sparse"):
        pytest.skip("Made dense, these rows take long to emulate.")


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    "storage",
    ["one column", "narrow", "float32", "mostly zeros", "sparse", "text", "yes or no", "words"],
)
def test_values_and_sums_are_within_the_stated_rounding(backend, storage, name):
    skip_if_too_wide(backend, storage)
    kernel, params = KERNELS[name]
    A, B = table(storage, 171, 0), table(storage, 70, 1)
    built = kernel._gram(as_rows(A)).against(as_rows(B))
    rng = np.random.default_rng(2)
    sources = rng.permutation(171)[:101]
    weights = rng.normal(size=(171, 3)) * (rng.random((171, 3)) < 0.6)
    whole = gram(A, B, name, **params)
    u, v = built.source_rounding(), None
    for targets in (rng.permutation(70), np.array([69, 2, 3])):
        v = built.target_rounding()[targets] if name != "laplacian" else np.full(len(targets), 64)
        for dtype in (np.float64, built.fastest):
            epsilon = 2 * np.finfo(dtype).eps  # NumPy's own values are rounded too
            K, c = whole[np.ix_(sources, targets)], weights[sources, 0].copy()
            error = np.abs(built.block(sources, targets, dtype) - K)
            assert (error <= epsilon * np.outer(u[sources], v)).all()
            error = np.abs(built.apply(targets, sources, c, dtype) - c @ K)
            assert (error <= epsilon * (np.abs(c) @ u[sources]) * v).all()
            many = built.apply_many(targets, SparseRows.from_dense(weights), dtype)
            error = np.abs(many - weights.T @ whole[:, targets])
            assert (error <= epsilon * np.outer(np.abs(weights).T @ u, v)).all()
    assert_allclose(built.diagonal(), gram(A, A, name, **params).diagonal(), atol=1e-12)


@pytest.mark.parametrize(("ones", "counted"), [(255, True), (256, False)])
def test_a_count_of_shared_columns_never_overflows_its_byte(backend, ones, counted):
    X = np.zeros((150, 700))
    X[:, :ones] = np.random.default_rng(0).random((150, ones)) < 0.9
    X[::7, :ones] = 1
    built = kernels.Linear()._gram(as_rows(sp.csr_matrix(X)))
    assert Layout.fastest(as_rows(X)).arrange(as_rows(X)).countable is counted
    for dtype in (np.float32, np.float64):
        assert_array_equal(built.block(np.arange(150), np.arange(150), dtype), X @ X.T)


@pytest.mark.parametrize("place", [(0, 0), (200, 45), (599, 89)])
def test_one_other_value_among_ones_is_not_counted_as_one(backend, place):
    plain = table("yes or no", 600, 0)
    other = plain.copy()
    other[place] = 3
    for A, B in ((plain, other), (other, plain), (other, other)):
        assert_allclose(kernels.RBF(0.05)(A, B), gram(A, B, gamma=0.05), atol=1e-13)


@pytest.mark.parametrize("storage", ["narrow", "text"])
def test_sums_over_many_sources_have_the_same_bits_on_any_thread_count(backend, storage):
    skip_if_too_wide(backend, storage)
    X = table(storage, 4500, 0)
    built = kernels.RBF(0.1)._gram(as_rows(X))
    sources, targets = np.arange(4500), np.arange(0, 4500, 23)
    c = np.random.default_rng(0).normal(size=4500)
    results = []
    for count in (1, 2, 5):
        with threads.limit(count):
            results.append(built.apply(targets, sources, c))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])
    assert_allclose(results[0][:8], gram(X[targets[:8]], X, gamma=0.1) @ c, atol=1e-10)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("width", [4, 300])
def test_close_rows_far_from_each_other_keep_their_distances(backend, sparse, width):
    rng = np.random.default_rng(0)
    X = np.zeros((90, width))
    X[:, :3] = rng.normal(size=(90, 3)) + 1e8 * (np.arange(90) % 3)[:, None]
    assert_allclose(
        kernels.RBF(0.5)(sp.csr_matrix(X) if sparse else X), gram(X, X, gamma=0.5), atol=1e-13
    )


def test_sharing_mirrored_values_changes_no_sum(backend):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 100))
    built, c = kernels.Polynomial(2, 0.01)._gram(as_rows(X)), rng.normal(size=1400)
    targets, sources = rng.permutation(1500)[:1450], rng.permutation(1500)[:1400]
    expected = gram(X[targets], X[sources], "poly", 0.01, 1, 2) @ c
    assert_allclose(apply_symmetric(built, targets, sources, c), expected, atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_mirrored_matrix_is_whole(backend, dtype):
    X = np.random.default_rng(0).integers(-9, 9, size=(2200, 3)).astype(float)
    rows, out = np.arange(2200)[:50:-1].copy(), np.full((2149, 2149), np.nan, dtype)
    fill_symmetric(kernels.Linear()._gram(as_rows(X)), rows, out)
    assert_array_equal(out, X[rows] @ X[rows].T)


def test_the_whole_matrix_is_stored_once_and_only_where_it_pays():
    X = np.random.default_rng(0).normal(size=(400, 40))
    plain, rows = kernels.RBF(0.025)._gram(as_rows(X)), np.arange(0, 400, 2)
    cheap = kernels.RBF(0.05)._gram(as_rows(X[:, :20]))
    assert with_cache(cheap, rows, 10**7, fits=5) is cheap
    assert with_cache(plain, rows, 10**7) is plain
    whole = with_cache(plain, rows, 10**7, fits=5)
    assert with_cache(whole, rows, 10**7, fits=5) is whole
    square = whole.stored_square(rows, np.float32)
    assert_allclose(square[:200, :200], gram(X[rows], X[rows], gamma=0.025), atol=1e-6)
    assert whole.stored_square(rows, np.float64) is None
    assert whole.stored_square(rows[::-1], np.float32) is None


@pytest.mark.parametrize(("room", "kind"), [(70, CachedGram), (200, WholeGram)])
def test_stored_values_are_those_of_the_kernel(room, kind):
    X = np.random.default_rng(0).normal(size=(400, 150))
    plain = kernels.RBF(0.005)._gram(as_rows(X))
    rows = np.arange(0, 400, 2)
    cached = with_cache(plain, rows, budget=room * 950)
    assert isinstance(cached, kind)
    assert kind is WholeGram or cached._values.base.nbytes <= room * 950
    rng, K = np.random.default_rng(1), gram(X, X, gamma=0.005)
    for size in (30, 60, 190, 5, 50):
        sources, targets = rng.permutation(rows)[:size], rng.permutation(rows)[: 2 * size]
        c, part = rng.normal(size=size), K[np.ix_(sources, targets)]
        assert_allclose(cached.block(sources, targets, np.float32), part, atol=1e-6)
        assert_allclose(cached.apply(targets, sources, c, np.float32), c @ part, atol=1e-5)
        assert_allclose(cached.apply(targets, sources, c), c @ part, atol=1e-13)


def test_a_cache_fills_its_batch_with_the_rows_that_are_expected():
    X, every = np.random.default_rng(0).normal(size=(400, 120)), np.arange(400)
    inner = kernels.RBF(0.01)._gram(as_rows(X))
    cached = CachedGram(inner, every, 200)
    cached.anticipate(lambda: every[::-1])
    cached.apply(every, np.array([5, 399]), np.ones(2), np.float32)
    inner.fill = None  # From here on, nothing can be computed.
    likely = every[1 - inner.batch :]
    found = cached.apply(every, likely, np.ones(len(likely)), np.float32)
    assert_allclose(found, gram(X[likely], X, "rbf", gamma=0.01).sum(axis=0), rtol=1e-5)
