"""How a model changes along C."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widemargin._data import is_sparse
from widemargin._types import Floats
from widemargin.plot import _style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The largest weights get a colour and a name; the next are grey, and the rest are not drawn.
_NAMED, _DRAWN = 7, 200


def path(models: Sequence[Any], *, ax: "Axes | None" = None) -> "Axes":
    """Draw the weights of linear models against C, or the support vectors of kernel models.

    Parameters
    ----------
    models : list of estimators
        As `svm_path` returns them.
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    if not (isinstance(models, list | tuple) and models and all(hasattr(m, "C") for m in models)):
        raise TypeError("plot.path needs a list of fitted models with a C. Make one with svm_path.")
    for model in models:
        check_is_fitted(model)
    models = sorted(models, key=lambda model: model.C)
    ax = _style.axes(ax, (7.0, 4.2))
    draw = _weights if all(hasattr(model, "coef_") for model in models) else _support
    draw(ax, models, [model.C for model in models])
    ax.set(xscale="log", xlabel="C")
    return ax


def _weights(ax: "Axes", models: Sequence[Any], Cs: list[float]) -> None:
    sizes = np.max([np.abs(_flat(model)) for model in models], axis=0)
    largest = np.argsort(-sizes, kind="stable")[: min(_DRAWN, np.count_nonzero(sizes))]
    weights = np.array([_flat(model)[largest] for model in models])
    ax.axhline(0, color=_style.INK, linewidth=0.6)
    ax.plot(Cs, weights[:, _NAMED:], color=_style.GREY, linewidth=0.7, alpha=0.4)
    lines = [
        ax.plot(Cs, weights[:, n], color=_style.colour(n), marker=_style.marker(n), markersize=4)[0]
        for n in range(min(_NAMED, len(largest)))
    ]
    if lines:
        names = [_name(models[0], place) for place in largest[:_NAMED].tolist()]
        ax.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    ax.set(ylabel="weight", title="Weights along C")


def _flat(model: Any) -> Floats:
    return np.ravel(model.coef_.toarray() if is_sparse(model.coef_) else model.coef_)


def _name(model: Any, place: int) -> str:
    width = model.coef_.shape[-1]
    problem, column = divmod(place, width)
    names = getattr(model, "feature_names_in_", ())
    name = names[column] if len(names) == width else f"feature {column}"
    return _style.literal(name if len(_flat(model)) == width else f"{name} (coef_[{problem}])")


def _support(ax: "Axes", models: Sequence[Any], Cs: list[float]) -> None:
    counts = [len(model.support_) for model in models]
    ax.plot(Cs, counts, color=_style.BLUE, marker=_style.marker(0), markersize=4)
    ax.set(ylabel="support vectors", ylim=(0, None), title="Support vectors along C")
