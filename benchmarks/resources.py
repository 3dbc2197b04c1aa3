"""What a fit costs in threads and memory, on small data, and with probabilities."""

import subprocess
import sys
from contextlib import contextmanager
from functools import partial

from sklearn import datasets
from sklearn.preprocessing import scale

from benchmarks._harness import KERNEL, OURS, SKLEARN, Case
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import Figure, mean, number, ratio, seconds, speedup, table

TITLE = "Threads, memory, small problems and probabilities"
ABOUT = (
    "The first two tables show what the kernel workloads gain from a second thread, and the "
    "memory that they add under two values of `cache_size`."
)
LIMIT = 60

HEAVY = ("a9a", "mnist-20k")
CALIBRATED = ("a9a", "magic")
SMALL = ("iris", "wine", *(f"{kind} x {n}" for n in (30, 100, 190) for kind in ("SVC", "SVR")))
CACHE_SIZES = (50, 500)
# A call of a millisecond is too noisy for the best of three.
SMALL_REPEATS = 100


def run(bench):
    fits = partial(bench.cases, KERNEL, judge=None, predict=False)
    heavy = fits(HEAVY)
    parts = threads(bench, fits()), memory(bench, heavy), small(bench)
    return "\n\n".join([*parts, probabilities(bench, fits(CALIBRATED))])


def threads(bench, cases):
    rows = []
    for case in cases:
        one, two = (seconds(bench.measure(case.with_params(n_threads=n))) for n in (1, 2))
        with busy_core():
            crowded = seconds(bench.measure(case.with_params(n_threads=2)))
        serial = one and two and f"{min(1, max(0, 2 * two.value / one.value - 1)):.0%}"
        rows.append([case.name, one, two, ratio(one, two), serial, crowded, ratio(crowded, one)])
    times = ["One thread (s)", "Two threads (s)", "Times faster", "Serial share, by Amdahl's law"]
    busy = ["Two threads beside a busy process (s)", "In fits on one thread"]
    return table(["Workload", *times, *busy], rows)


@contextmanager
def busy_core():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def memory(bench, cases):
    rows = []
    for case in cases:
        for size in CACHE_SIZES:
            figures = bench.measure(case.with_params(cache_size=size))
            data, added = (number(figures, name, ",.0f") for name in ("data", "memory"))
            allowed = f"{size + 3 * figures['data']:,.0f}" if "data" in figures else None
            rows.append([case.name, size, data, added, allowed, seconds(figures)])
    sizes = ["Data (MB)", "Added memory (MB)", "Cache and three copies of the data (MB)"]
    return table(["Workload", "`cache_size` (MB)", *sizes, "Fit (s)"], rows)


def small(bench):
    rows, ratios, stages = [], [], ("fit", "predict one row")
    for name in filter(bench.wants, SMALL):
        case = Case(name, "SVR" if "SVR" in name else "SVC", {}, partial(load_small, name))
        results = bench.compare(case, (OURS, SKLEARN), task=small_calls)
        ratios.append([speedup(results, stage, (SKLEARN,)) for stage in stages])
        times = (seconds(results[library], s) for s in stages for library in (OURS, SKLEARN))
        rows.append([name, *(time and Figure(1000 * time.value) for time in times), *ratios[-1]])
    rows.append(["**Geometric mean**", *[""] * 4, *map(mean, zip(*ratios, strict=True))])
    times = [f"{stage} (ms)" for stage in ("Fit", "scikit-learn's", "Predict one row", "Theirs")]
    note = "Standardised data: two classic sets, and generated ones of so many rows and 10 columns."
    return f"{note}\n\n{table(['Data', *times, 'Fit, times faster', 'Predict'], rows)}"


def probabilities(bench, cases):
    rows = []
    for case in cases:
        plain = seconds(bench.measure(case))
        calibrated = seconds(bench.measure(case.with_params(probability=True, random_state=0)))
        rows.append([case.name, plain, calibrated, ratio(calibrated, plain)])
    return table(["Workload", "Plain fit (s)", "`probability=True` (s)", "In plain fits"], rows)


def load_small(name):
    kind, _, rows = name.partition(" x ")
    if not rows:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    elif kind == "SVC":
        X, y = datasets.make_classification(int(rows), 10, random_state=0)
    else:
        X, y = datasets.make_regression(int(rows), 10, noise=20, random_state=0)
    return (scale(X), scale(y) if kind == "SVR" else y) * 2


def small_calls(recorder, case, library):
    X, y, X_test, _ = case.load()
    model = build(library, case.estimator, case.params)
    recorder.time("fit", model.fit, X, y, repeats=SMALL_REPEATS)
    recorder.time("predict one row", model.predict, X_test[:1], repeats=SMALL_REPEATS)
