import datetime as dt
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin.io import TableEncoder
from widemargin.io._encoder import codings

DATA = {
    "mass": [1.0, None, 2.0, 9.0],
    "town": ["Oslo", " oslo. ", "Rome", None],
    "paid": [True, False, None, True],
    "day": [dt.date(1970, 1, day) for day in (1, 2, 3, 11)],
    "same": ["x"] * 4,
}
EXPECTED = [[1, 1, 0, 0, 1, 0], [2, 1, 0, 0, 0, 1], [2, 0, 1, 0, 1, 2], [9, 0, 0, 1, 1, 10]]


@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "make", [pl.DataFrame, pd.DataFrame, lambda data: list(zip(*data.values(), strict=True))]
)
def test_every_kind_of_column(make):
    assert_array_equal(TableEncoder(scale=False).fit_transform(make(DATA)), EXPECTED)


def test_what_was_learnt_is_described():
    encoder = TableEncoder().fit(pl.DataFrame(DATA))
    towns = ["town=Oslo", "town=Rome", "town=(missing)"]
    assert encoder.get_feature_names_out().tolist() == ["mass", *towns, "paid", "day"]
    assert encoder.source_columns_.tolist() == [0, 1, 1, 1, 2, 3]
    assert encoder.n_missing_ == {"mass": 1, "town": 1, "paid": 1, "day": 0}
    assert encoder.set_aside_ == {"same": "constant"}


def test_columns_are_matched_by_name():
    frame = pl.DataFrame(DATA)
    encoder = TableEncoder(scale=False).fit(frame)
    other = frame.select("day", "paid", extra=0, TOWN="town", Mass="mass")
    assert_array_equal(encoder.transform(other), EXPECTED)
    with pytest.raises(ValueError, match='lacks 1 column used in training: "paid"'):
        encoder.transform(frame.drop("paid"))


def test_unseen_categories_are_reported():
    encoder = TableEncoder(categorical=["code"]).fit(pd.DataFrame({"code": [1.0, 2.0]}))
    with pytest.warns(UserWarning, match='1 row: "3"'):
        matrix = encoder.transform(pl.DataFrame({"code": ["2", "3"]}))
    assert_array_equal(matrix, [[0, 1], [0, 0]])


def test_identifiers_are_set_aside_unless_kept():
    n = np.arange(30)
    frame = pl.DataFrame(
        {"row": n, "userId": n * 7, "name": [f"p{i}" for i in n], "price": n * 7, "paid": n * 3}
    )
    with pytest.warns(UserWarning, match="identifier"):
        assert list(TableEncoder().fit(frame).kinds_) == ["price", "paid"]
    chosen = TableEncoder(keep=["row"], ignore=["userId", "name"]).fit(frame)
    assert list(chosen.kinds_) == ["row", "price", "paid"]


def test_a_typo_does_not_make_categories():
    frame = pd.DataFrame({"age": ["31", "4O", "25", "31"]})
    with pytest.raises(ValueError, match=r"""Row 2, column "age": "4O".*categorical=\['age'\]"""):
        TableEncoder().fit(frame)
    assert TableEncoder(categorical=["age"]).fit_transform(frame).shape == (4, 3)


def test_categories_are_limited(monkeypatch):
    monkeypatch.setattr(codings, "MAX_CATEGORIES", 2)
    with pytest.raises(ValueError, match="3 categories, and the limit is 2"):
        TableEncoder().fit([["a"], ["b"], ["c"]])


def test_extreme_magnitudes_are_scaled():
    assert_allclose(
        TableEncoder().fit_transform([[1e300, 0], [-1e300, 1e-300]]), [[1, -1], [-1, 1]]
    )


def test_the_state_is_plain():
    frame = pl.DataFrame(DATA)
    encoder = TableEncoder().fit(frame)
    state = json.loads(json.dumps(encoder.__getstate__(), default=np.ndarray.tolist))
    restored = TableEncoder()
    restored.__setstate__(state)
    for copy in (restored, pickle.loads(pickle.dumps(encoder))):
        assert_array_equal(copy.transform(frame), encoder.transform(frame))


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.lists(st.tuples(st.none() | st.floats(-1e6, 1e6), st.sampled_from("abc")), max_size=15))
def test_it_agrees_with_scikit_learns_steps(rows):
    frame = pd.DataFrame([(0.5, "a"), (2.0, "b"), *rows], columns=["x", "c"])
    filled = SimpleImputer(strategy="median").fit_transform(frame[["x"]])
    parts = StandardScaler().fit_transform(filled), OneHotEncoder().fit_transform(frame[["c"]])
    expected = np.hstack([parts[0], parts[1].toarray()])
    assert_allclose(TableEncoder().fit_transform(frame), expected, atol=1e-12)


def test_a_date_in_the_year_0_is_a_date():
    days = pl.Series("day", [-719_528, None, 1, 3]).cast(pl.Date)
    matrix = TableEncoder(scale=False).fit_transform(days.to_frame())
    assert matrix.ravel().tolist() == [-719_528, 1, 1, 3]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"AA": 81, "Aa": 18, "aa": 1}, ["AA", "Aa", "aa"]),
        ({"mW": 4, "MW": 5, " MW": 1}, ["MW", "mW"]),
        ({"Polish": 12, "polish": 9, "wax": 9}, ["Polish", "polish", "wax"]),
        ({"Oslo": 90, "OSLO": 7, "oslo": 3, "Rome": 5}, ["Oslo", "Rome"]),
        ({"Yes": 30, "yes": 29, "no": 30, "No": 29}, ["no", "Yes"]),
    ],
)
def test_letter_case_counts_where_each_is_common(counts, expected):
    frame = pl.DataFrame({"x": [text for text, count in counts.items() for _ in range(count)]})
    encoder = TableEncoder().fit(frame)
    assert encoder.get_feature_names_out().tolist() == [f"x={name}" for name in expected]
    assert_array_equal(encoder.transform(pl.DataFrame({"x": expected})), np.eye(len(expected)))


def test_a_new_letter_case_is_unseen_where_case_counts():
    encoder = TableEncoder().fit([["AA"], ["Aa"], ["aa"]] * 9)
    with pytest.warns(UserWarning, match='"aA"'):
        assert not encoder.transform([["aA"]]).any()


LISTS = [[1.0, 10.0], None, [2.0, 30.0], [4.0, np.nan]]


@pytest.mark.parametrize(
    "make",
    [
        pl.DataFrame,
        lambda data: pl.DataFrame(data, schema={"v": pl.Array(pl.Float32, 2)}),
        lambda data: pl.DataFrame(data).to_arrow(),
        pd.DataFrame,
        lambda data: pd.DataFrame({"v": [x and np.array(x) for x in data["v"]]}),
    ],
)
def test_lists_are_encoded_as_their_positions_would_be(make):
    encoder = TableEncoder().fit(make({"v": LISTS}))
    apart = np.array([row or [np.nan] * 2 for row in LISTS])
    assert_allclose(encoder.transform(make({"v": LISTS})), TableEncoder().fit_transform(apart))
    assert encoder.get_feature_names_out().tolist() == ["v[0]", "v[1]"]
    assert encoder.source_columns_.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[1.0], [1.0, 2.0]], "of one length"),
        ([["a", "b"], ["c", "d"]], "not all of numbers"),
        ([{"a": 1}, {"a": 2}], "records"),
        ([[1.0, 2.0, 3.0]], "3 numbers, but in training they had 2"),
        ([1.0], "must hold a vector"),
    ],
)
def test_lists_that_do_not_fit_are_named(cells, message):
    encoder = TableEncoder().fit(pl.DataFrame({"v": LISTS}))
    with pytest.raises(ValueError, match=f'"v".*{message}'):
        encoder.transform(pl.DataFrame({"v": cells}))


def test_numbers_near_the_largest_float_are_filled_or_refused():
    X = [[1e308], [1.5e308], [np.nan]]
    assert_array_equal(TableEncoder(scale=False).fit_transform(X), [[1e308], [1.5e308], [1.25e308]])
    with pytest.raises(ValueError, match="spans more than"):
        TableEncoder().fit([[1.7e308], [1.7e308], [-1.7e308]])
