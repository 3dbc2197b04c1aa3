"""The column to predict: its task and its labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from widemargin._cli.console import CommandError, Exit, note
from widemargin._types import Array, Floats
from widemargin._workflow.examples import ANOMALY, NORMAL
from widemargin.io._tables.messages import listed, quoted
from widemargin.io._tables.text import (
    MOST_CODES,
    alike_but_for_case,
    find_spellings,
    group_spellings,
)

# Two million pairs of classes, each a problem of its own.
MAX_CLASSES = 2000

# A label with over this share of the rows is taken for normal, unless it is one of these words.
_MOST, _ANOMALIES = 0.7, (ANOMALY, "anomalous", "abnormal", "outlier")


def is_classification(values: pl.Series, task: str | None) -> bool:
    name = quoted(values.name)
    if values.dtype.is_temporal():
        raise CommandError(f"The target {name} holds dates. Turn them into numbers or classes.")
    if not values.dtype.is_numeric():
        if task == "regression":
            raise CommandError(f"Regression needs numbers, but {name} holds {quoted(values[0])}.")
        return True
    if task:
        return task == "classification"
    distinct = values.unique().to_numpy()
    are_codes = len(distinct) <= min(MOST_CODES, len(values) / 2) and not (distinct % 1).any()
    if are_codes and len(distinct) > 2:
        note(
            f"Took the {len(distinct)} whole numbers in {name} for classes. If they are amounts, "
            "pass --task regression."
        )
    return are_codes or len(distinct) <= 2


def keys(values: pl.Series) -> list[str]:
    """Return the values as text, in which 1 and 1.0 are the same."""
    cells = values.to_list()
    found = {cell: _key(cell) for cell in set(cells)}
    return [found[cell] for cell in cells]


def _key(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if is_whole else value)


def choose_labels(values: pl.Series, written: list[str]) -> dict[str, Any]:
    """Give each class its commonest spelling, or its number if all are plainly written."""
    name, cells = quoted(values.name), keys(values)
    key_of = {key: group[0] for group in group_spellings(Counter(cells)) for key in group}
    spellings: dict[str, list[str]] = {}
    tally = Counter(zip(map(key_of.__getitem__, cells), written, strict=True))
    for key, text in sorted(tally, key=lambda pair: (-tally[pair], pair)):
        spellings.setdefault(key, []).append(text)
    _check_count(values, len(spellings))
    for group in spellings.values():
        if len(group) > 1:
            note(f"In {name}, {listed(group)} are one class.")
    if apart := alike_but_for_case(spellings):
        note(f"In {name}, {listed(apart)} are each common, so they are different classes.")
    labels = {key: group[0] for key, group in spellings.items()}
    if all(_is_plain_integer(label) for label in labels.values()):
        return {key: int(label) for key, label in labels.items()}
    return labels


def _is_plain_integer(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 19 and str(int(text)) == text


def _check_count(values: pl.Series, classes: int) -> None:
    name = quoted(values.name)
    if classes < 2:
        raise CommandError(f"Every row has the same {name}, so there is nothing to learn.")
    if classes > MAX_CLASSES or classes > max(MOST_CODES, len(values) / 2):
        remedy = "Pass --task regression" if values.dtype.is_numeric() else "Check --target"
        raise CommandError(
            f"{name} has {classes:,} different values in {len(values):,} rows: too many for "
            f"classes, which need several rows each and are limited to {MAX_CLASSES:,}. {remedy}."
        )


def as_labels(values: pl.Series, labels: dict[str, Any]) -> Array:
    """Return the label of each row. One that the model does not know stays as it is."""
    spelled = find_spellings(cells := keys(values), list(labels))
    found = [labels[spelled[k]] if k in spelled else v for k, v in zip(cells, values, strict=True)]
    known = set(labels.values())
    if unknown := sorted({str(label) for label in found if label not in known}):
        if len(unknown) > MAX_CLASSES or not known.intersection(found):
            raise CommandError(
                f"{quoted(values.name)} holds {listed(unknown)}, but the model's classes are "
                f"{listed(sorted(map(str, known)))}."
            )
        note(f"Labels not seen in training count as errors: {listed(unknown)}.")
    if all(isinstance(label, str) for label in known):
        return np.array([str(label) for label in found])
    if any(isinstance(label, str) or label % 1 for label in set(found)):
        raise CommandError(f"The model's classes are whole numbers, unlike {listed(unknown)}.")
    return np.array(found, dtype=np.int64)


def amounts(values: pl.Series) -> Floats:
    if not values.dtype.is_numeric():
        raise CommandError(f"The target {quoted(values.name)} must hold numbers. Check --target.")
    return np.asarray(values.cast(pl.Float64).to_numpy())


def normal_labels(values: pl.Series, stated: Sequence[str]) -> list[str]:
    """Return the labels, by `keys`, of the rows that are normal."""
    sizes, name = Counter(keys(values)), quoted(values.name)
    if len(sizes) > max(MOST_CODES, len(values) / 2):
        raise CommandError(
            f"{name} has {len(sizes):,} different values, too many for labels. Check --target."
        )
    if stated:
        # A file of anomalies alone has no such row.
        labels = {key: key for key in (*sizes, *(stated if len(sizes) == 1 else ()))}
        if unknown := [text for text in stated if find_label(text, labels) is None]:
            text = (
                f"--normal names {listed(unknown)}, but {name} holds {listed(sorted(sizes), 30)}."
            )
            raise CommandError(text, Exit.USAGE)
        return [find_label(text, labels) for text in stated]

    def likelihood(key: str) -> tuple[object, ...]:
        word, is_most = key.lower(), sizes[key] > _MOST * len(values)
        is_usual_code = word in ("0", "false", "no") or (word == "1" and "-1" in sizes)
        return word == NORMAL, word not in _ANOMALIES, is_most, is_usual_code, sizes[key]

    if (found := max(sizes, key=likelihood)).lower() in _ANOMALIES:
        return [NORMAL]
    note(f"In {name}, took {quoted(found)} for normal and all else for anomalies. See --normal.")
    return [found]


def as_anomalies(values: pl.Series, normal: list[str]) -> Array:
    spelled = find_spellings(cells := keys(values), normal)
    return np.where([cell in spelled for cell in cells], NORMAL, ANOMALY)


def find_label(text: str, labels: dict[str, Any]) -> Any:
    """Return the label that a flag names, or None."""
    known = {str(label): label for label in labels.values()}
    found = (
        among[spelled]
        for among in (known, labels)
        for each in (text, text.removeprefix("+"))
        for spelled in find_spellings([each], list(among)).values()
    )
    return next(found, None)
