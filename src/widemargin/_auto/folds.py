"""The rows on which candidates are trained, and those on which they are scored."""

from typing import Any

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._fit.calibration import stratified_folds
from widemargin._tuning.plan import Split
from widemargin._types import Indices

# No further fold is used once this many rows are held out, with this many outside the commonest
# class. With fewer outside it, twice as many rows are needed.
_ENOUGH_ROWS, _ENOUGH_RARE = 1000, 100

# A fold scores at most this many rows, which bounds the time spent on predictions.
_MOST_HELD_OUT = 10_000


def group_numbers(groups: Any, n_rows: int) -> Indices | None:
    if groups is None:
        return None
    if (labels := np.asarray(groups)).shape != (n_rows,):
        raise ValueError(
            f"groups has the shape {labels.shape}. Give one for each of {n_rows} rows."
        )
    labels = labels.astype(str) if labels.dtype == object else labels
    return np.unique(labels, return_inverse=True)[1]


def strata_of(units: Indices, codes: Indices, sizes: Indices) -> Indices:
    """Return each group's stratum: the rank, by size, of the rarest class among its rows."""
    strata = np.full(units.max() + 1, len(sizes))
    np.minimum.at(strata, units, np.argsort(np.argsort(sizes))[codes])
    return strata


def drawn_splits(
    data: Dataset, groups: Indices | None, count: int, rng: np.random.Generator
) -> list[Split]:
    """Return up to `count` shuffled, stratified folds, stopping once enough rows are held out."""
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
    """Drop rows without weight, and shuffle the training rows so that any prefix is a sample.

    If a split has no training rows of a class, all rows of that class move to its training side.
    """
    found = []
    for train, test in splits:
        train, test = (rows[data.weights[rows] > 0] for rows in (train, test))
        is_untrained = ~np.isin(data.codes, data.codes[train]) & (data.weights > 0)
        train, test = np.r_[train, np.flatnonzero(is_untrained)], test[~is_untrained[test]]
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
