"""The Nystrom pair on large data: growth with the rows, memory, and accuracy against time."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks._harness import LARGE, OURS, SKLEARN, Case, judges, memory, tables
from benchmarks._harness.libraries import build

TITLE = "Bounded size"
LIMIT = 60

RANK = 1000
# The ranks of the chart, on all of covtype, and those at which scikit-learn is run too.
RANKS, PEER_RANKS = (100, 300, RANK), (100, 300)
GENERATED_ROWS, GENERATED_RANK = 5_000_000, 500
# scikit-learn keeps about 32 bytes per row and landmark, so it is not run on more than this many.
PEER_ENTRIES = 250_000_000
ALLOWED_MEGABYTES = 4096
CHART = "images/nystrom.svg"
COLUMNS = {
    "Test score": ("score", ".4f"),
    "Relative gap": ("gap", ".1e"),
    "Added memory (MB)": ("memory", ",.0f"),
}


def run(bench):
    parts = [
        "`NystromSVC` beside scikit-learn's `Nystroem` followed by `LinearSVC`, at equal rank, C "
        f"and gamma. The pipeline is left out above {PEER_ENTRIES:,} features in all, for its "
        "memory. Every fit is timed once."
    ]
    if bench.wants("covtype"):
        parts += covtype(bench, LARGE["covtype"])
    for name, estimator in ("generated", "NystromSVC"), ("generated-regression", "NystromSVR"):
        if bench.wants(name):
            parts += generated(bench, name, estimator)
    return "\n\n".join(parts)


def covtype(bench, workload):
    total = len(workload.load()[1])

    def at(rows, rank, peer):
        params = {**workload.params, "n_components": rank}
        case = Case(label("covtype", rows, rank), "NystromSVC", params, None)
        return measured(bench, replace(case, load=replace(workload, rows=rows).load), rows, peer)

    tenth = at(total // 10, RANK, True)
    whole = [at(total, rank, rank in PEER_RANKS) for rank in RANKS]
    parts = [report(dict([tenth, *whole])), growth(tenth, whole[-1])]
    if bench.docs:
        exact = bench.store.latest("large", f"covtype | {workload.estimator} ", OURS)
        draw(dict(zip(RANKS, dict(whole).values(), strict=True)), exact, bench.docs / CHART)
        parts.append(f"![Test accuracy against the time to fit all of covtype]({CHART})")
    return parts


def generated(bench, name, estimator):
    params = {"C": 1, "gamma": 0.1, "n_components": GENERATED_RANK}
    results = []
    for rows in GENERATED_ROWS // 10, GENERATED_ROWS:
        load = partial(generate, rows, estimator == "NystromSVC")
        case = Case(label(name, rows, GENERATED_RANK), estimator, params, load)
        results.append(measured(bench, case, rows, estimator == "NystromSVC"))
    return [report(dict(results)), growth(*results)]


def label(name, rows, rank):
    return f"{name}, {rows:,} rows, rank {rank:,}"


def generate(rows, labels):
    """Return ten normal columns and a smooth function of six, with noise; or its sign."""
    parts = []
    for seed, count in enumerate((rows, 100_000)):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(count, 10))
        y = np.sin(1.5 * X[:, 0]) + X[:, 1] * X[:, 2] + (X[:, 3] ** 2 - X[:, 4] ** 2 + X[:, 5]) / 2
        y += 0.3 * rng.normal(size=count)
        parts += [X, np.sign(y) if labels else y]
    return parts


def measured(bench, case, rows, peer):
    libraries = [OURS]
    if peer and rows * case.params["n_components"] <= PEER_ENTRIES:
        libraries.append(SKLEARN)
    results = {OURS: {}} | bench.compare(case, libraries, task=fit_once)
    added = results[OURS].get("memory") or 0
    bench.require(added <= ALLOWED_MEGABYTES, f"{case.name}: the fit added {added:,.0f} MB")
    return case.name, results


def fit_once(recorder, case, library):
    X, y, X_test, y_test = case.load()
    params = {**case.params, "random_state": 0}
    if library == OURS:
        model = build(library, case.estimator, params)
    else:
        linear = LinearSVC(C=params.pop("C"), random_state=0)
        model = make_pipeline(Nystroem(**params), linear)
    peak = memory.watch()
    recorder.time("fit", model.fit, X, y, repeats=1)
    recorder.note(memory=peak())
    if library == OURS:
        recorder.note(gap=model.certificate_.relative_gap)
    predicted = recorder.time("predict", model.predict, X_test, repeats=1)
    recorder.note(score=judges.held_out_score(case.estimator, predicted, y_test))


def report(results):
    text = tables.comparison(results, COLUMNS)
    if compared := {name: found for name, found in results.items() if found.get(SKLEARN)}:
        against = {"Fit, against scikit-learn": ("fit", (SKLEARN,))}
        text += f"\n\n{tables.speedups(compared, against, {})}"
    return text


def growth(tenth, whole):
    ratio = tables.ratio(*(tables.seconds(results[OURS]) for _, results in (whole, tenth)))
    return f"Ten times the rows take {ratio} times as long." if ratio else ""


def draw(by_rank, exact, path):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    lines = (
        (OURS, "NystromSVC", "#0072B2", "o"),
        (SKLEARN, "scikit-learn's Nystroem + LinearSVC", "#666666", "s"),
    )
    for library, name, colour, marker in lines:
        found = {rank: results.get(library, {}) for rank, results in by_rank.items()}
        points = {rank: (f["fit"], f["score"]) for rank, f in found.items() if "score" in f}
        if points:
            axes.plot(*zip(*points.values(), strict=True), color=colour, marker=marker, label=name)
        for rank, point in points.items():
            axes.annotate(f"rank {rank:,}", point, (6, -11), textcoords="offset points", size=8)
    if "score" in exact:
        axes.plot(exact["fit"], exact["score"], "*", color="#D55E00", ms=13, label="SVC, exact")
    axes.set(xscale="log", xlabel="Seconds to fit (less is better)", ylabel="Test accuracy")
    axes.margins(0.12)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.grid(color="#eeeeee")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.hashsalt": "widemargin"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
