"""What a fit costs in threads and memory, on small data, and with probabilities."""

import subprocess
import sys
from contextlib import contextmanager
from functools import partial

from sklearn import datasets
from sklearn.preprocessing import scale

from benchmarks._harness import OURS, SKLEARN, Case
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import Figure, number, ratio, seconds, table

TITLE = "Threads, memory, small problems and probabilities"
LIMIT = 60

HEAVY = ("a9a", "mnist-20k")
THREADED = (*HEAVY, "magic", "letter")
CALIBRATED = ("a9a", "magic")
SMALL = ("iris", "wine", "breast_cancer")
CACHE_SIZES = (50, 500)
# A call of a millisecond is too noisy for the best of three.
SMALL_REPEATS = 100


def run(bench):
    fits = partial(bench.cases, bench.workloads.KERNEL, judge=None, predict=False)
    heavy = fits(HEAVY)
    parts = threads(bench, fits(THREADED)), memory(bench, heavy), small(bench)
    return "\n\n".join([*parts, probabilities(bench, fits(CALIBRATED))])


def threads(bench, cases):
    rows = []
    for case in cases:
        one, two = (seconds(bench.measure(case.with_params(n_threads=n))) for n in (1, 2))
        with busy_core():
            crowded = seconds(bench.measure(case.with_params(n_threads=2)))
        rows.append([case.name, one, two, ratio(one, two), crowded, ratio(crowded, one)])
    times = ["One thread (s)", "Two threads (s)", "Times faster"]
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
    rows = []
    for name in filter(bench.wants, SMALL):
        case = Case(name, "SVC", {}, partial(load_small, name))
        results = bench.compare(case, (OURS, SKLEARN), task=small_calls)
        for stage in ("fit", "predict one row"):
            times = [seconds(results[library], stage) for library in (OURS, SKLEARN)]
            milliseconds = (time and Figure(1000 * time.value, time.at_least) for time in times)
            rows.append([f"{name}, {stage}", *milliseconds, ratio(*times)])
    return table(["Standardised data", "widemargin (ms)", "scikit-learn (ms)", "Ratio"], rows)


def probabilities(bench, cases):
    rows = []
    for case in cases:
        plain = seconds(bench.measure(case))
        calibrated = seconds(bench.measure(case.with_params(probability=True, random_state=0)))
        rows.append([case.name, plain, calibrated, ratio(calibrated, plain)])
    return table(["Workload", "Plain fit (s)", "`probability=True` (s)", "In plain fits"], rows)


def load_small(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return (scale(X), y) * 2


def small_calls(recorder, case, library):
    X, y, X_test, _ = case.load()
    model = build(library, case.estimator, case.params)
    recorder.time("fit", model.fit, X, y, repeats=SMALL_REPEATS)
    recorder.time("predict one row", model.predict, X_test[:1], repeats=SMALL_REPEATS)
