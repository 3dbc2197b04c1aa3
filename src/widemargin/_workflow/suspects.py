"""Columns that make a score look better than it is: leaks, and identifiers that recur."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from widemargin._types import Array, Floats
from widemargin._workflow.examples import Examples
from widemargin.io._encoder.codings import is_named_as_identifier
from widemargin.io._encoder.frames import Column, Columns

# Enough rows to show a leak, and few enough to sort once for each column.
_LEAK_ROWS = 5000
# A column is a leak if sorting by it leaves at most this share of the target's changes between
# neighbouring rows that a random order has.
_LEAK_SHARE = 0.05
# If a random order has fewer changes than this, one of many columns may sort the target by luck.
_FEWEST_DIFFERENCES = 12

_OF_A_PERSON = re.compile(
    r"(?i)^(account|client|customer|device|employee|household|member|participant|patient|person"
    r"|session|speaker|student|subject|user)[\W_]?(code|id|key|name|no|nr|num|number)?$"
)
# An identifier needs this many values, and its rows must agree on the target this far beyond
# chance: for a column that is named like an identifier, and for one that is not.
_IF_NAMED, _IF_NOT = (10, 0.1), (20, 0.5)
# It matters once this share of the scored rows has a value that training has too.
_SHARED = 0.2


def leaks(rows: Examples, used: list[str], *, is_classification: bool) -> list[str]:
    """Name columns that, once the rows are sorted by them, leave the target sorted too."""
    # Ties must fall at random.
    rows = rows.shuffled(_LEAK_ROWS)
    ranks = np.unique(rows.y, return_inverse=True)[1]
    if np.count_nonzero(np.diff(ranks)) < _FEWEST_DIFFERENCES:
        return []
    most, wanted = _LEAK_SHARE * _steps(ranks, is_classification).sum(), set(used)
    return [
        column.name
        for column in _columns(rows.table)
        if column.name in wanted and _unexplained(_keys(column), ranks, is_classification) <= most
    ]


def shared_identifiers(training: Examples, test: Examples, *, is_classification: bool) -> list[str]:
    """Name the identifier columns, such as a patient's, whose values are in both sets of rows."""
    rows = training.shuffled()
    ranks = np.unique(rows.y, return_inverse=True)[1]
    found = {c.name: c for c in _columns(rows.table) if _identifies(c, ranks, is_classification)}
    return [
        column.name
        for column in _columns(test.table if found else None)
        if column.name in found and _share_known(column, found[column.name]) >= _SHARED
    ]


def is_named_as_one(name: str) -> bool:
    return is_named_as_identifier(name) or bool(_OF_A_PERSON.match(name))


def _share_known(column: Column, known: Column) -> float:
    seen = set(filter(None, known.spellings()))
    return float(np.mean([text in seen for text in column.spellings()]))


def _columns(table: Any) -> Iterator[Column]:
    columns = Columns(table) if hasattr(table, "columns") else None
    for index, name in enumerate(columns.names if columns else ()):
        with suppress(TypeError, ValueError):  # A column that the model ignores may hold anything.
            if columns and (column := columns.get(index, name)).kind != "vector":
                yield column


def _keys(column: Column) -> Floats:
    """Return numbers that keep a column's order, or its categories together, with gaps last."""
    if column.values.dtype != object:
        return np.where(np.isnan(column.values), np.inf, column.values)
    places: dict[Any, float] = {None: np.inf}
    return np.array([places.setdefault(value, len(places)) for value in column.values])


def _steps(ranks: Array, is_classification: bool) -> Array:
    steps = np.abs(np.diff(ranks))
    return np.asarray(steps > 0 if is_classification else steps)


def _sorted_steps(keys: Floats, ranks: Array, is_classification: bool) -> tuple[Array, Array]:
    """Return the target's steps between neighbours in a column, and whether they are tied in it."""
    order = np.argsort(keys, kind="stable")
    return _steps(ranks[order], is_classification), keys[order][1:] == keys[order][:-1]


def _unexplained(keys: Floats, ranks: Array, is_classification: bool) -> float:
    """Add up the target's steps between neighbours, less those that any perfect column needs."""
    steps, is_tie = _sorted_steps(keys, ranks, is_classification)
    # The target may well jump from one common value to the next: codes have no order.
    run = np.cumsum(np.append(0, ~is_tie))
    is_common = np.bincount(run)[run] > 3
    is_border = ~is_tie & is_common[1:] & is_common[:-1]
    return float(steps[~is_border].sum() - (ranks.max() if not is_tie.mean() > 0.5 else 0))


def _identifies(column: Column, ranks: Array, is_classification: bool) -> bool:
    """Tell whether a column is an identifier that recurs.

    Rows with the same value then agree on the target, and rows with neighbouring values do not.
    """
    keys, is_named = _keys(column), is_named_as_one(column.name)
    keys, ranks = keys[keys < np.inf], ranks[keys < np.inf]
    fewest, least = _IF_NAMED if is_named else _IF_NOT
    if column.kind in ("date", "boolean") or (keys % 1).any() or len(np.unique(keys)) < fewest:
        return False
    steps, is_tie = _sorted_steps(keys, ranks, is_classification)
    chance = _steps(ranks, is_classification)
    if is_tie.sum() < fewest or not chance.any():
        return False
    within, between = (1 - steps[x].mean() / chance.mean() for x in (is_tie, ~is_tie))
    error = chance.std() / chance.mean() / np.sqrt(is_tie.sum())
    is_amount = column.kind == "number" and not is_named and between > within / 2
    return bool(within > max(least, 3 * error) and not is_amount)
