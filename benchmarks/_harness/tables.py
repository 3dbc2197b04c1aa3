"""Figures as Markdown. A time that was cut short stays a bound in everything derived from it."""

from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks._harness.libraries import INTEL, LIBRARIES, OURS, SKLEARN

ABSENT = "-"


@dataclass(frozen=True)
class Figure:
    value: float
    at_least: bool = False

    def __str__(self):
        digits = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:#.3g}".rstrip(".")
        return f"over {digits}" if self.at_least else digits


def seconds(figures, stage="fit"):
    return Figure(figures[stage], figures.get("stopped") == stage) if stage in figures else None


def ratio(slow, fast):
    """Return how many times longer `slow` is. Against an unfinished `fast`, nothing is known."""
    if slow is None or fast is None or fast.at_least:
        return None
    return Figure(slow.value / fast.value, slow.at_least)


def speedup(results, stage="fit", peers=(SKLEARN, INTEL)):
    """Return how many times faster we are than the fastest of some peers."""
    times = filter(None, (seconds(results.get(peer, {}), stage) for peer in peers))
    best = min(times, key=lambda time: time.value, default=None)
    return ratio(best, seconds(results[OURS], stage))


def mean(figures):
    """Return the geometric mean of the known figures, and how many they are if some are not."""
    known = list(filter(None, figures))
    if not known:
        return None
    whole = Figure(geometric_mean(f.value for f in known), any(f.at_least for f in known))
    return str(whole) if len(known) == len(figures) else f"{whole} ({len(known)} of {len(figures)})"


def number(figures, name, form):
    if figures.get(name) is None:
        return "failed" if "error" in figures else None
    return format(figures[name], form)


def table(header, rows):
    rule = ["---", *["---:"] * (len(header) - 1)]
    lines = ([ABSENT if cell is None else str(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *lines))


def comparison(results, columns, labels=()):
    """Return a row per workload and library: its times, then `columns` (title: name, format)."""
    rows, labels = [], {name: library.label for name, library in LIBRARIES.items()} | dict(labels)
    for name, by_library in results.items():
        present = [(library, figures) for library, figures in by_library.items() if figures]
        for index, (library, figures) in enumerate(present):
            times = seconds(figures), seconds(figures, "predict")
            judged = (number(figures, *column) for column in columns.values())
            rows.append(["" if index else name, labels[library], *times, *judged])
    return table(["Workload", "Library", "Fit (s)", "Predict (s)", *columns], rows)


def speedups(results, columns, groups):
    """Return `columns` (title: stage, peers) per workload, then each group's geometric mean."""
    ratios = {
        name: [speedup(by_library, *column) for column in columns.values()]
        for name, by_library in results.items()
    }
    rows = [[name, *row] for name, row in ratios.items()]
    for group, names in groups.items():
        means = [mean([ratios[name][i] for name in names]) for i in range(len(columns))]
        rows.append([f"**Geometric mean, {group}**", *means])
    return table(["Times faster", *columns], rows)


def kernel_report(cases, results):
    """Return the speed-ups of some kernel machines, and the figures behind them."""
    groups = {"all": list(results)}
    classifiers = [case.name for case in cases if case.estimator == "SVC"]
    if 0 < len(classifiers) < len(cases):
        groups["SVC"] = classifiers
    against = {
        "Fit, against the faster peer": ("fit", (SKLEARN, INTEL)),
        "Fit, against scikit-learn": ("fit", (SKLEARN,)),
        "Predict, against Intel": ("predict", (INTEL,)),
        "Predict, against scikit-learn": ("predict", (SKLEARN,)),
    }
    judged = {
        "Test score": ("score", ".4f"),
        "KKT violation": ("violation", ".1e"),
        "Relative gap": ("gap", ".1e"),
    }
    return f"{speedups(results, against, groups)}\n\n{comparison(results, judged)}"
