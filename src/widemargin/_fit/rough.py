"""Rough functions for the problems that a limit has left unfinished.

Every pair of classes votes, so a model is useless while any has no function. Such pairs are fitted
on a sample of each class, and then measured on all their rows, so that the certificate is true of
them. So is a single problem that had no time to begin.
"""

from dataclasses import replace

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._fit.pairwise import Pairwise
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram, slices
from widemargin._model.pairs import class_pairs, own_sums
from widemargin._solvers.control import Control, Settings
from widemargin._solvers.small import SMALL_ROWS
from widemargin._solvers.tolerance import MAX_TIME, STATUSES
from widemargin._types import Floats

# One row in so many is sampled, which takes a 64th of the kernel values, and at least a few.
_SAMPLE_STEP, _FEWEST_ROWS = 8, 3

# The rows of each class in the sample of a single problem.
_SINGLE_ROWS = 1024

# Entries that are measured at a time.
_ENTRIES = 1 << 20


def fill_unfinished(found: Pairwise, gram: Gram, settings: Settings) -> None:
    """Give each unfinished pair its function on a sample, unless what it has is better."""
    data, unfinished = found.data, found.figures.status >= MAX_TIME
    if not unfinished.any() or (data.n_pairs == 1 and found.solved.all()):
        return
    status = STATUSES.index(settings.control.ended() or "stopped")
    rough = Pairwise(found.formulation, _sample(data), found.folds)
    unlimited = Control(settings.control.max_iter)
    rough.solve(gram, replace(settings, control=unlimited, purpose="rough"), None, unfinished)
    sums, pairs = _sums(gram, rough.table, data), np.flatnonzero(unfinished)
    for part in slices(len(pairs), _ENTRIES // (2 * data.members.sizes.max())):
        some = pairs[part]
        earlier, later = (side[some] for side in class_pairs(max(2, data.n_classes)))
        tasks, figures = Tasks.of(data, earlier, later), rough.figures.take(some)
        place = tasks.rivals(earlier, later), tasks.rows
        answers = Answers(rough.table[place], sums[place], figures.intercepts)
        measured = found.formulation.check(tasks, answers)
        measured.indefinite = figures.indefinite
        figures = figures.measured_as(measured)
        figures.status[:] = status
        better = ~(found.figures.primal[some] < figures.primal)
        found.figures.put_figures(some[better], figures.take(better))
        found.solutions.clear()
        entries = tasks.subsets.spread(better)
        found.table[place[0][entries], place[1][entries]] = answers.coefficients[entries]
        found.sigmoids[some[better]] = rough.sigmoids[some[better]]


def _sums(gram: Gram, table: Floats, data: Dataset) -> Floats:
    if data.n_pairs > 1:
        return own_sums(gram.block, table, data.members)
    sources = np.flatnonzero(table[0])
    return gram.apply(np.arange(table.shape[1]), sources, table[0, sources])[None]


def _sample(data: Dataset) -> Dataset:
    """Keep the weight of a few rows of each class, spread evenly over it.

    A single problem that had no time to begin is a nu formulation. Its answer depends on each
    class's total weight, so those totals are kept.
    """
    members, weights, single = data.members, np.zeros(len(data.weights)), data.n_pairs == 1
    counts = np.clip(members.sizes // _SAMPLE_STEP, _FEWEST_ROWS, SMALL_ROWS // 2)
    counts = np.full(len(members), _SINGLE_ROWS) if single else counts
    ranks = np.arange(len(members.values)) - members.spread(members.starts[:-1])
    wanted, sizes = members.spread(counts), members.spread(members.sizes)
    kept = members.values[ranks * wanted % sizes < wanted]
    weights[kept] = data.weights[kept]
    if single:
        totals = [np.bincount(data.codes, side) for side in (data.weights, weights)]
        weights *= (totals[0] / totals[1])[data.codes]
    return replace(data, weights=weights)
