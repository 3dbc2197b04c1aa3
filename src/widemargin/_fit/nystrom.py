"""A kernel model confined to the span of some landmarks: choosing them, and fitting over them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin._data import Rows, SparseRows
from widemargin._data.dataset import Dataset
from widemargin._data.implicit import Features, FeatureStore, features_of
from widemargin._data.ragged import Ragged
from widemargin._fit.calibration import sigmoids_by_refitting
from widemargin._fit.forward_selection import most_useful
from widemargin._fit.landmark_features import LandmarkFeatures
from widemargin._fit.landmarks import Landmarks, choose_landmarks, pool_size
from widemargin._formulations.linear import LinearLoss
from widemargin._formulations.tasks import Tasks
from widemargin._gram.expression import Definiteness
from widemargin._model.model import Model
from widemargin._model.pairs import class_pairs
from widemargin._runtime import blas
from widemargin._solvers.certificate import ASSUMPTION
from widemargin._solvers.control import Control
from widemargin._solvers.linear import banded
from widemargin._solvers.linear.banded import TallProblem, solve_banded
from widemargin._solvers.linear.problem import LinearSolution, certify
from widemargin._solvers.linear.samples import Samples
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel

# The pilot only has to show where the margin is: a share of the landmarks, roughly solved.
_PILOT_SHARE, _PILOT_GAP = 0.5, 0.05
# The rows on which landmarks are judged, in pools, and the candidates for each landmark.
_SAMPLE_POOLS, _OFFERED = 3, 3
# The importance of the other rows, which are drawn only once the useful ones are spent.
_LAST_RESORT = 1e-30
# The importance of a row far from the margin, so that no region goes without landmarks.
_FAR_IMPORTANCE = 0.05
# Importance fades over this distance outside the margin, about the error of the pilot's scores.
_FADING = 0.5
# Features are kept in float64 up to this many, or when float32 is too coarse for the gap.
_DOUBLE_ENTRIES, _SINGLE_GAP = 1 << 21, 1e-5


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to fit. `budget` is the bytes for stored features."""

    rank: int
    loss: LinearLoss
    gap: float
    budget: int
    control: Control
    rng: np.random.Generator
    probability: bool = False


def fit_nystrom(kernel: Kernel, data: Dataset, plan: Plan) -> tuple[Model, bool]:
    """Fit under a resolved kernel. Also tell whether the budget held fewer rows than there were.

    The rows are reached only through `take`, for a bounded sample, and through their features.
    """
    with blas.single_threaded():
        landmarks = place_landmarks(kernel, data, plan)
        features = features_of(data.rows, partial(LandmarkFeatures, landmarks), len(landmarks.rows))
        store = _store(features, data, plan)
        plan.control.expect(data.n_pairs)
        solutions, supports, sigmoids = [], [], []
        for task in _tasks(data):
            solution = _solve(store, task, plan)
            used = np.flatnonzero(solution.multipliers)
            solutions.append(replace(solution, multipliers=solution.multipliers[used]))
            supports.append(task.rows[used])
            if plan.probability:
                refit, codes = partial(_refit, store, task, plan), 1 * (task.targets > 0)
                plain = data.weights[task.rows]  # Class weights would bias the probabilities.
                sigmoids.append(sigmoids_by_refitting(refit, codes, plain, plan.rng))
            plan.control.finish()
        weights = np.array([solution.weights for solution in solutions])
        coefficients = weights[:, :-1] @ landmarks.whitener
    values = np.concatenate([solution.multipliers for solution in solutions])
    starts = np.cumsum([0, *map(len, supports)])
    model = Model(
        kernel=landmarks.kernel,
        basis=landmarks.rows,
        support=landmarks.indices,
        n_classes=data.n_classes,
        coefficients=coefficients,
        intercepts=weights[:, -1].copy(),
        squared_norms=(weights[:, :-1] ** 2).sum(axis=1),
        multipliers=SparseRows(values, np.concatenate(supports), starts, len(data.rows)).data,
        iterations=np.array([solution.iterations for solution in solutions]),
        certificate=certify(solutions, caveat(kernel, len(landmarks.rows))),
        sigmoids=np.vstack(sigmoids) if sigmoids else None,
    )
    return model, store.capacity < len(data.rows)


def _tasks(data: Dataset) -> Iterator[Tasks]:
    earlier, later = class_pairs(max(2, data.n_classes))
    return (Tasks.of(data, earlier[[p]], later[[p]]).in_row_order() for p in range(data.n_pairs))


def caveat(kernel: Kernel, rank: int) -> str:
    text = f"for the problem approximated on {rank:,} landmarks, not for the exact kernel machine"
    return f"{text}, {ASSUMPTION}" if kernel._definiteness is Definiteness.ASSUMED else text


def place_landmarks(kernel: Kernel, data: Dataset, plan: Plan) -> Landmarks:
    """Fit a pilot on landmarks that follow the data, then draw them afresh near its margin."""
    size = pool_size(plan.rank)
    indices, sample = _sample(data, _SAMPLE_POOLS * size, plan.rng)
    some, importance = np.arange(len(indices)), np.ones(len(indices))
    if len(indices) > plan.rank:
        pilot = _sample(sample, size, plan.rng)[1]
        nearness = _FAR_IMPORTANCE + _nearness(kernel, pilot, sample, plan)
        near = Samples(_evened(sample, nearness), None, plan.rng)
        some, offered = near.draw(size)[0], near.draw(_OFFERED * plan.rank)[0]
        useful = offered[_useful(kernel, sample.rows.take(offered), sample, nearness, plan)]
        importance = np.where(np.isin(some, useful), 1.0, _LAST_RESORT)
    chosen = choose_landmarks(kernel, sample.rows.take(some), importance, plan.rank, plan.rng)
    return replace(chosen, indices=indices[some[chosen.indices]])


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
        costs = costs * nearness * sample.class_factors[sample.codes]
        targets = 1.0 * (targets == np.arange(sample.n_classes))
    return most_useful(kernel, offered, sample.rows, targets, costs, plan.rank)


def _evened(data: Dataset, factors: Floats | float) -> Floats:
    """Return weights x factors with the same total for each class, as the multipliers have."""
    importance = data.weights * factors
    if data.class_factors is None:
        return importance
    return np.asarray(importance / np.bincount(data.codes, importance)[data.codes])


def _nearness(kernel: Kernel, pilot: Dataset, scored: Dataset, plan: Plan) -> Floats:
    """Return, from 0 to 1, how much each scored row would bear on the pilot's fit."""
    rank = max(1, int(_PILOT_SHARE * plan.rank))
    landmarks = choose_landmarks(kernel, pilot.rows, _evened(pilot, 1.0), rank, plan.rng)
    rough = replace(plan, gap=_PILOT_GAP)
    store = _store(LandmarkFeatures(landmarks, pilot.rows), pilot, rough)
    features, nearness = LandmarkFeatures(landmarks, scored.rows), np.zeros(len(scored.rows))
    for task, other in zip(_tasks(pilot), _tasks(scored), strict=True):
        if len(task.rows) == 0:
            continue
        weights = _solve(store, task, rough).weights
        scores = features.times(other.rows, weights[:-1]) + weights[-1]
        if plan.loss.epsilon is None:
            near = np.exp(-((np.maximum(other.targets * scores - 1, 0) / _FADING) ** 2))
        else:
            errors = np.abs(other.targets - scores)
            near = errors / (errors + (2 * errors.mean() or 1.0))
        nearness[other.rows] = np.maximum(nearness[other.rows], near)
    return nearness


def _store(features: Features, data: Dataset, plan: Plan) -> FeatureStore:
    n, rank = features.count, features.rank
    double = n * rank <= _DOUBLE_ENTRIES or plan.gap < _SINGLE_GAP
    least = max(banded.LEAST_FIRST, banded.FIRST_PER_FEATURE * rank)
    capacity = min(n, max(least, plan.budget // (rank * (8 if double else 4))))
    hoard = data.n_classes > 2
    return FeatureStore(
        features, capacity, banded.MEANS, np.float64 if double else np.float32, hoard=hoard
    )


def _solve(store: FeatureStore, task: Tasks, plan: Plan) -> LinearSolution:
    problem = TallProblem(
        store, task.rows, task.targets, plan.loss.C * task.weights, plan.loss.epsilon
    )
    return solve_banded(problem, plan.gap, plan.control, plan.rng)


def _refit(store: FeatureStore, task: Tasks, plan: Plan, held: Indices) -> Floats:
    """Score some entries of a task by a rough fit on the others."""
    if not len(rest := np.delete(np.arange(len(task.rows)), held)):
        return np.zeros((1, len(held)))
    others = Tasks(Ragged.of(task.rows[rest]), task.targets[rest], task.weights[rest])
    w = _solve(store, others, replace(plan, gap=max(plan.gap, banded.SAMPLE_GAP))).weights
    return np.asarray(store.features.times(task.rows[held], w[:-1]) + w[-1])[None]
