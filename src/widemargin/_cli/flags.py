"""The groups of flags. Their docstrings are the help."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from widemargin._cli.console import CommandError, Exit

Score = Literal["accuracy", "balanced_accuracy", "f1_macro", "roc_auc", "r2", "rmse", "mae"]
KernelName = Literal[
    "rbf", "linear", "poly", "laplacian", "matern", "sigmoid", "tanimoto", "spectrum"
]


def _positive(_: Any, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise ValueError("It must be a number above 0.")


def _not_negative(_: Any, value: float | None) -> None:
    if value is not None and not 0 <= value < math.inf:
        raise ValueError("It must be a number, at least 0.")


def _share(_: Any, value: float | None) -> None:
    if value is not None and not 0 < value < 1:
        raise ValueError("It must be a number between 0 and 1, such as 0.9.")


SHARE = Parameter(validator=_share)
POSITIVE = Parameter(validator=_positive)
NOT_NEGATIVE = Parameter(validator=_not_negative)
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
Texts = Annotated[
    tuple[str, ...], Parameter(negative=(), show_default=False, allow_leading_hyphen=True)
]
Threshold = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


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
        By default, classification if the target is text or up to 20 different whole numbers, and
        otherwise regression. Anomaly detection needs no target, and uses one only for scoring.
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
    task: Literal["classification", "regression", "anomaly"] | None = None
    sample_weight: str | None = None
    ignore: Texts = ()
    keep: Texts = ()
    categorical: Texts = ()
    scale: bool = True


@Parameter(name="*", group="Validation")
@dataclass(frozen=True, kw_only=True)
class ValidationFlags:
    """
    Parameters
    ----------
    group
        A column such as the customer. Rows that share a value are held out together.
    time
        A column of dates or numbers. Later rows are scored, after training on earlier ones.
    test
        A file of rows to score on, in place of a held-out fifth.
    """

    group: str | None = None
    time: str | None = None
    test: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None


@Parameter(name="*", group="Decisions")
@dataclass(frozen=True, kw_only=True)
class DecisionFlags:
    """
    Parameters
    ----------
    threshold
        LABEL=P. With two classes, predict LABEL when its probability is at least P. Without a
        label, P applies to the rarer class.
    cost
        LABEL=COST. With two classes, the cost of missing a row of LABEL, which is otherwise 1. The
        threshold is then set to minimise the cost. Repeatable.
    contamination
        The share of the training rows to flag as anomalies. By default --nu if given, or 0.05.
    normal
        For anomalies, a label that marks the normal rows. By default a guess. Repeatable.
    """

    threshold: Threshold = None
    cost: Texts = ()
    contamination: Annotated[float | None, SHARE] = None
    normal: Texts = ()


@Parameter(name="*", group="More for each row")
@dataclass(frozen=True, kw_only=True)
class AnswerFlags:
    """
    Parameters
    ----------
    probability
        Add the probability of each class.
    top
        Add this many of the most probable classes.
    scores
        Add the decision function's scores.
    interval
        For regression, add a prediction interval with this coverage, such as 0.9.
    explain
        Add the three columns that contribute most to the prediction.
    copy
        A column to copy to the output, such as an identifier. Repeatable.
    """

    probability: Switch = False
    top: Annotated[int | None, POSITIVE] = None
    scores: Switch = False
    interval: Annotated[float | None, SHARE] = None
    explain: Switch = False
    copy: Texts = ()


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    """
    Parameters
    ----------
    kernel
        For a table it is chosen automatically, unless -C, --gamma, --epsilon or --no-scale is
        given. Otherwise the default is rbf, or spectrum for sequences, or linear for a hard margin.
    C
        The cost of errors. Tuned unless given.
    gamma
        The kernel's scale, on the prepared columns. Tuned unless given.
    degree
        The degree of the poly kernel; 3 unless given.
    epsilon
        The regression error that costs nothing, in the target's units. Tuned unless given.
    nu
        For anomalies, the least share of the rows that are support vectors; 0.5 unless given.
    hard_margin
        Allow no training error, or show that the classes cannot be separated.
    class_weight
        "balanced", or LABEL=WEIGHT. Repeatable.
    probability
        Fit class probabilities too, which can take five more fits.
    scoring
        The score to tune for. The default suits the target and its weights, and is printed.
    max_time
        Seconds for tuning and fitting together. The best model so far is saved.
    random_state
        The seed for the held-out rows and the folds.
    """

    kernel: KernelName | None = None
    C: Annotated[float | None, Parameter(name=("--C", "-C")), POSITIVE] = None
    gamma: Annotated[float | None, POSITIVE] = None
    degree: Annotated[int | None, POSITIVE] = None
    epsilon: Annotated[float | None, NOT_NEGATIVE] = None
    nu: Annotated[float | None, SHARE] = None
    hard_margin: Switch = False
    class_weight: Texts = ()
    probability: bool = True
    scoring: Score | None = None
    max_time: Annotated[float | None, POSITIVE] = None
    random_state: Annotated[int, NOT_NEGATIVE] = 0


@dataclass(frozen=True)
class TrainFlags:
    columns: ColumnFlags
    validation: ValidationFlags
    decisions: DecisionFlags
    model: ModelFlags
    file: FileFlags


def refuse(flags: object, names: tuple[str, ...], reason: str) -> None:
    """Stop if a flag was given that would have no effect."""
    for name in names:
        value = getattr(flags, name)
        if value is not None and value is not False and value != ():
            raise CommandError(f"--{name.replace('_', '-')} has no effect {reason}.", Exit.USAGE)
