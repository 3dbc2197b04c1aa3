"""Which columns of a table to learn from, and how to encode them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin._estimators.least_squares import LSSVC, LSSVR
from widemargin._workflow.examples import Examples
from widemargin._workflow.job import Job
from widemargin.io._encoder.frames import Columns
from widemargin.io._encoder.public import TableEncoder
from widemargin.kernels import Linear

# Dense rows are cheap up to these sizes (1 GiB of values).
_MOST_DENSE_COLUMNS, _MOST_DENSE_VALUES = 2000, 2**27

# A column of free text is tested on this many rows, at these values of C. It must beat the mean by
# this many standard errors.
_TEXT_ROWS, _TEXT_CS, _TEXT_GAIN = 3000, (0.05, 1.0), 2


def needs_scaling(X: Any, job: Job) -> bool:
    """Tell whether sparse rows are in raw units. Values within [-1, 1] count as already scaled."""
    return job.is_scaled and bool(np.abs(X.data).max(initial=0) > 1)


def scaler_of(X: Any) -> TableEncoder | None:
    """Return an encoder that standardises sparse rows, if they fit in memory as dense ones."""
    rows, width = X.shape
    if width > _MOST_DENSE_COLUMNS or rows * width > _MOST_DENSE_VALUES:
        return None
    return TableEncoder(keep=[f"x{i}" for i in range(width)])


def surveyed(table: Any, keep: Sequence[str], categorical: Sequence[str]) -> TableEncoder:
    """Return an encoder that has seen all the rows, and so has found what each column is."""
    encoder = TableEncoder(keep=keep, categorical=categorical, text="auto", mark_missing=True)
    encoder._learn(Columns(table))
    return encoder


def settled(survey: TableEncoder, job: Job, time: str | None) -> TableEncoder:
    """Return an unfitted encoder that makes the survey's choices on any subset of the rows.

    A linear kernel may carry a trend on. Under any other, later times count as the last one.
    """

    def of(kind: str) -> list[str]:
        return [name for name, found in survey.kinds_.items() if found == kind]

    timed = of("date") + [name for name in of("number") if name == time]
    encoder: TableEncoder = clone(survey)
    encoder.set_params(
        categorical=of("category"),
        ignore=list(survey.set_aside_),
        keep=list(survey.kinds_),
        scale=job.is_scaled,
        text=of("text") or None,
        clip=timed if job.kernel_name != "linear" else None,
    )
    return encoder


def without_useless(job: Job, rows: Examples) -> tuple[TableEncoder | None, list[str]]:
    """Return the encoder without the free text that does not predict the target, and those columns.

    Such text, like people's names, only adds noise to a kernel and prevents an export. For
    anomalies all free text and dates go, since they would make every new row look unusual. Columns
    stay if nothing else would be left.
    """
    encoder: Any = job.encoder
    if encoder is None or not job.is_table:
        return encoder, []
    texts = encoder.text or []
    doubted = [*texts, *(encoder.clip or [])] if job.task == "anomaly" else texts
    has_others = len(doubted) < len(encoder.keep)
    doubted = [name for name in doubted if has_others and name not in job.kept]
    useless = [name for name in doubted if job.task == "anomaly" or not _predicts(name, rows, job)]
    return clone(encoder).set_params(
        ignore=[*encoder.ignore, *useless],
        keep=[name for name in encoder.keep if name not in useless],
        text=[name for name in texts if name not in useless] or None,
    ), useless


def _predicts(name: str, rows: Examples, job: Job) -> bool:
    """Tell whether a ridge fit to the text alone predicts left-out rows better than the mean."""
    rows = rows.shuffled(_TEXT_ROWS)
    X = TableEncoder(text=[name]).fit_transform(rows.X[[name]])
    has_classes, count = job.task == "classification", len(rows)
    targets = np.where(rows.y[:, None] == np.unique(rows.y), 1, -1) if has_classes else rows.y
    targets = targets.reshape(count, -1)[:, int(has_classes and targets.shape[1] == 2) :]
    trivial = np.square((targets - targets.mean(axis=0)) * count / (count - 1)).sum(axis=1)
    for C in _TEXT_CS:
        machine = LSSVC(probability=False) if has_classes else LSSVR()
        residuals = machine.set_params(kernel=Linear(), C=C).fit(X, rows.y).loo_residuals_
        gains = trivial - np.square(residuals.reshape(count, -1)).sum(axis=1)
        if gains.mean() > _TEXT_GAIN * gains.std() / np.sqrt(count):
            return True
    return False
