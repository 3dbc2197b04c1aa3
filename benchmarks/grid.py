"""LIBSVM's grid on five folds: our searches beside `GridSearchCV` over each library's model."""

from dataclasses import replace
from functools import partial

import joblib
import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import widemargin as wm
from benchmarks import _data
from benchmarks._harness import INTEL, OURS, SKLEARN, Case, memory
from benchmarks._harness.libraries import LIBRARIES, build
from benchmarks._harness.tables import mean, number, ratio, seconds, table
from widemargin.io import read_svmlight

TITLE = "Tuning"
LIMIT = 150

ROWS = 5000
FILES = {"magic": "magic", "letter": "letter-libsvm", "usps": "usps", "cadata": "cadata"}
PEERS = (SKLEARN, INTEL, OURS)
CACHE_SIZE = 200
N_FOLDS = 5
METHOD = (
    "Our searches run all five folds and refit. `GridSearchCV` shares nothing between folds, so it "
    "is timed on the first, on all cores, and its time (and limit) is multiplied by five. Scores "
    "are compared on that fold. The sets are scaled to [-1, 1] and cut to 5,000 rows; cadata has "
    "25 cells."
)


def powers(first, last):
    return [2.0**power for power in range(first, last + 1, 2)]


LIBSVM_GRID = {"C": powers(-5, 15), "gamma": powers(-15, 3)}
REGRESSION_GRID = {"C": powers(-1, 7), "gamma": powers(-5, 3), "epsilon": [0.1]}
SMALL_GRID = {"C": powers(1, 3), "gamma": powers(-1, 1)}


def run(bench):
    """With `--only`, a data set's name selects its speed; "defaults" and "memory" are parts."""
    cases = [case_for(name) for name in ("svmguide1", *FILES)]
    timed = [case for case in cases if bench.wants(case.name)]
    judged = [case for case in cases if case.estimator == "SVC" and bench.wants("defaults")]
    ours = {
        case.name: bench.measure(case, OURS, shared_search)
        for case in cases
        if case in timed or case in judged
    }
    parts = [speed(bench, timed, ours), defaults(bench, judged, ours)]
    if bench.wants("memory"):
        parts.append(footprint(bench))
    return "\n\n".join(filter(None, parts))


def speed(bench, cases, ours):
    times, ratios, columns = [], [], []
    for case in cases:
        own, peers = ours[case.name], bench.compare(case, PEERS, grid_search).values()
        columns.append([ratio(all_folds(peer), seconds(own)) for peer in peers])
        ratios.append([case.name, *columns[-1]])
        *_, same = peers
        apart = None
        if "scores" in own and "scores" in same:
            apart = f"{np.abs(np.subtract(own['scores'], same['scores'])).max():.4f}"
        times.append([case.name, seconds(own), *map(all_folds, peers), apart])
    if not cases:
        return None
    ratios.append(["**Geometric mean**", *(mean(column) for column in zip(*columns, strict=True))])
    names = [f"`GridSearchCV`, {LIBRARIES[peer].label}" for peer in PEERS]
    header = ["Seconds", "`SVCCV` or `SVRCV`", *names, "Largest difference from the last's scores"]
    return f"{METHOD}\n\n{table(['Times faster than', *names], ratios)}\n\n{table(header, times)}"


def all_folds(figures):
    first = seconds(figures)
    return first and replace(first, value=N_FOLDS * first.value)


def defaults(bench, cases, ours):
    rows = []
    for case in cases:
        found, grid = bench.measure(case, OURS, default_search), ours[case.name]
        scores = (number(figures, "best", ".2%") for figures in (found, grid))
        rows.append([case.name, *scores, number(found, "cells", "d"), seconds(found)])
    header = ["Held-out accuracy", "`SVCCV()`", "Best of LIBSVM's grid", "Cells", "Seconds"]
    return rows and table(header, rows)


def footprint(bench):
    case = Case("cod-rna", "SVC", SMALL_GRID, partial(load, "cod-rna", None))
    figures = bench.measure(case, OURS, bounded_search)
    sizes = (number(figures, name, ",.0f") for name in ("matrix", "memory"))
    header = ["Four cells", "`cache_size` (MB)", "Kernel matrix (MB)", "Added memory (MB)"]
    return table([*header, "Seconds"], [[case.name, CACHE_SIZE, *sizes, seconds(figures)]])


def case_for(name):
    estimator, grid = ("SVR", REGRESSION_GRID) if name == "cadata" else ("SVC", LIBSVM_GRID)
    return Case(name, estimator, grid, partial(load, name, ROWS))


def load(name, rows):
    """Return the first rows with each column in [-1, 1], as LIBSVM's guide scales them."""
    if name == "svmguide1":
        X, y = read_svmlight(_data.path("text/svmguide1"))[:2]
    else:
        X, y = (part.astype(float) for part in _data.arrays(FILES.get(name, name))[:2])
    X, y = X[:rows].toarray() if hasattr(X, "toarray") else X[:rows], y[:rows]
    if name == "cadata":
        y = StandardScaler().fit_transform(y[:, None])[:, 0]
    return MinMaxScaler((-1, 1)).fit_transform(X), y


def folds(case):
    return (KFold if case.estimator == "SVR" else StratifiedKFold)(
        N_FOLDS, shuffle=True, random_state=0
    )


def our_search(case, **options):
    axes = {f"{name}s": values for name, values in case.params.items()}
    return getattr(wm, f"{case.estimator}CV")(**axes, cv=folds(case), **options)


def record(recorder, search, X, y):
    recorder.time("fit", search.fit, X, y, repeats=1)
    scores = search.cv_results_["split0_test_score"].tolist()
    recorder.note(best=float(search.best_score_), cells=len(scores))
    return scores


def shared_search(recorder, case, library):
    recorder.note(scores=record(recorder, our_search(case), *case.load()))


def default_search(recorder, case, library):
    record(recorder, wm.SVCCV(cv=folds(case)), *case.load())


def bounded_search(recorder, case, library):
    X, y = case.load()
    search, peak = our_search(case, cache_size=CACHE_SIZE), memory.watch()
    record(recorder, search, X, y)
    recorder.note(memory=peak(), matrix=4 * len(X) ** 2 / memory.MEGABYTE)


def grid_search(recorder, case, library):
    X, y = case.load()
    X, model = X.astype(LIBRARIES[library].dtype), build(library, case.estimator, {})
    first = [next(folds(case).split(X, y))]
    search = GridSearchCV(model, case.params, cv=first, n_jobs=-1, refit=False, error_score="raise")
    with joblib.parallel_config("loky"):
        # Starting the workers and their imports is not timed.
        GridSearchCV(model, {"C": [1, 2]}, cv=KFold(), n_jobs=-1).fit(X[:40], np.arange(40) % 2)
        scores = record(recorder, search, X, y)
    if library == OURS:
        recorder.note(scores=scores)
