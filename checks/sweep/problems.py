"""The problem that each seed stands for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

import widemargin
from checks.sweep import shortcuts
from widemargin.kernels import Laplacian, Matern, Tanimoto

# Seeds go round this list, so any run of seeds covers all of it.
MODELS = (
    *("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "HardMarginSVC"),
    *("SVC", "SVR", "LinearSVC", "LinearSVR", "NystromSVC", "NystromSVR"),
    *("QuantileSVR", "SVDD", "LSSVR", "LSSVC", "SVC"),
)

# Above 256 rows the kernel solver searches in float32, and the linear kernel has its own route.
_LARGE_SHARE = 0.05

# Of the least-squares machines, these have no room for a factor and take conjugate gradients.
_ITERATIVE_SHARE = 0.5

# Of so many seeds, one has rows far apart and the next few have integers, for kernel models.
_CYCLE, _ON_A_GRID = 101, 5

# Seconds after which a fit counts as hanging.
PATIENCE = 60


@dataclass(frozen=True)
class Problem:
    """An unfitted model and its data. `X` is what the model sees, and `rows` the same, dense."""

    model: Any
    X: Any
    y: np.ndarray
    weights: np.ndarray
    shortcut: bool = False

    @property
    def name(self):
        return type(self.model).__name__

    @property
    def rows(self):
        return np.asarray(self.X.toarray() if sp.issparse(self.X) else self.X, float)


def draw(seed, name=None):
    """Return a problem. Each kind of awkwardness comes by chance, so most have two or three.

    With the `name` of a model, it does not depend on the list of them.
    """
    rng, name = _Dice(np.random.PCG64(seed)), name or MODELS[seed % len(MODELS)]
    if seed % _CYCLE <= _ON_A_GRID and not name.startswith(("Linear", "Nystrom", "Hard")):
        problem = _with_a_shortcut(rng, name, far=seed % _CYCLE == 0)
    else:
        problem = _ordinary(rng, name)
    if name == "SVC":
        problem.model.set_params(loss=rng.pick("hinge", "hinge", "squared_hinge"))
    return problem


def _ordinary(rng, name):
    large = rng.chance(_LARGE_SHARE)
    n = int(300 * 5 ** (rng.random() ** 2) if large else rng.power_of_ten(0.5, 1.8))
    # Few columns keep a large kernel matrix near a low rank, which clarabel can afford.
    plain = _plain_rows(rng, n, rng.pick(1, 2, 2, 3) if large else rng.pick(1, 2, 3, 5, 8, 20))
    y = _targets(rng, plain) if name.endswith("SVR") else _labels(rng, plain, name)
    rows, weights = _in_awkward_units(rng, plain), _weights(rng, y)
    model = getattr(widemargin, name)(max_time=PATIENCE, n_threads=1)
    model.set_params(**_arguments(rng, model, rows, y, weights))
    return Problem(model, sp.csr_matrix(rows) if rng.chance(0.25) else rows, y, weights)


def _with_a_shortcut(rng, name, far):
    plain, rows, *unit = shortcuts.far_apart(rng) if far else shortcuts.on_a_grid(rng)
    y = _targets(rng, plain) if name.endswith("SVR") else _labels(rng, plain, name)
    model, weights = getattr(widemargin, name)(max_time=PATIENCE, n_threads=1), _weights(rng, y)
    arguments = _arguments(rng, model, rows, y, weights)
    while not _has_a_shortcut(arguments["kernel"], far):
        arguments = _arguments(rng, model, rows, y, weights)
    if far and arguments["kernel"] == "rbf":
        arguments["gamma"] = 1 / unit[0] ** 2
    elif far:  # It falls as fast as that between clusters 6 units apart.
        kernel = arguments["kernel"]
        kernel.set_params(gamma=6 / unit[0] / np.sqrt(2 * kernel.nu))
    X = sp.csr_matrix(rows) if rng.chance(0.25) else rows
    return Problem(model.set_params(**arguments), X, y, weights, shortcut=True)


def _has_a_shortcut(kernel, far):
    if far:
        return kernel == "rbf" or isinstance(kernel, Matern)
    return kernel != "linear" and not isinstance(kernel, Laplacian)


class _Dice(np.random.Generator):
    def chance(self, share):
        return bool(self.random() < share)

    def pick(self, *options):
        return options[self.integers(len(options))]

    def power_of_ten(self, low, high, size=None):
        return 10.0 ** self.uniform(low, high, size)

    def factor(self, extreme_share):
        """Return a number near 1, or now and then anything from 1e-8 to 1e8."""
        return self.power_of_ten(-8, 8) if self.chance(extreme_share) else self.power_of_ten(-1, 1)


def _plain_rows(rng, n, width):
    rows = rng.normal(size=(n, width))
    if rng.chance(0.25):  # ties
        rows = np.round(rows)
    if rng.chance(0.2):  # mostly zeros
        rows *= rng.random(rows.shape) < 0.4
    if rng.chance(0.25):  # duplicates, exact or nearly so
        rows = rows[rng.integers(max(2, n // rng.pick(2, 10)), size=n)]
        rows += rng.pick(0, 0, 1e-7) * rng.normal(size=rows.shape)
    if rng.chance(0.1):
        rows[:, -1] = rows[:, 0]
    if rng.chance(0.2):
        rows[:, rng.integers(width)] = rng.pick(0, 1, -3)
    return rows


def _in_awkward_units(rng, rows):
    width = rows.shape[1]
    if rng.chance(0.05):
        rows = rows.copy()
        rows[rng.integers(len(rows))] *= rng.power_of_ten(1, 5)
    if rng.chance(0.25):
        rows = rows + rng.power_of_ten(0, rng.pick(3, 9)) * rng.integers(-1, 2, width)
    if rng.chance(0.45):
        rows = rows * rng.power_of_ten(-8, 8, rng.pick(1, 1, width))
    return rows.astype(np.float32) if rng.chance(0.1) else rows


def _signal(rng, rows, noise):
    line = rows @ rng.normal(size=rows.shape[1]) / np.sqrt(rows.shape[1])
    return rng.pick(line, line, np.sin(2 * line)) + noise * rng.normal(size=len(rows))


def _targets(rng, rows):
    y = _signal(rng, rows, rng.pick(0, 0.1, 1))
    y = rng.pick(y, y, y, y, np.round(y), np.ones(len(y)) if rng.chance(0.2) else y)
    return (y + rng.chance(0.15) * rng.power_of_ten(0, 8)) * rng.factor(0.25)


def _labels(rng, rows, name):
    noise = rng.pick(0, 0, 0, 0, 0.3) if name == "HardMarginSVC" else rng.pick(0, 0.3, 3)
    signal = _signal(rng, rows, noise)
    cuts = rng.pick([0.5], [0.5], [0.5], [0.1], [0.3, 0.7])
    y = np.searchsorted(np.quantile(signal, cuts), signal)
    if np.ptp(y) == 0:
        y[0] += 1
    return np.unique(y, return_inverse=True)[1]


def _weights(rng, y):
    n = len(y)
    counts = rng.integers(0, 4, n).astype(float)
    counts[np.unique(y, return_index=True)[1][:3]] = 1  # No class may vanish.
    wild, level = rng.power_of_ten(-6, 6, n), np.full(n, rng.factor(1))
    return rng.pick(counts, counts, wild, level) if rng.chance(0.4) else np.ones(n)


def _arguments(rng, model, rows, y, weights):
    """Draw every argument, and keep those that the model has."""
    name = type(model).__name__
    classes = name.endswith("SVC")
    class_weight = {0: rng.factor(0.3)} if classes and rng.chance(0.15) else None
    nu = rng.pick(rng.random(), rng.random(), rng.random(), rng.power_of_ten(-8, 0), 1.0)
    if name == "NuSVC" and rng.chance(0.95):  # Otherwise it may be infeasible.
        totals = np.bincount(y, weights)
        totals[0] *= class_weight[0] if class_weight else 1
        nu *= 2 * totals.min() / (totals.min() + totals.max())
    drawn = {
        "C": rng.factor(0.4),
        "nu": nu,
        "epsilon": rng.pick(0, 0.01, 0.1, 0.1, 0.5, 1.5) * y.std(),
        "tol": rng.pick(model.tol, model.tol, model.tol, 1e-2, 1e-6),
        "fit_intercept": rng.chance(0.7),
        "class_weight": class_weight,
        "shrinking": rng.chance(0.8),
        "n_components": rng.pick(1, 5, 20, 40),
        "random_state": 0,
        **(_linear_form(rng, classes) if name.startswith("Linear") else _kernel(rng, name, rows)),
    }
    if name == "QuantileSVR":
        tail = rng.power_of_ten(-8, -1)
        drawn["quantile"] = rng.pick(0.5, *rng.uniform(0.01, 0.99, 3), tail, 1 - tail)
    if name.startswith("LS") and rng.chance(_ITERATIVE_SHARE):
        factor = 4 * np.count_nonzero(weights) ** 2 / 2**20
        drawn["cache_size"] = factor * rng.pick(1, rng.power_of_ten(-3, 0))
    return {key: value for key, value in drawn.items() if key in model.get_params()}


def _linear_form(rng, classes):
    forms = [{"loss": "epsilon_insensitive"}, {"loss": "squared_epsilon_insensitive"}]
    if classes:
        forms = [{}, {"loss": "hinge"}, {"penalty": "l1"}, {"multi_class": "crammer_singer"}]
    scaling = rng.factor(0.3) if rng.chance(0.2) else 1.0
    return {**rng.pick(*forms), "penalize_intercept": rng.chance(0.5), "intercept_scaling": scaling}


def _kernel(rng, name, rows):
    kernel = rng.pick(
        *["linear", "rbf"] * 3, *["matern"] * 2, *["poly"] * 2, "tanimoto", "laplacian"
    )
    if not name.startswith("Nystrom") and rng.chance(0.04):
        kernel = "sigmoid"
    if kernel == "tanimoto":
        return {"kernel": Tanimoto()}
    rows, unsquared = rows.astype(float), kernel in ("laplacian", "matern")
    spread = (rows.var(axis=0) if unsquared or kernel == "rbf" else rows**2 / len(rows)).sum()
    gamma = rng.factor(0.25) / (float(spread) or 1.0) ** (0.5 if unsquared else 1)
    if kernel == "matern":
        return {"kernel": Matern(gamma, nu=rng.pick(0.5, 1.5, 2.5))}
    if kernel == "laplacian":
        return {"kernel": Laplacian(gamma)}
    coef0, degree = rng.pick(0.0, 1.0, 1.0, 10.0), rng.pick(1, 2, 3, 3, 5)
    return {"kernel": kernel, "gamma": gamma, "coef0": coef0, "degree": degree}
