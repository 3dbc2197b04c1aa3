import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import widemargin as wm
from widemargin.dask import predict

X = np.random.default_rng(0).normal(size=(120, 4))
Y = np.array(["a", "bb", "c", "d"])[X.argmax(axis=1)]


@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (wm.SVC(), Y, "predict"),
        (wm.SVC(), Y == "a", "decision_function"),
        (wm.SVC(decision_function_shape="ovo"), Y, "decision_function"),
        (wm.LinearSVC(probability=True), Y, "predict_proba"),
        (wm.SVR(), X[:, 0], "predict"),
        (wm.OneClassSVM(), None, "predict"),
        (wm.OneClassSVM(), None, "decision_function"),
    ],
)
@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
def test_the_result_is_that_of_the_method(model, y, method, form):
    expected = getattr(model.fit(form(X), y), method)(form(X))
    lazy = predict(model, da.from_array(form(X), ((70, 0, 50), 3), asarray=False), method=method)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    found = lazy.compute(scheduler="sync")
    assert found.ravel().tolist() == pytest.approx(expected.ravel().tolist(), abs=1e-12)


def test_a_pipeline_gets_raw_frames_and_a_later_fit_changes_nothing():
    frame = pd.DataFrame({"town": Y, "size": X[:, 0]})
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(encoder, wm.SVR()).fit(frame, X[:, 1])
    lazy, expected = predict(model, dd.from_pandas(frame, 3)), model.predict(frame)
    model.fit(frame, X[:, 2])
    np.testing.assert_allclose(lazy.compute(scheduler="sync"), expected)


def test_data_is_not_read_until_computed_and_errors_name_the_partition():
    table = X.copy()
    table[75, 1] = np.nan
    lazy = predict(wm.SVC().fit(X, Y), da.from_array(table, (50, -1)))
    with pytest.raises(ValueError, match=r"partition 1 of X: .*NaN, first at row 25, column 1"):
        lazy.compute(scheduler="sync")


def test_mistakes_that_need_no_data_are_refused_at_once():
    with pytest.raises(NotFittedError):
        predict(wm.SVC(), da.from_array(X))
    with pytest.raises(ValueError, match="X has 3 features"):
        predict(wm.SVC().fit(X, Y), da.from_array(X[:, :3]))
    with pytest.raises(ValueError, match="'predict', 'decision_function'"):
        predict(wm.SVC().fit(X, Y), da.from_array(X), method="predict_proba")
