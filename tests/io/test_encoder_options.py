"""The arguments of `TableEncoder` that give a column several outputs."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer

from widemargin.io import TableEncoder


def named(encoder, X):
    matrix = encoder.transform(X)
    matrix = matrix.toarray() if sp.issparse(matrix) else matrix
    return pd.DataFrame(matrix, columns=encoder.get_feature_names_out())


def test_pieces_add_up_to_any_broken_line_that_is_level_outside():
    encoder = TableEncoder(pieces=3).fit(np.array([[1.0], [2], [10], [100], [100]]))
    later, heights = np.array([-5, 1, 1.5, 6, 55, 100, 1e9]), np.array([0, 3, 2, 7])
    found = encoder.transform(later[:, None]) @ np.diff(heights)
    assert_allclose(found, np.interp(later, [1, 2, 10, 100], heights), atol=1e-12)


def test_one_common_value_leaves_the_pieces_to_the_rest():
    x = np.r_[np.zeros(900), np.random.default_rng(0).lognormal(size=100)][:, None]
    assert TableEncoder(pieces=12).fit_transform(x).shape[1] >= 7


def test_the_calendar_shows_the_cycles_that_the_dates_cover():
    days = pd.date_range("2020-01-01", periods=900)
    table = pd.DataFrame({"day": days.strftime("%Y-%m-%d"), "at": pd.Timestamp("2024-03-04")})
    table["at"] += pd.to_timedelta(np.arange(900) % 72, "h")
    found = named(TableEncoder(calendar=True).fit(table), table)
    for name, expected in [
        ("day:weekday", days.day_of_week),
        ("at:hour", table["at"].dt.hour // 2),
        ("day:month", days.month - 1),
    ]:
        block = found.filter(like=name).to_numpy()
        assert_allclose(block.sum(axis=1), 1)
        assert (block[np.arange(900), expected] > 0.45).all()
    assert found.shape[1] == 2 + 7 + 12 + 12
    with pytest.warns(UserWarning, match="identifier"):
        assert list(TableEncoder().fit(table).kinds_) == ["at"]


def test_gaps_are_marked_even_in_a_column_that_is_otherwise_constant():
    table = pd.DataFrame({"a": [1.0, None, 3], "b": [None, 1.0, 1], "c": [1.0, 2, 4]})
    found = named(TableEncoder(mark_missing=True).fit(table), table)
    assert found.filter(like="missing").to_dict("list") == {
        "a=(missing)": [0, 1, 0],
        "b=(missing)": [1, 0, 0],
    }


@pytest.mark.filterwarnings("error")
def test_only_the_commonest_categories_are_kept():
    table = pd.DataFrame({"c": [*"dddbbac"]})
    found = named(TableEncoder(max_categories=2).fit(table), pd.DataFrame({"c": [*"abdz"]}))
    assert found.to_dict("list") == {"c=b": [0, 1, 0, 0], "c=d": [0, 0, 1, 0]}


def test_text_is_scikit_learns_tf_idf_in_its_place_among_the_columns():
    notes = ["Card not working", None, "my card  is lost", "lost, lost again"]
    table = pd.DataFrame({"x": [0.0, 2, 0, 2], "note": notes, "kind": [*"abab"]})
    encoder, texts = TableEncoder(text=["note"]).fit(table), [note or "" for note in notes]
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)
    runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    parts = [table[["x"]] - 1, words.toarray(), runs.fit_transform(texts).toarray()]
    assert_allclose(named(encoder, table), np.hstack([*parts, np.tile(np.eye(2), (2, 1))]))
    assert "note:word=not working" in encoder.get_feature_names_out()
    assert_array_equal(np.unique(encoder.source_columns_), [0, 1, 2])


@pytest.mark.filterwarnings("ignore:Set aside")
def test_free_text_is_told_from_categories_and_identifiers():
    rows = range(60)
    table = pd.DataFrame(
        {
            "review": [f"it took {n} days" for n in rows],
            "chinese": [f"我的卡还没有到{n}" for n in rows],
            "job": [("skilled employee", "self employed", "no job")[n % 3] for n in rows],
            "shop": [f"Shop {n % 25}" for n in rows],
            "code": [f"A{n}" for n in rows],
            "order id": [f"order no {n}" for n in rows],
        }
    )
    encoder = TableEncoder(text="auto").fit(table)
    assert encoder.kinds_ == {
        "review": "text",
        "chinese": "text",
        "job": "category",
        "shop": "category",
    }
    assert TableEncoder(text="auto").fit(table[["code"]]).kinds_ == {"code": "text"}


@pytest.mark.parametrize("clip", ["dates", ["day"]])
def test_later_dates_count_as_the_last_and_are_pointed_out(clip):
    days = pd.date_range("2024-01-01", periods=30)
    encoder = TableEncoder(clip=clip).fit(X := pd.DataFrame({"day": days}))
    with pytest.warns(UserWarning, match='"day" lie beyond'):
        later = encoder.transform(pd.DataFrame({"day": days + pd.Timedelta(days=400)}))
    assert (later == encoder.transform(X)[-1]).all()
