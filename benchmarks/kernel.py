"""Fit and prediction of the kernel machines on public data."""

from benchmarks._harness import chart, tables

TITLE = "Kernel machines"
LIMIT = 120


def run(bench):
    cases = bench.cases(bench.workloads.KERNEL)
    results = {case.name: bench.compare(case) for case in cases}
    report = tables.kernel_report(cases, results)
    if not bench.docs:
        return report
    chart.draw(results, bench.docs / "images/benchmark.svg")
    return f"![Seconds to fit and to predict, by library](images/benchmark.svg)\n\n{report}"
