"""The pairs of classes in batches: small ones that share their kernel values, large ones alone."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._data.ragged import Ragged
from widemargin._formulations.tasks import Tasks
from widemargin._gram.cached import with_cache
from widemargin._gram.gram import Gram, slices
from widemargin._gram.squares import Bands, Squares
from widemargin._gram.tiled import LinearGram
from widemargin._model.pairs import class_pairs
from widemargin._runtime import memory, threads
from widemargin._solvers.control import Settings
from widemargin._solvers.small import SMALL_ROWS
from widemargin._solvers.solve import COMPUTED_ROWS
from widemargin._types import Indices, Mask

# The most rows of a small problem: one that is alone, one of several pairs that share the values
# within their classes, and one whose matrix serves the folds and values of C of a search.
_ALONE, _SHARING, _SEARCHED = 1024, 2048, 3200

# Under the linear kernel, solving for w itself is faster from this many rows on.
_LINEAR = 768

# The rows of a band: enough to hide a batch's cost in Python, few enough for its matrix to stay
# near the last-level cache.
_BAND_ROWS = 1024

# Cheap values are stored only for pairs of up to this many rows, and larger ones are solved so
# many entries at a time.
_STORED, _ENTRIES = 512, 1 << 14

# Bytes per squared row of the largest small problem: its batch's matrix and the solver's copies.
_BYTES = 32


@dataclass(frozen=True)
class Batch:
    """Some `pairs` as tasks, on a Gram that holds what they need within `settings.budget`.

    `rivals` and `tasks.rows` give each entry's place in a table of coefficients.
    """

    pairs: Indices
    tasks: Tasks
    rivals: Indices
    gram: Gram
    settings: Settings


@dataclass(frozen=True)
class _Job:
    pairs: Indices
    work: float
    hold: Callable[[], Gram] | None = None


def most_small_rows(data: Dataset, gram: Gram, settings: Settings) -> int:
    """Return the size up to which a problem is solved on its stored float64 matrix.

    Neither probabilities nor threads have a say, so that they change no digit of a model.
    """
    most, searched = _ALONE, settings.purpose == "scores"
    if shared := searched or data.n_classes > 2:
        most = min(_SEARCHED if searched else _SHARING, math.isqrt(settings.budget // _BYTES))
    if isinstance(gram, LinearGram):
        most = min(most, max(_LINEAR * shared, int(gram.cost)))
    return SMALL_ROWS if gram.remote else max(SMALL_ROWS, most)


def for_each_batch(
    data: Dataset,
    gram: Gram,
    settings: Settings,
    work: Callable[[Batch], None],
    wanted: Mask | None = None,
    skip: Callable[[], object] = bool,
) -> None:
    """Call `work` on all the pairs, or the `wanted` ones, for as long as `skip()` is false.

    Batches that outweigh the rest run on all threads, and the others side by side.
    """
    most, control = most_small_rows(data, gram, settings), settings.control
    earlier, later = class_pairs(max(2, data.n_classes))
    jobs = sorted(_jobs(data, gram, settings.budget, most, wanted), key=lambda job: -job.work)

    def run(budget: int, job: _Job) -> None:
        if skip():
            return
        classes = earlier[job.pairs], later[job.pairs]
        tasks = Tasks.of(data, *classes)
        if job.hold is None:
            tasks = tasks.in_row_order()
        held = job.hold() if job.hold else with_cache(gram, tasks.rows, budget)
        work(
            Batch(job.pairs, tasks, tasks.rivals(*classes), held, replace(settings, budget=budget))
        )
        control.finish(len(job.pairs))

    workers, left = threads.current(), sum(job.work for job in jobs)
    crowded = jobs and jobs[-1].hold and workers * _BYTES * most**2 > settings.budget
    with memory.recycling(settings.budget):
        while jobs and (crowded or jobs[0].work * workers > left):
            left -= jobs[0].work
            run(settings.budget, jobs.pop(0))
        threads.map_jobs(partial(run, settings.budget // workers), jobs, control.stop)


def _jobs(data: Dataset, gram: Gram, budget: int, most: int, wanted: Mask | None) -> Iterator[_Job]:
    sizes, everyone = data.members.sizes, data.members.values
    if len(everyone) <= SMALL_ROWS and not isinstance(gram, Squares):  # Planning would take longer.
        pairs = np.arange(data.n_pairs) if wanted is None else np.flatnonzero(wanted)
        yield from [_Job(pairs, 1.0, partial(Squares.among, gram, everyone))][: len(pairs)]
        return
    earlier, later = class_pairs(len(sizes)) if len(sizes) > 1 else np.zeros((2, 1), np.intp)
    rows = sizes[earlier] + sizes[later] * (len(sizes) > 1)
    wanted = np.ones(len(rows), bool) if wanted is None else wanted
    if gram.native and not isinstance(gram, Squares):
        cheap = np.flatnonzero(wanted & (computed := (rows > _STORED) & (rows <= COMPUTED_ROWS)))
        for part in slices(len(cheap), _ENTRIES // rows[cheap].max(initial=1)):
            yield _Job(cheap[part], float((rows[cheap[part]] ** 2).sum()), lambda: gram)
        wanted, most = wanted & ~computed, min(most, COMPUTED_ROWS)
    for pair in np.flatnonzero(wanted & (rows > most)):
        yield _Job(np.array([pair]), float(rows[pair]) ** 2)
    small = np.flatnonzero(wanted & (rows <= most))
    if len(small) == 0:
        return
    fitting = max(most, math.isqrt(budget // _BYTES)) if isinstance(gram, LinearGram) else most
    classes, band = _bands(sizes, most if len(rows) == 1 else min(_BAND_ROWS, fitting // 2))
    bands = Bands(gram, data.members, classes, budget // 2)
    ends = band[earlier[small]], band[later[small]]
    keys = np.minimum(*ends) * len(classes) + np.maximum(*ends)
    order = np.argsort(keys, kind="stable")
    for some in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        hold = partial(bands.squares, *divmod(int(keys[some[0]]), len(classes)))
        yield _Job(small[some], float((rows[small[some]] ** 2).sum()), hold)


def _bands(sizes: Indices, most: int) -> tuple[Ragged, Indices]:
    """Return the classes of each band, and the band of each class. Like sizes go together."""
    order, band = np.argsort(sizes, kind="stable"), np.empty(len(sizes), np.intp)
    number, filled = -1, math.inf
    for code, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        number, filled = (number, filled + size) if filled + size <= most else (number + 1, size)
        band[code] = number
    return Ragged.of(order, np.bincount(band)), band
