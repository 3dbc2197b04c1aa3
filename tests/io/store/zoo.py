"""One small fitted model of each kind. `python -m tests.io.store.zoo` writes the missing fixtures.

A fixture that was released must open for ever, so an existing one is never replaced.
"""

import atexit
import copy
import datetime as dt
import io
import pickle
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import is_classifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

import widemargin as wm
from tests.io.store import commands
from widemargin import kernels as k
from widemargin._estimators.versions import STATE_VERSION

FIXTURES = Path(__file__).parent / f"version{STATE_VERSION}"
METHODS = ("predict", "decision_function", "predict_proba", "transform")
ATTRIBUTES = (
    "classes_",
    "coef_",
    "dual_coef_",
    "intercept_",
    "support_",
    "probA_",
    "probB_",
    "radius_",
    "loo_residuals_",
    "compression_error_",
)
META = {"target": "kind", "schema": {"size": "number"}, "scores": [0.5, float("inf"), None]}


def data(form):
    """Return X, classes and real targets. They come from a formula, and so never change."""
    row = np.arange(24)
    labels = row % 3
    X = np.sin(np.outer(row + 1, [1.3, 2.9, 4.7])).round(2) + 1.5 * np.eye(3)[labels]
    words = [f"{'ab' * (1 + n % 3)}{'cé'[n % 2]}{'abc'[n % 3] * (n % 5)}" for n in row]
    forms = {
        "dense": lambda: X,
        "binary": lambda: X,
        "single": lambda: X.astype(np.float32),
        "sparse": lambda: sp.csr_matrix(X * (X > 0)),
        "gram": lambda: X @ X.T,
        "words": lambda: words,
        "mixed": lambda: pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "word": words}),
        "lists": lambda: pd.DataFrame({"list": X.tolist(), "gene": ["AA", "Aa", "aa"] * 8}),
        "notes": lambda: pd.DataFrame(
            {
                "note": [f"{word} and {word[-2:]}" for word in words],
                "day": np.datetime64("2024-01-01") + np.timedelta64(31, "h") * row,
                "size": np.where(row % 7, X[:, 0], np.nan),
                "kind": np.array([*"aabbc"])[row % 5],
            }
        ),
        "table": lambda: pd.DataFrame(
            {
                "size": np.where(row % 7, X[:, 0], np.nan),
                "colour": np.array(["red", "green", None, "rEd", "blue"])[row % 5],
                "tall": X[:, 1] > 0.5,
            }
        ),
    }
    if form == "binary":
        labels = np.array(["no", "yes", "no"])[labels]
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
    "svc-binary": ("binary", lambda: wm.SVC(probability=True, random_state=0)),
    "nu-svc": ("dense", lambda: wm.NuSVC(kernel=k.Sigmoid(0.1))),
    "svr": ("dense", lambda: wm.SVR(kernel=(k.Linear() + 1) ** 2 * k.RBF([1, 0.5, 0]))),
    "nu-svr": ("dense", lambda: wm.NuSVR(kernel=0.3 * k.Laplacian() + k.Polynomial().on([2, 0]))),
    "one-class": ("dense", lambda: wm.OneClassSVM()),
    "one-class-cut": ("dense", lambda: wm.OneClassSVM(contamination=0.2)),
    "svdd": ("dense", lambda: wm.SVDD(kernel=k.Polynomial(2))),
    "quantile": ("dense", lambda: wm.QuantileSVR(quantile=0.8, kernel=k.Matern([1, 2, 0.5], 0.5))),
    "ls-svr": ("sparse", lambda: wm.LSSVR(kernel=k.Tanimoto())),
    "squared-hinge": (
        "dense",
        lambda: wm.SVC(loss="squared_hinge", probability=True, random_state=0),
    ),
    "ls-svc": ("dense", lambda: wm.LSSVC(kernel=k.Matern())),
    "svc-stream": ("dense", lambda: wm.SVC(window=20)),
    "linear-svc": ("dense", lambda: wm.LinearSVC(probability=True, random_state=0)),
    "linear-binary": ("binary", lambda: wm.LinearSVC(penalty="l1", fit_intercept=False)),
    "linear-joint": ("dense", lambda: wm.LinearSVC(multi_class="crammer_singer", random_state=0)),
    "linear-svr": ("sparse", lambda: wm.LinearSVR()),
    "polynomial": ("dense", lambda: wm.PolynomialRegressor(2)),
    "hard-margin": ("dense", lambda: wm.HardMarginSVC(kernel="rbf")),
    "mercer": ("sparse", lambda: wm.MercerFeatures(n_components=4, random_state=0)),
    "nystrom-svc": (
        "dense",
        lambda: wm.NystromSVC(n_components=6, probability=True, random_state=0),
    ),
    "nystrom-binary": ("binary", lambda: wm.NystromSVC(n_components=6, random_state=0)),
    "nystrom-svr": ("dense", lambda: wm.NystromSVR(n_components=6, random_state=0)),
    "svr-cv": (
        "dense",
        lambda: wm.SVRCV(Cs=[1], epsilons=[0.1], kernels=["linear", k.RBF(1)], cv=2),
    ),
    "svc-cv": ("table", lambda: pipeline(wm.SVCCV(Cs=[1, 10], gammas=[0.5], cv=2))),
    "svc-cv-transformer": (
        "table",
        lambda: wm.SVCCV(Cs=[1], gammas=[0.5], cv=2, transformer=wm.io.TableEncoder()),
    ),
    "encoder": ("table", lambda: wm.io.TableEncoder()),
    "encoder-lists": ("lists", lambda: wm.io.TableEncoder()),
    "encoder-notes": (
        "notes",
        lambda: wm.io.TableEncoder(
            text=["note"],
            pieces=3,
            calendar=True,
            mark_missing=True,
            max_categories=2,
            clip="dates",
        ),
    ),
    "matern-matrix": ("dense", lambda: wm.SVR(kernel=k.Matern(sp.csr_array(np.tri(3, 2)), 0.5))),
    "auto-svc": ("table", lambda: wm.AutoSVC(cv=2, random_state=0)),
    "auto-svr": ("sparse", lambda: wm.AutoSVR(cv=2, random_state=0)),
    "threshold": (
        "binary",
        lambda: FixedThresholdClassifier(
            wm.SVC(probability=True, random_state=0),
            threshold=0.8,
            pos_label="no",
            response_method="predict_proba",
        ),
    ),
    "pipeline": ("table", lambda: pipeline(wm.SVC())),
    "svc-compressed": ("table", lambda: pipeline(wm.SVC(probability=True, random_state=0))),
    "nystrom-compressed": ("dense", lambda: wm.NystromSVR(n_components=9, random_state=0)),
}


# Only a pickle can hold these.
WITH_CODE = {
    "basis": ("dense", lambda: wm.BasisRegressor([np.sin])),
    "callable": ("dense", lambda: wm.SVR(kernel=np.inner)),
    "custom": ("dense", lambda: wm.SVC(kernel=k.Custom(np.inner) + k.RBF())),
    "embedded": ("dense", lambda: wm.SVR(kernel=k.Embedded(np.sin))),
}

LIBSVM_MODEL = (
    "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0.1\nlabel 1 -1\n"
    "nr_sv 1 1\nSV\n1 1:1 3:0.5\n-1 2:1\n"
)
EVERY_NAME = (*RECIPES, *WITH_CODE, "libsvm")

VALUES = [
    *(b"\0", Decimal("1.10"), float("-inf"), range(1, 9, 2), slice(1, None), {2}, {1: (2, "é")}),
    *(dt.date(2024, 1, 31), dt.time(1, 2), dt.datetime(2024, 1, 31, 3), dt.timedelta(1, 2, 3)),
    *(np.float32(0.5), np.datetime64("2024-01-31"), np.array([None, "a"])),
    *(np.ma.array([1, 2], mask=[0, 1]), sp.csr_matrix(np.eye(2)), sp.csr_array(np.eye(2))),
]


@cache
def fitted(name):
    """Return a model, which no test may change, and its X."""
    if name == "libsvm":
        return wm.io.read_libsvm_model(io.StringIO(LIBSVM_MODEL)), data("dense")[0]
    form, build = (RECIPES | WITH_CODE)[name]
    (X, labels, targets), model = data(form), build()
    fit = model.partial_fit if name.endswith("stream") else model.fit
    fit(X, labels if is_classifier(model) else targets)
    return wm.compress(model, X, n_vectors=6) if name.endswith("compressed") else model, X


def others():
    """Return what else a user may pickle: a diagnosis, and a model that is not fitted."""
    model, X = fitted("svc-binary")
    return wm.diagnose(model, X, data("binary")[1]), wm.SVC(C=3, kernel=k.RBF() + k.Linear())


# Models that outlive the interpreter would be reported as leaks of the extension.
atexit.register(fitted.cache_clear)


def outputs(model, X):
    found = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
    return {name: a.toarray() if sp.issparse(a) else a for name, a in found.items()}


def record(model, X):
    """Return a model's outputs and its main attributes, as dense arrays."""
    found = {name: getattr(model, name) for name in ATTRIBUTES if hasattr(model, name)}
    dense = {name: a.toarray() if sp.issparse(a) else a for name, a in found.items()}
    return outputs(model, X) | dense


def assert_same_bits(model, other, X):
    ours, theirs = outputs(model, X), outputs(other, X)
    assert list(ours) == list(theirs)
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], strict=True)


def write_fixtures():
    FIXTURES.mkdir(exist_ok=True)
    for name in EVERY_NAME:
        if not (path := FIXTURES / f"{name}.pickle").exists():
            model, X = fitted(name)
            path.write_bytes(pickle.dumps(model, protocol=5))
            np.savez(path.with_suffix(".npz"), **record(model, X))
            if name not in WITH_CODE:
                wm.save(model, path.with_suffix(".wm"))
    for name in commands.JOBS:
        if not (FIXTURES / name).exists():
            rows, model = commands.train(name, FIXTURES)
            rows.with_suffix(".answers").write_text(commands.run("predict", model, rows))
    if not (path := FIXTURES / "others.pickle").exists():
        path.write_bytes(pickle.dumps(others(), protocol=5))
    if not (path := FIXTURES / "values.wm").exists():
        model = copy.copy(fitted("polynomial")[0])
        model.values, model.rng = VALUES, np.random.RandomState(0)
        wm.save(model, path)


if __name__ == "__main__":
    write_fixtures()
