import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import widemargin as wm
from tests.kernel_oracle import data_for

X, Y = data_for("SVC", 30)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def spoiled(value):
    rows = X.copy()
    rows[4, 2] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "labels", "params", "message"),
    [
        (spoiled(np.nan), Y, {}, "NaN, first at row 4, column 2.*Imputer"),
        (sp.csr_matrix(spoiled(np.inf)), Y, {}, "infinity, first at row 4, column 2"),
        (pd.DataFrame(spoiled(np.nan), columns=[*"abc"]), Y, {}, "row 4, column 'c'"),
        (np.ma.masked_invalid(spoiled(np.nan)), Y, {}, "X contains masked values, first at row 4"),
        (FRAME.assign(age=["1", "4O"] * 15), Y, {}, "'4O' at row 1, column 'age'.*TableEncoder"),
        (X, np.ma.masked_array(Y, np.arange(30) == 7), {}, "masked values, first at row 7"),
        (X, [*"ab" * 14, np.nan, "a"], {}, "nan at row 28"),
        (X, [*Y[1:], None], {}, "None at row 29"),
        (X, np.zeros(30), {}, "1 class.*OneClassSVM"),
        (X, np.r_[np.nan, Y[1:]], {}, "y contains NaN, first at row 0"),
        (X, np.array([None, *"ab" * 14, "a"]), {}, "None at row 0"),
        (X, X[:, 0], {}, "continuous"),
        (X[:0], Y[:0], {}, "0 sample"),
        (X, Y[1:], {}, r"\[30, 29\]"),
        (X, Y, {"C": 0}, "'C' parameter of SVC must be a number above 0"),
        (X, Y, {"C": np.nan}, "'C' parameter"),
        (X, Y, {"kernel": "gauss"}, "'kernel' parameter.*'rbf'"),
        (X, Y, {"n_threads": 0}, "'n_threads' parameter"),
        (X, Y, {"class_weight": {7: 2}}, "not in class_weight"),
        (X, Y, {"class_weight": {Y[0]: "high"}}, "class_weight must hold finite numbers"),
        (X, Y, {"kernel": wm.kernels.RBF(), "gamma": 2}, "kernel__gamma"),
        (X, Y, {"kernel": "poly", "gamma": 1e9, "degree": 60}, "overflow.*Scale"),
        (X * 1e200, Y, {}, "overflow.*Scale"),
        (X * 1e200, Y, {"gamma": 1}, "overflow.*Scale"),
        (X, Y, {"kernel": "precomputed"}, "square"),
        (X, Y, {"kernel": lambda A, B: np.ones(len(A))}, "returned shape"),
        (X, Y, {"kernel": lambda A, B: np.nan * (A @ B.T)}, "returned NaN"),
    ],
)
def test_the_error_names_the_cause(rows, labels, params, message):
    with pytest.raises(ValueError, match=message):
        wm.SVC(**params).fit(rows, labels)


def test_a_column_of_dates_is_named():
    with pytest.raises((TypeError, ValueError), match="row 0, column 'day'"):
        wm.LinearSVR().fit(FRAME.assign(day=pd.date_range("2020", periods=30)), Y)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (spoiled(np.nan)[:, 2], "sample_weight contains NaN, first at row 4"),
        ("balanced", "use class_weight"),
        ({0: 2}, "use class_weight"),
        (np.full(30, 1j), "complex"),
        (np.full(30, 1e308), "sum of sample_weight overflows"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        wm.SVC().fit(X, Y, sample_weight=weights)


@pytest.mark.parametrize("kind", [wm.SVC, wm.NuSVC, wm.LinearSVC, wm.NystromSVC, wm.SVCCV])
def test_one_weighted_class_mentions_nu_only_if_there_is_one(kind):
    with pytest.raises(ValueError, match="same class") as caught:
        kind().fit(X, Y, sample_weight=Y[0] == Y)
    assert (" nu " in str(caught.value)) == (kind is wm.NuSVC)


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [
        ([False, True], "boolean"),
        ([False, True], object),
        ([2**53, 2**53 + 1], "Int64"),
        ([3, 7], object),
        (["nan", "word"], None),
    ],
)
def test_labels_come_back_as_they_were_given(labels, dtype):
    y = [labels[int(code)] for code in Y.max() == Y]
    y = y if dtype is None else pd.Series(y, dtype=dtype)
    model = wm.SVC().fit(X, y)
    assert repr(model.classes_.tolist()) == repr(labels)
    assert wm.verify(model, X, y).status == "optimal"


@pytest.mark.parametrize(
    "model", [wm.BasisRegressor(np.sin), wm.SVR(kernel=wm.kernels.Embedded(np.sin))], ids=repr
)
def test_nullable_and_boolean_columns_reach_a_function_as_numbers(model):
    frame = FRAME.astype({"a": "Float64"}).assign(flag=X[:, 0] > 0)
    table = np.column_stack([X, X[:, 0] > 0])
    expected = model.fit(table, Y).predict(table)
    assert model.fit(frame, Y).predict(frame) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wm.kernels.RBF()(X, spoiled(np.nan)), "NaN, first at row 4, column 2"),
        (lambda: wm.kernels.check_psd(wm.kernels.Linear(), spoiled(np.inf)), "infinity.*row 4"),
        (lambda: wm.kernels.check_psd(wm.kernels.RBF, X), r"such as RBF\(\)"),
        (lambda: wm.l1_min_c(X, np.r_[np.nan, Y[1:]]), "y contains NaN, first at row 0"),
        (lambda: wm.l1_min_c(FRAME.assign(town="Oslo"), Y), "'Oslo' at row 0, column 'town'"),
        (lambda: wm.PolynomialRegressor().fit(X, Y).predict(spoiled(1e200)), "row 4 overflows"),
    ],
)
def test_other_entry_points_name_the_cause_too(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_kernel_takes_an_empty_batch_on_either_side():
    assert wm.kernels.RBF()(X, X[:0]).shape == wm.kernels.RBF()(X[:0], X).T.shape == (30, 0)


def test_prediction_checks_width_and_overflow():
    model = wm.SVC(kernel="poly").fit(X, Y)
    with pytest.raises(ValueError, match="2 features, but SVC is expecting 3"):
        model.predict(X[:, :2])
    with pytest.raises(ValueError, match="overflow"):
        model.predict(X * 1e120)


def test_a_malformed_sparse_matrix_never_reaches_native_code():
    matrix = sp.csr_matrix(X)
    matrix.indices[5] = 10**6
    with pytest.raises(ValueError, match="malformed"):
        wm.SVC().fit(matrix, Y)


def test_a_failed_fit_keeps_the_last_model():
    model = wm.SVC().fit(X, Y)
    before = model.decision_function(X)
    with pytest.raises(ValueError, match="1 class"):
        model.fit(X[:, :2], np.zeros(30))
    assert_array_equal(model.decision_function(X), before)


def test_unsorted_duplicated_64_bit_sparse_input_is_read_and_left_alone():
    halves = np.hstack([X[:, ::-1], X[:, ::-1]]).ravel() / 2
    matrix = sp.csr_matrix((halves, np.tile([2, 1, 0], 60), 6 * np.arange(31)))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    weights = np.ones(30)
    before = pickle.dumps((matrix.data, matrix.indices, matrix.indptr, weights))
    model = wm.SVC(class_weight={0: 2}).fit(matrix, Y, sample_weight=weights)
    assert pickle.dumps((matrix.data, matrix.indices, matrix.indptr, weights)) == before
    expected = wm.SVC(class_weight={0: 2}).fit(X, Y).decision_function(X)
    assert model.decision_function(X) == pytest.approx(expected)


def test_an_asymmetric_matrix_is_reported():
    K = X @ X.T + np.triu(np.ones((30, 30)))
    with pytest.warns(UserWarning, match="not symmetric"):
        wm.SVC(kernel="precomputed").fit(K, Y)


def test_an_error_about_column_names_is_not_blamed_on_a_cell():
    frame = pd.DataFrame({0: [1, 2], "b": ["x", "y"]})
    with pytest.raises(TypeError, match=r"^Feature names"):
        wm.SVC().fit(frame, [0, 1])
