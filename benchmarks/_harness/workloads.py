"""The workloads: a public data set, the steps that prepare it, and the model to fit."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from benchmarks import _data


@dataclass(frozen=True)
class Workload:
    """Each step takes X, y, X_test and y_test, and returns them. `rows` keeps the first so many."""

    data: str
    estimator: str
    params: dict
    steps: tuple = ()
    rows: int | None = None

    def load(self):
        X, y, X_test, y_test = (part.astype(np.float64) for part in _data.arrays(self.data))
        found = X[: self.rows], y[: self.rows], X_test, y_test
        for step in self.steps:
            found = step(*found)
        return tuple(part if sp.issparse(part) else np.ascontiguousarray(part) for part in found)


def _scaled(kind, X, y, X_test, y_test):
    scaler = kind().fit(X)
    return scaler.transform(X), y, scaler.transform(X_test), y_test


standard, from_0_to_1 = partial(_scaled, StandardScaler), partial(_scaled, MinMaxScaler)


def standard_targets(X, y, X_test, y_test):
    return X, (y - y.mean()) / y.std(), X_test, (y_test - y.mean()) / y.std()


def over_255(X, y, X_test, y_test):
    return X / 255, y, X_test / 255, y_test


def dense(X, y, X_test, y_test):
    return X.toarray(), y, X_test.toarray(), y_test


def _two_classes(low, high, X, y, X_test, y_test):
    y, y_test = (np.where((low <= labels) & (labels <= high), 1, -1) for labels in (y, y_test))
    return X, y, X_test, y_test


def against_the_rest(low, high):
    """Return the step that joins the labels from `low` to `high`, and all the others."""
    return partial(_two_classes, low, high)


def _first_of_each(count, X, y, X_test, y_test):
    kept = np.zeros(len(y), bool)
    for label in np.unique(y):
        kept[np.flatnonzero(y == label)[:count]] = True
    return X[kept], y[kept], X_test, y_test


def per_class(count):
    """Return the step that keeps the first training rows of each class."""
    return partial(_first_of_each, count)


def _kind(estimator):
    return lambda data, *steps, rows=None, **params: Workload(data, estimator, params, steps, rows)


svc, svr, one_class, linear_svc, linear_svr = map(
    _kind, ("SVC", "SVR", "OneClassSVM", "LinearSVC", "LinearSVR")
)
# The usual binary task on covtype: its commonest class against the other six.
_COVTYPE = "covtype", from_0_to_1, against_the_rest(2, 2)

EVERYDAY = {
    "intents": svc("banking77", C=10, gamma=1),
    "intents-linear": svc("banking77", C=10, kernel="linear"),
    "intents-probability": svc("banking77", C=10, gamma=1, probability=True, random_state=0),
    "intents-few-shot": svc("banking77", per_class(5), C=10, gamma=1),
    "intents-halves": svc("banking77", against_the_rest(0, 37), C=10, gamma=1),
    "intents-one-vs-rest": linear_svc("banking77", C=1),
    "letter-few-shot": svc("letter-libsvm", per_class(20), C=16, gamma=4),
    "molecules": svr("chembl234", standard_targets, C=10, gamma=0.01),
}

KERNEL = {
    "a9a": svc("a9a", dense, C=1, gamma=0.05),
    "ijcnn1": svc("ijcnn1", C=32, gamma=2),
    "cod-rna": svc("cod-rna", standard, C=10, gamma=1 / 8),
    "magic": svc("magic", standard, C=10, gamma=0.1),
    "magic-poly": svc("magic", standard, kernel="poly", degree=3, coef0=1, gamma=0.1),
    "shuttle": svc("shuttle", standard, C=10, gamma=1 / 9),
    "letter": svc("letter-libsvm", C=16, gamma=4),
    "letter-large-C": svc("letter-libsvm", standard, against_the_rest(1, 13), C=1000, gamma=1 / 16),
    "mnist-20k": svc("mnist", over_255, rows=20_000, C=10, gamma=0.02),
    "cadata": svr("cadata", standard, standard_targets, C=10, gamma=0.5),
    "shuttle-one-class": one_class("shuttle", standard, nu=0.05, gamma=0.5),
    "news20-rbf": svc("news20", against_the_rest(0, 9), C=10, gamma=1),
}

LINEAR = {
    "a9a": linear_svc("a9a", C=1, loss="hinge"),
    "a9a-large-C": linear_svc("a9a", C=100, loss="hinge"),
    "w8a": linear_svc("w8a", C=1, loss="hinge"),
    "magic-raw": linear_svc("magic", C=1, loss="hinge"),
    "covtype": linear_svc(*_COVTYPE, C=1, loss="hinge"),
    "covtype-squared": linear_svc(*_COVTYPE, C=1),
    "mnist-20k": linear_svc("mnist", over_255, rows=20_000, C=0.1),
    "news20": linear_svc("news20", C=1),
    "news20-halves": linear_svc("news20", against_the_rest(0, 9), C=1, loss="hinge"),
    "diamonds": linear_svr("diamonds", standard, standard_targets, C=1, epsilon=0.1),
}

LARGE = {
    "mnist": svc("mnist", over_255, C=10, gamma=0.02),
    "covtype-100k": svc(*_COVTYPE, rows=100_000, C=32, gamma=32),
    "covtype": svc(*_COVTYPE, C=32, gamma=32),
}
