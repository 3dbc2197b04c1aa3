"""Times as dots on a logarithmic axis, where equal ratios are equal distances."""

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks._harness.libraries import INTEL, LIBRARIES, OURS, SKLEARN
from benchmarks._harness.tables import seconds

# Colours that colour-blind readers can tell apart, each with a shape of its own.
_STYLES = {OURS: ("#0072B2", "o"), INTEL: ("#E69F00", "D"), SKLEARN: ("#666666", "s")}


def draw(results, path):
    figure = Figure(figsize=(9, 1.4 + 0.3 * len(results)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, stage in zip(panels, ("fit", "predict"), strict=True):
        _panel(axes, results, stage)
    panels[0].set_yticks(range(len(results)), list(results))
    panels[0].set_ylim(len(results) - 0.5, -0.5)
    keys = [
        Line2D([], [], color=colour, marker=marker, linestyle="", label=LIBRARIES[library].label)
        for library, (colour, marker) in _STYLES.items()
    ]
    if any("stopped" in figures for row in results.values() for figures in row.values()):
        keys.append(Line2D([], [], color="k", mfc="w", marker=">", ls="", label="stopped here"))
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with rc_context({"svg.hashsalt": "widemargin"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _panel(axes, results, stage):
    for row, by_library in enumerate(results.values()):
        times = {name: time for name in by_library if (time := seconds(by_library[name], stage))}
        values = [time.value for time in times.values()]
        axes.plot(values, [row] * len(values), color="#cccccc", zorder=1)
        for library, time in times.items():
            colour, marker = _STYLES[library]
            face, marker = ("white", ">") if time.at_least else (colour, marker)
            axes.plot(time.value, row, marker, color=colour, mfc=face, zorder=2 + (library == OURS))
    axes.set(xscale="log", xlabel=f"Seconds to {stage} (less is better)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.tick_params(axis="y", length=0)
    axes.grid(color="#eeeeee")
    axes.spines[["top", "right", "left"]].set_visible(False)
