import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from widemargin import SVC, SVCCV, load, save, verify
from widemargin.kernels import RBF, Embedded, Linear, Spectrum

X = np.random.default_rng(0).normal(size=(40, 4)) * [1, 1, 1, 100]
Y = X[:, 1] * X[:, 2] > 0
WORDS = [f"{'yes' if label else 'no'}{row % 7}" for row, label in enumerate(Y)]
NUMBERS = dict(zip("abcd", X.T, strict=True))
MIXED = {"word": WORDS, "flag": X[:, 0] > 0, **NUMBERS}


def lengths(words):
    return [len(word) for word in words]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "columns",
    [
        [1, 2],
        (-3, "c"),
        np.array([1, 2]),
        range(1, 3),
        slice(1, -1),
        slice("b", "c"),
        [False, True, True, False],
        ["b", "c"],
        pd.Index(["b", "c"]),
    ],
)
def test_every_way_to_choose_columns_equals_a_fit_on_those_alone(frame, columns):
    model = SVC(kernel=RBF().on(columns)).fit(frame(NUMBERS), Y)
    alone = SVC().fit(X[:, 1:3], Y)
    assert model.kernel_ == alone.kernel_.on([1, 2])
    assert_allclose(model.decision_function(frame(NUMBERS)), alone.decision_function(X[:, 1:3]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_may_mix_text_and_numbers(frame):
    inner = (RBF(0.5).on(["flag", "b"]) * Spectrum(2).on("word")).on(["b", "word", "flag"])
    kernel, table = inner + Embedded(lengths).on("word"), frame(MIXED)
    expected = RBF(0.5)(np.c_[X[:, 0] > 0, X[:, 1]]) * Spectrum(2)(WORDS)
    assert_allclose(kernel(table), expected + np.outer(lengths(WORDS), lengths(WORDS)))
    model = pickle.loads(pickle.dumps(SVC(kernel=kernel).fit(table, Y)))
    assert model.score(table, Y) == 1
    assert verify(model, table, Y).status == "optimal"
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(table[list(MIXED)[::-1]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_model_on_a_mixed_frame_can_be_saved(frame, tmp_path):
    table = frame(MIXED)
    model = SVC(kernel=Spectrum(2).on("word") + RBF().on(slice("flag", "b"))).fit(table, Y)
    save(model, tmp_path / "model")
    assert_allclose(
        load(tmp_path / "model").decision_function(table), model.decision_function(table)
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_search_keeps_the_names(frame):
    named = SVCCV(kernel=RBF().on(["b", "c"]) + Linear(), Cs=[1, 10]).fit(frame(NUMBERS), Y)
    placed = SVCCV(kernel=RBF().on([1, 2]) + Linear(), Cs=[1, 10]).fit(X, Y)
    assert_allclose(named.decision_function(frame(NUMBERS)), placed.decision_function(X))


def test_flags_count_as_numbers_for_a_part_on_all_columns():
    table = pd.DataFrame(MIXED)[["flag", "b", "c"]]
    model = SVC(kernel=RBF() + Linear().on("b")).fit(table, Y)
    plain = SVC(kernel=RBF() + Linear().on(1)).fit(table.to_numpy(float), Y)
    assert_allclose(model.dual_coef_, plain.dual_coef_)
    assert verify(model, table, Y).status == "optimal"


def test_lists_may_mix_text_and_numbers():
    table = [[word, x] for word, x in zip(WORDS, X[:, 0], strict=True)]
    model = SVC(kernel=Spectrum(2).on(0) + Linear().on(1)).fit(table, Y)
    assert_allclose(model.kernel_(table), Spectrum(2)(WORDS) + np.outer(X[:, 0], X[:, 0]))
    assert verify(model, table, Y).status == "optimal"
    with pytest.raises(ValueError, match="X has 3 columns"):
        model.predict([["yes", 1.0, 2.0]])


def test_a_refit_looks_names_up_afresh():
    model = SVC(kernel=RBF().on("b")).fit(pd.DataFrame(NUMBERS), Y)
    assert model.fit(pd.DataFrame(NUMBERS)[["b", "a"]], Y).kernel_.columns == 0
    with pytest.raises(ValueError, match="no column names"):
        model.fit(X, Y)


def test_two_frames_must_agree_on_their_columns():
    table = pd.DataFrame(NUMBERS)
    with pytest.raises(ValueError, match="Give both the same"):
        RBF().on("a")(table, table[list("dcba")])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("z", "exactly one column named 'z'"),
        ([2, 7], "no column 7"),
        ([2.0], "no column 2.0"),
        ([], "at least one"),
        (["a", 2], "each once"),
        ([True, False], "mask has 2 entries"),
        (None, "'columns' parameter"),
        (["a", "word"], "needs numbers in the columns"),
        (["a", "holes"], "row 3, column 'holes'"),
    ],
)
def test_a_bad_choice_is_refused_with_the_place(columns, message):
    table = pd.DataFrame({**MIXED, "holes": np.where(np.arange(40) == 3, np.nan, 1)})
    with pytest.raises(ValueError, match=message):
        SVC(kernel=RBF().on(columns)).fit(table, Y)
