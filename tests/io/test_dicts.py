"""Rows as dicts. The oracle is the same rows as a data frame."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import widemargin as wm
from tests.io.store import zoo
from widemargin.io import TableEncoder

ROW = np.arange(30)
FRAME = pd.DataFrame(
    {
        "size": np.where(ROW % 7, np.sin(ROW), np.nan),
        "count": pd.array([None, *ROW[1:] % 5], "Int64"),
        "colour": np.array(["red", "green", None])[ROW % 3],
        "code": ROW % 4,
        "tall": ROW % 2 > 0,
        "seen": pd.array([None, *(ROW[1:] % 3 > 0)], "boolean"),
        "day": pd.to_datetime([None, *(dt.date(2024, 1, 1 + n) for n in range(29))]),
        "list": [None, *np.cos(np.outer(ROW[1:], [1, 2])).tolist()],
        "wait": pd.to_timedelta(ROW % 9, "h"),
        "same": 1,
    }
)


@pytest.fixture(scope="module")
def model():
    return make_pipeline(TableEncoder(categorical=["code"]), wm.SVR()).fit(FRAME, np.sin(ROW))


def test_every_form_of_dicts_predicts_as_the_frame_does(model):
    expected, records = model.predict(FRAME), FRAME.to_dict("records")
    in_days = FRAME.assign(wait=FRAME["wait"] / pd.Timedelta(days=1))
    from_json = json.loads(
        in_days.to_json(orient="records", date_format="iso", double_precision=15)
    )
    without_gaps = [{k: v for k, v in row.items() if v is not None} for row in from_json]
    backwards = [dict(reversed(row.items()), more=1) for row in records]
    arrays = {name: column.to_numpy() for name, column in FRAME.items()}
    for X in (
        arrays,
        records,
        from_json,
        without_gaps,
        backwards,
        FRAME.to_dict("list"),
        dict(FRAME),
    ):
        np.testing.assert_allclose(model.predict(X), expected, rtol=0, atol=1e-12)
    for rows in records, from_json:
        one_by_one = np.concatenate([model.predict(row) for row in rows])
        np.testing.assert_allclose(one_by_one, expected, rtol=0, atol=1e-12)


def test_a_lone_list_is_one_row_and_a_list_of_lists_is_several():
    encoder = TableEncoder().fit(FRAME[["list"]])
    expected = encoder.transform(FRAME[["list"]][1:3])
    np.testing.assert_array_equal(encoder.transform({"list": FRAME["list"][1]}), expected[:1])
    np.testing.assert_array_equal(encoder.transform({"list": [*FRAME["list"][1:3]]}), expected)


@pytest.mark.parametrize("name", ["auto-svc", "svc-cv", "svc-cv-transformer", "encoder-notes"])
def test_searches_and_free_text(name):
    model, X = zoo.fitted(name)
    for method, expected in zoo.outputs(model, X[3:4]).items():
        np.testing.assert_array_equal(zoo.outputs(model, X.to_dict("records")[3])[method], expected)


def test_dicts_are_explained_by_their_columns():
    model, X = zoo.fitted("svc-cv")
    expected, records = wm.explain(model, X[:2]), X.to_dict("records")
    found = wm.explain(model, records[:2])
    assert found.feature_names == expected.feature_names
    np.testing.assert_allclose(found.values, expected.values, atol=1e-12)
    np.testing.assert_allclose(
        wm.explain(model, records[0]).values, expected.values[:1], atol=1e-12
    )


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"size": "big"}, 'Row 1, column "size": "big" is not a number'),
        ({"size": [1, 2]}, '"size" must hold a number'),
        ({"size": float("inf")}, "infinite"),
        ({"day": 5}, '"day" must hold a date'),
        ({"list": [1, 2, 3]}, "lists of 3 numbers"),
    ],
)
def test_a_bad_value_is_named(model, change, text):
    with pytest.raises(ValueError, match=text):
        model.predict(FRAME.to_dict("records")[1] | change)


def test_keys_are_never_matched_by_their_order(model):
    with pytest.raises(ValueError, match=r'lacks .* columns used in training: "count"'):
        model.predict({"size": 1.0})
    with pytest.raises(ValueError, match='"b" has 1 values and "a" has 2'):
        model.predict({"a": [1, 2], "b": [1]})
    with pytest.raises(ValueError, match="dict of dicts"):
        model.predict(FRAME.to_dict())
    encoder = TableEncoder().fit(X := np.array([[0.0, 1.0], [2.0, 5.0]]))
    np.testing.assert_array_equal(encoder.transform({"x1": 1, "x0": 0}), encoder.transform(X[:1]))
    with pytest.raises(ValueError, match='"x0"'):
        encoder.transform({"a": 0, "b": 1})
