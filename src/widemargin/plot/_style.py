"""What every picture shares: colours, shapes, its axes, and the treatment of users' text."""

from typing import TYPE_CHECKING, Any

from widemargin._extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, VERMILION, YELLOW, GREY = "#56B4E9", "#D55E00", "#F0E442", "#777777"
INK = "#222222"

# Lightness rises steadily along it, so it also reads in grey.
SEQUENTIAL = "cividis"

_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, YELLOW, GREY)
_MARKERS = ("o", "s", "^", "D", "v", "p", "<", "h", ">")


def colour(number: int) -> str:
    """Return the colour of a class or a series."""
    return _COLOURS[number % len(_COLOURS)]


def marker(number: int) -> str:
    """Return its shape. The two cycles differ in length, so 72 series stay distinct."""
    return _MARKERS[number % len(_MARKERS)]


def require_matplotlib() -> None:
    """Call this before importing from matplotlib, so that the error names the extra."""
    require("matplotlib", extra="plot", purpose="Plotting")


def axes(ax: "Axes | None", size: tuple[float, float] | None = None) -> "Axes":
    """Return the caller's axes, or those of a new figure."""
    if ax is not None:
        return ax
    require_matplotlib()
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def literal(text: Any) -> str:
    """Return a user's label so that matplotlib prints it as it is, and not as mathematics."""
    return str(text).replace("$", r"\$")
