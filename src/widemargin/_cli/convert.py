"""`widemargin convert`."""

from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

import widemargin
from widemargin import io
from widemargin._cli.console import CommandError, Exit, check_destination, note
from widemargin._cli.recipe import Recipe, encoder_of, is_libsvm_model, open_model
from widemargin._formats.libsvm_model import read_model

_FORMATS = {".wm": "widemargin", ".model": "libsvm", ".libsvm": "libsvm", ".onnx": "onnx"}


def run(path: Path, output: Path, to: str | None, n_features: int | None) -> None:
    to = to or _FORMATS.get(output.suffix.lower())
    if to is None:
        text = f"The name {output} shows no format. Pass --to widemargin, libsvm or onnx."
        raise CommandError(text, Exit.USAGE)
    check_destination(output, path)
    model, recipe = _open(path, n_features)
    try:
        _write(model, recipe, output, to)
    except TypeError as error:
        raise CommandError(str(error)) from None
    note(f"Wrote {output}.")


def _open(path: Path, n_features: int | None) -> tuple[Any, Recipe]:
    if not is_libsvm_model(path):
        if n_features is not None:
            raise CommandError("--n-features has no effect except on a LIBSVM model.", Exit.USAGE)
        return open_model(path)
    recipe = Recipe(first_index=int(read_model(path).vectors.columns.min(initial=1) > 0))
    predictor = io.read_libsvm_model(path, n_features=n_features, zero_based=not recipe.first_index)
    model = Pipeline([("model", predictor)])
    recipe.attach(model)
    return model, recipe


def _write(model: Any, recipe: Recipe, output: Path, to: str) -> None:
    if to == "widemargin":
        widemargin.save(model, output)
    elif to == "onnx":
        io.to_onnx(model, output)
    elif encoder_of(model):
        raise CommandError(
            "A LIBSVM file cannot hold this model's preparation of the columns, and would predict "
            "wrongly without it. Train on an svmlight file that is already scaled, or with "
            "--no-scale."
        )
    else:
        io.write_libsvm_model(model, output, zero_based=recipe.first_index == 0)
