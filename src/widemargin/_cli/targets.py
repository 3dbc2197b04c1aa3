"""The column to predict: its task, its labels and the weights of its rows."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from widemargin._cli.console import CommandError, Exit, note
from widemargin._types import Array, Floats
from widemargin.io._tables.messages import listed, quoted
from widemargin.io._tables.text import (
    MOST_CODES,
    alike_but_for_case,
    find_spellings,
    group_spellings,
)

# Some twenty thousand pairs of classes, each a problem of its own.
MAX_CLASSES = 200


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
            f"classes, which need several rows each and are limited to {MAX_CLASSES}. {remedy}."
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


def row_weights(values: pl.Series, lines: Array, file: str) -> Floats:
    if not values.dtype.is_numeric():
        raise CommandError(f"{file}: the weights in {quoted(values.name)} must be numbers.")
    weights = values.cast(pl.Float64).to_numpy()
    if (bad := ~((weights >= 0) & np.isfinite(weights))).any():
        raise CommandError(
            f"{file}, line {lines[bad.argmax()]}, column {quoted(values.name)}: a weight must be "
            "a number, at least 0. Correct it."
        )
    return weights


def class_weights(flags: tuple[str, ...], labels: dict[str, Any]) -> dict[Any, float] | str | None:
    """Read the --class-weight flags."""
    if flags in ((), ("balanced",)):
        return flags[0] if flags else None
    known = {str(label): label for label in labels.values()}
    weights = {}
    for flag in flags:
        name, _, number = flag.rpartition("=")
        choices = [
            among[spelled]
            for among in (known, labels)
            for text in (name, name.removeprefix("+"))
            for spelled in find_spellings([text], list(among)).values()
        ]
        label = choices[0] if choices else None
        weight = pl.Series([number]).cast(pl.Float64, strict=False)[0]
        if label is None or weight is None or not 0 < weight < np.inf:
            raise CommandError(
                f'--class-weight takes "balanced" alone, or LABEL=WEIGHT (above 0), not '
                f"{quoted(flag)}. The labels are {listed(sorted(map(str, labels.values())), 30)}.",
                Exit.USAGE,
            )
        weights[label] = weight
    return weights
