"""What `partial_fit` takes for a few more rows, beside a fresh fit of them all."""

from statistics import median
from time import perf_counter

import numpy as np

from benchmarks._harness import KERNEL, OURS
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import Figure, mean, number, seconds, table

TITLE = "Adding rows"
LIMIT = None

SHARE, BATCHES = 0.01, 3
METHOD = (
    f"The rows of a kernel workload are shuffled, and its last {BATCHES} batches of {SHARE:.0%} "
    "are added one after the other. The time is their median. The last column is the difference "
    "between the final objective and that of the fresh fit, as a share of it."
)


def run(bench):
    rows, shares = [], []
    for case in bench.cases(KERNEL):
        figures = bench.measure(case, OURS, add_rows)
        fresh, added = seconds(figures), seconds(figures, "added")
        shares.append(added and Figure(added.value / fresh.value))
        rows.append([case.name, fresh, added, shares[-1], number(figures, "apart", ".0e")])
    rows.append(["**Geometric mean**", "", "", mean(shares), ""])
    header = ["Workload", "Fresh fit (s)", "One batch (s)", "In fresh fits", "Objectives differ by"]
    return f"{METHOD}\n\n{table(header, rows)}"


def add_rows(recorder, case, library):
    X, y, _, _ = case.load()
    order, size = np.random.default_rng(0).permutation(len(y)), round(SHARE * len(y))
    first, *batches = np.split(order, len(y) - size * np.arange(BATCHES, 0, -1))
    fresh, model = (build(library, case.estimator, case.params) for _ in range(2))
    recorder.time("fit", fresh.fit, X[order], y[order])
    model.partial_fit(X[first], y[first])
    times = []
    for rows in batches:
        start = perf_counter()
        model.partial_fit(X[rows], y[rows])
        times.append(perf_counter() - start)
    apart = abs(model.certificate_.primal / fresh.certificate_.primal - 1)
    recorder.note(added=median(times), apart=apart)
