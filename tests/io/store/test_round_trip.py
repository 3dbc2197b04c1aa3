import datetime as dt
import json
import os
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from tests.io.store import zoo
from widemargin import kernels as k

X, LABELS, TARGETS = zoo.data("dense")

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.wm"


@pytest.fixture
def reloaded(path):
    def through_a_file(model):
        wm.save(model, path)
        return wm.load(path)

    return through_a_file


@pytest.mark.parametrize("name", zoo.RECIPES)
def test_every_kind_comes_back_whole(name, reloaded, path):
    model, rows = zoo.fitted(name)
    loaded, content = reloaded(model), path.read_bytes()
    zoo.assert_same_bits(model, loaded, rows)
    assert (type(loaded), repr(loaded)) == (type(model), repr(model))
    assert set(vars(loaded)) == set(vars(model))
    assert repr(getattr(loaded, "certificate_", 0)) == repr(getattr(model, "certificate_", 0))
    wm.save(loaded, path)
    assert path.read_bytes() == content


def test_the_file_is_json_and_arrays_that_other_tools_read(reloaded, path):
    assert reloaded(zoo.fitted("pipeline")[0]).widemargin_meta_ == zoo.META
    with zipfile.ZipFile(path) as archive:
        first, *rest = archive.namelist()
        assert json.loads(archive.read(first), parse_constant=pytest.fail)["version"] == 2
        assert all(np.load(archive.open(name), allow_pickle=False).ndim for name in rest)


@pytest.mark.parametrize("kind", [wm.SVC, wm.LinearSVC])
@pytest.mark.parametrize(
    "classes",
    [
        np.array(["=1+1", "é\n", "\ud800"]),
        np.array(["a", "b", ""], object),
        np.array([False, True, True]),
        np.array([-1.0, 0.0, 1e10], np.float32),
        np.array([0, 7, 2**64 - 1], np.uint64),
        np.array(["1999-12-31", "2000-01-01", "2024-02-29"], "datetime64[D]"),
        np.array([1, 2, 3], "datetime64[ns]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_and_their_weights_keep_their_type(kind, classes, reloaded):
    weights = dict(zip(classes.tolist(), [2, 1.5, np.float32(3)], strict=True))
    model = kind(class_weight=weights).fit(X, classes[LABELS])
    loaded = reloaded(model)
    zoo.assert_same_bits(model, loaded, X)
    assert repr(loaded.class_weight) == repr(weights)


def test_a_random_state_goes_on_where_it_was(reloaded):
    model = wm.SVC(probability=True, random_state=np.random.RandomState(3)).fit(X, LABELS)
    model.random_state.normal()
    loaded = reloaded(model)
    assert loaded.random_state.normal(size=3).tolist() == model.random_state.normal(size=3).tolist()


@pytest.mark.parametrize(
    "batch", [tuple, np.array, pd.Series, pl.Series, pd.DataFrame, pl.DataFrame], ids=repr
)
def test_strings_in_any_container(batch, reloaded):
    words = batch(zoo.data("words")[0])
    model = wm.SVC(kernel=k.Spectrum(2)).fit(words, LABELS)
    zoo.assert_same_bits(model, reloaded(model), words)


def test_unused_columns_of_a_frame_may_hold_anything(reloaded):
    frame = zoo.data("mixed")[0].astype({"a": np.float32, "word": "category"})
    frame["when"] = pd.to_datetime([None, *["2020-01-01"] * 23])
    frame["count"] = pd.array([None, 1] * 12, "Int64")
    kernel = k.RBF().on(frame.columns[:1]) * k.Spectrum().on(slice("word", "word"))
    model = wm.SVR(kernel=kernel).fit(frame, TARGETS)
    zoo.assert_same_bits(model, reloaded(model), frame)


@pytest.mark.filterwarnings("ignore:This SVR can only predict a constant")
@pytest.mark.parametrize(
    "build",
    [
        lambda: wm.SVR(epsilon=100).fit(X, TARGETS),
        lambda: wm.SVR(C=np.inf, gamma=2).fit(X, TARGETS),
        lambda: wm.LinearSVC(penalty="l1", fit_intercept=False).fit(X, LABELS).sparsify(),
        lambda: wm.LinearSVC(multi_class="crammer_singer").fit(X, LABELS > 0),
        lambda: make_pipeline(wm.MercerFeatures("linear"), wm.LinearSVR()).fit(X, TARGETS),
        lambda: wm.NystromSVC(kernel="linear").fit(X, LABELS > 0),
        lambda: wm.HardMarginSVC().fit(X, X[:, 0] > 0.5),
        lambda: wm.NystromSVR(kernel="linear").fit(0 * X, TARGETS),
        lambda: wm.PolynomialRegressor(0).fit(X, TARGETS),
        lambda: make_pipeline("passthrough", make_pipeline(wm.SVC())).fit(X, LABELS),
    ],
)
def test_unusual_models(build, reloaded):
    model = build()
    zoo.assert_same_bits(model, reloaded(model), X)


@pytest.mark.parametrize("name", ["svc", "svc-sparse", "svc-precomputed", "one-class"])
def test_a_model_from_libsvm(name, reloaded, path):
    model, rows = zoo.fitted(name)
    wm.io.write_libsvm_model(model, path)
    model = wm.io.read_libsvm_model(path, n_features=rows.shape[1])
    zoo.assert_same_bits(model, reloaded(model), rows)


def test_a_search_keeps_its_results_but_not_its_splitter_and_scorer(reloaded):
    table = zoo.data("table")[0]
    grid = {"Cs": [1, 10], "gammas": [0.5], "transformer": wm.io.TableEncoder()}
    search = wm.SVCCV(**grid, cv=KFold(2), scoring=lambda m, X, y: m.score(X, y)).fit(table, LABELS)
    loaded = reloaded(search)
    zoo.assert_same_bits(search, loaded, table)
    tables = pd.DataFrame(loaded.cv_results_), pd.DataFrame(search.cv_results_)
    pd.testing.assert_frame_equal(*tables, check_like=True, check_exact=True)
    assert (loaded.cv, loaded.scoring, type(search.cv)) == (wm.SVCCV().cv, None, KFold)
    loaded = reloaded(search.set_params(cv=2, scoring="f1_macro", refit=False).fit(table, LABELS))
    assert (loaded.cv, loaded.scoring, loaded.best_score_) == (2, "f1_macro", search.best_score_)


def test_a_long_sum_of_kernels(reloaded):
    model = wm.SVR(kernel=sum([k.RBF(0.1)] * 130, k.Linear()), C=0.01).fit(X, TARGETS)
    zoo.assert_same_bits(model, reloaded(model), X)


def test_a_loaded_model_verifies_and_warm_starts(reloaded):
    model = wm.SVC(warm_start=True).fit(X, LABELS)
    loaded = reloaded(model)
    assert wm.verify(loaded, X, LABELS).converged
    zoo.assert_same_bits(*(m.set_params(C=5).fit(X, LABELS) for m in (model, loaded)), X)


KERNELS = st.recursive(
    st.sampled_from([k.Linear(), k.RBF(), k.Laplacian(0.3), k.Polynomial(2, 0.2), k.RBF().on(1)]),
    lambda inner: st.builds(k.Sum, inner, inner) | st.builds(k.Product, inner, inner),
    max_leaves=3,
)


@pytest.mark.filterwarnings("ignore")
@settings(seeded, max_examples=40)
@given(
    kind=st.sampled_from([wm.SVC, wm.SVR, wm.NuSVR, wm.OneClassSVM]),
    kernel=KERNELS,
    layout=st.sampled_from([np.asarray, np.asfortranarray, np.float32, sp.csr_array, pd.DataFrame]),
    seed=st.integers(0, 1000),
)
def test_random_models_predict_the_same_bits(kind, kernel, layout, seed, reloaded):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(60, rng.integers(2, 9)))
    rows[rng.random(rows.shape) < 0.4] = 0
    model = kind(kernel=kernel).fit(layout(rows[:30]), np.arange(30) % rng.integers(2, 5))
    zoo.assert_same_bits(model, reloaded(model), layout(rows[30:]))


KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.dates()
TYPES = st.sampled_from(["?", "i1", "u8", "f2", "f4", "f8", "U3", "S2", "M8[s]", "m8[D]"])
VALUES = st.recursive(
    KEYS
    | st.floats()
    | st.sampled_from([dt.time(1, 2), dt.timedelta(-1, 2, 3), dt.datetime(2020, 1, 2, 3)])
    | st.sampled_from([range(1, 9, 2), slice("a", None), {1}, {"array": 0}, {"dict": {}}])
    | st.decimals()
    | TYPES.map(np.dtype).flatmap(arrays.from_dtype)
    | arrays.arrays(TYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@settings(seeded, max_examples=120)
@given(value=VALUES)
def test_metadata_keeps_its_values_and_types(value, reloaded):
    model = Pipeline([("model", zoo.fitted("polynomial")[0])])
    model.widemargin_meta_ = {"value": value}
    with np.printoptions(floatmode="unique"):
        assert repr(reloaded(model).widemargin_meta_["value"]) == repr(value)


def dot(A, B):
    return A @ B.T


class Mine(wm.SVR):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (wm.SVR(kernel=dot), "SVR.kernel: it holds the Python function dot.*pickle"),
        (wm.SVR(kernel=k.RBF() + k.Embedded(np.sin)), "Embedded.psi.*function sin"),
        (wm.BasisRegressor([lambda rows: rows]), "BasisRegressor.basis.*<lambda>"),
        (make_pipeline(StandardScaler(), wm.SVR()), "StandardScaler is not.*TableEncoder"),
        (GridSearchCV(wm.SVR(), {"C": [1]}, cv=2), "GridSearchCV.*best_estimator_"),
        (Mine(), "Mine is not one of widemargin's own"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_code_is_refused_by_name_and_the_old_file_stays(model, message, path):
    path.write_text("old")
    with pytest.raises(TypeError, match=message):
        wm.save(clone(model).fit(X, TARGETS), path)
    assert (path.read_text(), os.listdir(path.parent)) == ("old", [path.name])


def test_mistaken_calls(path):
    with pytest.raises(NotFittedError, match="Call fit before save"):
        wm.save(wm.SVC(), path)
    with pytest.raises(TypeError, match=r"save\(model, path\)"):
        wm.save(path, wm.SVC())
    with pytest.raises(TypeError, match="takes a fitted model, not a list"):
        wm.save([], path)
    with pytest.raises(ValueError, match="Cannot save this SVC: the 'C' parameter"):
        wm.save(wm.SVC().fit(X, LABELS).set_params(C=-1), path)
    model = wm.SVC().fit(X, LABELS)
    model.note = [model]
    with pytest.raises(ValueError, match="contains itself"):
        wm.save(model, path)
    with pytest.raises(FileNotFoundError):
        wm.load(path)
