"""One worker against two, with what went over the wire."""

from dataclasses import asdict

from benchmarks._harness import LARGE, OURS, judges
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import number, ratio, seconds, table

TITLE = "A local cluster"

WORKLOADS = ("covtype-100k",)
PARTITIONS = 8

COUNTS = {
    "Round trips": ("round_trips", 1),
    "Sent (MB)": ("bytes_sent", 2**20),
    "Received (MB)": ("bytes_received", 2**20),
    "Kernel values on workers (millions)": ("worker_values", 1e6),
    "Most rows on the client": ("most_rows_held", 1),
}


def run(bench):
    rows = []
    for case in bench.cases(LARGE, WORKLOADS):
        results = [bench.run(f"{case.name} | {n} workers", OURS, fit, case, n) for n in (1, 2)]
        for workers, figures in enumerate(results, 1):
            times = seconds(figures), ratio(seconds(results[0]), seconds(figures))
            counts = (f"{figures.get(name, 0) / unit:,.0f}" for name, unit in COUNTS.values())
            rows.append([case.name, workers, *times, *counts, number(figures, "violation", ".1e")])
    header = ["Workload", "Workers", "Fit (s)", "Times faster", *COUNTS, "KKT violation"]
    note = (
        "Each worker is a process with one thread, and so is the client; they talk over loopback. "
        "The fit includes making the shards from partitions that are in the workers' memory."
    )
    return f"{note}\n\n{table(header, rows)}"


def fit(recorder, case, workers):
    import dask.array as da
    from distributed import Client, wait

    from widemargin.dask._fit import fit_counted

    X, y, _, _ = case.load()
    model = build(OURS, case.estimator, case.params)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Its status page.
    with Client(n_workers=workers, **options) as client:
        client.run(load_library)
        size = -(-len(X) // PARTITIONS)
        parts = [X[start : start + size] for start in range(0, len(X), size)]
        futures = client.scatter(parts, hash=False)
        wait(futures)
        pairs = zip(futures, parts, strict=True)
        lazy = da.concatenate([da.from_delayed(f, part.shape, part.dtype) for f, part in pairs])
        recorder.note(**asdict(recorder.time("fit", fit_counted, model, lazy, y)))
    recorder.note(**judges.optimality(model, X, y))


def load_library():
    """Keep a worker's imports out of the timing."""
    import scipy.linalg  # noqa: F401

    import widemargin.dask._design
    import widemargin.dask._gram  # noqa: F401
