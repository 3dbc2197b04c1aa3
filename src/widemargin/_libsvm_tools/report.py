"""The lines that svm-train prints about each problem."""

from collections.abc import Iterator

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._formulations.tasks import Tasks
from widemargin._libsvm_tools.fitting import Run
from widemargin._model.model import Model
from widemargin._model.pairs import class_pairs
from widemargin._types import Floats, Mask

# A coefficient this close to its bound counts as on it; nu-SVC's are rescaled after the fit.
_AT_BOUND = 1 - 1e-9


def describe(run: Run, data: Dataset, model: Model, rhos: Floats) -> Iterator[str]:
    """Yield the lines of each problem."""
    table = model.table(len(data.rows))
    earlier, later = class_pairs(max(2, data.n_classes))
    for pair, rho in enumerate(rhos):
        task = Tasks.of(data, earlier[[pair]], later[[pair]])
        coefficients = table[task.rivals(earlier[[pair]], later[[pair]]), task.rows]
        with np.errstate(over="ignore"):  # Labels near 1e308 give an infinite objective.
            lines = "\n".join(_lines(run, model, pair, task, coefficients, rho))
        yield lines


def _lines(
    run: Run, model: Model, pair: int, task: Tasks, coefficients: Floats, rho: float
) -> Iterator[str]:
    sizes = np.abs(coefficients)
    cost, objective = run.C, model.squared_norms[pair] / 2
    if run.svm_type == "one_class":
        cost = 1.0
    elif run.svm_type == "nu_svc":
        cost = sizes.sum() / (run.nu * len(sizes))
    else:
        objective -= (task.targets * coefficients).sum()
    if run.svm_type == "epsilon_svr":
        objective += run.epsilon * sizes.sum()
    bounded = (sizes > 0) & (sizes >= _AT_BOUND * cost * task.weights)

    yield f"optimization finished, #iter = {model.iterations[pair]}"
    if run.svm_type == "nu_svc":
        yield f"C = {cost:f}"
    elif run.svm_type == "nu_svr":
        yield f"epsilon = {_tube(run, model, (sizes > 0) & ~bounded):f}"
    elif run.svm_type != "one_class" and np.ptp(task.weights) == 0:
        yield f"nu = {sizes.sum() / (cost * task.weights.sum()):f}"
    yield f"obj = {objective:f}, rho = {rho:f}"
    yield f"nSV = {np.count_nonzero(sizes)}, nBSV = {np.count_nonzero(bounded)}"


def _tube(run: Run, model: Model, free: Mask) -> float:
    """Return the half-width of nu-SVR's tube.

    Free support vectors lie on the tube. If there are none, a share nu of the rows lies outside it.
    """
    rows = np.flatnonzero(free if free.any() else ~free)
    errors = np.abs(run.labels[rows] - model.scores(run.rows.take(rows))[0])
    return float(errors.mean() if free.any() else np.quantile(errors, 1 - run.nu))
