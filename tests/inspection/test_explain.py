"""Shapley values against the sum over all subsets."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing as pre
from sklearn import svm
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import widemargin as wm
from tests.kernel_oracle import overlapping, scores_of
from widemargin import kernels as k
from widemargin._estimators.inputs import _BEFORE_NARWHALS
from widemargin._inspection.shapley import exact, public

# Before it used narwhals, scikit-learn's ColumnTransformer could not read polars 2.
FRAMES = [pd.DataFrame] if _BEFORE_NARWHALS else [pd.DataFrame, pl.DataFrame]


def by_subsets(model, row, background):
    """Return (columns, ...) for a batch of one row."""
    width = row.shape[1]
    subsets = list(itertools.product([False, True], repeat=width))
    taken = np.repeat(subsets, len(background), axis=0)
    if isinstance(row, pd.DataFrame):
        mixed = pd.concat([background] * len(subsets), ignore_index=True)
        for j, name in enumerate(row):
            mixed.loc[taken[:, j], name] = row[name].iloc[0]
    else:
        mixed = np.where(taken, row, np.tile(background, (len(subsets), 1)))
    scores = scores_of(model, mixed)
    worth = dict(
        zip(
            subsets,
            scores.reshape(len(subsets), len(background), *scores.shape[1:]).mean(1),
            strict=True,
        )
    )
    return np.array(
        [
            sum(
                (worth[(*s[:j], True, *s[j + 1 :])] - worth[s])
                / (width * math.comb(width - 1, sum(s)))
                for s in subsets
                if not s[j]
            )
            for j in range(width)
        ]
    )


def assert_exact(model, X, background):
    found = wm.explain(model, X, background=background)
    X, background = (rows.toarray() if sp.issparse(rows) else rows for rows in (X, background))
    expected = [by_subsets(model, X[row : row + 1], background) for row in range(len(X))]
    assert_allclose(found.values, expected, rtol=0, atol=1e-9)
    assert_allclose(found.values.sum(axis=1) + found.base_values, scores_of(model, X), atol=1e-9)
    assert_array_equal(found.errors, np.zeros(found.values.shape), strict=True)
    return found


@pytest.fixture
def no_sampling(monkeypatch):
    monkeypatch.delattr(public, "sampled_values")


def fitted(model, width=5, classes=2, storage=np.asarray):
    X, labels, y = overlapping(90, width=width, classes=classes)
    X *= np.abs(X) > 0.4
    X[:, 1] *= np.arange(90) > 20  # The rows that are explained and compared with agree in it.
    return model.fit(storage(X), labels if is_classifier(model) else y), storage(X)


PRODUCTS = [
    k.Linear(),
    k.RBF(),
    k.Laplacian(),
    k.RBF([0.1, 0, 2, 0.3, 1]),
    k.Polynomial(1, 0.5, 2),
    2 * k.RBF().on([0, 3]) + 0.3 * k.Linear().on([4, 1]) + 1,
    k.RBF() * k.Laplacian().on([2, 3]) * k.Linear(),
    (k.RBF() + k.Linear().on([0, 4]) + 0.5) ** 2,
    k.Matern().on([0]) * k.Tanimoto().on(2) * k.RBF().on([3, 4]) + k.Polynomial().on([3]),
]


@pytest.mark.parametrize("kernel", PRODUCTS, ids=repr)
@pytest.mark.parametrize("name", ["SVR", "SVDD"])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_sums_of_products_are_exact(instruction_set, no_sampling, name, kernel, storage):
    model, X = fitted(getattr(wm, name)(kernel=kernel), storage=storage)
    assert_exact(model, X[:2], X[5:12])


MODELS = [
    *(wm.SVC(decision_function_shape="ovo"), wm.NuSVC(decision_function_shape="ovo")),
    *(
        wm.SVC(kernel="linear", decision_function_shape="ovo"),
        svm.SVC(decision_function_shape="ovo"),
    ),
    *(
        wm.NuSVR(),
        wm.QuantileSVR(),
        wm.OneClassSVM(),
        wm.LSSVR(),
        wm.LSSVC(),
        wm.LSSVC(kernel="linear"),
    ),
    *(wm.LinearSVC(), wm.LinearSVR(), svm.LinearSVC(), wm.NystromSVR(n_components=20)),
    wm.SVRCV(Cs=[1, 10], gammas=1, epsilons=1, cv=2),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("classes", [2, 4])
def test_every_machine_is_exact(no_sampling, model, classes):
    model, X = fitted(model, classes=classes)
    found = assert_exact(model, X[:2], X[15:30])
    assert len(found.output_names) == np.atleast_3d(found.values).shape[2]


OTHERS = [
    *(wm.SVC(), wm.NystromSVC(n_components=20), wm.SVDD(kernel="poly"), wm.SVR(kernel=k.Matern())),
    *(wm.SVR(kernel=np.inner), wm.SVR(kernel=k.Embedded(np.sin)), wm.PolynomialRegressor(3)),
    *(make_pipeline(step, wm.SVR()) for step in (PCA(3), pre.Normalizer(), wm.MercerFeatures())),
]


@pytest.mark.parametrize("model", OTHERS, ids=lambda model: type(model).__name__)
def test_any_other_model_is_summed_if_it_has_few_columns(model):
    model, X = fitted(model, classes=3)
    assert_exact(model, X[:2], X[15:30])


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_sampled_values_add_up_and_their_errors_are_honest(storage):
    X, _, y = overlapping(200, width=11)
    model = wm.SVR(kernel=k.Matern(0.6), C=10).fit(storage(X), y)
    found = wm.explain(model, storage(X[:8]), background=storage(X[-20:]))
    misses = (found.values - [by_subsets(model, X[[i]], X[-20:]) for i in range(8)]) / found.errors
    assert 0.7 < np.sqrt(np.mean(misses**2)) < 1.4
    assert found.errors.max() < 0.03 * np.abs(found.values).max()
    assert_allclose(found.values.sum(axis=1) + found.base_values, model.predict(X[:8]), atol=1e-12)
    assert_allclose(
        wm.explain(model, storage(X[3:4]), background=storage(X[-20:])).values, found[3].values
    )


@pytest.mark.parametrize("gamma", [0.002, 0.05, 5.0])
def test_fewer_nodes_change_no_value_of_a_wide_product(instruction_set, monkeypatch, gamma):
    X, y, _ = overlapping(300, width=121)
    model = wm.SVC(gamma=gamma).fit(X, y)
    found = wm.explain(model, X[:2], background=X[-3:])
    assert_allclose(found.values.sum(1) + found.base_values, scores_of(model, X[:2]), atol=1e-11)
    monkeypatch.setattr(exact, "_FEW_NODES", 1000)
    assert_allclose(wm.explain(model, X[:2], background=X[-3:]).values, found.values, atol=1e-14)


def test_batches_of_rows_background_and_vectors_change_nothing(monkeypatch):
    model, X = fitted(wm.SVDD(kernel=k.RBF() * k.Linear(), nu=0.9))
    whole = wm.explain(model, X[:9], background=X[30:50])
    monkeypatch.setattr(exact, "_ROWS", 4)
    monkeypatch.setattr(exact, "_VALUES", 1)
    assert_allclose(wm.explain(model, X[:9], background=X[30:50]).values, whole.values, atol=1e-11)


def applicants(n=120):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": np.where(np.arange(n) % 9 == 1, np.nan, rng.normal(size=n)),
            "job": rng.choice(
                ["none", "clerk", "baker", "judge", "poet"], n, p=[0.3, 0.3, 0.3, 0.05, 0.05]
            ),
            "branch": 7.0,
            "age": rng.integers(18, 80, n),
            "home": rng.choice(["own", "rent"], n),
        }
    )
    return table, (table["job"] == "none") ^ (table["age"] > 50)


def by_columns(*numbers, remainder="drop"):
    words = pre.OneHotEncoder(drop="first", min_frequency=12, sparse_output=False)
    filled = make_pipeline(SimpleImputer(add_indicator=True), *numbers)
    return make_column_transformer((words, ["home", "job"]), (filled, [3, 0]), remainder=remainder)


@pytest.mark.parametrize(
    "steps",
    [
        [wm.io.TableEncoder()],
        [wm.io.TableEncoder().set_output(transform="pandas"), SelectKBest(k=6), "passthrough"],
        [by_columns(pre.StandardScaler(), remainder="passthrough")],
        [by_columns(pre.SplineTransformer()), pre.FunctionTransformer(np.tanh)],
        [by_columns(pre.KBinsDiscretizer(3, strategy="uniform", encode="onehot-dense"))],
    ],
    ids=["encoder", "selected", "scaled", "splines", "bins"],
)
def test_a_category_counts_as_one_column(no_sampling, steps):
    table, y = applicants()
    model = make_pipeline(*steps, wm.SVC()).fit(table, y)
    found = assert_exact(model, table[:2], table[20:29])
    assert found.feature_names == list(table) and not found.values[:, 2].any()
    assert found.data[0].tolist() == table.iloc[0].tolist()
    default = wm.explain(model, table[:1])
    assert_allclose(default.values.sum() + default.base_values, model.decision_function(table[:1]))


@pytest.mark.parametrize("steps", [[wm.io.TableEncoder(), PCA(3)], [by_columns(pre.Normalizer())]])
def test_a_step_that_mixes_columns_sees_mixed_rows(steps):
    table, y = applicants()
    model = make_pipeline(*steps, wm.SVC()).fit(table, y)
    expected = assert_exact(model, table[:2], table[20:29])
    other = FRAMES[-1](table.to_dict("list"))
    assert_allclose(wm.explain(model, other[:2], background=other[20:29]).values, expected.values)


def test_a_search_with_an_encoder_takes_columns_in_any_order():
    table, y = applicants()
    search = wm.SVCCV(Cs=[1], gammas=1, cv=2, transformer=wm.io.TableEncoder()).fit(table, y)
    expected = assert_exact(search, table[:2], table[20:29])
    other = table.drop(columns="branch").assign(outcome=y).iloc[:, ::-1]
    found = wm.explain(search, other[:2], background=table[20:29])
    assert found.feature_names == expected.feature_names
    assert_array_equal(found.values, expected.values)


@pytest.mark.parametrize("numbers", [pre.StandardScaler(), PCA(2)], ids=str)
@pytest.mark.parametrize("frame", FRAMES)
def test_a_column_transformer_takes_columns_in_any_order(frame, numbers):
    X, y, _ = overlapping(60, width=4)
    cells = dict(zip("abcd", X.T, strict=True))
    table, other = frame(cells), frame({"id": np.arange(60), **{n: cells[n] for n in "dca"}})
    model = make_pipeline(make_column_transformer((numbers, [*"acd"])), wm.SVC()).fit(table, y)
    expected = wm.explain(model, table[:2], background=table[20:29])
    for rows, background in (other, table), (table, other):
        found = wm.explain(model, rows[:2], background=background[20:29])
        assert found.feature_names == [*"abcd"]
        assert_allclose(found.values, expected.values, atol=1e-12)
    with pytest.raises(ValueError, match="feature names should match"):
        wm.explain(make_pipeline(SimpleImputer(), wm.SVC()).fit(table, y), other)


@pytest.mark.parametrize("steps", [[], [wm.io.TableEncoder()], [PCA(2)]], ids=str)
def test_other_frames_and_a_background_of_other_types(steps):
    X, y, _ = overlapping(60)
    cells = dict(zip("abc", (3 * X.T).astype(int), strict=True))
    table, means = pd.DataFrame(cells), {name: [own.mean()] for name, own in cells.items()}
    model = make_pipeline(*steps, wm.SVC()).fit(table, y)
    expected = assert_exact(model, table[:2].astype(float), pd.DataFrame(means))
    for frame in pl.DataFrame, pa.table:
        model.fit(frame(cells), y)
        found = wm.explain(model, frame(cells)[:2], background=frame(means))
        assert found.feature_names == [*"abc"]
        assert_allclose(found.values, expected.values, atol=1e-9)


def test_texts_are_explained_by_word_and_strings_as_a_whole():
    texts, y = ["good fine", "fine film", "bad film", "bad dull"], [1, 1, 0, 0]
    found = wm.explain(make_pipeline(TfidfVectorizer(), wm.SVC()).fit(texts, y), ["bad film"])
    assert found.feature_names[found.values.argmin()] == "bad"
    strings = wm.SVC(kernel=k.Spectrum(2)).fit(texts, y)
    found = wm.explain(strings, texts)
    assert_allclose(found.values[:, 0] + found.base_values, strings.decision_function(texts))
    table = pd.DataFrame({"text": texts, "a": [1.0, 2, 3, 4], "b": [0.0, 1, 1, 0]})
    for numbers in k.RBF(), k.Matern():
        mixed = wm.SVC(kernel=k.Spectrum(2).on("text") * numbers.on(["a", "b"])).fit(table, y)
        assert_exact(mixed, table[:2], table[1:])


def test_the_default_background_is_the_support_vectors_or_else_x():
    model, X = fitted(wm.SVC())
    assert_array_equal(
        wm.explain(model, X[:3]).values,
        wm.explain(model, X[:3], background=model.support_vectors_).values,
    )
    linear = fitted(wm.LinearSVC())[0]
    assert_allclose(wm.explain(linear, X).values, (X - X.mean(axis=0)) * linear.coef_, atol=1e-12)


def test_it_prints_its_reasons_and_makes_frames():
    table, y = applicants()
    table = table.rename(columns={"home": "<b>row</b>", "branch": "row"})
    found = wm.explain(make_pipeline(wm.io.TableEncoder(), wm.LSSVC()).fit(table, y), table[:3])
    one = repr(found[1]).splitlines()
    assert one[0].startswith(
        f"The score for True is {found.base_values[1] + found.values[1].sum():.4g}"
    )
    assert one[3].split()[0] == found.feature_names[np.abs(found.values[1]).argmax()]
    assert "3 rows (exact)" in repr(found) and "<b>" not in found._repr_html_()
    assert_array_equal(pickle.loads(pickle.dumps(found)).to_frame()[list(table)], found.values)
    three = make_pipeline(wm.io.TableEncoder(), wm.LSSVC()).fit(table, np.arange(120) % 3)
    found = wm.explain(three, table[:2])
    frame = found.to_frame("polars")
    assert frame.columns == ["row_", "output", *table]
    assert frame.row(5) == (1, "2", *found.values[1, :, 2])


def test_what_cannot_be_explained_says_why():
    model, X = fitted(wm.SVC())
    y = X[:, 0] > 0
    for call, message in [
        (lambda: wm.explain(wm.SVC(), X), "not fitted"),
        (lambda: wm.explain(Ridge().fit(X, y), X), "no score of this Ridge"),
        (lambda: wm.explain(wm.SVC(kernel="precomputed").fit(X @ X.T, y), X), "precomputed"),
        (lambda: wm.explain(model, X[0]), "Reshape your data"),
        (lambda: wm.explain(model, X[:, :3]), "3 features"),
        (lambda: wm.explain(model, X, background=X[0]), "same columns"),
        (lambda: wm.explain(model, X, background=X[:0]), "no rows"),
        (lambda: wm.explain(model, X, background=np.nan * X), "NaN"),
        (lambda: wm.explain(model, X, background=100), "background must be a batch of rows"),
        (lambda: wm.explain(wm.LinearSVC().fit(X, y), X[:1]), "Pass some training rows"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
