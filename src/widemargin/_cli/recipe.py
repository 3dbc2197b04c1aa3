"""What the command stores beside a model, so that later files are read as the first was."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import widemargin
from widemargin._cli.console import CommandError
from widemargin._inspection.unwrap import unwrap
from widemargin.io._encoder.public import TableEncoder


@dataclass
class Recipe:
    """Plain values only. A model saved from Python gets the defaults."""

    schema: dict[str, Any] | None = None  # None for svmlight
    target: str | None = None
    weight: str | None = None
    sequence: str | None = None
    case: str | None = None  # "upper" or "lower", if the sequences are read in one
    first_index: int | None = None
    labels: dict[str, Any] = field(default_factory=dict)  # by `targets.keys`
    guess: Any = None
    training: dict[str, Any] = field(default_factory=dict)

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
        raise CommandError(f"{path} holds a {type(model).__name__}, which makes no predictions.")
    best = getattr(model, "best_estimator_", None)
    return best if encoder_of(best) else model, recipe


def is_libsvm_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return b"svm_type" in stream.read(16)


def encoder_of(model: Any) -> TableEncoder | None:
    first = model.steps[0][1] if hasattr(model, "steps") else None
    return first if isinstance(first, TableEncoder) else None
