"""Where a kernel fit spends its time, and how far that is from the machine's limit."""

import time
from collections import Counter
from contextlib import ExitStack
from unittest import mock

import numpy as np

from benchmarks._harness import KERNEL, OURS
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import Figure, table

TITLE = "Where the time goes"
LIMIT = None

STAGES = ("Kernel", "Working sets", "Selection", "Certificate", "Python")
WIDTHS = (8, 32, 128, 512)


def run(bench):
    rows = []
    for case in bench.cases(KERNEL):
        figures = bench.measure(case.with_params(n_threads=1), task=profile)
        shares = (f"{figures[stage] / figures['fit']:.0%}" for stage in STAGES)
        passes = figures["values"] / figures["pass"], figures["fit"] / figures["pass seconds"]
        rows.append([case.name, Figure(figures["fit"]), *shares, *map(Figure, passes)])
    peaks = bench.run("tile", OURS, peak)
    rates = [[w, Figure(peaks[str(w)] / 1e9), Figure(2 * w * peaks[str(w)] / 1e9)] for w in WIDTHS]
    return "\n\n".join(
        [
            "These fits run on one thread. An exact solver that neither shares nor skips kernel "
            "values must compute rows x support vectors of them for each pair of classes. We call "
            "that a pass, and time it with our own float32 code on the same rows. Small problems, "
            "such as letter's pairs, are solved and checked in one native call. All of its time "
            "is listed under working sets, and its kernel values are not counted.",
            table(["Workload", "Fit (s)", *STAGES, "Values, in passes", "Time, in passes"], rows),
            "This is the speed of dense float32 RBF values alone, on one thread.",
            table(["Columns", "Billion values a second", "GFLOP/s in the products"], rates),
        ]
    )


class Clock:
    """Charges time to the outermost stage that is running."""

    def __init__(self):
        self.totals, self._inside = Counter(), False

    def timed(self, stage, function, count=None):
        def wrapper(*arguments, **options):
            self.totals["values"] += count(*arguments) if count else 0
            if self._inside:
                return function(*arguments, **options)
            self._inside, start = True, time.perf_counter()
            try:
                return function(*arguments, **options)
            finally:
                self.totals[stage] += time.perf_counter() - start
                self._inside = False

        return wrapper


def profile(recorder, case, library):
    from widemargin._gram.cached import StoringGram
    from widemargin._gram.tiled import TiledGram
    from widemargin._solvers import solve
    from widemargin._solvers.smo.refinement import Refiner
    from widemargin._solvers.smo.selection import Selector
    from widemargin._solvers.smo.state import State
    from widemargin._solvers.smo.stepper import Stepper

    def area(_, first, second, *rest):
        return len(first) * len(second)

    hooks = [
        ("Kernel", TiledGram, ("apply", "fill"), area),
        ("Kernel", StoringGram, ("apply", "fill"), None),
        ("Working sets", Stepper, ("_run",), None),
        ("Working sets", solve, ("solve_small",), None),
        ("Selection", State, ("most_violating", "kkt_slack"), None),
        ("Selection", Selector, ("for_smo", "for_active_set"), None),
        ("Certificate", Refiner, ("refine_all", "refine_doubtful"), None),
    ]
    X, y, _, _ = case.load()
    model, clock = build(library, case.estimator, case.params), Clock()
    model.fit(X, y)
    with ExitStack() as stack:
        for stage, owner, names, count in hooks:
            for name in names:
                timed = clock.timed(stage, getattr(owner, name), count)
                stack.enter_context(mock.patch.object(owner, name, timed))
        start = time.perf_counter()
        model.fit(X, y)
        whole = time.perf_counter() - start
    stages = {stage: clock.totals[stage] for stage in STAGES[:-1]}
    size = pass_size(model, y)
    recorder.note(fit=whole, values=clock.totals["values"], Python=whole - sum(stages.values()))
    recorder.note(**stages, **{"pass": size, "pass seconds": size / tile_rate(model.kernel_, X)})


def pass_size(model, y):
    entries = model._model.expansion
    supports = np.bincount(entries.columns, minlength=entries.width)
    if entries.width == 1:
        return len(y) * int(supports[0])
    sizes = np.unique(y, return_counts=True)[1]
    return int(np.add(*(sizes[side] for side in np.triu_indices(len(sizes), 1))) @ supports)


def tile_rate(kernel, X):
    """Return the float32 values a second of one thread, at best."""
    from widemargin._data import as_rows
    from widemargin._runtime import threads

    gram = kernel._gram(as_rows(X))
    targets, sources, best = np.arange(min(8192, X.shape[0])), np.arange(2048), np.inf
    with threads.limit(1):
        for _ in range(3):
            start = time.perf_counter()
            gram.apply(targets, sources, np.ones(len(sources)), np.float32)
            best = min(best, time.perf_counter() - start)
    return len(targets) * len(sources) / best


def peak(recorder):
    from widemargin.kernels import RBF

    for width in WIDTHS:
        X = np.random.default_rng(0).normal(size=(8192, width))
        recorder.note(**{str(width): tile_rate(RBF(1 / width), X)})
