"""Read the flags that give a class a number: its weight, its cost or its threshold."""

import math
from typing import Any

from widemargin._cli.console import CommandError, Exit
from widemargin._cli.recipe import Recipe
from widemargin._cli.targets import find_label
from widemargin._estimators.threshold import Threshold
from widemargin._inspection.unwrap import threshold_of
from widemargin.io._tables.messages import listed, quoted


def class_weights(flags: tuple[str, ...], labels: dict[str, Any]) -> dict[Any, float] | str | None:
    if flags in ((), ("balanced",)):
        return flags[0] if flags else None
    usage = '--class-weight takes "balanced" alone, or LABEL=WEIGHT (above 0)'
    return dict(_pair(flag, labels, usage) for flag in flags)


def costs(flags: tuple[str, ...], labels: dict[str, Any]) -> dict[Any, float] | None:
    if not flags:
        return None
    _require_two("--cost", labels, "Weigh them with --class-weight LABEL=WEIGHT")
    stated = dict(_pair(flag, labels, "--cost takes LABEL=COST (above 0)") for flag in flags)
    return {label: stated.get(label, 1.0) for label in labels.values()}


def threshold(flag: str | None, labels: dict[str, Any], usual: Any) -> Threshold | None:
    """Read --threshold. A probability without a label applies to the `usual` one."""
    if flag is None:
        return None
    _require_two("--threshold", labels, "To see how sure a prediction is, use predict --top 1")
    form = "LABEL=P" if usual is None else "P or LABEL=P"
    usage = f"For this model --threshold takes {form}, where P is between 0 and 1"
    return Threshold(*_pair(flag, labels, usage, usual, below=1))


def with_threshold(model: Any, recipe: Recipe, flag: str | None) -> Any:
    """Return a saved model with another threshold, if the flag gives one."""
    if flag is None:
        return model
    if not hasattr(model, "predict_proba"):
        raise CommandError(
            "--threshold needs probabilities, which only a classifier has, and only if it was "
            "trained without --no-probability.",
            Exit.USAGE,
        )
    own = threshold_of(model)
    found = threshold(flag, recipe.labels, own.label if own else recipe.positive)
    return found and found.around(model)


def _require_two(flag: str, labels: dict[str, Any], remedy: str) -> None:
    if (count := len(set(labels.values()))) != 2:
        raise CommandError(f"{flag} is for two classes, not {count:,}. {remedy}.", Exit.USAGE)


def _pair(
    flag: str, labels: dict[str, Any], usage: str, usual: Any = None, below: float = math.inf
) -> tuple[Any, float]:
    name, is_named, text = flag.rpartition("=")
    label = find_label(name, labels) if is_named else usual
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if label is None or not 0 < number < below:
        names = listed(sorted(map(str, labels.values())), 30)
        raise CommandError(f"{usage}, not {quoted(flag)}. The labels are {names}.", Exit.USAGE)
    return label, number
