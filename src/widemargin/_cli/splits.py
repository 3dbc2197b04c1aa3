"""Choosing rows at random, with each class in proportion however rare it is."""

import numpy as np

from widemargin._types import Array, Indices


def _by_class(y: Array, stratify: bool, random: np.random.Generator) -> list[Indices]:
    order = random.permutation(len(y))
    return [order[y[order] == label] for label in np.unique(y)] if stratify else [order]


def split(
    y: Array, share: float, fewest: int, stratify: bool, random: np.random.Generator
) -> tuple[Indices, Indices]:
    """Return a share of the rows, with at least `fewest` of each class, and the rest."""
    chosen = np.zeros(len(y), dtype=bool)
    for rows in _by_class(y, stratify, random):
        chosen[rows[: max(fewest, round(share * len(rows)))]] = True
    return np.flatnonzero(chosen), np.flatnonzero(~chosen)


def folds(
    y: Array, count: int, stratify: bool, random: np.random.Generator
) -> list[tuple[Indices, Indices]]:
    """Deal the rows out to folds. A class of one row is never held out."""
    groups = [rows for rows in _by_class(y, stratify, random) if len(rows) > 1]
    if len(groups) == 2:  # Scores such as ROC AUC need both classes in every fold.
        count = min(count, *map(len, groups))
    dealt, fold = np.concatenate(groups), np.full(len(y), -1)
    count = min(count, max(2, len(dealt) // 2))  # R squared needs two rows.
    fold[dealt] = np.arange(len(dealt)) % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]
