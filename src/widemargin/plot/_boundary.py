"""A model over one or two columns."""

from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from widemargin._formulations.roles import Kind, Roles
from widemargin._inspection.importance import feature_importance
from widemargin._inspection.model_of import model_of
from widemargin._inspection.placement import Placement
from widemargin._inspection.unwrap import column_names, steps, unwrap
from widemargin._runtime.gpu import on_host
from widemargin._types import Floats, Indices
from widemargin.kernels._custom import Precomputed
from widemargin.plot import _marks, _style
from widemargin.plot._plane import Plane

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Points along a curve, and along each side of a grid: contours interpolate between them.
_CURVE_POINTS, _GRID_POINTS = 500, 160

# The opacity of a class's region, which is laid twice outside the band.
_TINT = 0.13

_CAPTION_WIDTH = 55

_SOLID: dict[str, Any] = {"colors": _style.INK, "linewidths": 1.3, "linestyles": "solid"}
_DASHED: dict[str, Any] = {"colors": _style.GREY, "linewidths": 0.9, "linestyles": "dashed"}


@dataclass(frozen=True)
class _Scene:
    """The final estimator, points of the slice as it sees them, and the given rows."""

    model: Any
    spans: list[Floats]
    grid: Any
    points: Floats
    problem: Roles
    roles: Indices
    codes: Indices

    def shaped(self, values: Any) -> Any:
        return np.reshape(values, [len(span) for span in reversed(self.spans)])


def boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    columns: Any = None,
    legend: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a model's decision regions and margins, or its tube, with the rows marked by role.

    With more columns than are drawn, the model is shown on a slice that holds the others at their
    median (text at its commonest value). Each row keeps the role that all its columns give it.

    Parameters
    ----------
    model : fitted estimator
        A support vector machine, or a pipeline or search that ends in one.
    X, y, sample_weight
        Rows as `predict` takes them, from training or not. A one-class model needs no y.
    columns : name or position, or a pair of them, optional
        By default X's own one or two, or else the two most important (one for regression).
    legend : bool, default=True
        Whether to put a legend beside the axes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _style.require_matplotlib()
    X, y = on_host(X), on_host(y)
    final, seen = unwrap(model, X)
    if isinstance(model_of(final).kernel, Precomputed):
        raise ValueError('With kernel="precomputed" there are no columns. Use plot.margins.')
    plane = Plane(X)
    placed = Placement(final, seen, y, sample_weight)
    kind, roles = placed.roles.kind, placed.row_roles()
    classes = final.classes_ if kind is Kind.CLASSES else ()
    chosen = _default_columns(model, plane, kind) if columns is None else plane.positions(columns)
    caption = plane.hold(chosen)
    spans = [plane.span(j, _GRID_POINTS if len(chosen) == 2 else _CURVE_POINTS) for j in chosen]
    varied = {j: values.ravel() for j, values in zip(chosen, np.meshgrid(*spans), strict=True)}
    points = np.column_stack([plane.values(j) for j in chosen])
    grid = unwrap(model, plane.rows(varied))[1]
    scene = _Scene(final, spans, grid, points, placed.roles, roles, placed.posed.codes)

    ax = _style.axes(ax, (7, 4.5))
    ax.set_xlabel(_style.literal(plane.names[chosen[0]]))
    target = _style.literal(getattr(y, "name", None) or "y")
    if len(chosen) == 2:
        ax.set_ylabel(_style.literal(plane.names[chosen[1]]))
        if kind is Kind.TUBE:
            _surface(ax, scene, target)
        else:
            _regions(ax, scene)
    elif len(classes) > 2:
        _strips(ax, scene)
    elif kind is Kind.TUBE:
        ax.set_ylabel(target)
        _tube(ax, scene)
    else:
        ax.set_ylabel("score f(x)")
        _curve(ax, scene)
    ax.set_xlim(spans[0][0], spans[0][-1])
    if caption:
        words = fill(f"{caption}. Roles come from all columns.", _CAPTION_WIDTH)
        ax.set_title(_style.literal(words), fontsize="medium")
    if legend:
        _marks.add_legend(ax, kind, roles, classes)
    return ax


def _default_columns(model: Any, plane: Plane, kind: Kind) -> list[int]:
    if not plane.numeric:
        raise ValueError("X has no column of numbers to draw along. Use plot.margins.")
    if len(plane.names) <= 2:
        return plane.numeric
    try:
        importances = feature_importance(model).tolist()
    except (TypeError, ValueError):
        importances = []
    names = column_names(model) or ([] if steps(model)[0] else plane.names)
    # A ColumnTransformer puts its step's name before a column's.
    known = dict(zip((name.split("__")[-1] for name in names), importances, strict=False))
    ranked = sorted(plane.numeric, key=lambda j: -known.get(plane.names[j], 0))
    return sorted(ranked[: 1 if kind is Kind.TUBE else 2])


def _winners(scene: _Scene) -> tuple[Indices, Floats, Floats]:
    """Return each point's class, its least margin as one of that class, and its lead."""
    model = scene.model
    if len(model.classes_) == 2:
        scores = model.decision_function(scene.grid)
        return (scores > 0).astype(np.intp), np.abs(scores), np.abs(scores)
    labels = model.predict(scene.grid)
    placed = Placement(model, scene.grid, labels)
    margins = placed.by_row(placed.roles.margins)
    leads = np.abs(margins)
    if placed.posed.against_the_rest:
        leads = np.diff(np.sort(model.decision_function(scene.grid))[:, -2:])[:, 0]
    return placed.posed.codes, margins, leads


def _regions(ax: "Axes", scene: _Scene) -> None:
    if scene.problem.kind is Kind.ONE_CLASS:
        scores = scene.shaped(scene.model.decision_function(scene.grid))
        _area(ax, scene, scores, _style.BLUE, _SOLID)
    else:
        winners, margins, leads = map(scene.shaped, _winners(scene))
        for code in np.unique(winners).tolist():
            won, colour = winners == code, _style.colour(code)
            _area(ax, scene, np.where(won, leads, -leads), colour, _SOLID)
            _area(ax, scene, np.where(won, margins, -np.abs(margins)) - 1, colour, _DASHED)
    _rows_by_class(ax, scene, scene.points)


def _area(ax: "Axes", scene: _Scene, field: Floats, colour: str, line: dict[str, Any]) -> None:
    """Tint and outline where a field is positive."""
    if field.max() > 0:
        ax.contourf(*scene.spans, field, [0, 2 * field.max()], colors=[colour], alpha=_TINT)
        if field.min() < 0:
            ax.contour(*scene.spans, field, [0], **line)


def _surface(ax: "Axes", scene: _Scene, target: str) -> None:
    from matplotlib.ticker import MaxNLocator

    values = scene.shaped(scene.model.predict(scene.grid))
    both = np.concatenate([values.ravel(), scene.problem.tasks.targets])
    levels = MaxNLocator(12).tick_values(both.min(), both.max())
    filled = ax.contourf(*scene.spans, values, levels, cmap=_style.SEQUENTIAL, alpha=0.6)
    ax.figure.colorbar(filled, ax=ax, label=target, location="bottom", aspect=40)
    colours = filled.to_rgba(scene.problem.tasks.targets)
    _marks.draw_rows(ax, scene.points, scene.roles, colours, "o", len(scene.roles))


def _tube(ax: "Axes", scene: _Scene) -> None:
    (x,), f, epsilon = scene.spans, scene.model.predict(scene.grid), scene.problem.epsilon or 0.0
    ax.fill_between(x, f - epsilon, f + epsilon, color=_style.BLUE, alpha=_TINT, linewidth=0)
    ax.plot(x, np.column_stack([f - epsilon, f + epsilon]), "--", color=_style.GREY, linewidth=0.9)
    ax.plot(x, f, color=_style.INK, linewidth=1.3)
    _rows_by_class(ax, scene, np.column_stack([scene.points, scene.problem.tasks.targets]))


def _curve(ax: "Axes", scene: _Scene) -> None:
    scores, edge = scene.model.decision_function(scene.grid), scene.problem.kind.edge
    for code, side in enumerate([-1, 1] if edge else [1]):
        _stripe(ax, scene, side * scores > 0, code)
        if edge:
            _stripe(ax, scene, side * scores >= 1, code)
            ax.axhline(side, color=_style.GREY, linewidth=0.9, linestyle="--")
    ax.axhline(0, color=_style.GREY, linewidth=0.9)
    ax.plot(scene.spans[0], scores, color=_style.INK, linewidth=1.3)
    heights = np.full(len(scene.roles), np.nan)
    heights[scene.problem.tasks.rows] = scene.problem.scores
    _rows_by_class(ax, scene, np.column_stack([scene.points, heights]))


def _strips(ax: "Axes", scene: _Scene) -> None:
    (winners, margins, _), classes = _winners(scene), scene.model.classes_
    for code in np.unique(winners).tolist():
        _stripe(ax, scene, winners == code, code)
        _stripe(ax, scene, (winners == code) & (margins >= 1), code)
    for cut in np.flatnonzero(np.diff(winners)).tolist():
        ax.axvline(scene.spans[0][cut : cut + 2].mean(), color=_style.INK, linewidth=1.3)
    _rows_by_class(ax, scene, np.column_stack([scene.points, scene.codes]))
    ax.set_yticks(range(len(classes)), [_style.literal(label) for label in classes])
    ax.set_ylim(-0.5, len(classes) - 0.5)


def _stripe(ax: "Axes", scene: _Scene, where: Any, code: int) -> None:
    look: dict[str, Any] = {"color": _style.colour(code), "alpha": _TINT, "linewidth": 0}
    where = where | np.append(False, where[:-1])  # up to where the next stripe starts
    ax.fill_between(scene.spans[0], 0, 1, where, transform=ax.get_xaxis_transform(), **look)


def _rows_by_class(ax: "Axes", scene: _Scene, points: Floats) -> None:
    for code in np.unique(scene.codes[scene.codes >= 0]).tolist():
        own, look = scene.codes == code, (_style.colour(code), _style.marker(code))
        _marks.draw_rows(ax, points[own], scene.roles[own], *look, len(points))
