"""Where to put the landmarks of a Nystrom model: near the margin that a pilot fit shows."""

from dataclasses import replace

import numpy as np

from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._fit.forward_selection import most_useful
from widemargin._fit.landmark_features import LandmarkFeatures
from widemargin._fit.landmarks import Landmarks, choose_landmarks, pool_size
from widemargin._fit.over_landmarks import Plan, feature_store, solve_task, tasks_of
from widemargin._solvers.linear.samples import Samples
from widemargin._types import Floats, Indices, Mask
from widemargin.kernels import Kernel

# The pilot only has to show where the margin is: a share of the landmarks, roughly solved.
_PILOT_SHARE, _PILOT_GAP = 0.5, 0.05
# The rows on which landmarks are judged, in pools, and the candidates for each landmark.
_SAMPLE_POOLS, _OFFERED = 3, 3
# With up to this many support vectors for each landmark, they themselves are the best landmarks.
_FEW_SUPPORT = 1.25
# Rows that judge the candidates, for each that is near the margin.
_JUDGES = 3
# The shares of `max_time` by which candidates must be judged, and the landmarks drawn.
_JUDGING_TIME, _DRAWING_TIME = 0.4, 0.6
# The importance of the other rows, which are drawn only once the useful ones are spent.
_LAST_RESORT = 1e-30
# The importance of a row far from the margin, so that no region goes without landmarks.
_FAR_IMPORTANCE = 0.05
# Importance fades over this distance outside the margin, about the error of the pilot's scores.
_FADING = 0.5


def place_landmarks(kernel: Kernel, data: Dataset, plan: Plan) -> tuple[Landmarks, bool]:
    """Return the landmarks, and whether the time left fewer than were wanted."""
    judging, drawing = (plan.control.portion(share) for share in (_JUDGING_TIME, _DRAWING_TIME))
    indices, sample = _sample(data, _SAMPLE_POOLS * pool_size(plan.rank), plan.rng)
    some, importance = np.arange(len(indices)), np.ones(len(indices))
    if len(indices) > plan.rank:
        some, importance = _candidates(
            kernel, sample, len(data.rows), replace(plan, control=judging)
        )
    pool = sample.rows.take(some)
    chosen = choose_landmarks(kernel, pool, importance, plan.rank, plan.rng, drawing.ended)
    cut = len(chosen.rows) < min(plan.rank, len(pool)) and bool(drawing.ended())
    return replace(chosen, indices=indices[some[chosen.indices]]), cut


def _candidates(kernel: Kernel, sample: Dataset, n_rows: int, plan: Plan) -> tuple[Indices, Floats]:
    """Fit a pilot on landmarks that follow the data. Return rows near its margin, and their worth.

    Forward selection takes most of the time, so it is left out where it has nothing to decide.
    """
    (some, pilot), ended = _sample(sample, pool_size(plan.rank), plan.rng), plan.control.ended
    rank = max(1, int(_PILOT_SHARE * plan.rank))
    landmarks = choose_landmarks(kernel, pilot.rows, _evened(pilot, 1.0), rank, plan.rng, ended)
    if len(landmarks.rows) < rank:  # So few span the kernel that any will do, or time is short.
        return some, _evened(pilot, 1.0)
    nearness, support = _nearness(landmarks, pilot, sample, plan)
    if support.mean() * n_rows <= _FEW_SUPPORT * plan.rank or ended():
        worth = _evened(sample, support + _FAR_IMPORTANCE * (_FAR_IMPORTANCE + nearness))
        some = Samples(worth, None, plan.rng).draw(_OFFERED * plan.rank)[0]
        return some, worth[some]
    near = Samples(_evened(sample, _FAR_IMPORTANCE + nearness), None, plan.rng)
    offered = near.draw(_OFFERED * plan.rank)[0]
    importance = np.full(len(offered), _LAST_RESORT)
    importance[_useful(kernel, sample.rows.take(offered), sample, nearness, plan)] = 1
    return offered, importance


def _sample(data: Dataset, size: int, rng: np.random.Generator) -> tuple[Indices, Dataset]:
    """Return some rows, with weights under which they stand for all."""
    codes = None if data.class_factors is None else data.codes
    some, weights = Samples(data.weights, codes, rng).draw(size)
    rows, targets = data.rows.take(some), data.targets[some]
    return some, replace(data, rows=rows, targets=targets, weights=weights)


def _useful(
    kernel: Kernel, offered: Rows, sample: Dataset, nearness: Floats, plan: Plan
) -> Indices:
    targets, costs = sample.targets[:, None], plan.loss.C * sample.weights
    if sample.class_factors is None:
        costs = costs / (float(targets.std()) or 1.0)  # Squares, in the units of absolute errors.
    else:
        costs = costs * (_FAR_IMPORTANCE + nearness) * sample.class_factors[sample.codes]
        targets = 1.0 * (targets == np.arange(sample.n_classes))
    count = int(_JUDGES * nearness.sum()) + len(offered)
    some, costs = Samples(costs, None, plan.rng).draw(count)
    rows, ended = sample.rows.take(some), plan.control.ended
    return most_useful(kernel, offered, rows, targets[some], costs, plan.rank, ended)


def _evened(data: Dataset, factors: Floats | float) -> Floats:
    """Return weights x factors with the same total for each class, as the multipliers have."""
    importance = data.weights * factors
    if data.class_factors is None:
        return importance
    return np.asarray(importance / np.bincount(data.codes, importance)[data.codes])


def _nearness(
    landmarks: Landmarks, pilot: Dataset, scored: Dataset, plan: Plan
) -> tuple[Floats, Mask]:
    """Return how much each scored row would bear on the pilot's fit, from 0 to 1, and whether it
    would be a support vector.
    """
    rough = replace(plan, gap=_PILOT_GAP)
    store = feature_store(LandmarkFeatures(landmarks, pilot.rows), pilot, rough)
    features, nearness = LandmarkFeatures(landmarks, scored.rows), np.zeros(len(scored.rows))
    support = np.zeros(len(nearness), bool)
    for task, other in zip(tasks_of(pilot), tasks_of(scored), strict=True):
        if len(task.rows) == 0:
            continue
        weights = solve_task(store, task, rough).weights
        scores = features.times(other.rows, weights[:-1]) + weights[-1]
        if plan.loss.epsilon is None:
            near = np.exp(-((np.maximum(other.targets * scores - 1, 0) / _FADING) ** 2))
            support[other.rows] |= other.targets * scores < 1
        else:
            errors = np.abs(other.targets - scores)
            near = errors / (errors + (2 * errors.mean() or 1.0))
            support[other.rows] = errors > plan.loss.epsilon
        nearness[other.rows] = np.maximum(nearness[other.rows], near)
    return nearness, support
