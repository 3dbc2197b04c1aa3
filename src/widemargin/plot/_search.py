"""The scores of a search as a heat map."""

from typing import TYPE_CHECKING, Any

import numpy as np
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


def search(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the mean held-out score of each cell of a search, and frame the best.

    C runs to the right and gamma upwards, or the kernels if there is no gamma to show. Arguments
    beyond those two are held at their best values, which the title gives.

    Parameters
    ----------
    model : SVCCV, SVRCV or GridSearchCV
        Fitted, or a fitted pipeline that ends in one.
    ax : matplotlib Axes, optional
        By default, those of a new figure.

    Returns
    -------
    matplotlib Axes
    """
    results, best = _results(model)
    across, up = _sides(results["params"], best)
    columns, lines, table = _table(results, best, across, up)
    ax = _style.axes(ax, (7.5, max(2.4, min(6.0, 1.6 + 0.45 * len(lines)))))
    known = table[np.isfinite(table)]
    floor = float(np.quantile(known, _FLOOR_QUANTILE))
    floor = floor if floor < known.max() else float(known.min())
    image = ax.imshow(table, cmap=_style.SEQUENTIAL, origin="lower", aspect="auto", vmin=floor)
    extend = "min" if known.min() < floor else "neither"
    ax.figure.colorbar(image, ax=ax, label="mean held-out score", extend=extend)
    if max(table.shape) <= _MOST_LABELLED:
        for (line, column), score in np.ndenumerate(table):
            dark = score < (floor + known.max()) / 2
            text, colour = f"{score:.3g}" if np.isfinite(score) else "-", _style.INK
            ax.text(column, line, text, ha="center", va="center", size=7, c="w" if dark else colour)
    _frame(ax, columns.index(best.get(across)), lines.index(best.get(up)))
    ax.set_xticks(range(len(columns)), map(_label, columns), rotation=45, ha="right")
    ax.set_yticks(range(len(lines)), map(_label, lines))
    ax.set(xlabel=_style.literal(across), ylabel=_style.literal(up))
    ax.set_title(_style.literal(f"Best: {known.max():.4g} at {describe(best)}"), size=10, wrap=True)
    return ax


def _results(model: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    while isinstance(model, Pipeline):
        model = model[-1]
    check_is_fitted(model)
    if "mean_test_score" not in getattr(model, "cv_results_", ()):
        raise TypeError(
            f"plot.search needs a search with one score, and this is a {type(model).__name__}. "
            "Pass a fitted SVCCV, SVRCV or GridSearchCV."
        )
    return model.cv_results_, model.best_params_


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
        (cell.get(across), cell.get(up), score)
        for cell, score in zip(results["params"], results["mean_test_score"], strict=True)
        if all(name in cell and cell[name] == value for name, value in held.items())
    ]
    columns, lines = (_distinct([cell[side] for cell in shown]) for side in (0, 1))
    table = np.full((len(lines), len(columns)), np.nan)
    for column, line, score in shown:
        place = lines.index(line), columns.index(column)
        table[place] = np.fmax(table[place], score)
    return columns, lines, table


def _distinct(values: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for value in values:
        if value not in kept:
            kept.append(value)
    return sorted(kept) if all(isinstance(v, int | float | np.number) for v in kept) else kept


def _label(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= value < 1e6 else f"{value:.3g}"
    return "" if value is None else _style.literal(value)


def _frame(ax: "Axes", column: int, line: int) -> None:
    from matplotlib.patches import Rectangle

    corner = (column - 0.5, line - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec=_style.VERMILION, lw=2.5, clip_on=False))
