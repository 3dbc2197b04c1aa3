"""Rows as marks. Colour and shape tell the class; fill and outline tell the role."""

from typing import TYPE_CHECKING, Any

import numpy as np

from widemargin._formulations.roles import Kind
from widemargin._inspection.placement import MISCLASSIFIED, ON_EDGE, SAFE
from widemargin._types import Floats, Indices
from widemargin.plot import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Marks shrink beyond this many rows, and are rasterised beyond ten times as many.
_ROOMY = 200

# The area of a mark, in square points.
_SIZE = 34

# Classes beyond this would make a legend taller than the picture.
_LISTED_CLASSES = 12


def draw_rows(
    ax: "Axes", points: Floats, roles: Indices, colours: Any, marker: str, n_rows: int
) -> None:
    """Draw rows of one shape. `colours` is one colour, or one per row."""
    size = _SIZE * np.clip(_ROOMY / n_rows, 0.03, 1) ** 0.6
    for role in np.unique(roles[roles >= 0]).tolist():
        own = roles == role
        look = _look(role, colours if isinstance(colours, str) else colours[own], size)
        x, y = points[own].T
        common: dict[str, Any] = {"zorder": (3, 6, 4, 5)[role], "rasterized": n_rows > 10 * _ROOMY}
        ax.scatter(x, y, marker=marker, **look, **common)
        if role == MISCLASSIFIED:
            ax.scatter(x, y, marker="x", **_cross(size), **common)


def add_legend(ax: "Axes", kind: Kind, roles: Indices, classes: Any) -> None:
    """Put a key to the right of the axes, where it hides nothing."""
    keys: list[Any] = []
    labels = [_style.literal(label) for label in classes if len(classes) <= _LISTED_CLASSES]
    for code in range(len(labels)):
        keys.append(ax.scatter([], [], color=_style.colour(code), marker=_style.marker(code)))
    for role, name in enumerate(kind.value):
        key: Any = ax.scatter([], [], **_look(role, _style.GREY, _SIZE))
        if role == MISCLASSIFIED:
            key = key, ax.scatter([], [], marker="x", **_cross(_SIZE))
        keys.append(key)
        labels.append(f"{name} ({np.count_nonzero(roles == role):,})")
    legend = ax.legend(keys, ["key"] * len(keys), loc="upper left", bbox_to_anchor=(1, 1))
    legend.set_frame_on(False)
    # Set afterwards, since matplotlib drops a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def _look(role: int, colour: Any, size: float) -> dict[str, Any]:
    line = np.sqrt(size) / 4.5
    if role == SAFE:
        return {"s": 0.55 * size, "facecolors": colour, "linewidths": 0, "alpha": 0.8}
    if role == ON_EDGE:
        return {"s": 1.5 * size, "facecolors": colour, "edgecolors": "black", "linewidths": line}
    scale = 1.7 if role == MISCLASSIFIED else 1
    return {"s": scale * size, "facecolors": "white", "edgecolors": colour, "linewidths": line}


def _cross(size: float) -> dict[str, Any]:
    return {"s": 0.5 * size, "color": "black", "linewidths": np.sqrt(size) / 5}
