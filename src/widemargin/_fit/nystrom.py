"""A kernel machine confined to the span of some landmarks: choosing them, and fitting over them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin._data import Rows, SparseRows
from widemargin._data.dataset import Dataset
from widemargin._data.implicit import Features, FeatureStore, features_of
from widemargin._fit.calibration import N_FOLDS, fit_sigmoids
from widemargin._fit.folds import stratified_folds
from widemargin._fit.forward_selection import most_useful
from widemargin._fit.landmark_features import LandmarkFeatures
from widemargin._fit.landmarks import Landmarks, choose_landmarks, pool_size
from widemargin._formulations.tasks import Tasks
from widemargin._gram.expression import Definiteness
from widemargin._model.pairs import class_pairs
from widemargin._runtime import blas
from widemargin._solvers.certificate import ASSUMPTION, Certificate, combine
from widemargin._solvers.control import Control
from widemargin._solvers.linear import LinearSolution, banded
from widemargin._solvers.linear.banded import TallProblem, solve_banded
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
# Features are kept in float64 up to this many, or when float32 would blur the wanted gap.
_DOUBLE_ENTRIES, _SINGLE_GAP = 1 << 21, 1e-5
# Held-out scores that settle a sigmoid, so that large data needs only one fold.
_ENOUGH_HELD_OUT = 10_000


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to fit. `epsilon` is None for classes, and `budget` is the bytes for stored features."""

    rank: int
    c: float
    epsilon: float | None
    gap: float
    budget: int
    control: Control
    rng: np.random.Generator
    probability: bool = False


@dataclass(frozen=True, kw_only=True)
class NystromMachine:
    """Scores `k(x, landmarks) @ coefficients.T + intercepts`, positive for a pair's later class.

    `multipliers` has a row per score and a column per training row. `cramped` tells whether the
    budget held fewer rows than there were.
    """

    landmarks: Landmarks
    coefficients: Floats
    intercepts: Floats
    squared_norms: Floats
    multipliers: SparseRows
    iterations: Indices
    certificate: Certificate
    sigmoids: Floats
    cramped: bool


def train_nystrom(kernel: Kernel, data: Dataset, plan: Plan) -> NystromMachine:
    """Fit under a resolved kernel.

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
                sigmoids.append(_sigmoid(store, task, data.weights[task.rows], plan))
            plan.control.finish()
        weights = np.array([solution.weights for solution in solutions])
        coefficients = weights[:, :-1] @ landmarks.whitener
    values = np.concatenate([solution.multipliers for solution in solutions])
    starts = np.cumsum([0, *map(len, supports)])
    certificates = [solution.certificate for solution in solutions]
    return NystromMachine(
        landmarks=landmarks,
        coefficients=coefficients,
        intercepts=weights[:, -1].copy(),
        squared_norms=(weights[:, :-1] ** 2).sum(axis=1),
        multipliers=SparseRows(values, np.concatenate(supports), starts, len(data.rows)),
        iterations=np.array([solution.iterations for solution in solutions]),
        certificate=combine(certificates, caveat(kernel, len(landmarks.rows))),
        sigmoids=np.reshape(sigmoids, (-1, 2)),
        cramped=store.capacity < len(data.rows),
    )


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
    codes = None if data.class_factors is None else data.targets.astype(np.intp)
    some, weights = Samples(data.weights, codes, rng).draw(size)
    rows, targets = data.rows.take(some), data.targets[some]
    return some, replace(data, rows=rows, targets=targets, weights=weights)


def _useful(
    kernel: Kernel, offered: Rows, sample: Dataset, nearness: Floats, plan: Plan
) -> Indices:
    targets, costs = sample.targets[:, None], plan.c * sample.weights
    if sample.class_factors is None:
        costs = costs / (float(targets.std()) or 1.0)  # Squares, in the units of absolute errors.
    else:
        costs = costs * nearness * sample.class_factors[sample.targets.astype(np.intp)]
        targets = 1.0 * (targets == np.arange(sample.n_classes))
    return most_useful(kernel, offered, sample.rows, targets, costs, plan.rank)


def _evened(data: Dataset, factors: Floats | float) -> Floats:
    """Return weights x factors with the same total for each class, as the multipliers have."""
    importance = data.weights * factors
    if data.class_factors is None:
        return importance
    codes = data.targets.astype(np.intp)
    return np.asarray(importance / np.bincount(codes, importance)[codes])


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
        if plan.epsilon is None:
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
    problem = TallProblem(store, task.rows, task.targets, plan.c * task.weights, plan.epsilon)
    return solve_banded(problem, plan.gap, plan.control, plan.rng)


def _sigmoid(store: FeatureStore, task: Tasks, weights: Floats, plan: Plan) -> Floats:
    """Fit a pair's sigmoid to the scores of rows that were held out of rough fits."""
    folds = stratified_folds(task.targets, N_FOLDS, plan.rng)
    rough = replace(plan, gap=max(plan.gap, banded.SAMPLE_GAP))
    scores, done = np.zeros(len(folds)), np.zeros(len(folds), bool)
    for fold in np.unique(folds):
        held = folds == fold
        if (rest := ~held).any():
            part = task.only(rest)
            w = _solve(store, part, rough).weights
            scores[held] = store.features.times(task.rows[held], w[:-1]) + w[-1]
        done |= held
        if min(np.bincount(task.targets[done] > 0, minlength=2)) >= _ENOUGH_HELD_OUT / 2:
            break
    return fit_sigmoids(task.only(done).weighted(weights[done]), scores[done]).ravel()
