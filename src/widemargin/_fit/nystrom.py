"""A kernel model confined to the span of some landmarks."""

from dataclasses import replace
from functools import partial

import numpy as np

from widemargin._data import SparseRows
from widemargin._data.dataset import Dataset
from widemargin._data.implicit import FeatureStore, features_of
from widemargin._data.ragged import Ragged
from widemargin._fit.calibration import sigmoids_by_refitting
from widemargin._fit.landmark_features import LandmarkFeatures
from widemargin._fit.over_landmarks import Plan, feature_store, solve_task, tasks_of
from widemargin._fit.placement import place_landmarks
from widemargin._formulations.tasks import Tasks
from widemargin._gram.expression import Definiteness
from widemargin._model.model import Model
from widemargin._runtime import blas
from widemargin._solvers.certificate import ASSUMPTION
from widemargin._solvers.linear import banded
from widemargin._solvers.linear.problem import certify
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel


def fit_nystrom(kernel: Kernel, data: Dataset, plan: Plan) -> tuple[Model, bool]:
    """Fit under a resolved kernel. Also tell whether the budget held fewer rows than there were.

    The rows are reached only through `take`, for a bounded sample, and through their features.
    """
    with blas.single_threaded():
        landmarks, cut = place_landmarks(kernel, data, plan)
        features = features_of(data.rows, partial(LandmarkFeatures, landmarks), len(landmarks.rows))
        store = feature_store(features, data, plan)
        plan.control.expect(data.n_pairs)
        solutions, supports, sigmoids = [], [], []
        for task in tasks_of(data):
            solution = solve_task(store, task, plan)
            if cut:
                solution = replace(solution, status=plan.control.ended() or "max_time")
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


def caveat(kernel: Kernel, rank: int) -> str:
    text = f"for the problem approximated on {rank:,} landmarks, not for the exact kernel machine"
    return f"{text}, {ASSUMPTION}" if kernel._definiteness is Definiteness.ASSUMED else text


def _refit(store: FeatureStore, task: Tasks, plan: Plan, held: Indices) -> Floats:
    """Score some entries of a task by a rough fit on the others."""
    if not len(rest := np.delete(np.arange(len(task.rows)), held)):
        return np.zeros((1, len(held)))
    others = Tasks(Ragged.of(task.rows[rest]), task.targets[rest], task.weights[rest])
    w = solve_task(store, others, replace(plan, gap=max(plan.gap, banded.SAMPLE_GAP))).weights
    return np.asarray(store.features.times(task.rows[held], w[:-1]) + w[-1])[None]
