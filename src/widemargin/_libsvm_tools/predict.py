"""widemargin-svm-predict: from a LIBSVM model file and a data file to predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from widemargin._data import Rows
from widemargin._formats.atomic import atomic_write
from widemargin._formats.header import print_line
from widemargin._formats.libsvm_layout import to_model
from widemargin._formats.libsvm_model import LibsvmModel, read_model
from widemargin._formats.svmlight import Records, print_records, read_records
from widemargin._libsvm_tools import statistics
from widemargin._libsvm_tools.command import Command, CommandLine, data_source, refuse_overwriting
from widemargin._libsvm_tools.data import kernel_columns, on_shared_columns
from widemargin._model.model import Model
from widemargin._types import Array, Floats

_USAGE = """\
Write a prediction for each row of a data file, and print how they compare with its labels.

  -b 0|1  also write probabilities, from a model trained with -b 1 (default 0)
  -q      print nothing"""


def main(words: Sequence[str] | None = None) -> int:
    files = ["test_file", "model_file", "output_file"]
    return Command("widemargin-svm-predict", _USAGE, {"b": 1, "q": 0}, files, _predict).run(words)


def _predict(line: CommandLine) -> None:
    source, model_path, output = line.files
    probability = bool(line.integer("b", 0, 0, 1))
    refuse_overwriting(output, source, model_path)
    model = read_model(model_path)
    if probability and not model.has_probabilities:
        raise ValueError(f"{model_path} has no probabilities. Train it with -b 1, or drop -b 1.")
    data = read_records(data_source(source))
    predicted, shares = _predictions(model, data, probability)
    with atomic_write(output) as stream:
        stream.writelines(_texts(model, predicted, shares))
    if not line.last("q"):
        _print_scores(model, predicted, data.labels, probability)


def _predictions(
    model: LibsvmModel, data: Records, probability: bool
) -> tuple[Array, Floats | None]:
    """Return the predictions and, if they are asked for, probabilities of shape (k, rows)."""
    labels, count = model.labels, len(data.rows)
    if labels is not None and len(labels) == 1:
        return labels.repeat(count), np.ones((1, count)) if probability else None
    fitted, rows = _fitted_and_rows(model, data)
    if labels is not None:
        shares = fitted.probabilities(rows) if probability else None
        return labels[fitted.winners(rows) if shares is None else shares.argmax(axis=0)], shares
    scores = fitted.scores(rows)[0]
    if model.svm_type != "one_class":
        return scores, None
    signs = np.where(scores > 0, 1, -1)
    if not probability or model.density_marks is None:
        return signs, None
    inlier = statistics.inlier_probability(scores, model.density_marks)
    return signs, np.array([inlier, 1 - inlier])


def _fitted_and_rows(model: LibsvmModel, data: Records) -> tuple[Model, Rows]:
    if model.kernel_type != "precomputed":
        vectors, rows = on_shared_columns(model.vectors, data.rows)
        return to_model(model, vectors), rows
    fitted = to_model(model, model.vectors)
    rows = kernel_columns(data, fitted.support + 1)
    return replace(fitted, support=np.arange(rows.width)), rows


def _texts(model: LibsvmModel, predicted: Array, shares: Floats | None) -> Iterator[bytes]:
    texts = print_records(predicted[:, None], leading_digits=17)
    if shares is None:
        yield from texts
        return
    yield b"label normal outlier\n" if model.labels is None else print_line("labels", model.labels)
    labels = iter(b"".join(texts).split())
    for text in print_records(shares.T, leading_digits=6):
        yield b"".join(next(labels) + b" " + row for row in text.splitlines(keepends=True))


def _print_scores(model: LibsvmModel, predicted: Array, actual: Floats, probability: bool) -> None:
    if not model.svm_type.endswith("svr"):
        right, count = np.count_nonzero(predicted == actual), len(actual)
        print(f"Accuracy = {right / count * 100:g}% ({right}/{count}) (classification)")
        return
    if probability and model.prob_a is not None:
        print(statistics.describe_laplace(model.prob_a[0]))
    error, correlation = statistics.errors(predicted, actual)
    print(f"Mean squared error = {error:g} (regression)")
    print(f"Squared correlation coefficient = {correlation:g} (regression)")
