"""The scores of a search as a heat map."""

from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin._tuning.grid import describe
from widemargin._types import Floats
from widemargin.plot import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With more cells along a side than this, their numbers would overlap.
_MOST_LABELLED = 12

# The colours span the better cells: the hopeless ones would use up the whole scale.
_FLOOR_QUANTILE = 0.4

# Characters in a line. A kernel's formula would otherwise push the map out of the figure.
_TICK_WIDTH, _SLANTED_WIDTH, _TITLE_WIDTH = 34, 22, 64


def search(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the mean held-out score of each setting of a search as a heat map, and frame the best.

    C runs to the right and gamma upwards, or the kernels if there is no gamma to show. Arguments
    beyond those two are held at their best values, which the title gives.

    Parameters
    ----------
    model : SVCCV, SVRCV or GridSearchCV
        Fitted, or a fitted pipeline that ends in one.
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    model = _search_in(model)
    results, best = model.cv_results_, model.best_params_
    across, up = _sides(results["params"], best)
    columns, lines, table = _table(results, best, across, up)
    x_labels = [_label(value, _SLANTED_WIDTH) for value in columns]
    y_labels = [_label(value, _TICK_WIDTH) for value in lines]
    x_depth, y_depth = (max(text.count("\n") for text in side) for side in (x_labels, y_labels))
    height = min(6.0, 1.6 + 0.45 * len(lines)) + 0.12 * y_depth * len(lines) + 0.3 * x_depth
    ax = _style.axes(ax, (7.5, max(2.4, height)))
    known = table[np.isfinite(table)]
    floor = float(np.quantile(known, _FLOOR_QUANTILE))
    floor = floor if floor < known.max() else float(known.min())
    image = ax.imshow(table, cmap=_style.SEQUENTIAL, origin="lower", aspect="auto", vmin=floor)
    extend = "min" if known.min() < floor else "neither"
    ax.figure.colorbar(image, ax=ax, label=_score_name(model), extend=extend)
    if max(table.shape) <= _MOST_LABELLED:
        for (line, column), score in np.ndenumerate(table):
            dark = score < (floor + known.max()) / 2
            text, colour = _number(score) if np.isfinite(score) else "-", _style.INK
            ax.text(column, line, text, ha="center", va="center", size=7, c="w" if dark else colour)
    _frame(ax, columns.index(best.get(across, "")), lines.index(best.get(up, "")))
    ax.set_xticks(range(len(columns)), x_labels, rotation=45, ha="right", size=7 if x_depth else 10)
    ax.set_yticks(range(len(lines)), y_labels, size=7 if y_depth else 10)
    ax.set(xlabel=_style.literal(across), ylabel=_style.literal(up))
    title = f"Best: {_number(known.max())} at {describe(best)}"
    ax.set_title(_label(title, _TITLE_WIDTH), size=10)
    return ax


def _search_in(model: Any) -> Any:
    while isinstance(model, Pipeline):
        model = model[-1]
    check_is_fitted(model)
    if "mean_test_score" not in getattr(model, "cv_results_", ()):
        raise TypeError(
            f"plot.search needs a search with one score, and this is a {type(model).__name__}. "
            "Pass a fitted SVCCV, SVRCV or GridSearchCV."
        )
    return model


def _score_name(model: Any) -> str:
    name = "accuracy" if model.scoring is None and is_classifier(model) else model.scoring
    if not isinstance(name, str):
        return "mean held-out score"
    return f"mean held-out score:\n{name.replace('neg_', 'minus ').replace('_', ' ')}"


def _sides(cells: list[dict[str, Any]], best: dict[str, Any]) -> tuple[str, str]:
    """Return the two arguments to show: those that vary, C and gamma first. "" stands for none."""

    def rank(name: str) -> tuple[bool, int]:
        fixed = all(cell.get(name, best[name]) == best[name] for cell in cells)
        return fixed, {"C": 0, "gamma": 1}.get(name.rpartition("__")[2], 2)

    across, up, *_ = *sorted(best, key=rank), "", ""
    return across, up


def _table(
    results: dict[str, Any], best: dict[str, Any], across: str, up: str
) -> tuple[list[Any], list[Any], Floats]:
    """Return the values along the two sides, and the best score at each pair of them."""
    held = {name: value for name, value in best.items() if name not in (across, up)}
    shown = [
        (_value(cell, across, best), _value(cell, up, best), score)
        for cell, score in zip(results["params"], results["mean_test_score"], strict=True)
        if all(name in cell and cell[name] == value for name, value in held.items())
    ]
    columns, lines = (_distinct([cell[side] for cell in shown]) for side in (0, 1))
    table = np.full((len(lines), len(columns)), np.nan)
    for column, line, score in shown:
        place = lines.index(line), columns.index(column)
        table[place] = np.fmax(table[place], score)
    return columns, lines, table


def _value(cell: dict[str, Any], name: str, best: dict[str, Any]) -> Any:
    """Return a cell's value of an argument or, if its grid lacks that, the grid's own settings."""
    if not name or name in cell:
        return cell.get(name, "")
    return describe({other: cell[other] for other in cell if other not in best}) or "not set"


def _distinct(values: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for value in values:
        if value not in kept:
            kept.append(value)
    return sorted(kept) if all(isinstance(v, int | float | np.number) for v in kept) else kept


def _label(value: Any, width: int) -> str:
    return _number(value) if isinstance(value, float) else _style.literal(fill(str(value), width))


def _number(value: float) -> str:
    return f"{value:.0f}" if 999.5 <= abs(value) < 1e6 else f"{value:.3g}"


def _frame(ax: "Axes", column: int, line: int) -> None:
    from matplotlib.patches import Rectangle

    corner = (column - 0.5, line - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec=_style.VERMILION, lw=2.5, clip_on=False))
