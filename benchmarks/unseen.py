"""Generated problems with shapes that the public workloads lack."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize, scale

from benchmarks._harness import Case, tables

TITLE = "Generated problems of other shapes"
ABOUT = (
    "These have 3,200 to 32,000 training rows, in shapes that the public sets lack: two columns "
    "or 2,000, many wrong labels, a class of one row in fifty, and sparse text. friedman is a "
    "regression."
)
LIMIT = 20


def checkerboard():
    X = np.random.default_rng(0).uniform(0, 4, (40_000, 2))
    return X, np.floor(X).sum(axis=1) % 2


def clusters(rows, columns, **options):
    X, y = datasets.make_classification(rows, columns, random_state=0, **options)
    return scale(X), y


def words(rows=8_000, columns=20_000, length=60):
    random = np.random.default_rng(0)
    chosen = (columns ** random.random(rows * length)).astype(np.int32)  # Zipf's law
    places = np.repeat(np.arange(rows, dtype=np.int32), length), chosen
    counts = sp.csr_matrix((np.ones(len(chosen)), places), shape=(rows, columns))
    X = normalize(counts.sign())
    scores = X @ random.normal(size=columns)
    return X, (scores > np.median(scores)).astype(float)


def friedman():
    X, y = datasets.make_friedman1(15_000, noise=1.0, random_state=0)
    return scale(X), scale(y)


def split(generate):
    X, X_test, y, y_test = train_test_split(*generate(), test_size=0.2, random_state=0)
    return X, y, X_test, y_test


PROBLEMS = {
    "checkerboard": ("SVC", {"C": 100, "gamma": 2}, checkerboard),
    "noisy-labels": ("SVC", {"C": 1}, partial(clusters, 15_000, 40, n_informative=15, flip_y=0.4)),
    "rare-class": (
        "SVC",
        {"C": 10},
        partial(clusters, 40_000, 25, n_informative=8, weights=[0.98]),
    ),
    "twelve-classes": (
        "SVC",
        {"C": 10},
        partial(clusters, 12_000, 70, n_informative=20, n_classes=12),
    ),
    "wide": ("SVC", {"C": 10}, partial(clusters, 4_000, 2_000, n_informative=40, n_redundant=400)),
    "sparse-words": ("SVC", {"C": 10, "gamma": 1}, words),
    "friedman": ("SVR", {"C": 3}, friedman),
}


def run(bench):
    cases = [
        Case(name, estimator, params, partial(split, generate))
        for name, (estimator, params, generate) in PROBLEMS.items()
        if bench.wants(name)
    ]
    return tables.kernel_report(cases, {case.name: bench.compare(case) for case in cases})
