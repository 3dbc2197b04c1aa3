"""The pictures of a report, as data URLs."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_outlier_detector

from widemargin import plot
from widemargin._estimators.least_squares import LSSVR
from widemargin._extras import require
from widemargin._inspection.model_of import has_multipliers
from widemargin._inspection.unwrap import unwrap
from widemargin._types import Floats
from widemargin._workflow.curves import Curves, Ranking
from widemargin._workflow.effort import affordable_rows
from widemargin._workflow.examples import Examples
from widemargin._workflow.scores import Outcome
from widemargin.plot import _style

# More points only make a solid blot.
_POINTS = 5000
_WIDE, _SQUARE = (7, 3.7), (3.5, 3.4)
_LABEL_LENGTH = 24


def search(model: Any) -> str | None:
    return _picture(lambda ax: plot.search(model, ax=ax)) if hasattr(model, "cv_results_") else None


def margins(model: Any, rows: Examples) -> str | None:
    """Return the histogram of margins, or None if it would be slow or repeat another picture.

    A one-class model's margins are its anomaly scores, and `LSSVR`'s are its residuals.
    """
    final = unwrap(model)[0]
    has_margin = has_multipliers(final) and not is_outlier_detector(final)
    if not has_margin or isinstance(final, LSSVR) or len(rows) > affordable_rows(final):
        return None

    def draw(ax: Any) -> None:
        plot.margins(model, rows.X, rows.y, sample_weight=rows.weights, ax=ax)
        ax.locator_params(axis="x", nbins=6)  # Prices have long ticks.

    return _picture(draw)


def residuals(outcome: Outcome) -> str:
    shown = np.random.default_rng(0).permutation(len(outcome.rows))[:_POINTS]
    predicted, truth = outcome.predicted[shown], outcome.rows.y[shown]

    def draw(ax: Any) -> None:
        ax.axhline(0, color=_style.GREY, linewidth=1)
        ax.scatter(predicted, truth - predicted, s=12, alpha=0.5, color=_style.BLUE)
        ax.set(xlabel="Predicted", ylabel="True minus predicted")

    return _picture(draw)


def anomalies(scores: Floats) -> str:
    def draw(ax: Any) -> None:
        sides, colours = [scores[scores <= 0], scores[scores > 0]], [_style.SKY, _style.VERMILION]
        width = np.ptp(scores) / 50 or 1.0
        edges = width * np.arange(np.floor(scores.min() / width), scores.max() / width + 1.5)
        ax.hist(sides, edges, stacked=True, color=colours, label=["normal", "anomaly"])
        ax.set(xlabel="Anomaly score", ylabel="Rows")
        ax.legend(frameon=False)

    return _picture(draw)


def curves(found: Curves) -> dict[str, str]:
    """Return each picture by its title."""
    plots, classes, calibrated = {}, found.classes, found.calibrated
    if classes:
        plots["ROC curve"] = _picture(lambda ax: _roc(ax, classes), _SQUARE)
        plots["Precision and recall"] = _picture(lambda ax: _precisions(ax, classes), _SQUARE)
    if calibrated:
        plots["Calibration"] = _picture(lambda ax: _calibration(ax, calibrated), _SQUARE)
    return plots


def _roc(ax: Any, classes: list[Ranking]) -> None:
    lines = []
    for number, each in enumerate(classes):
        rates, recalls, _ = each.curve()
        lines += ax.plot(np.r_[0, rates], np.r_[0, recalls], color=_style.colour(number))
    ax.plot([0, 1], [0, 1], "--", color=_style.GREY, linewidth=1)
    labels = [_style.literal(_short(str(each.label))) for each in classes]
    ax.legend(lines, labels, loc="lower right", fontsize=8, edgecolor="none")
    ax.set(xlabel="False positive rate", ylabel="Recall")


def _short(label: str) -> str:
    """Shorten a label in the middle, since long ones often start alike."""
    half = _LABEL_LENGTH // 2
    return label if len(label) <= _LABEL_LENGTH else f"{label[:half]}..{label[-half:]}"


def _precisions(ax: Any, classes: list[Ranking]) -> None:
    for number, each in enumerate(classes):
        _, recalls, precisions = each.curve()
        ax.step(np.r_[0, recalls], np.r_[precisions[0], precisions], color=_style.colour(number))
    if len(classes) == 1:
        ax.axhline(precisions[-1], linestyle="--", color=_style.GREY, linewidth=1)
    ax.set(xlabel="Recall", ylabel="Precision", ylim=(-0.05, 1.05))


def _calibration(ax: Any, ranking: Ranking) -> None:
    stated, true = ranking.calibration()
    top = min(1.0, 1.2 * max(stated.max(), true.max()))
    ax.plot([0, top], [0, top], "--", color=_style.GREY, linewidth=1)
    ax.plot(stated, true, "o-", color=_style.BLUE, markersize=4)
    ax.set(xlabel="Stated probability", ylabel="Share that came true")


def _picture(draw: Callable[[Any], object], size: tuple[float, float] = _WIDE) -> str:
    figures = require("matplotlib.figure", extra="plot", purpose="A report")
    figure, image = figures.Figure(figsize=size, layout="constrained"), io.BytesIO()
    draw(figure.add_subplot())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="png", dpi=170)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
