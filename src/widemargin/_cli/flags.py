"""The groups of flags. Their docstrings are the help."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from widemargin._cli.console import CommandError, Exit

Score = Literal["accuracy", "balanced_accuracy", "f1_macro", "roc_auc", "r2", "rmse", "mae"]
KernelName = Literal["rbf", "linear", "poly", "laplacian", "sigmoid", "spectrum"]


def _positive(_: Any, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise ValueError("It must be a number above 0.")


def _not_negative(_: Any, value: float | None) -> None:
    if value is not None and not 0 <= value < math.inf:
        raise ValueError("It must be a number, at least 0.")


POSITIVE = Parameter(validator=_positive)
NOT_NEGATIVE = Parameter(validator=_not_negative)
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Texts = Annotated[
    tuple[str, ...], Parameter(negative=(), show_default=False, allow_leading_hyphen=True)
]


@Parameter(name="*", group="Reading a table")
@dataclass(frozen=True, kw_only=True)
class FileFlags:
    """
    Parameters
    ----------
    separator
        The character between fields, or "tab".
    decimal
        The decimal mark, a point or a comma.
    encoding
        The encoding of the text, such as cp1252.
    header
        Whether the first row holds the columns' names.
    header_line
        The line of the columns' names, from 1. What is above it is skipped.
    sheet
        The worksheet's name, or its position from 1.
    missing
        Text that marks a missing value, in place of NA, ? and the like. Repeatable.
    day_first
        Whether 01/02/2024 is the first of February.
    """

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    header_line: Annotated[int | None, POSITIVE] = None
    sheet: str | None = None
    missing: Texts = ()
    day_first: bool | None = None


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class ColumnFlags:
    """
    Parameters
    ----------
    target
        The column to predict: its name, or its position from 1. Not for svmlight files.
    task
        By default, classification for text or up to 20 different whole numbers.
    sample_weight
        A column of row weights.
    ignore
        A column to leave out. Repeatable.
    keep
        A column to use although it looks like an identifier. Repeatable.
    categorical
        A column of categories, whatever it holds. Repeatable.
    scale
        Give each column of numbers mean 0 and variance 1.
    """

    target: Annotated[str | None, Parameter(alias="-t")] = None
    task: Literal["classification", "regression"] | None = None
    sample_weight: str | None = None
    ignore: Texts = ()
    keep: Texts = ()
    categorical: Texts = ()
    scale: bool = True


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    """
    Parameters
    ----------
    kernel
        By default rbf; spectrum for sequences, or text alone; linear for a hard margin.
    C
        The cost of errors. Tuned unless given.
    gamma
        The kernel's scale, on the prepared columns. Tuned unless given.
    degree
        Of the poly kernel; 3 unless given.
    epsilon
        The regression error that costs nothing, in the target's units. Tuned unless given.
    hard_margin
        Allow no training error, or show that the classes cannot be separated.
    class_weight
        "balanced", or LABEL=WEIGHT. Repeatable.
    probability
        Fit class probabilities too, which takes five more fits.
    scoring
        What to tune for. By default accuracy or r2; balanced_accuracy with balanced weights.
    max_time
        Seconds for tuning and fitting together. The best model so far is saved.
    random_state
        Draws the held-out rows and the folds.
    """

    kernel: KernelName | None = None
    C: Annotated[float | None, Parameter(name=("--C", "-C")), POSITIVE] = None
    gamma: Annotated[float | None, POSITIVE] = None
    degree: Annotated[int | None, POSITIVE] = None
    epsilon: Annotated[float | None, NOT_NEGATIVE] = None
    hard_margin: Switch = False
    class_weight: Texts = ()
    probability: bool = True
    scoring: Score | None = None
    max_time: Annotated[float | None, POSITIVE] = None
    random_state: Annotated[int, NOT_NEGATIVE] = 0


def refuse(flags: object, names: tuple[str, ...], reason: str) -> None:
    """Stop if a flag was given that would have no effect."""
    for name in names:
        value = getattr(flags, name)
        if value is not None and value is not False and value != ():
            raise CommandError(f"--{name.replace('_', '-')} has no effect {reason}.", Exit.USAGE)
