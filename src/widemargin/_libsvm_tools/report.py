"""The lines that svm-train prints about each problem."""

from collections.abc import Iterator

import numpy as np

from widemargin._formulations.task import Part, Task
from widemargin._libsvm_tools.fitting import Run
from widemargin._types import Mask

# A coefficient this close to its bound counts as on it; nu-SVC's are rescaled after the fit.
_AT_BOUND = 1 - 1e-9


def describe(run: Run, task: Task, part: Part, rho: float) -> Iterator[str]:
    sizes = np.abs(part.coefficients)
    cost, objective = run.C, part.squared_norm / 2
    if run.svm_type == "one_class":
        cost = 1.0
    elif run.svm_type == "nu_svc":
        cost = sizes.sum() / (run.nu * len(sizes))
    else:
        objective -= (task.targets * part.coefficients).sum()
    if run.svm_type == "epsilon_svr":
        objective += run.epsilon * sizes.sum()
    bounded = (sizes > 0) & (sizes >= _AT_BOUND * cost * task.weights)

    yield f"optimization finished, #iter = {part.iterations}"
    if run.svm_type == "nu_svc":
        yield f"C = {cost:f}"
    elif run.svm_type == "nu_svr":
        yield f"epsilon = {_tube(task, part, (sizes > 0) & ~bounded, run.nu):f}"
    elif run.svm_type != "one_class" and np.ptp(task.weights) == 0:
        yield f"nu = {sizes.sum() / (cost * task.weights.sum()):f}"
    yield f"obj = {objective:f}, rho = {rho:f}"
    yield f"nSV = {np.count_nonzero(sizes)}, nBSV = {np.count_nonzero(bounded)}"


def _tube(task: Task, part: Part, free: Mask, nu: float) -> float:
    """Return nu-SVR's half-width: free vectors lie on the tube, and a share nu outside it."""
    errors = np.abs(task.targets - part.scores)
    return float(errors[free].mean() if free.any() else np.quantile(errors, 1 - nu))
