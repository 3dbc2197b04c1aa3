"""Columns of sequences, such as DNA, and of free text, which a spectrum kernel compares."""

import numpy as np
import polars as pl

from widemargin._types import Array
from widemargin.kernels import Kernel, Spectrum

# A sequence has at least this many letters, which few words and codes do.
_SHORTEST = 15
# A column whose values recur is better read as categories, and a few rows cannot show that.
_DISTINCT_SHARE, _FEWEST_TEXTS = 0.5, 20
_LETTERS = r"^(?:[A-Z*-]+|[a-z*-]+)$"
# Three words, or a phrase in a script that has no spaces.
_PHRASE = r"\S\s+\S+\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{6}"


def text_columns(frame: pl.DataFrame) -> list[str]:
    return [column.name for column in frame if column.dtype in (pl.String, pl.Categorical)]


def holds_sequences(column: pl.Series) -> bool:
    """Tell whether nearly all cells are long runs of letters in one case, mostly different."""
    cells = column.cast(pl.String).drop_nulls()
    is_long = cells.str.len_chars() >= _SHORTEST
    return _are_letters(cells) and bool(is_long.sum() > 0.5 * len(cells)) and _vary(cells)


def holds_prose(column: pl.Series) -> bool:
    """Tell whether the cells are mostly phrases, and mostly different."""
    cells = column.cast(pl.String).drop_nulls()
    are_phrases = bool(cells.str.contains(_PHRASE).sum() > 0.5 * len(cells))
    return len(cells) >= _FEWEST_TEXTS and are_phrases and _vary(cells)


def _are_letters(cells: pl.Series) -> bool:
    return bool(cells.str.contains(_LETTERS).sum() > 0.9 * len(cells))


def _vary(cells: pl.Series) -> bool:
    return cells.n_unique() > _DISTINCT_SHARE * len(cells)


def likeliest(frame: pl.DataFrame, names: list[str]) -> list[str]:
    """Narrow columns of text down to those of sequences, or else to those of prose."""
    for holds in (holds_sequences, holds_prose):
        if found := [name for name in names if holds(frame[name])]:
            return found
    return names


def case_of(column: pl.Series) -> str | None:
    """Return the letter case to convert a column to, or None to leave mixed text as it is.

    It is the column's commoner case, so that the saved model also accepts the same strings from
    Python, where nothing converts them.
    """
    cells = column.cast(pl.String).drop_nulls()
    lower = int((cells == cells.str.to_lowercase()).sum())
    upper = int((cells == cells.str.to_uppercase()).sum())
    if max(lower, upper) < len(cells) and not _are_letters(cells):
        return None
    return "lower" if lower > upper else "upper"


def as_sequences(column: pl.Series, case: str | None) -> Array:
    """Return the cells as strings. A missing one is empty, and so resembles no other."""
    cells = column.cast(pl.String).fill_null("")
    if case is not None:
        cells = cells.str.to_lowercase() if case == "lower" else cells.str.to_uppercase()
    return np.array(cells.to_list(), dtype=object)


def candidates(sequences: Array) -> list[Kernel]:
    """Return the kernels to try. Sequences of one length may be aligned, so position may count."""
    anywhere: list[Kernel] = [Spectrum(k) for k in (3, 5, 2)]
    if len({len(sequence) for sequence in sequences if sequence}) > 1:
        return anywhere
    one, two, three = (Spectrum(k, positional=True) for k in (1, 2, 3))
    return [one + two + three, *anywhere[:2], one]
