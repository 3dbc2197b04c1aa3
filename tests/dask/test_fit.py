"""A fit on a cluster reaches the optimum of one process, by a check that shares no code with it."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

import widemargin as wm
from widemargin.dask import fit, predict
from widemargin.dask._fit import fit_counted
from widemargin.kernels import RBF, Custom, Embedded, Laplacian, Linear, Matern, Tanimoto

pytestmark = pytest.mark.usefixtures("small_blocks")

N = 1200
UNEVEN = ((700, 0, 1, 349, 150), -1)


def sample(width=6, n=N):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, width))
    values = X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=n)
    return X, values


def assert_same_optimum(model, X, y, weights=None):
    alone = clone(model).fit(X, y, sample_weight=weights)
    assert model.certificate_.status == "optimal"
    checked = wm.verify(model, X, y, sample_weight=weights)
    assert checked.converged
    assert checked.primal == pytest.approx(model.certificate_.primal, rel=1e-4)
    # Each dual value is a lower bound on the other fit's primal value.
    ours, theirs = model.certificate_, alone.certificate_
    slack = 1e-5 * abs(theirs.primal)
    assert ours.dual <= theirs.primal + slack
    assert theirs.dual <= ours.primal + slack
    if hasattr(alone.__dict__.get("kernel_"), "gamma"):
        assert model.kernel_.gamma == pytest.approx(alone.kernel_.gamma, rel=1e-6)
    return alone


@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(C=3),
        wm.SVC(kernel="poly", coef0=1, fit_intercept=False),
        wm.SVC(kernel="linear"),
        wm.SVC(kernel=Laplacian(), n_threads=2),
        wm.SVC(loss="squared_hinge"),
        wm.NuSVC(nu=0.3),
        wm.SVR(),
        wm.SVR(kernel="linear"),
        wm.NuSVR(),
        wm.OneClassSVM(nu=0.2),
        wm.QuantileSVR(quantile=0.8, kernel=Matern(nu=0.5)),
        wm.SVDD(nu=0.2, kernel="poly", coef0=1),
        wm.SVDD(kernel=Tanimoto()),
        wm.LinearSVC(),
        wm.LinearSVC(loss="hinge", penalize_intercept=False),
        wm.LinearSVR(epsilon=0.1),
        wm.LinearSVR(loss="squared_epsilon_insensitive"),
    ],
    ids=repr,
)
def test_uneven_empty_and_one_class_partitions_with_weights(client, model):
    X, values = sample()
    X, values = X[np.argsort(values)], np.sort(values)
    y = values if "SVR" in type(model).__name__ else values > 0
    weights = np.arange(N) % 3 * 0.75
    lazy = da.from_array(X, UNEVEN), da.from_array(y, 500)
    assert fit(model, *lazy, sample_weight=da.from_array(weights, 90), client=client) is model
    assert_same_optimum(model, X, y, weights)


def test_contamination_is_refused_before_any_work():
    with pytest.raises(ValueError, match="Set nu"):
        fit(wm.OneClassSVM(contamination=0.1), da.from_array(sample()[0]))


@pytest.mark.parametrize("kind", [wm.SVC, wm.LinearSVC])
def test_frames_with_names_text_labels_and_probabilities(client, kind):
    X, values = sample()
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(f=X[:, 5] > 0, e=np.arange(N) % 4)
    frame["label"] = np.array(["low", "mid", "top"])[np.digitize(values, [-0.7, 0.7])]
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = lazy[lazy.a > -2], frame[frame.a > -2]
    model = kind(probability=True, class_weight="balanced", random_state=0)
    fit(model, lazy.drop(columns="label"), lazy["label"], client=client)
    X = frame.drop(columns="label").astype(float)
    alone = assert_same_optimum(model, X, frame["label"])
    assert list(model.feature_names_in_) == list("abcdef")
    np.testing.assert_allclose(model.predict_proba(X), alone.predict_proba(X), atol=0.02)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    predicted = client.compute(predict(model, lazy.drop(columns="label"))).result()
    np.testing.assert_array_equal(predicted, model.predict(X))


@pytest.mark.parametrize("model", [wm.SVC(), wm.LinearSVC()], ids=repr)
@pytest.mark.parametrize("width", [40, 2100])
def test_sparse_blocks(client, model, width):
    X = sp.random(900, width, 10 / width, "csr", random_state=0)
    y = X @ np.random.default_rng(0).normal(size=width) > 0
    fit(model, da.from_array(X, ((400, 0, 500), width // 2), asarray=False), y, client=client)
    assert_same_optimum(model, X, y)


def test_unknown_chunk_sizes_and_float32(client):
    X, values = sample()
    X = X.astype(np.float32)
    lazy, kept = da.from_array(X, (250, 4)), X[:, 2] > -1
    mask = lazy[:, 2] > -1
    model = fit(wm.SVR(), lazy[mask], da.from_array(values, 250)[mask], client=client)
    assert_same_optimum(model, X[kept], values[kept])
    np.testing.assert_array_equal(model.support_vectors_, X[kept][model.support_])


@pytest.mark.parametrize("cache_size", [None, 0.2])
def test_wide_rows_go_through_the_workers_caches(client, cache_size):
    X, values = sample(width=150)
    model = wm.SVC(C=10, cache_size=cache_size)
    fit(model, da.from_array(X, UNEVEN), values > 0, client=client)
    assert_same_optimum(model, X, values > 0)


@pytest.mark.parametrize(
    "model",
    [wm.SVC(gamma=0.3), wm.SVC(kernel="linear"), wm.LinearSVC(penalize_intercept=False)],
    ids=repr,
)
def test_shards_far_from_zero_and_from_each_other(client, model):
    X, values = sample()
    X[:, 2] += 1e6
    X[N // 2 :, 3] += 300
    fit(model, da.from_array(X, UNEVEN), values > 0, client=client)
    assert_same_optimum(model, X, values > 0)


def test_a_function_as_the_kernel(client):
    X, values = sample()
    model = wm.SVC(kernel=Custom(lambda A, B: (1 + A @ B.T / 6) ** 2))
    fit(model, da.from_array(X, UNEVEN), values > 0, client=client)
    assert_same_optimum(model, X, values > 0)


def test_composed_kernels_on_named_columns(client):
    X, values = sample()
    frame = pd.DataFrame(X, columns=list("abcdef"))
    kernel = RBF().on(["a", "b"]) * Laplacian().on(["b"]) + 0.1 * Linear() + Embedded(np.sin) + 1
    model = fit(wm.SVR(kernel=kernel), dd.from_pandas(frame, 3), values, client=client)
    alone = assert_same_optimum(model, frame, values)
    np.testing.assert_allclose(model.kernel_(frame[:9]), alone.kernel_(frame[:9]), rtol=1e-9)


def test_a_hard_margin(client):
    X, _ = sample()
    y = X[:, 0] > 0
    X[:, 0] += y
    model = fit(wm.SVC(C=np.inf, kernel="linear"), da.from_array(X, UNEVEN), y, client=client)
    assert_same_optimum(model, X, y)
    with pytest.raises(wm.NotSeparableError):
        fit(model, da.from_array(X[:300], 70), np.arange(300) % 2, client=client)


@pytest.mark.parametrize("kind", [wm.NystromSVC, wm.NystromSVR])
def test_the_nystrom_pair(client, kind):
    X, values = sample(n=5000)
    y = values if kind is wm.NystromSVR else np.digitize(values, [-0.7, 0.7])
    model = kind(n_components=30, gamma=0.1, random_state=0)
    fit(model, da.from_array(X, (1300, -1)), y, client=client)
    alone = assert_same_optimum(model, X, y)
    np.testing.assert_array_equal(model.landmark_indices_, alone.landmark_indices_)


@pytest.mark.parametrize(("kind", "form"), [(wm.SVCCV, da.from_array), (wm.SVRCV, np.array)])
def test_a_search_spreads_its_kernels_over_the_workers(client, kind, form):
    X, values = sample(n=120)
    y, groups = values if kind is wm.SVRCV else values > 0, np.arange(120) % 6
    search = kind(Cs=[0.5, 4], gammas=[0.02, 0.1, 0.5], cv=GroupKFold(3))
    before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    fit(search, form(X), form(y), groups=groups, client=client)
    after = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert after >= before + 3
    alone = clone(search).fit(X, y, groups=groups)
    assert search.best_params_ == alone.best_params_
    scores = (found.cv_results_["mean_test_score"] for found in (search, alone))
    np.testing.assert_allclose(*scores)
    np.testing.assert_allclose(search.predict(X), alone.predict(X))


def test_fewer_rows_than_workers_and_no_support_vectors(client):
    model = fit(wm.SVR(), da.full((1, 3), 0.1), [5.0], client=client)
    assert (model.kernel_.gamma, len(model.support_)) == (1.0, 0)
    assert model.predict([[1.0, 2.0, 3.0]]) == pytest.approx(5)


def test_the_client_holds_a_bounded_number_of_rows(client):
    X, values = sample(n=3000)
    counters = fit_counted(wm.SVC(), da.from_array(X, (500, -1)), values > 0, client=client)
    assert 0 < counters.most_rows_held <= 800


def test_calls_can_go_through_the_scheduler(client, monkeypatch):
    monkeypatch.setattr(client, "direct_to_workers", False)
    X, values = sample()
    assert_same_optimum(fit(wm.SVR(), da.from_array(X, UNEVEN), values, client=client), X, values)
