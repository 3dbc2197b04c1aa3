"""What the command stores beside a model, so that later files are read as the first was."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import widemargin
from widemargin._cli.console import CommandError
from widemargin._inspection.unwrap import unwrap
from widemargin._types import Floats
from widemargin._workflow.prepared import pipeline_of
from widemargin._workflow.scores import Terms


@dataclass
class Recipe:
    """Plain values and arrays only. A model saved from Python gets the defaults."""

    schema: dict[str, Any] | None = None  # None for svmlight
    target: str | None = None
    weight: str | None = None
    group: str | None = None
    sequence: str | None = None
    case: str | None = None  # "upper" or "lower", if the sequences are read in one
    first_index: int | None = None
    labels: dict[str, Any] = field(default_factory=dict)  # by `targets.keys`
    normal: list[str] | None = None  # likewise, after --task anomaly
    guess: Any = None
    positive: Any = None
    costs: list[list[Any]] | None = None  # pairs of a label and the cost of missing it
    errors: Floats | None = None  # absolute, on held-out rows
    background: Any = None  # some encoded training rows, for --explain
    training: dict[str, Any] = field(default_factory=dict)

    def keep(self, terms: Terms) -> None:
        self.guess, self.positive = terms.guess, terms.positive
        self.costs = [list(pair) for pair in terms.costs.items()] if terms.costs else None

    def terms(self, usual: Terms) -> Terms:
        """Return the terms that training stored, and the `usual` ones where it stored none."""
        return Terms(
            usual.guess if self.guess is None else self.guess,
            usual.positive if self.positive is None else self.positive,
            dict(map(tuple, self.costs)) if self.costs else None,
        )

    def attach(self, model: Any) -> None:
        model.widemargin_meta_ = asdict(self)


def open_model(path: Path) -> tuple[Any, Recipe]:
    if is_libsvm_model(path):
        raise CommandError(
            f"{path} is a LIBSVM model. Use it with widemargin-svm-predict, or first run: "
            f"widemargin convert {path} model.wm"
        )
    model = widemargin.load(path)
    meta = getattr(model, "widemargin_meta_", {})
    recipe = Recipe(**{f.name: meta[f.name] for f in fields(Recipe) if f.name in meta})
    if not hasattr(unwrap(model)[0], "predict"):
        raise CommandError(
            f"{path} holds a {type(model).__name__}, which makes no predictions. "
            "Save a classifier, a regressor or a one-class model."
        )
    if recipe.errors is None:
        recipe.errors = getattr(model, "held_out_errors_", None)
    return pipeline_of(model), recipe


def is_libsvm_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return b"svm_type" in stream.read(16)
