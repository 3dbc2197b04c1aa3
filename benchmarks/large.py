"""Exact kernel machines on 60,000 to 465,000 rows."""

from dataclasses import replace

from benchmarks._harness import LARGE, OURS, judges, tables
from benchmarks._harness.libraries import INTEL

TITLE = "Large exact fits"
ABOUT = (
    "These are RBF `SVC` fits of all 60,000 rows of mnist, and of 100,000 and all 464,809 rows of"
    " covtype."
)
LIMIT = 120

# Beyond this many rows the peer would only meet the limit, and verify would take minutes.
MOST_COMPARED = 200_000


def run(bench):
    results = {}
    for case in bench.cases(LARGE):
        if case.load()[0].shape[0] <= MOST_COMPARED:
            results[case.name] = bench.compare(case, (OURS, INTEL))
        else:
            results[case.name] = {OURS: bench.measure(replace(case, judge=judges.own_certificate))}
    against = {
        "Fit, against Intel": ("fit", (INTEL,)),
        "Predict, against Intel": ("predict", (INTEL,)),
    }
    judged = {
        "Test score": ("score", ".4f"),
        "KKT violation": ("violation", ".1e"),
        "Relative gap": ("gap", ".1e"),
        "Data (MB)": ("data", ",.0f"),
        "Added memory (MB)": ("memory", ",.0f"),
    }
    note = f"Above {MOST_COMPARED:,} rows, no peer is run and the certificate is the fit's own."
    parts = tables.speedups(results, against, {}), tables.comparison(results, judged), note
    return "\n\n".join(parts)
