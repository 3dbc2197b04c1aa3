"""The rows on which candidates are trained, and those on which they are scored."""

from typing import Any

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._fit.calibration import stratified_folds
from widemargin._tuning.plan import Split
from widemargin._types import Indices

# Further folds add little once so many rows are held out, of which so many are outside the
# commonest class; or else twice as many rows.
_ENOUGH_ROWS, _ENOUGH_RARE = 1000, 100

_MOST_HELD_OUT = 10_000


def group_numbers(groups: Any, n_rows: int) -> Indices | None:
    if groups is None:
        return None
    if (labels := np.asarray(groups)).shape != (n_rows,):
        raise ValueError(
            f"groups has the shape {labels.shape}. Give one for each of {n_rows} rows."
        )
    return np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)[
        1
    ]


def strata_of(units: Indices, codes: Indices, sizes: Indices) -> Indices:
    """A group is dealt out with the rarest class that it has. Return that class's rank in size."""
    strata = np.full(units.max() + 1, len(sizes))
    np.minimum.at(strata, units, np.argsort(np.argsort(sizes))[codes])
    return strata


def drawn_splits(
    data: Dataset, groups: Indices | None, count: int, rng: np.random.Generator
) -> list[Split]:
    """Return as many of `count` shuffled, stratified folds as hold out enough rows."""
    rows, sizes = np.flatnonzero(data.weights), data.members.sizes
    units = (
        np.arange(len(rows)) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
    )
    strata = strata_of(units, data.codes[rows], sizes)
    folds, splits = stratified_folds(strata, count, rng)[units], list[Split]()
    for fold in np.unique(folds):
        splits += usable(data, [(rows[folds != fold], rows[folds == fold])], rng)
        held = data.codes[np.concatenate([rows[:0], *(test for _, test in splits)])]
        rare = np.count_nonzero(held != sizes.argmax()) if len(sizes) > 1 else len(held)
        if len(held) >= (1 if rare >= _ENOUGH_RARE else 2) * _ENOUGH_ROWS:
            break
    return splits


def usable(data: Dataset, splits: list[Split], rng: np.random.Generator) -> list[Split]:
    """Drop rows without weight, and shuffle the rest so that any first ones are a sample.

    A class that a split would not train on is trained on whole instead, and not scored.
    """
    found = []
    for train, test in splits:
        train, test = (rows[data.weights[rows] > 0] for rows in (train, test))
        is_lent = ~np.isin(data.codes, data.codes[train]) & (data.weights > 0)
        train, test = np.r_[train, np.flatnonzero(is_lent)], test[~is_lent[test]]
        if len(test):
            test = (
                test if len(test) <= _MOST_HELD_OUT else shuffled(data, test, rng)[:_MOST_HELD_OUT]
            )
            found.append((shuffled(data, train, rng), test))
    return found


def shuffled(data: Dataset, rows: Indices, rng: np.random.Generator) -> Indices:
    """Return some rows in a random order, but with one of each class first."""
    rows = rng.permutation(rows)
    firsts = np.unique(data.codes[rows], return_index=True)[1]
    return np.concatenate([rows[firsts], np.delete(rows, firsts)])
