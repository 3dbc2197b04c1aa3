"""Fits and predictions on a device, against those on the host and `verify`."""

import pickle

import array_api_compat as compat
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GroupKFold

import widemargin as wm
from checks.sweep.judge import Outcome, fit_and_judge
from checks.sweep.problems import MODELS, draw
from tests.kernel_oracle import overlapping, scores_of
from widemargin._gram.device import cache, tiles
from widemargin._runtime.gpu import on_host
from widemargin.kernels import RBF, Laplacian, Linear, Matern, Polynomial, Tanimoto


def table(model, n, width=6, classes=2):
    """Return rows that every device holds exactly, and the targets that suit a model."""
    X, y, t = overlapping(n, width, classes, gap=2.5)
    return X.astype(np.float32), t.astype(np.float32) if is_regressor(model) else y


def assert_same_optimum(model, put, X, y, weights=None):
    there = clone(model).fit(put(X), put(y), None if weights is None else put(weights))
    here = clone(model).fit(X, y, weights)
    assert there.certificate_.status == wm.verify(there, X, y, weights).status == "optimal"
    ours, theirs = there.certificate_, here.certificate_
    slack = (ours.relative_gap + theirs.relative_gap + 1e-4) * abs(theirs.primal)
    assert ours.primal == pytest.approx(theirs.primal, abs=slack)
    assert_allclose(on_host(scores_of(there, put(X))), scores_of(there, X), rtol=2e-7, atol=1e-9)
    return there, here


FORMULATIONS = [
    wm.SVC(),
    wm.SVC(fit_intercept=False),
    wm.NuSVC(nu=0.3),
    wm.SVC(loss="squared_hinge"),
    wm.HardMarginSVC(kernel="rbf", gamma=2.0),
    wm.SVR(epsilon=0.3),
    wm.NuSVR(nu=0.2),
    wm.QuantileSVR(quantile=0.8),
    wm.OneClassSVM(nu=0.1, contamination=0.2),
    wm.SVDD(nu=0.1, kernel="poly", degree=2, coef0=1.0),
    wm.LSSVR(),
    wm.LSSVR(cache_size=2),
    wm.LSSVC(),
    wm.SVC(kernel="linear"),
    wm.SVR(kernel="linear"),
    wm.NuSVC(kernel="linear"),
]


@pytest.mark.parametrize("model", FORMULATIONS, ids=repr)
def test_every_formulation_reaches_the_optimum_of_the_host(put, model):
    assert_same_optimum(model, put, *table(model, 1300))


@pytest.mark.parametrize(
    "kernel",
    [
        Laplacian(),
        Tanimoto(),
        Matern(np.arange(12.0).reshape(6, 2) / 20, nu=0.5),
        2 * RBF() + Linear() + 1,
        RBF([1, 2, 0.5]).on(slice(3)) * Polynomial(2, 0.1).on([3, 4]),
    ],
    ids=repr,
)
def test_kernels_and_their_sums_and_products_do_too(put, kernel):
    X, y = table(model := wm.SVC(kernel=kernel), 1200)
    assert_same_optimum(model, put, X, y, np.arange(1200, dtype=np.float32) % 3)


@pytest.mark.parametrize("cache_size", [None, 3])
def test_wide_rows_go_through_the_cache_whatever_the_budget(put, device, monkeypatch, cache_size):
    monkeypatch.setattr(cache, "_WORTH_A_ROW", 0)
    monkeypatch.setattr(tiles, "_WIDE_SET", 256)
    if device == "emulated" and not cache_size:
        pytest.skip("The smaller budget takes the same code through more.")
    X, y = table(model := wm.SVC(cache_size=cache_size), 1100, width=250)
    assert_same_optimum(model, put, X + 3 * y[:, None].astype(np.float32) / 40, y)


@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(probability=True, random_state=0),
        wm.SVC(kernel="linear", probability=True, random_state=0),
        wm.LSSVC(cache_size=3, random_state=0),
    ],
    ids=repr,
)
@pytest.mark.parametrize(("n", "classes"), [(1300, 2), (900, 12)])
def test_many_classes_and_probabilities_come_back_on_the_device(put, model, n, classes):
    X, y = table(model, n, classes=classes)
    there, here = assert_same_optimum(model, put, X, 10 * y)
    rows = put(X)
    for method in ("predict", "decision_function", "predict_proba", "predict_log_proba"):
        found = getattr(there, method)(rows)
        assert (type(found), compat.device(found)) == (type(rows), compat.device(rows))
        assert_allclose(on_host(found), getattr(there, method)(X), rtol=2e-7, atol=1e-9)
    assert_allclose(there.predict_proba(X), here.predict_proba(X), atol=0.02)
    assert there.score(rows, put(10 * y)) == there.score(X, 10 * y)


def test_a_hard_margin_is_found_or_refuted_in_the_same_words(put):
    X, y = table(wm.SVC(), 400)
    assert_same_optimum(wm.HardMarginSVC(), put, X + 4 * y[:, None].astype(np.float32), y)
    with pytest.raises(wm.NotSeparableError, match="their convex hulls share a point"):
        wm.HardMarginSVC().fit(put(X), np.arange(400) % 3 == 0)
    X[7] = X[300]
    with pytest.raises(wm.NotSeparableError, match="rows 7 and 300 are equal"):
        wm.HardMarginSVC(kernel="rbf").fit(put(X), y)


@pytest.mark.parametrize("labels", [np.uint64([7, 2**32 + 7]), np.array([2.0**24 + 1, 2**24 + 2])])
def test_no_label_is_rounded_to_fit_the_device(put, labels):
    X, y = table(wm.SVC(), 50)
    model = wm.SVC().fit(put(X), labels[y])
    assert_array_equal(on_host(model.predict(put(X))), model.predict(X))


def test_hundreds_of_classes_and_text_labels_are_predicted(put):
    X, y = table(wm.SVC(), 630, classes=210)
    names = np.char.add("class ", y.astype(str))
    model = wm.SVC().fit(put(X), names)
    assert_array_equal(model.predict(put(X[:50])), wm.SVC().fit(X, names).predict(X[:50]))


@pytest.mark.parametrize(
    "search",
    [
        wm.SVCCV(Cs=[0.5, 4], gammas=[0.05, 0.3], cv=GroupKFold(3), scoring="roc_auc"),
        wm.SVCCV(Cs=[0.5, 4], gammas=[0.1], cv=3, probability=True, scoring="neg_log_loss"),
        wm.SVCCV(Cs=[0.01, 4], kernel="linear", cv=3),
        wm.SVRCV(Cs=[0.5, 4], gammas=[0.1], epsilons=[0.2], cv="loo"),
    ],
    ids=["groups", "models", "linear", "loo"],
)
def test_a_search_gives_the_table_of_the_host(put, search):
    X, y = table(search, 150)
    groups = np.arange(150) // 7 if isinstance(search.cv, GroupKFold) else None
    search = clone(search).set_params(**{"random_state": 0} if search.scoring else {})
    there = clone(search).fit(put(X), put(y), groups=None if groups is None else put(groups))
    here = search.fit(X, y, groups=groups)
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (there, here)), atol=1e-3)
    assert compat.device(there.predict(put(X))) == compat.device(put(X))
    assert there.score(put(X), put(y)) == pytest.approx(here.score(X, y), abs=1e-3)


def test_a_scorer_of_the_users_is_given_rows_on_the_device(put):
    def accuracy(model, rows, truth):
        found = model.predict(rows)
        assert compat.device(rows) == compat.device(found) == place
        return np.mean(on_host(found) == truth)

    X, y = table(wm.SVC(), 90)
    place, grid = compat.device(put(X)), {"Cs": [0.01, 1], "gammas": [0.1]}
    there, here = wm.SVCCV(scoring=accuracy, **grid).fit(put(X), y), wm.SVCCV(**grid).fit(X, y)
    assert_allclose(there.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])


def test_a_model_holds_nothing_of_the_device(put, tmp_path):
    X, y = table(wm.SVC(), 200, classes=3)
    rows = put(X)
    model = wm.SVC(probability=True).fit(rows, put(y))
    expected = on_host(model.predict(rows))
    assert all(type(model.__dict__[name]) is np.ndarray for name in ("classes_", "dual_coef_"))
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert_array_equal(on_host(rows), X)
    stored = pickle.dumps(model)
    assert type(rows).__module__.partition(".")[0].encode() not in stored
    wm.save(model, tmp_path / "model.wm")
    for again in (pickle.loads(stored), wm.load(tmp_path / "model.wm")):
        assert_array_equal(again.predict(X), expected)


def test_inspection_takes_the_arrays_of_the_fit(put):
    X, y = table(wm.SVC(), 80)
    model = wm.SVC().fit(put(X), put(y))
    assert wm.verify(model, put(X), put(y)) == wm.verify(model, X, y)
    assert_array_equal(wm.diagnose(model, put(X), put(y)).role, wm.diagnose(model, X, y).role)
    assert_array_equal(wm.explain(model, put(X[:3])).values, wm.explain(model, X[:3]).values)


@pytest.mark.parametrize("form", [np.uint8, np.int32, bool, np.asfortranarray])
def test_any_real_array_is_read_exactly(put, form):
    X, y = table(wm.SVC(), 100)
    X = np.round(np.abs(X) * 3)
    X = form(X) if form is np.asfortranarray else X.astype(form)
    assert_same_optimum(wm.SVC(), put, X, y)


def test_equal_fits_have_equal_bits(put):
    X, y = table(wm.SVC(), 3300, classes=3)
    first, second = (wm.SVC(n_threads=n).fit(put(X), y) for n in (1, 3))
    assert_array_equal(first.dual_coef_, second.dual_coef_)


@pytest.mark.parametrize("name", sorted({m for m in MODELS if hasattr(getattr(wm, m)(), "device")}))
def test_a_slice_of_the_sweep_has_no_fault(device, name):
    if device == "emulated":
        pytest.skip("Each of its many kernels would be compiled.")
    verdicts = {seed: fit_and_judge(draw(seed, name), device) for seed in range(1000, 1010)}
    assert not {seed: v.detail for seed, v in verdicts.items() if v.outcome is Outcome.FAULT}
    assert sum(v.outcome is Outcome.CONFIRMED for v in verdicts.values()) >= 3
