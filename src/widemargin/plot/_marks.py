"""Rows as marks. Colour and shape tell the class; fill and outline tell the role."""

from typing import TYPE_CHECKING, Any

import numpy as np

from widemargin._formulations.roles import Kind
from widemargin._types import Floats, Indices
from widemargin.plot import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Marks shrink beyond this many rows, and are stored as pixels beyond ten times as many.
_ROOMY = 200

# Classes beyond this would make a legend taller than the picture.
_LISTED_CLASSES = 12


def draw_rows(
    ax: "Axes", points: Floats, roles: Indices, colours: Any, marker: str, n_rows: int
) -> None:
    """Draw rows of one shape. `colours` is one colour, or one per row."""
    size = 34 * np.clip(_ROOMY / n_rows, 0.03, 1) ** 0.6
    for role in np.unique(roles[roles >= 0]).tolist():
        own = roles == role
        look = _look(role, colours if isinstance(colours, str) else colours[own], size)
        x, y = points[own].T
        common: dict[str, Any] = {"zorder": (3, 6, 4, 5)[role], "rasterized": n_rows > 10 * _ROOMY}
        ax.scatter(x, y, marker=marker, **look, **common)
        if role == 3:
            ax.scatter(x, y, marker="x", **_cross(size), **common)


def add_legend(ax: "Axes", kind: Kind, roles: Indices, classes: Any) -> None:
    """Put a key to the right of the axes, where it hides nothing."""
    keys: list[Any] = []
    labels = [_style.literal(label) for label in classes if len(classes) <= _LISTED_CLASSES]
    for code in range(len(labels)):
        keys.append(ax.scatter([], [], color=_style.colour(code), marker=_style.marker(code)))
    for role, name in enumerate(kind.value):
        key: Any = ax.scatter([], [], **_look(role, _style.GREY, 34))
        keys.append((key, ax.scatter([], [], marker="x", **_cross(34))) if role == 3 else key)
        labels.append(f"{name} ({np.count_nonzero(roles == role):,})")
    legend = ax.legend(keys, ["key"] * len(keys), loc="upper left", bbox_to_anchor=(1, 1))
    legend.set_frame_on(False)
    # Set afterwards, since matplotlib drops a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def _look(role: int, colour: Any, size: float) -> dict[str, Any]:
    line = np.sqrt(size) / 4.5
    if role == 0:
        return {"s": 0.55 * size, "facecolors": colour, "linewidths": 0, "alpha": 0.8}
    if role == 1:
        return {"s": 1.5 * size, "facecolors": colour, "edgecolors": "black", "linewidths": line}
    scale = 1.7 if role == 3 else 1
    return {"s": scale * size, "facecolors": "white", "edgecolors": colour, "linewidths": line}


def _cross(size: float) -> dict[str, Any]:
    return {"s": 0.5 * size, "color": "black", "linewidths": np.sqrt(size) / 5}
