"""The same fit on ever more threads."""

from benchmarks._harness import EVERYDAY, KERNEL, LARGE, OURS, tables
from benchmarks._harness.libraries import build
from benchmarks.gpu import generated
from widemargin._runtime.machine import usable_cores

TITLE = "Many cores"

# With fewer, the suite `resources` says as much.
FEWEST_CORES = 8

NOTE = (
    "The best of two fits. Threads share out kernel values and pairs of classes. The steps of one "
    "large problem run on a single thread, so two classes of narrow rows gain the least."
)


def run(bench):
    if (cores := usable_cores()) < FEWEST_CORES:
        return bench.skip(f"Scaling needs {FEWEST_CORES} cores, and this machine has {cores}.")
    counts = [2**power for power in range(cores.bit_length())]
    cases = bench.cases(KERNEL, ["cod-rna", "cadata", "letter"])
    cases += bench.cases(EVERYDAY, ["intents", "intents-halves"])
    cases += bench.cases(LARGE, ["mnist", "covtype-100k"])
    rows = []
    for case in cases + generated(bench, (50_000, 1024)):
        figures = bench.run(case.name, OURS, on_threads, case, counts)
        one, *more = (tables.seconds(figures, str(count)) for count in counts)
        rows.append([case.name, one, *(tables.ratio(one, time) for time in more)])
    header = ["Fit", "One thread (s)", *(f"Times faster on {count}" for count in counts[1:])]
    return f"{NOTE}\n\n{tables.table(header, rows)}"


def on_threads(recorder, case, counts):
    X, y, _, _ = case.load()
    for count in counts:
        model = build(OURS, case.estimator, {**case.params, "n_threads": count})
        recorder.time(str(count), model.fit, X, y, repeats=2)
