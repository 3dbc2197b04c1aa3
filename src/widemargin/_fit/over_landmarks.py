"""Solving for the weights of the features that some landmarks give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._data.implicit import Features, FeatureStore
from widemargin._formulations.linear import LinearLoss
from widemargin._formulations.tasks import Tasks
from widemargin._model.pairs import class_pairs
from widemargin._solvers.control import Control
from widemargin._solvers.linear import banded
from widemargin._solvers.linear.banded import TallProblem, solve_banded
from widemargin._solvers.linear.problem import LinearSolution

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


def tasks_of(data: Dataset) -> Iterator[Tasks]:
    earlier, later = class_pairs(max(2, data.n_classes))
    return (Tasks.of(data, earlier[[p]], later[[p]]).in_row_order() for p in range(data.n_pairs))


def feature_store(features: Features, data: Dataset, plan: Plan) -> FeatureStore:
    n, rank = features.count, features.rank
    double = n * rank <= _DOUBLE_ENTRIES or plan.gap < _SINGLE_GAP
    least = max(banded.LEAST_FIRST, banded.FIRST_PER_FEATURE * rank)
    capacity = min(n, max(least, plan.budget // (rank * (8 if double else 4))))
    keep_rows = data.n_classes > 2
    return FeatureStore(
        features, capacity, banded.MEANS, np.float64 if double else np.float32, keep_rows=keep_rows
    )


def solve_task(store: FeatureStore, task: Tasks, plan: Plan) -> LinearSolution:
    problem = TallProblem(
        store, task.rows, task.targets, plan.loss.C * task.weights, plan.loss.epsilon
    )
    return solve_banded(problem, plan.gap, plan.control, plan.rng)
