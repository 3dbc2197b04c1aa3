"""Fit and prediction of the kernel machines on public data."""

import os
from dataclasses import replace
from unittest import mock

from benchmarks._harness import KERNEL, OURS, chart, tables
from benchmarks._harness.libraries import INTEL, SKLEARN
from widemargin import _native

TITLE = "Kernel machines"
ABOUT = (
    "These are the classic public sets, with 11,000 to 50,000 training rows. The kernel is RBF, "
    "except in magic-poly. The estimator is `SVR` for cadata, `OneClassSVM` for shuttle-one-"
    "class, and otherwise `SVC`."
)
LIMIT = 300


def run(bench):
    cases = bench.cases(KERNEL)
    results = {case.name: bench.compare(case) for case in cases}
    report = tables.kernel_report(cases, results)
    if "avx512" in _native.instruction_sets():
        report += f"\n\n{without_avx512(bench, cases, results)}"
    if not bench.docs:
        return report
    chart.draw(results, bench.docs / "images/benchmark.svg")
    return f"![Seconds to fit and to predict, by library](images/benchmark.svg)\n\n{report}"


def without_avx512(bench, cases, results):
    forced = {}
    with mock.patch.dict(os.environ, WIDEMARGIN_ISA="avx2"):
        for case in cases:
            ours = bench.measure(
                replace(case, name=f"{case.name}, AVX2", judge=None, predict=False)
            )
            forced[case.name] = {**results[case.name], OURS: ours}
    against = {"Fit, against the faster peer": ("fit", (SKLEARN, INTEL))}
    summary = tables.speedups(forced, against, {"all": list(forced)})
    return f"With widemargin held to AVX2, while the peers keep their best.\n\n{summary}"
