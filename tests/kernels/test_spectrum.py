import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from widemargin import SVC, verify
from widemargin.kernels import Spectrum

TEXTS = st.lists(st.text(st.sampled_from("aab\0é😀\ud800"), max_size=9), min_size=1, max_size=4)


def matches(a, b, k, positional):
    if positional:
        ends = range(min(len(a), len(b)) + 1)
        return sum(a[i:j] == b[i:j] for j in ends for i in range(max(0, j - k), j))
    places = [(i, j) for i in range(len(a) - k + 1) for j in range(len(b) - k + 1)]
    return sum(a[i : i + k] == b[j : j + k] for i, j in places)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(TEXTS, TEXTS, st.integers(1, 5), st.booleans(), st.booleans())
def test_values_count_the_matching_substrings(A, B, k, positional, normalize):
    expected = np.array([[matches(a, b, k, positional) for b in B] for a in A], float)
    if normalize:
        own = ([max(1, matches(x, x, k, positional)) for x in batch] for batch in (A, B))
        expected /= np.sqrt(np.outer(*own))
    kernel = Spectrum(k, positional, normalize)
    assert_allclose(kernel(A, B), expected, atol=1e-14)
    assert_allclose(kernel._values(A, B), expected, atol=1e-14)


def test_long_substrings_of_a_large_alphabet_do_not_collide():
    tail = "".join(map(chr, range(0x10FF00, 0x10FF27)))
    assert_allclose(Spectrum(40)(["a" + tail, "b" + tail]), np.eye(2))


def sequences(n, seed):
    """Random letters of unequal length; half of the rows have a motif at one place."""
    rng = np.random.default_rng(seed)
    texts = ["".join(rng.choice(list("acgt"), rng.integers(12, 24))) for _ in range(n)]
    y = np.arange(n) % 2
    return [t[:3] + "gattac" + t[9:] if label else t for t, label in zip(texts, y, strict=True)], y


@pytest.mark.parametrize(
    "batch",
    [
        tuple,
        np.array,
        lambda texts: np.array(texts, object)[:, None],
        lambda texts: [[text] for text in texts],
        lambda texts: pd.Series(texts, index=np.arange(len(texts))[::-1]),
        lambda texts: pd.DataFrame({"text": texts}),
        pl.Series,
        lambda texts: pl.DataFrame({"text": texts}),
    ],
)
def test_any_batch_of_strings_gives_the_same_model(batch):
    (texts, y), (new, _) = sequences(40, 0), sequences(10, 1)
    model = SVC(kernel=Spectrum()).fit(batch(texts), y)
    expected = SVC(kernel=Spectrum()).fit(texts, y).decision_function(new)
    assert_allclose(model.decision_function(batch(new)), expected, atol=1e-12)
    assert verify(model, batch(texts), y).status == "optimal"


@pytest.mark.parametrize("kernel", [Spectrum(5), Spectrum(4, True, False), (1 + Spectrum(4)) ** 2])
def test_a_large_fit_is_optimal_and_finds_the_motif(kernel):
    texts, y = sequences(1100, 0)
    model = SVC(kernel=kernel).fit(texts, y)
    assert verify(model, texts, y).status == "optimal"
    assert model.score(*sequences(600, 1)) > 0.95


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (["ab", None], "row 1 of X is None"),
        ([b"ab", b"cd"], "Decode bytes"),
        (np.eye(2), "table of numbers"),
        ([["a", "b"], ["c", "d"]], "one string per row"),
        ("ab", "not one str"),
    ],
)
def test_other_data_is_refused_with_the_place(X, message):
    with pytest.raises(ValueError, match=message):
        Spectrum()(X)
