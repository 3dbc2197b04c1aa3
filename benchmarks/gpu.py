"""A GPU against all of the CPU's cores, and against the peers on those."""

from functools import partial

import numpy as np

from benchmarks._harness import EVERYDAY, INTEL, LARGE, OURS, SKLEARN, Case, judges, tables
from benchmarks._harness.libraries import build
from widemargin._runtime.gpu import NoGpuError, cuda_device

TITLE = "On a GPU"
LIMIT = 20

# Beyond this many rows, a peer would only meet the limit.
MOST_COMPARED = {SKLEARN: 100_000, INTEL: 200_000}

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


def generated(bench, *shapes):
    named = {f"{rows}x{columns}": (rows, columns) for rows, columns in shapes}
    return [
        Case(name, "SVC", {"C": 1, "gamma": 1}, partial(embeddings, *named[name]), judge=None)
        for name in filter(bench.wants, named)
    ]


def run(bench):
    try:
        place = cuda_device("cuda").place
    except (ImportError, NoGpuError) as error:
        return bench.skip(error)
    cases = bench.cases(EVERYDAY, ["intents", "intents-halves"], judge=None)
    cases += bench.cases(LARGE, ["mnist", "covtype"], judge=None)
    cases += generated(bench, (200_000, 1024), (1_000_000, 128))
    results = {case.name: race(bench, case) for case in cases}
    against = {
        "Fit, against our CPU": ("fit", ("cpu",)),
        "Predict, against our CPU": ("predict", ("cpu",)),
        "Fit, against the faster peer": ("fit", (SKLEARN, INTEL)),
    }
    return "\n\n".join([method(place), tables.speedups(results, against, {}), details(results)])


def race(bench, case):
    """Return the figures of the GPU, which stands for us, of our CPU, and of the peers."""
    both = bench.run(case.name, OURS, on_each_device, case)
    there, here = (both.get(device, {}) for device in ("cuda", "cpu"))
    if there and here:
        apart = abs(there["objective"] / here["objective"] - 1)
        bench.require(apart <= there["gap"] + here["gap"] + 1e-4, f"{case.name}: the optima differ")
    peers = [peer for peer, most in MOST_COMPARED.items() if both.get("rows", 0) <= most]
    return {OURS: there, "cpu": here, **bench.compare(case, peers)}


def on_each_device(recorder, case):
    X, y, X_test, y_test = case.load()
    recorder.note(rows=len(X))
    # The first use starts CUDA, and compiles its programs unless CuPy has stored them.
    first = build(OURS, case.estimator, {**case.params, "device": "cuda"})
    first.fit(X[::5], y[::5]).predict(X_test)
    for device in ("cuda", "cpu"):
        model = build(OURS, case.estimator, {**case.params, "device": device})
        recorder.time("fit", model.fit, X, y)
        predicted = recorder.time("predict", model.predict, X_test)
        assert model.certificate_.status == "optimal"
        found = judges.own_certificate(model, X, y) | {"objective": model.certificate_.primal}
        found["score"] = judges.held_out_score(case.estimator, predicted, y_test)
        recorder.note(**{device: found | recorder.best})


def method(place):
    import cupy

    card = cupy.cuda.runtime.getDeviceProperties(place.id)["name"].decode()
    return (
        f"One {card} through CuPy {cupy.__version__}, against all the cores of its host. Times run "
        "from NumPy's rows to NumPy's answers, so they include the copies, but not the start of "
        f"CUDA. Generated rows, named by their shape, are unit vectors in {CLUSTERS} overlapping "
        "clusters of two classes. The gaps are the fits' own."
    )


def details(results):
    labels = {OURS: "widemargin, GPU", "cpu": "widemargin, CPU"}
    columns = {"Test score": ("score", ".4f"), "Objective": ("objective", ",.1f")}
    return tables.comparison(results, columns | {"Relative gap": ("gap", ".1e")}, labels)
