"""One small fitted model of each kind. `python -m tests.io.store.zoo` writes the missing fixtures.

A fixture that was released must open for ever, so an existing one is never replaced.
"""

import atexit
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

import widemargin as wm
from widemargin import kernels as k

FIXTURES = Path(__file__).parent / "version1"
METHODS = ("predict", "decision_function", "predict_proba", "transform")
META = {"target": "kind", "schema": {"size": "number"}, "scores": [0.5, float("inf"), None]}


def data(form):
    """Return X, three classes and real targets. They come from a formula, and so never change."""
    row = np.arange(24)
    labels = row % 3
    X = np.sin(np.outer(row + 1, [1.3, 2.9, 4.7])).round(2) + 1.5 * np.eye(3)[labels]
    words = [f"{'ab' * (1 + n % 3)}{'cé'[n % 2]}{'abc'[n % 3] * (n % 5)}" for n in row]
    forms = {
        "dense": lambda: X,
        "single": lambda: X.astype(np.float32),
        "sparse": lambda: sp.csr_matrix(X * (X > 0)),
        "gram": lambda: X @ X.T,
        "words": lambda: words,
        "mixed": lambda: pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "word": words}),
        "table": lambda: pd.DataFrame(
            {
                "size": np.where(row % 7, X[:, 0], np.nan),
                "colour": np.array(["red", "green", None, "red", "blue"])[row % 5],
                "tall": X[:, 1] > 0.5,
            }
        ),
    }
    return forms[form](), labels, X[:, 0] ** 2 - X[:, 1]


def pipeline(model):
    steps = Pipeline([("prepare", wm.io.TableEncoder()), ("model", model)])
    steps.widemargin_meta_ = META
    return steps


RECIPES = {
    "svc": ("dense", lambda: wm.SVC(probability=True, random_state=0, class_weight={0: 2.0})),
    "svc-sparse": ("sparse", lambda: wm.SVC(kernel="poly", coef0=1)),
    "svc-linear": ("single", lambda: wm.SVC(kernel="linear")),
    "svc-precomputed": ("gram", lambda: wm.SVC(kernel="precomputed")),
    "svc-words": ("words", lambda: wm.SVC(kernel=k.Spectrum(2))),
    "svc-mixed": ("mixed", lambda: wm.SVC(kernel=k.RBF().on(["a", "b"]) + k.Spectrum().on("word"))),
    "nu-svc": ("dense", lambda: wm.NuSVC(kernel=k.Sigmoid(0.1))),
    "svr": ("dense", lambda: wm.SVR(kernel=(k.Linear() + 1) ** 2 * k.RBF([1, 0.5, 0]))),
    "nu-svr": ("dense", lambda: wm.NuSVR(kernel=0.3 * k.Laplacian() + k.Polynomial().on([2, 0]))),
    "one-class": ("dense", lambda: wm.OneClassSVM()),
    "linear-svc": ("dense", lambda: wm.LinearSVC(probability=True, random_state=0)),
    "linear-svr": ("sparse", lambda: wm.LinearSVR()),
    "polynomial": ("dense", lambda: wm.PolynomialRegressor(2)),
    "hard-margin": ("dense", lambda: wm.HardMarginSVC(kernel="rbf")),
    "mercer": ("sparse", lambda: wm.MercerFeatures(n_components=4, random_state=0)),
    "nystrom-svc": (
        "dense",
        lambda: wm.NystromSVC(n_components=6, probability=True, random_state=0),
    ),
    "nystrom-svr": ("dense", lambda: wm.NystromSVR(n_components=6, random_state=0)),
    "svr-cv": (
        "dense",
        lambda: wm.SVRCV(Cs=[1], epsilons=[0.1], kernels=["linear", k.RBF(1)], cv=2),
    ),
    "svc-cv": ("table", lambda: pipeline(wm.SVCCV(Cs=[1, 10], gammas=[0.5], cv=2))),
    "encoder": ("table", lambda: wm.io.TableEncoder()),
    "pipeline": ("table", lambda: pipeline(wm.SVC())),
}


@cache
def fitted(name):
    """Return a model, which no test may change, and its X."""
    form, build = RECIPES[name]
    (X, labels, targets), model = data(form), build()
    return model.fit(X, labels if is_classifier(model) else targets), X


# Models that outlive the interpreter would be reported as leaks of the extension.
atexit.register(fitted.cache_clear)


def outputs(model, X):
    return {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}


def assert_same_bits(model, other, X):
    ours, theirs = outputs(model, X), outputs(other, X)
    assert list(ours) == list(theirs)
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], strict=True)


def write_fixtures():
    FIXTURES.mkdir(exist_ok=True)
    for name in RECIPES:
        if not (FIXTURES / f"{name}.wm").exists():
            model, X = fitted(name)
            wm.save(model, FIXTURES / f"{name}.wm")
            (FIXTURES / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=5))
            np.savez(FIXTURES / f"{name}.npz", **outputs(model, X))


if __name__ == "__main__":
    write_fixtures()
