"""Changes of the data that must not change the model."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import widemargin as wm
from tests.kernel_oracle import MODELS, data_for, gram, scores_of


def seeded(test):
    cases = given(
        name=st.sampled_from(MODELS), n=st.sampled_from([12, 90, 850]), seed=st.integers(0, 999)
    )
    return settings(
        max_examples=15, deadline=None, derandomize=True, phases=[Phase.generate], database=None
    )(cases(test))


def scores(name, X, y, at, weights=None, **params):
    # Below the classes' overlap the margin of NuSVC all but vanishes, and its scores with it.
    params |= {"nu": 0.85} if name == "NuSVC" else {}
    model = getattr(wm, name)(tol=1e-8, **params).fit(X, y, sample_weight=weights)
    return scores_of(model, at)


@seeded
def test_row_order(name, n, seed):
    X, y = data_for(name, n, seed=seed)
    order = np.random.default_rng(seed).permutation(n)
    assert_allclose(scores(name, X[order], y[order], X), scores(name, X, y, X), atol=1e-5)


@seeded
def test_swapping_labels_negates_the_scores(name, n, seed):
    X, y = data_for(name, n, seed=seed)
    sign = 1 if name == "OneClassSVM" else -1
    assert_allclose(sign * scores(name, X, -y, X), scores(name, X, y, X), atol=1e-5)


@seeded
def test_offset(name, n, seed):
    X, y = data_for(name, n, seed=seed)
    assert_allclose(scores(name, X + 1e6, y, X + 1e6), scores(name, X, y, X), atol=1e-5)


@seeded
def test_dense_against_sparse(name, n, seed):
    X, y = data_for(name, n, seed=seed, width=40)
    X *= np.abs(X) > 1.3
    assert_allclose(
        scores(name, sp.csr_array(X), y, sp.coo_matrix(X)), scores(name, X, y, X), atol=1e-5
    )


@seeded
def test_thread_count_changes_no_bit(name, n, seed):
    X, y = data_for(name, 3 * n, seed=seed, classes=4)
    params = {"nu": 0.85} if name == "NuSVC" else {}
    one, three = (getattr(wm, name)(n_threads=count, **params).fit(X, y) for count in (1, 3))
    assert_array_equal(one.dual_coef_, three.dual_coef_)
    assert_array_equal(scores_of(one, X), scores_of(three, X))


@seeded
def test_weight_k_is_k_copies_and_zero_is_none(name, n, seed):
    X, y = data_for(name, n, seed=seed)
    weights = np.r_[1, 1, np.random.default_rng(seed).integers(0, 4, n - 2)]
    X[weights == 0] *= 1e3
    params = {"class_weight": "balanced"} if name.endswith("SVC") else {}
    copies = scores(name, X.repeat(weights, axis=0), y.repeat(weights), X, **params)
    assert_allclose(scores(name, X, y, X, weights, **params), copies, atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("n", [60, 900])
def test_named_callable_and_precomputed_kernels_agree(name, n):
    X, y = data_for(name, n, classes=3, gap=3)
    weights = 1.0 * (np.arange(n) >= 6)
    K, expected = gram(X, X, gamma=0.5), scores(name, X, y, X, weights, gamma=0.5)
    assert_allclose(scores(name, K, y, K, weights, kernel="precomputed"), expected, atol=1e-5)
    assert_allclose(
        scores(name, X, y, X, weights, kernel=wm.kernels.RBF(0.5).__call__), expected, atol=1e-5
    )


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float16, np.float32, ">f8", object])
def test_any_numeric_type_and_layout(dtype):
    X, y = data_for("SVC", 60, width=8)
    X = 1.0 * (X > 0)
    assert_allclose(
        scores("SVC", np.asfortranarray(X.astype(dtype)), y, X), scores("SVC", X, y, X), atol=1e-9
    )


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e-5, 0), (1e5, 0), (1, 1e9)])
def test_units_and_offset_of_the_targets(name, unit, offset):
    X, y = data_for(name, 400)
    width = {"epsilon": 0.1 * unit} if name == "SVR" else {}
    model = getattr(wm, name)(C=unit, **width).fit(X, unit * y + offset)
    assert_allclose((model.predict(X) - offset) / unit, scores(name, X, y, X), atol=0.02)


def test_a_class_without_weight_is_absent():
    X, y = data_for("SVC", 90, classes=3)
    weighted = wm.SVC().fit(X, y, sample_weight=1.0 * (y > 0))
    assert_array_equal(weighted.classes_, [1, 2])
    assert_array_equal(X[weighted.support_], weighted.support_vectors_)
    assert_allclose(weighted.decision_function(X), scores("SVC", X[y > 0], y[y > 0], X), atol=1e-9)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_class_weights_are_row_weights(name):
    X, y = data_for(name, 60)
    by_class = scores(name, X, y, X, gamma=0.5, class_weight={1: 1.25})
    assert_allclose(by_class, scores(name, X, y, X, 1 + y / 4, gamma=0.5), atol=1e-9)
