"""The hard margin: bands that exist, and refusals with their witness rechecked."""

from functools import partial

import numpy as np

from benchmarks import _data
from benchmarks._harness import OURS, SKLEARN, tables
from benchmarks._harness.libraries import build

TITLE = "Hard margin"
LIMIT = 10

# Seconds within which data that cannot be separated must be refused.
REFUSAL = 5
# What users of other libraries put in place of infinity.
HUGE_C = 1e10
TOL = 1e-3

COLUMNS = {
    "Margin": ("margin", ".4g"),
    "Least y f(x)": ("least", ".6f"),
    "Witness rows": ("witness", "d"),
    "Witness distance": ("apart", ".0e"),
}


def public(name, classes=None, scale=1):
    X, y = _data.arrays(name)[:2]
    kept = np.isin(y, classes or y)
    return X[kept] / scale, y[kept]


def thin(gap):
    """Return a unit cube, turned at random, whose halves are `gap` apart."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-0.5, 0.5, (10_000, 10))
    X[:, 0] += np.sign(X[:, 0]) * gap
    X[:50, 0] = gap / 2
    X[50:100] = X[:50] * np.r_[-1, np.ones(9)]
    return X @ np.linalg.qr(rng.normal(size=(10, 10)))[0], X[:, 0] > 0


def attempt(recorder, load, library):
    X, y = load()
    signs = np.where(y == y.max(), 1, -1)
    C = np.inf if library == OURS else HUGE_C
    model = build(library, "SVC", {"kernel": "linear", "C": C, "tol": TOL})

    def fit():
        try:
            return model.fit(X, y)
        except ValueError as error:
            if not hasattr(error, "rows"):
                raise
            return error

    found = recorder.time("fit", fit)
    if found is model:
        w = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
        least = (signs * model.decision_function(X)).min()
        recorder.note(margin=float(1 / np.linalg.norm(w)), least=float(least))
        return
    signed = signs[found.rows] * found.weights
    sums = [found.weights[signs[found.rows] == side].sum() for side in (-1, 1)]
    convex = found.weights.min() >= 0 and np.allclose(sums, 1, rtol=1e-12, atol=0)
    apart = np.abs(X[found.rows].T @ signed).max() / abs(X).max()
    recorder.note(witness=len(found.rows), apart=float(apart) if convex else np.inf)


def run(bench):
    separable = {
        "leukemia": partial(public, "leukemia"),
        "mnist-0-1": partial(public, "mnist", (0, 1), 255),
        "gap-1e-6": partial(thin, 1e-6),
    }
    inseparable = {name: partial(public, name) for name in ("a9a", "magic")}
    rows = []
    for name, load in (separable | inseparable).items():
        for library in (OURS, SKLEARN) if bench.wants(name) else ():
            if library not in bench.libraries:
                continue
            figures = bench.run(name, library, attempt, load, library)
            if library == OURS and name in separable:
                bench.require(figures.get("least", 0) >= 1 - TOL, f"{name} is not separated")
            elif library == OURS:
                shown = figures.get("apart", 1) <= 1e-12 and figures["fit"] < REFUSAL
                bench.require(shown, f"{name} is not refused in {REFUSAL} s with a witness")
            judged = (tables.number(figures, *column) for column in COLUMNS.values())
            rows.append([name, library, tables.seconds(figures), *judged])
    return (
        f'`SVC(kernel="linear", C=inf)` beside scikit-learn at C = {HUGE_C:g}. Where the '
        "classes cannot be separated, our error proves it by a witness: a point in the convex hull "
        "of each class. Their distance is given as a share of the largest entry of X.\n\n"
        + tables.table(["Workload", "Library", "Fit or refusal (s)", *COLUMNS], rows)
    )
