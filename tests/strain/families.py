"""One small fit of each family, large enough to use the pool and side-by-side jobs."""

from functools import cache

import threadpoolctl

import widemargin as wm
from tests.kernel_oracle import overlapping

# The estimator, its arguments, and the rows, columns and classes of its data. No classes: a target.
_RECIPES = {
    "kernel": (wm.SVC, {}, (700, 3, 2)),
    "pairs": (wm.SVC, {}, (900, 3, 3)),
    "cached": (wm.SVR, {"epsilon": 1.0}, (700, 300, 0)),
    "linear": (wm.LinearSVC, {}, (3000, 40, 3)),
    "nystrom": (wm.NystromSVC, {"n_components": 64, "random_state": 0}, (1200, 3, 3)),
    "search": (wm.SVCCV, {"Cs": [0.5, 2.0], "gammas": [0.1, 1.0], "cv": 2}, (120, 3, 2)),
}
FAMILIES = list(_RECIPES)


def estimator(family, **arguments):
    kind, own, _ = _RECIPES[family]
    return kind(**{"n_threads": 2} | own | arguments)


@cache
def data(family, rows=None):
    count, width, classes = _RECIPES[family][2]
    X, labels, target = overlapping(rows or count, width, classes or 2)
    return X, labels if classes else target


def scores(model, family):
    """Return the bits of a model's scores on some rows of its family."""
    return getattr(model, "decision_function", model.predict)(data(family)[0][:100]).tobytes()


def answer(family, **arguments):
    return scores(estimator(family, **arguments).fit(*data(family)), family)


@cache
def calm_answer(family):
    return answer(family)


@cache
def _blas():
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


def blas_threads():
    return [library["num_threads"] for library in _blas().info()]
