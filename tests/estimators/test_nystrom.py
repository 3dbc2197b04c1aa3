"""The Nystrom pair against the exact machines, and against a linear machine on all features."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import estimator_checks

from widemargin import SVC, LinearSVC, LinearSVR, NystromSVC, NystromSVR, verify
from widemargin._fit import placement

BOTH = [NystromSVC, NystromSVR]


def data(kind, n, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=n)
    return X, y if kind is NystromSVR else np.digitize(y, np.linspace(-1, 1, classes + 1)[1:-1])


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def assert_verified(model, X, y, weights=None):
    claimed, found = model.certificate_, verify(model, X, y, weights)
    assert found.converged == claimed.converged
    assert found.caveat == claimed.caveat
    assert (found.primal, found.dual) == pytest.approx((claimed.primal, claimed.dual), rel=1e-7)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(("kind", "classes"), [(NystromSVC, 2), (NystromSVC, 4), (NystromSVR, 0)])
def test_with_every_row_a_landmark_it_is_the_exact_machine(kind, classes, form):
    (X, y), new = data(kind, 120, classes), data(kind, 40, seed=1)[0]
    weights = np.random.default_rng(0).integers(4, size=120)
    params = {"C": 3, "gamma": 0.5, "tol": 1e-9}
    params |= {"class_weight": {1: 2.5}} if classes else {}
    model = kind(**params).fit(form(X), y, weights)
    exact = (svm.SVC if classes else svm.SVR)(**params)
    exact.fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(scores(model, form(new)), scores(exact, new), atol=1e-4)
    assert weights[model.landmark_indices_].all()
    assert_verified(model, form(X), y, weights)


@pytest.mark.parametrize("cache_size", [None, 0.01])
@pytest.mark.parametrize("kind", BOTH)
def test_a_band_reaches_the_optimum_over_all_features(kind, cache_size):
    X, y = data(kind, 40_000)
    weights = np.random.default_rng(0).exponential(size=len(y))
    model = kind(n_components=30, gamma=0.3, tol=1e-5, cache_size=cache_size, random_state=0)
    model.fit(X, y, weights)
    assert_array_equal(model.landmarks_, X[model.landmark_indices_])
    values, vectors = np.linalg.eigh(rbf_kernel(model.landmarks_, gamma=0.3))
    H = rbf_kernel(X, model.landmarks_, gamma=0.3) @ (vectors / np.sqrt(values))
    linear = LinearSVC(loss="hinge") if kind is NystromSVC else LinearSVR(epsilon=0.1)
    best = linear.set_params(penalize_intercept=False, tol=1e-8).fit(H, y, weights).certificate_
    found = model.certificate_
    assert found.status == "optimal" and found.relative_gap <= 1e-5
    assert found.dual <= best.primal and best.dual <= found.primal
    assert "approximated on 30 landmarks, not for the exact" in str(found)
    assert_verified(model, X, y, weights)


def test_memory_stays_within_the_budget():
    X, y = data(NystromSVC, 100_000)
    model = NystromSVC(n_components=300, gamma=2, cache_size=12, random_state=0)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.certificate_.converged
    assert peak < 4 * 300 * len(X) * 0.75


def test_landmarks_gather_near_the_boundary():
    X = np.random.default_rng(0).uniform(-1, 1, (20_000, 2))
    model = NystromSVC(n_components=100, gamma=50, random_state=0).fit(X, X[:, 0] > 0)
    assert np.mean(np.abs(model.landmarks_[:, 0]) < 0.2) > 0.24


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_class_of_a_few_rows_among_many(class_weight):
    X, _ = data(NystromSVC, 30_000)
    y = np.arange(len(X)) % 6000 == 0
    X[y] += 6
    model = NystromSVC(n_components=40, class_weight=class_weight, C=10, random_state=0).fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert_verified(model, X, y)


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_labels_of_pure_noise_put_a_whole_class_on_the_margin(share):
    X, _ = data(NystromSVC, 40_000)
    y = np.random.default_rng(1).random(len(X)) < share
    assert_verified(NystromSVC(n_components=20, random_state=0).fit(X, y), X, y)


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("limit", [{"max_time": 0}, {"max_iter": 1}], ids=str)
def test_a_limited_fit_is_usable_and_honest(kind, limit):
    X, y = data(kind, 12_000)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model = kind(n_components=20, random_state=0, **limit).fit(X, y)
    assert np.isfinite(scores(model, X)).all()
    assert_verified(model, X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_calibrated(classes):
    (X, y), (new, truth) = (data(NystromSVC, 4000, classes, seed) for seed in (0, 1))
    model = NystromSVC(n_components=40, probability=True, random_state=0).fit(X, y)
    p = model.predict_proba(new)
    assert_allclose(p.sum(axis=1), 1)
    assert p.max(axis=1).mean() == pytest.approx(np.mean(p.argmax(axis=1) == truth), abs=0.03)
    plain = NystromSVC(n_components=40, random_state=0).fit(X, y)
    assert not hasattr(plain, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=True"):
        plain.set_params(probability=True).predict_proba(new)


def test_verify_rejects_a_changed_model():
    X, y = data(NystromSVC, 500)
    model = NystromSVC(n_components=20, random_state=0).fit(X, y)
    model.landmark_coef_ *= 1.3
    assert verify(model, X, y).status == "stopped"
    with pytest.raises(ValueError, match="fitted to 500 rows"):
        verify(model, X[1:], y[1:])


def test_a_callable_kernel_on_strings():
    def shared_letters(A, B):
        return np.array([[len(set(a) & set(b)) for b in B] for a in A])

    words, labels = ["abc", "abd", "bcd", "xyz", "wxy", "wxz"], [*"LLLRRR"]
    model = NystromSVC(kernel=shared_letters, n_components=4, random_state=0).fit(words, labels)
    assert model.predict(["cab", "zw"]).tolist() == ["L", "R"]
    assert "assuming" in model.certificate_.caveat
    assert_verified(model, words, labels)


@pytest.mark.parametrize("kind", BOTH)
def test_a_seed_or_a_pickle_gives_the_same_bits(kind, capsys):
    X, y = data(kind, 9000)
    model = kind(n_components=20, random_state=3).fit(X, y)
    again = kind(n_components=20, random_state=3, verbose=True).fit(X, y)
    assert "approximated" in capsys.readouterr().err
    stored = pickle.dumps(model)
    assert b"widemargin._" not in stored
    assert_array_equal(scores(pickle.loads(stored), X), scores(again, X))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_rows_and_targets_that_never_vary(kernel):
    X, y = np.zeros((9000, 2)), np.full(9000, 7.0)
    model = NystromSVR(kernel=kernel, n_components=20).fit(X, y)
    assert_allclose(model.predict(X[:2]), 7)
    assert_verified(model, X, y)


@pytest.mark.parametrize(("kernel", "message"), [("sigmoid", "indefinite"), ("precomputed", "rbf")])
def test_kernels_without_features_are_refused(kernel, message):
    with pytest.raises(ValueError, match=message):
        NystromSVC(kernel=kernel).fit(*data(NystromSVC, 30))


@estimator_checks.parametrize_with_checks([NystromSVC(), NystromSVR()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("width", "noise", "selects"), [(1, 1.0, False), (6, 0.0, False), (6, 1.0, True)]
)
def test_landmarks_are_selected_only_where_there_is_a_choice(monkeypatch, width, noise, selects):
    calls, select = [], placement.most_useful
    monkeypatch.setattr(placement, "most_useful", lambda *a: calls.append(a) or select(*a))
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    X = rng.normal(size=(3000, width)) + y[:, None] * (0.7 if noise else 2.5)
    model, exact = NystromSVC(n_components=150, random_state=0).fit(X, y), SVC().fit(X, y)
    assert bool(calls) == selects
    assert np.mean(model.predict(X) == exact.predict(X)) > 0.98
