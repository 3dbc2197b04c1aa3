"""How the rows' margins are distributed."""

from typing import TYPE_CHECKING, Any

import numpy as np

from widemargin._formulations.roles import Kind
from widemargin._inspection.placement import ON_EDGE, Placement
from widemargin._inspection.unwrap import unwrap
from widemargin._types import Floats
from widemargin.plot import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# By role, from the safest. The hatching carries the role where colour does not.
_LOOKS = ((_style.SKY, ""), (_style.INK, ""), (_style.ORANGE, "///"), (_style.VERMILION, "xxx"))


def margins(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    legend: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a histogram of the rows' margins, by role. For regression, of their residuals.

    With more than two classes, each row counts once, at its least margin.

    Parameters
    ----------
    model : fitted estimator
        A support vector machine, or a pipeline or search that ends in one.
    X, y, sample_weight
        Rows as `predict` takes them, from training or not. A one-class model needs no y.
    legend : bool, default=True
        Whether to put a legend beside the axes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _style.require_matplotlib()
    placed = Placement(*unwrap(model, X), y, sample_weight)
    problem, values, roles = placed.roles, placed.by_row(placed.roles.margins), placed.row_roles()
    label, lines = "score f(x)", [0.0]
    if problem.kind is Kind.CLASSES:
        label, lines = "margin y f(x)", [0.0, 1.0]
    elif problem.epsilon is not None:
        values = problem.tasks.targets - problem.scores
        label, lines = "residual y - f(x)", [-problem.epsilon, problem.epsilon]
    ax = _style.axes(ax, (7, 3.5))
    groups = [values[roles == role] for role in range(len(problem.kind.value))]
    edges = _edges(values[roles >= 0], lines)
    # Rows on the edge would fall on either side of it by rounding, so they get a stem instead.
    bottom, keys = np.zeros(len(edges) - 1), []
    for role, (name, group) in enumerate(zip(problem.kind.value, groups, strict=True)):
        (colour, hatch), text = _LOOKS[role], f"{name} ({len(group):,})"
        if role == ON_EDGE:
            keys.append(_stems(ax, group, lines if problem.kind is Kind.TUBE else lines[-1:], text))
            continue
        counts = np.histogram(group, edges)[0]
        look: dict[str, Any] = {"color": colour, "hatch": hatch, "edgecolor": "white", "lw": 0.5}
        keys.append(
            ax.bar(edges[:-1], counts, np.diff(edges), bottom, align="edge", label=text, **look)
        )
        bottom = bottom + counts
    for line in lines:
        style = "-" if line == 0 else "--"
        ax.axvline(line, color=_style.GREY, linewidth=0.9, linestyle=style, zorder=1.5)
    ax.set(xlabel=label, ylabel="rows")
    ax.set_ylim(0, 1.06 * max(bottom.max(), len(groups[ON_EDGE]), 1))
    ax.locator_params(axis="y", integer=True)
    if legend:
        ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _stems(ax: "Axes", values: Floats, places: list[float], label: str) -> Any:
    nearest = np.abs(values[:, None] - places).argmin(axis=1)
    counts = np.bincount(nearest, minlength=len(places))
    at, heights = np.array(places)[counts > 0], counts[counts > 0]
    ax.vlines(at, 0, heights, color=_style.INK, linewidth=2.5)
    return ax.plot(at, heights, "o", color=_style.INK, label=label)[0]


def _edges(values: Floats, lines: list[float]) -> Floats:
    """Return even bins that break at the lines, unless those are closer than a bin."""
    low, high = values.min(initial=lines[0]), values.max(initial=lines[-1])
    width = (high - low) / np.clip(2 * np.sqrt(len(values)), 10, 50) or 1.0
    if (between := lines[-1] - lines[0]) > width / 2:
        width = between / np.ceil(between / width)
    first, last = np.floor((np.array([low, high]) - lines[0]) / width + [-1e-9, 1 + 1e-9])
    return lines[0] + width * np.arange(first, last + 1)
