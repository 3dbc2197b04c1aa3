"""`partial_fit` against `fit` on the same rows."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import widemargin as wm
from tests.io.store import zoo
from tests.kernel_oracle import data_for, gram, overlapping, scores_of
from widemargin import kernels as k
from widemargin._gram.tiled import TiledGram

NAMES = ["SVC", "SVR", "OneClassSVM"]

# A first batch of one row can only give a constant.
pytestmark = pytest.mark.filterwarnings("ignore:This .* can only predict a constant")


def assert_is_the_fit(model, X, y, weights=None):
    if isinstance(model, wm.SVC):  # Votes jump where a pair's score passes 0.
        model.set_params(decision_function_shape="ovo")
    fresh = clone(model).set_params(kernel=model.kernel_).fit(X, y, sample_weight=weights)
    assert_allclose(scores_of(model, X), scores_of(fresh, X), atol=30 * model.tol)
    checked = wm.verify(model, X, y, weights)
    assert (model.certificate_.status, checked.status) == ("optimal", "optimal")
    assert model.certificate_.kkt_violation == pytest.approx(checked.kkt_violation, abs=1e-9)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("window", [None, 130])
@pytest.mark.parametrize("kernel", ["rbf", "linear", k.Matern() + k.RBF().on([0])], ids=str)
@pytest.mark.parametrize(
    "ends", [[400], [1, 2, 3, 50, 51, 399, 400], [200, 230, 260, 400]], ids=str
)
def test_any_batches_give_the_fit(name, window, kernel, ends):
    (X, y), weights = (
        data_for(name, 400, classes=3),
        (np.arange(400) + 1) % 5 * np.linspace(1, 2, 400),
    )
    model = getattr(wm, name)(kernel=kernel, tol=1e-8, window=window)
    for batch in np.split(np.arange(400), ends[:-1]):
        model.partial_fit(X[batch] + 2, y[batch], sample_weight=weights[batch])
    kept = slice(-(window or 400), None)
    assert_is_the_fit(model, X[kept] + 2, y[kept], weights[kept])


@pytest.mark.parametrize(("name", "classes"), [*((name, 2) for name in NAMES), ("SVC", 3)])
@pytest.mark.parametrize("window", [None, 3500])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_the_sums_of_a_large_stream_stay_true(name, classes, window, storage):
    X, y = data_for(name, 4200, classes=classes)
    X, model, start = storage(X), getattr(wm, name)(window=window), 0
    for end in [2000, 3400, *range(3450, 4000, 61), 4001, 4002, 4200]:
        if end == 4002 and name != "OneClassSVM":
            model.set_params(C=2)
        model.partial_fit(X[start:end], y[start:end])
        start = end
    assert_is_the_fit(model, X[-(window or 4200) :], y[-(window or 4200) :])


def test_a_stream_may_have_a_squared_hinge_or_turn_to_one():
    X, y = data_for("SVC", 2600)
    model = wm.SVC(window=2400).partial_fit(X[:2300], y[:2300])
    for loss, end in ("squared_hinge", 2400), ("squared_hinge", 2500), ("hinge", 2600):
        model.set_params(loss=loss).partial_fit(X[end - 100 : end], y[end - 100 : end])
        assert_is_the_fit(model, X[end - 2400 : end], y[end - 2400 : end])


def test_a_few_more_rows_take_a_fraction_of_the_kernel_values(monkeypatch):
    X, y = data_for("SVR", 10_100)
    model, counts, apply = wm.SVR().partial_fit(X[:10_000], y[:10_000]), [], TiledGram.apply

    def counted(self, targets, sources, *rest):
        counts.append(len(targets) * len(sources))
        return apply(self, targets, sources, *rest)

    monkeypatch.setattr(TiledGram, "apply", counted)
    model.partial_fit(X[10_000:], y[10_000:])
    assert 0 < sum(counts) < 0.25 * len(X) * len(model.support_)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n", [200, 6000])
def test_after_fit_it_goes_on_from_the_support_vectors(name, n):
    (X, y), weights = data_for(name, n + 50), 1.0 + np.arange(n + 50) % 3
    model = getattr(wm, name)(window=None).fit(X[:n], y[:n], sample_weight=weights[:n])
    kept, gamma = np.r_[np.sort(model.support_), n : n + 50], model.kernel_.gamma
    for going_on in pickle.loads(pickle.dumps(model)), model:
        going_on.partial_fit(X[n:], y[n:], sample_weight=weights[n:])
        assert going_on.kernel_.gamma == gamma
        assert_is_the_fit(going_on, X[kept], y[kept], weights[kept])


def test_gamma_is_that_of_the_first_call_until_it_is_set_or_fit_is_called():
    X, y = data_for("SVC", 120)
    model = wm.SVC(window=50).partial_fit(X[:40], y[:40]).partial_fit(9 * X[40:], y[40:])
    assert model.kernel_.gamma == pytest.approx(1 / (3 * X[:40].var()))
    assert model.set_params(gamma=0.2).partial_fit(X[:5], y[:5]).kernel_.gamma == 0.2
    assert model.set_params(gamma="scale").fit(X, y).shape_fit_ == (120, 3)
    assert model.kernel_.gamma == pytest.approx(1 / (3 * X.var()))


def test_classes_may_come_and_go(tmp_path):
    X, codes, _ = overlapping(90, classes=3)
    X, y = X[np.argsort(codes)], np.array(["dog", "cat", "elephant"])[np.sort(codes)]
    params = {"window": 50, "class_weight": "balanced", "probability": True, "tol": 1e-8}
    model = wm.SVC(**params).partial_fit(X[:30], y[:30])
    with pytest.raises(NotFittedError, match="only one class so far"):
        model.predict(X)
    wm.save(model, tmp_path / "waiting.wm")
    model = wm.load(tmp_path / "waiting.wm")
    for start, end in (30, 45), (45, 70), (70, 90):
        model.partial_fit(X[start:end], y[start:end])
        kept = slice(max(0, end - 50), end)
        assert model.classes_.tolist() == sorted(set(y[kept]))
        assert_is_the_fit(model, X[kept], y[kept])
    model.partial_fit(X[60:], y[60:])
    wm.save(model, tmp_path / "constant.wm")
    for constant in (
        wm.load(tmp_path / "constant.wm"),
        wm.SVC(**params).partial_fit(X[60:], y[60:], y[::30]),
    ):
        assert set(constant.predict(X)) == {"elephant"} == {constant.classes_[-1]}
        assert constant.predict_proba(X)[:, -1].min() > 0.9
    assert_is_the_fit(model.partial_fit(X[:50], y[:50]), X[:50], y[:50])


def test_a_changed_kernel_is_scaled_afresh():
    X, y = data_for("SVC", 60)
    X, kernel = X * [1, 100, 1], k.RBF().on([0])
    model = wm.SVC(kernel=kernel, window=60).partial_fit(X, y)
    kernel.set_params(columns=[1])
    assert model.partial_fit(X, y).kernel_.kernel.gamma == pytest.approx(1 / X[:, 1].var())
    for gamma, expected in (5.0, 5), ("scale", 1 / (3 * X.var())), ("auto", 1 / 3):
        model.set_params(kernel="rbf", gamma=gamma).partial_fit(X, y)
        assert model.kernel_.gamma == pytest.approx(expected)


@pytest.mark.parametrize("size", [40, 1700])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_named_classes_keep_their_columns(tmp_path, size, kernel):
    X, y, _ = overlapping(4 * size, classes=4)
    X, y, named = X[np.argsort(y)], np.sort(y), [0, 1, 2, 3, 9]
    params = {"kernel": kernel, "probability": True, "random_state": 0, "tol": 1e-6}
    model = wm.SVC(window=int(2.5 * size), class_weight={2: 3}, **params)
    for end in range(size, len(y) + 1, size):
        model.partial_fit(
            X[end - size : end], y[end - size : end], set(named) if end == size else None
        )
        kept = slice(max(0, end - model.window), end)
        present, shares = np.unique(y[kept]), model.predict_proba(X)
        assert model.classes_.tolist() == named and shares.shape == (len(X), 5)
        assert shares[:, present].sum(axis=1).min() > 0.98
        assert wm.verify(model, X[kept], y[kept]).status == model.certificate_.status == "optimal"
        assert wm.diagnose(model, X[kept], y[kept]).objective == pytest.approx(
            model.certificate_.primal, rel=1e-4
        )
        if len(present) == 1:
            assert set(model.predict(X)) == {0}
            continue
        fresh = wm.SVC(class_weight={c: 3 if c == 2 else 1 for c in present}, **params)
        fresh.set_params(kernel=model.kernel_).fit(X[kept], y[kept])
        assert_array_equal(model.predict(X), fresh.predict(X))
        assert_allclose(shares[:, present], fresh.predict_proba(X), atol=0.02)
    wm.save(model, tmp_path / "model.wm")
    assert_array_equal(wm.load(tmp_path / "model.wm").predict_proba(X), shares)


def test_a_weighted_class_may_be_yet_to_come():
    X, y, _ = overlapping(90, classes=3)
    X, y = X[np.argsort(y)], np.sort(y)
    model = wm.SVC(class_weight={2: 5}, tol=1e-8).partial_fit(X[:60], y[:60])
    assert_is_the_fit(model.partial_fit(X[60:], y[60:]), X, y)
    for listed, classes in ({"2": 5}, None), ({3: 5}, [0, 1, 2]):
        with pytest.raises(ValueError, match="are not in class_weight"):
            wm.SVC(class_weight=listed).partial_fit(X, y, classes)


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_named_columns_outlive_a_file_and_a_change_of_type(tmp_path, first):
    X, _, y = zoo.data("mixed")
    cells = X.assign(a=np.r_[np.arange(12), X["a"][12:]]).to_dict("list")
    table, kernel = pl.DataFrame(cells), k.RBF().on(["a", "b"]) + k.Spectrum().on("word")
    model = getattr(wm.SVR(kernel=kernel, epsilon=0), first)(table[:12].cast({"a": int}), y[:12])
    wm.save(model, tmp_path / "model.wm")
    fresh = wm.SVR(kernel=model.kernel_, epsilon=0).fit(table, y)
    for each in wm.load(tmp_path / "model.wm"), pickle.loads(pickle.dumps(model)), model:
        each.partial_fit(table[12:], y[12:])
        assert_allclose(each.predict(table), fresh.predict(table), atol=1e-6)


def test_the_callers_lists_may_be_reused():
    X, y = data_for("SVR", 60)
    model, rows = wm.SVR(kernel=k.Custom(np.inner)), X[:30].tolist()
    model.partial_fit(rows, y[:30])
    for row, new in zip(rows, X[30:], strict=True):
        row[:] = new
    assert_is_the_fit(model.partial_fit(rows, y[30:]), X, y)


def shared_letters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A])


@pytest.mark.parametrize(
    ("form", "kernel"),
    [
        ("words", k.Spectrum(2)),
        ("words", shared_letters),
        ("mixed", k.RBF(1.0).on(["a", "b"]) + k.Spectrum().on("word")),
        ("single", k.Custom(np.inner)),
    ],
)
def test_any_rows_that_a_kernel_takes(form, kernel):
    X, _, y = zoo.data(form)
    model = wm.SVR(kernel=kernel, window=20)
    for batch in slice(0, 9), slice(9, 10), slice(10, 24):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[batch], y[batch])))
    assert_allclose(model.predict(X), clone(model).fit(X[4:], y[4:]).predict(X), atol=1e-6)


def test_the_callers_buffer_may_be_reused_and_its_storage_may_change():
    X, y = data_for("SVR", 90)
    model, rows, targets = wm.SVR(), np.empty((30, 3)), np.empty(30)
    for start in 0, 30:
        rows[:], targets[:] = X[start : start + 30], y[start : start + 30]
        model.partial_fit(rows, targets)
    assert_is_the_fit(model.partial_fit(sp.csr_matrix(X[60:]), y[60:]), X, y)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": pd.DataFrame(np.ones((4, 2)), columns=["a", "b"])}, "feature names"),
        ({"X": pd.DataFrame(np.full((4, 3), np.nan), columns=[*"abc"])}, "NaN"),
        ({"y": ["a", "b", "a", "b"]}, "Make all labels text or all numbers"),
        ({"y": [0.5, 1, 0, 1]}, "Unknown label type"),
        ({"classes": [0, 2]}, "label 1 at row 1, which is not in classes"),
        ({"classes": np.ones(4)}, "Pass weights by name"),
        ({"sample_weight": [1, 2]}, "one per row"),
    ],
)
def test_a_bad_batch_is_refused_and_nothing_is_lost(change, message):
    X, y = data_for("SVC", 44)
    X = pd.DataFrame(X, columns=[*"abc"])
    model = wm.SVC().partial_fit(X[:40], y[:40])
    before = model.decision_function(X)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(**{"X": X[40:], "y": y[40:], **change})
    assert_array_equal(model.decision_function(X), before)
    assert_is_the_fit(model.partial_fit(X[40:], y[40:]), X, y)


def test_what_cannot_go_on_says_why():
    X, y = data_for("SVC", 24)
    with pytest.raises(ValueError, match="'window' parameter of SVC"):
        wm.SVC(window=0).partial_fit(X, y)
    with pytest.raises(AttributeError) as refusal:
        wm.SVC(kernel="precomputed").partial_fit(gram(X, X), y)
    assert "precomputed" in str(refusal.value.__cause__)
    for model in wm.load(zoo.FIXTURES.with_name("version1") / "svc.wm"), zoo.fitted("libsvm")[0]:
        with pytest.raises(ValueError, match="without the targets and weights"):
            model.partial_fit(X, y)
