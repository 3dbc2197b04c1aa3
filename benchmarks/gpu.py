"""A GPU against all of the CPU's cores, and against the peers on those."""

from functools import partial

import numpy as np

from benchmarks._harness import OURS, judges
from benchmarks._harness.libraries import build
from benchmarks._harness.measure import Case

TITLE = "On a GPU"
LIMIT = 60

# Beyond this many rows, scikit-learn would only meet the limit.
MOST_COMPARED = 100_000

# Generated rows lie near a subspace of so many dimensions, in so many overlapping clusters.
LATENT, CLUSTERS, TEST_ROWS = 24, 64, 50_000


def embeddings(rows, columns):
    """Return float32 rows of length 1 in two classes, each made of half the clusters."""
    rng, count = np.random.default_rng(0), rows + TEST_ROWS
    clusters = rng.integers(CLUSTERS, size=count)
    latent = rng.normal(size=(CLUSTERS, LATENT))[clusters] + rng.normal(size=(count, LATENT))
    X = latent.astype(np.float32) @ rng.standard_normal((LATENT, columns), np.float32)
    X += 2 * rng.standard_normal(X.shape, np.float32)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X[:rows], clusters[:rows] % 2, X[rows:], clusters[rows:] % 2


def cases(bench):
    public = bench.cases(bench.workloads.LARGE, ["mnist", "covtype"])
    public += bench.cases(bench.workloads.EVERYDAY, ["intents", "intents-halves"])
    shapes = {f"{n}x{d}": (n, d) for n, d in [(200_000, 1024), (1_000_000, 128)]}
    return public + [
        Case(name, "SVC", {"C": 1, "gamma": 1}, partial(embeddings, *shapes[name]))
        for name in filter(bench.wants, shapes)
    ]


def on_each_device(recorder, case):
    """Time both in one process, from NumPy's rows to NumPy's answers, and compare their optima."""
    X, y, X_test, y_test = case.load()
    recorder.note(rows=len(X), columns=X.shape[1])
    # The first use starts CUDA, and compiles its programs unless CuPy has stored them.
    build(OURS, case.estimator, {**case.params, "device": "cuda"}).fit(X[::20], y[::20]).predict(X)
    for device in ("cuda", "cpu"):
        model = build(OURS, case.estimator, {**case.params, "device": device})
        recorder.time(f"{device} fit", model.fit, X, y)
        predicted = recorder.time(f"{device} predict", model.predict, X_test)
        found = judges.own_certificate(model, X, y) | {"objective": model.certificate_.primal}
        found["score"] = judges.held_out_score(case.estimator, predicted, y_test)
        recorder.note(**{f"{device} {name}": figure for name, figure in found.items()})
