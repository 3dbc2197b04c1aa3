"""What people bring: embeddings with many classes, few examples, molecules."""

from functools import partial

import numpy as np

from benchmarks._harness import EVERYDAY, INTEL, KERNEL, OURS, SKLEARN, Case, judges, tables

TITLE = "Everyday jobs"
ABOUT = (
    "The intents are sentence embeddings in 77 classes. The few-shot workloads keep 5 rows of "
    "each intent, or 20 of each letter, and intents-halves joins the intents into two classes. "
    "The one-vs-rest workload is a `LinearSVC`, and molecules is an `SVR` on fingerprints."
)
LIMIT = 120

# Classes, and training rows of each.
SHAPES = ((300, 3), (1000, 10))
COLUMNS, TEST_ROWS = 32, 300

AGAINST = {
    "Fit, against the faster peer": ("fit", (SKLEARN, INTEL)),
    "Fit, against scikit-learn": ("fit", (SKLEARN,)),
}
JUDGED = {
    "Test score": ("score", ".4f"),
    "Relative gap": ("gap", ".1e"),
    "Added memory (MB)": ("memory", ",.0f"),
}


def run(bench):
    real = bench.cases(EVERYDAY, judge=gap)
    generated = [
        Case(name, "SVC", {"C": 10}, partial(clusters, classes, rows), judge=gap)
        for classes, rows in SHAPES
        if bench.wants(name := f"{classes}x{rows}")
    ]
    parts = [
        compared(bench, real),
        f"Generated clusters in {COLUMNS} columns, named by their classes x rows of each.",
        compared(bench, generated),
    ]
    if bench.wants("probability") and OURS in bench.libraries:
        workloads = EVERYDAY | KERNEL
        rows = [probability(bench, name, workloads[name]) for name in ("intents", "letter")]
        header = ["Seconds", "Plain fit", "With `probability=True`", "In plain fits"]
        parts.append(tables.table(header, rows))
    return "\n\n".join(parts)


def compared(bench, cases):
    results = {case.name: bench.compare(case) for case in cases}
    summary = tables.speedups(results, AGAINST, {"all": list(results)})
    return f"{summary}\n\n{tables.comparison(results, JUDGED)}"


def probability(bench, name, workload):
    plain = Case.of(f"{name}, alone", workload, judge=None, predict=False)
    calibrated = plain.with_params(probability=True, random_state=0)
    without, with_it = (tables.seconds(bench.measure(case)) for case in (plain, calibrated))
    return [name, without, with_it, tables.ratio(with_it, without)]


def gap(model, X, y):
    """A peer's linear model keeps no multipliers, so it has no gap to show."""
    if hasattr(model, "kernel") or hasattr(model, "certificate_"):
        return judges.optimality(model, X, y)
    return {}


def clusters(classes, rows):
    rng = np.random.default_rng(0)
    y = np.concatenate([np.arange(classes * rows) % classes, rng.integers(classes, size=TEST_ROWS)])
    X = rng.normal(size=(classes, COLUMNS))[y] + 0.8 * rng.normal(size=(len(y), COLUMNS))
    return X[:-TEST_ROWS], y[:-TEST_ROWS], X[-TEST_ROWS:], y[-TEST_ROWS:]
