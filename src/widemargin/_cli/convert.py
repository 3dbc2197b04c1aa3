"""`widemargin convert`."""

from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

import widemargin
from widemargin import io
from widemargin._cli.compression import compressed
from widemargin._cli.console import CommandError, Exit, check_destination, note
from widemargin._cli.recipe import Recipe, is_libsvm_model, open_model
from widemargin._formats.libsvm_model import read_model
from widemargin._inspection.unwrap import threshold_of, unwrap
from widemargin._workflow.prepared import encoder_of
from widemargin.io._tables.messages import Message, listed

_FORMATS = {
    ".wm": "widemargin",
    ".model": "libsvm",
    ".libsvm": "libsvm",
    ".onnx": "onnx",
    ".c": "c",
}


def run(
    path: Path,
    output: Path,
    to: str | None,
    *,
    n_features: int | None,
    compress: float | None,
    data: str | None,
    name: str | None,
) -> None:
    to = to or _FORMATS.get(output.suffix.lower())
    if to is None:
        text = f"The name {output} shows no format. Pass --to widemargin, libsvm, onnx or c."
        raise CommandError(text, Exit.USAGE)
    if name is not None and to != "c":
        raise CommandError("--name has no effect except on a C file.", Exit.USAGE)
    if data is not None and compress is None:
        raise CommandError("--data has no effect without --compress.", Exit.USAGE)
    check_destination(output, path, *([data] if data else []))
    model, recipe = _open(path, n_features)
    try:
        if compress is not None:
            model = compressed(model, recipe, compress, data)
        _write(model, recipe, output, to, name)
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


def _write(model: Any, recipe: Recipe, output: Path, to: str, name: str | None) -> None:
    if to == "widemargin":
        widemargin.save(model, output)
    elif to == "libsvm":
        _write_libsvm(model, recipe, output)
    elif to == "onnx":
        _refuse_strings(model, recipe, "An ONNX file")
        io.to_onnx(model, output)
    else:
        _refuse_strings(model, recipe, "A C file")
        io.to_c(model, output, name="model" if name is None else name)


def _refuse_strings(model: Any, recipe: Recipe, file: str) -> None:
    if recipe.sequence is not None:
        raise CommandError(f"{file} cannot hold a Spectrum kernel. Keep the .wm file.")
    kinds = encoder.kinds_ if (encoder := encoder_of(model)) else {}
    if texts := [name for name, kind in kinds.items() if kind == "text"]:
        text = f"{file} cannot hold the n-grams of the free text in {listed(texts)}."
        remedy = Message("Train again with", "ignore", (texts,)).with_flags()
        raise CommandError(f"{text} {remedy if len(texts) < len(kinds) else 'Keep the .wm file.'}")


def _write_libsvm(model: Any, recipe: Recipe, output: Path) -> None:
    encoder, final = encoder_of(model), unwrap(model)[0]
    has_strings = recipe.sequence is not None or (encoder and "text" in encoder.kinds_.values())
    start = "A LIBSVM file cannot hold"
    other = "Keep the .wm file" if has_strings else "Convert it to .onnx instead"
    if threshold_of(model):
        raise CommandError(f"{start} a threshold. {other}.")
    if any(isinstance(label, str) for label in recipe.labels.values()):
        raise CommandError(f"{start} classes other than whole numbers. {other}.")
    if encoder:
        if set(encoder.kinds_.values()) - {"number"} or any(encoder.n_missing_.values()):
            raise CommandError(f"{start} the encoding of categories, dates or gaps. {other}.")
        if any(coding.get("clipped") for coding in encoder._codings_):
            raise CommandError(f"{start} the last value of --time, where later ones stop. {other}.")
        if encoder.scale or encoder.pieces:
            raise CommandError(f"{start} the scaling of the columns. Train with --no-scale.")
    io.write_libsvm_model(final if encoder else model, output, zero_based=recipe.first_index == 0)
    if encoder and recipe.schema is not None:
        note(f"Its indices, from 1, stand for {listed(list(encoder.kinds_), 100)}.")
