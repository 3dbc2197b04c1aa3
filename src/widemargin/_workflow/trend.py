"""Whether the target follows a trend in time, which a linear machine should carry on."""

from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin._workflow.baseline import linear_machine
from widemargin._workflow.examples import Examples
from widemargin._workflow.job import Job
from widemargin._workflow.splits import Splitter

# A trend is tested on this many rows. It must lower the loss by this many standard errors, and by
# this share.
_ROWS, _SURE, _WORTHWHILE = 5000, 2, 0.05


def has_trend(job: Job, rows: Examples, splitter: Splitter) -> bool:
    """Tell whether a linear fit predicts the latest rows better if their times are not clipped.

    Without a trend the slope in time is noise, which grows without end in later rows.
    """
    if rows.times is None or job.encoder is None or not job.encoder.clip:
        return False
    rows = rows.shuffled(_ROWS)
    earlier, later = map(rows.take, splitter.folds(rows)[0])
    encoder = clone(job.encoder).set_output(transform="default")
    machine = linear_machine(earlier, has_classes=job.task == "classification")
    machine.fit(encoder.fit_transform(earlier.X), earlier.y, sample_weight=earlier.weights)
    held, free = (
        _losses(machine, x.transform(later.X), later) for x in (encoder, encoder._unclipped())
    )
    gains = held - free
    return bool(
        gains.mean() > max(_SURE * gains.std() / len(gains) ** 0.5, _WORTHWHILE * held.mean())
    )


def _losses(machine: Any, X: Any, rows: Examples) -> Any:
    if not hasattr(machine, "classes_"):
        return np.square(machine.predict(X) - rows.y)
    scores = machine.decision_function(X).reshape(len(rows), -1)
    signs = np.where(rows.y[:, None] == machine.classes_[-scores.shape[1] :], 1, -1)
    return np.square(np.maximum(0, 1 - signs * scores)).sum(axis=1)
