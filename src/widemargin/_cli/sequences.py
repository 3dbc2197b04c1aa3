"""Columns of sequences, such as DNA or proteins, which a spectrum kernel compares."""

import numpy as np
import polars as pl

from widemargin._types import Array
from widemargin.kernels import Kernel, Spectrum

# Longer than words and codes usually are.
_SHORTEST = 15
# A column whose values recur is better read as categories.
_DISTINCT_SHARE = 0.5


def text_columns(frame: pl.DataFrame) -> list[str]:
    return [column.name for column in frame if column.dtype in (pl.String, pl.Categorical)]


def holds_sequences(column: pl.Series) -> bool:
    """Tell whether nearly all cells are long runs of letters in one case, mostly different."""
    cells = column.cast(pl.String).drop_nulls()
    is_run = cells.str.contains(r"^(?:[A-Z*-]+|[a-z*-]+)$")
    is_long = cells.str.len_chars() >= _SHORTEST
    return bool(
        is_run.sum() > 0.9 * len(cells)
        and is_long.sum() > 0.5 * len(cells)
        and cells.n_unique() > _DISTINCT_SHARE * len(cells)
    )


def as_sequences(column: pl.Series) -> Array:
    """Return the cells in capitals. A missing one is empty, and so resembles no other."""
    return np.array(column.cast(pl.String).fill_null("").str.to_uppercase().to_list(), dtype=object)


def candidates(sequences: Array) -> list[Kernel]:
    """Return the kernels to try. Sequences of one length may be aligned, so position may count."""
    anywhere: list[Kernel] = [Spectrum(k) for k in (3, 5, 2)]
    if len({len(sequence) for sequence in sequences if sequence}) > 1:
        return anywhere
    one, two, three = (Spectrum(k, positional=True) for k in (1, 2, 3))
    return [one + two + three, *anywhere[:2], one]
