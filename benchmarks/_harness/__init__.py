"""What the suites share.

A suite is a module of `benchmarks` with a `TITLE`, a function `run(bench)` that returns Markdown,
and, if it runs peers, the `LIMIT` in seconds after which one is stopped.
"""

from benchmarks._harness.bench import Bench
from benchmarks._harness.libraries import INTEL, OURS, SHAP, SKLEARN
from benchmarks._harness.measure import Case
from benchmarks._harness.workloads import EVERYDAY, KERNEL, LARGE, LINEAR

__all__ = [
    "EVERYDAY",
    "INTEL",
    "KERNEL",
    "LARGE",
    "LINEAR",
    "OURS",
    "SHAP",
    "SKLEARN",
    "Bench",
    "Case",
]
