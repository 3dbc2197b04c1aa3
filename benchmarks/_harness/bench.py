"""What a suite is handed: the user's choices, and the means to measure."""

import os
import platform
import sys
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import _data
from benchmarks._harness import setting
from benchmarks._harness.libraries import LIBRARIES, OURS
from benchmarks._harness.measure import Case, fit_and_predict
from benchmarks._harness.process import isolated
from benchmarks._harness.store import Store


@dataclass
class Bench:
    store: Store
    limit: float | None
    only: list[str] | None
    libraries: list[str]
    docs: Path | None  # None when this run is not to be published
    failures: list[str] = field(default_factory=list)
    offered: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)

    def wants(self, name):
        self.offered.add(name)
        return self.only is None or name in self.only

    def cases(self, workloads, names=None, **options):
        """Return the chosen workloads of a table such as KERNEL, as cases."""
        chosen = filter(self.wants, names or workloads)
        return [Case.of(name, workloads[name], **options) for name in chosen]

    def compare(self, case, libraries=tuple(LIBRARIES), task=fit_and_predict):
        """Return each library's figures on one case."""
        return {library: self.measure(case, library, task) for library in libraries}

    def measure(self, case, library=OURS, task=fit_and_predict):
        """Return the figures of `task(recorder, case, library)`; none if the library sits out."""
        if library not in self.libraries or not LIBRARIES[library].offers(case.estimator):
            return {}
        label = f"{case.name} | {case.estimator} {case.params}"
        return self.run(label, library, task, case, library)

    def run(self, label, library, task, *arguments):
        """Return the figures of `task(recorder, *arguments)`, run in a process of its own."""
        self.used.add(library)
        version = setting.version(LIBRARIES[library].distribution)
        source = os.environ.get(_data.VARIABLE, "fetched")
        key = f"{label} | {task.__name__} | {version} | {source} | {setting.machine()}"
        limit = None if library == OURS else self.limit
        figures = None if library == OURS else self.store.recall(key, limit)
        if figures is None:
            figures = isolated(task, *arguments, limit=limit)
            if "missing" in figures:
                raise _data.Missing(figures["missing"])
            self.store.keep(key, figures)
        shown = (f"{k} {v:.6g}" if isinstance(v, float) else f"{k} {v}" for k, v in figures.items())
        print(f"{label} | {library}: {', '.join(shown)}", file=sys.stderr, flush=True)
        self.require("error" not in figures, f"{label} | {library}: {figures.get('error')}")
        return {} if figures.get("fell_back") else figures

    def skip(self, reason):
        """Say why a suite cannot run here. Returning this leaves its published table as it is."""
        print(f"Skipped: {reason}", file=sys.stderr)

    def require(self, condition, failure):
        """Make the command fail at its end unless the condition holds."""
        if not condition:
            self.failures.append(failure)

    def setting(self):
        names = [LIBRARIES[name].distribution for name in LIBRARIES if name in {OURS, *self.used}]
        versions = ", ".join(map(setting.version, [*names, "numpy", "scipy"]))
        limited = self.limit and self.used - {OURS}
        stop = f" A peer's fit or prediction is stopped after {self.limit:g} s." if limited else ""
        return f"{setting.machine()}; Python {platform.python_version()}, {versions}.{stop}"
