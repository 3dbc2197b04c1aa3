"""widemargin-svm-train: from a data file to a LIBSVM model file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from widemargin._arguments import NON_NEGATIVE, POSITIVE, number
from widemargin._fit.calibration import N_FOLDS
from widemargin._formats import libsvm_layout as layout
from widemargin._formats.libsvm_model import (
    CLASSIFIERS,
    KERNEL_TYPES,
    MAX_CLASSES,
    SVM_TYPES,
    LibsvmModel,
    write_model,
)
from widemargin._formats.svmlight import Records, read_records
from widemargin._libsvm_tools import statistics
from widemargin._libsvm_tools.command import (
    Command,
    CommandLine,
    UsageError,
    data_source,
    refuse_overwriting,
    warn,
)
from widemargin._libsvm_tools.data import kernel_matrix, on_shared_columns, row_numbers
from widemargin._libsvm_tools.fitting import Run
from widemargin._libsvm_tools.report import describe
from widemargin._model.model import Model
from widemargin._runtime import memory
from widemargin._solvers.control import Settings
from widemargin._types import Indices

_USAGE = """\
Train a support vector machine and write it as a LIBSVM model.

  -s TYPE     0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
  -t KERNEL   0 linear, 1 polynomial, 2 RBF (default), 3 sigmoid, 4 precomputed
  -d DEGREE   of the polynomial (default 3)
  -g GAMMA    of the polynomial, RBF and sigmoid (default 1 / the largest index)
  -r COEF0    of the polynomial and sigmoid (default 0)
  -c C        the cost of errors, for types 0, 3 and 4 (default 1)
  -n NU       for types 1, 2 and 4 (default 0.5)
  -p EPSILON  the half-width of the tube, for type 3 (default 0.1)
  -wLABEL W   multiply C by W for one class, for type 0, as in -w-1 5
  -b 0|1      also fit probabilities (default 0)
  -v FOLDS    cross-validate, and write no model
  -e TOL      the tolerance (default 0.001)
  -m MB       a cap on stored kernel values (default: a share of the memory)
  -h 0|1      shrinking (default 1)
  -q          print no progress"""

_SHARE = number("a number above 0 and at most 1", lambda value: 0 < value <= 1)

Say = Callable[[str], None]


def main(words: Sequence[str] | None = None) -> int:
    flags = {**dict.fromkeys("stdgrcnpwbvemh", 1), "q": 0}
    files = ["training_file", "[model_file]"]
    return Command("widemargin-svm-train", _USAGE, flags, files, _train).run(words)


def _train(line: CommandLine) -> None:
    source, n_folds = line.files[0], line.integer("v", 2, 2)
    data = read_records(data_source(source))
    run = _run_of(line, data)
    run.check()
    if line.last("v"):
        _cross_validate(run, n_folds)
        return
    named = "stdin" if source == "-" else os.path.basename(source)
    path = line.files[1] if len(line.files) > 1 else f"{named}.model"
    refuse_overwriting(path, source)
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise UsageError(f"the folder of {path} does not exist.")
    write_model(_fit(run, data, (lambda text: None) if line.last("q") else print), path)


def _run_of(line: CommandLine, data: Records) -> Run:
    svm_type = SVM_TYPES[line.integer("s", 0, 0, 4)]
    kernel_type = KERNEL_TYPES[line.integer("t", 2, 0, 4)]
    gamma = line.number("g", 0, NON_NEGATIVE) or 1 / max(data.rows.width - 1, 1)
    if svm_type in CLASSIFIERS:
        _check_classes(data)
    return Run(
        svm_type=svm_type,
        kernel=layout.kernel_of(kernel_type, line.integer("d", 3, 0), gamma, line.number("r", 0)),
        # As in LIBSVM, a script may pass any number for a flag that its type does not use.
        C=line.number("c", 1, POSITIVE) if svm_type not in ("nu_svc", "one_class") else 1,
        nu=line.number("n", 0.5, _SHARE) if svm_type not in ("c_svc", "epsilon_svr") else 0.5,
        epsilon=line.number("p", 0.1, NON_NEGATIVE) if svm_type == "epsilon_svr" else 0.1,
        class_weights=_class_weights(line, svm_type, data),
        probability=bool(line.integer("b", 0, 0, 1)),
        settings=Settings(
            tol=line.number("e", 0.001, POSITIVE),
            budget=memory.budget(line.number("m", 0, POSITIVE) or None),
            shrinking=bool(line.integer("h", 1, 0, 1)),
        ),
        rows=kernel_matrix(data)
        if kernel_type == "precomputed"
        else on_shared_columns(data.rows)[0],
        labels=data.labels,
    )


def _check_classes(data: Records) -> None:
    if (wrong := layout.invalid_labels(data.labels)).any():
        raise data.fault_in_row(
            wrong.argmax(),
            f"the class {data.labels[wrong.argmax()]:.15g} is not a 32-bit whole number. "
            "Number the classes, or pass -s 3 for regression.",
        )
    if (count := len(np.unique(data.labels))) > MAX_CLASSES:
        raise ValueError(
            f"{data.name} has {count} classes, and the limit is {MAX_CLASSES}. "
            "For regression, pass -s 3."
        )


def _class_weights(line: CommandLine, svm_type: str, data: Records) -> dict[float, float]:
    weights: dict[float, float] = {}
    for flag in line.flags:
        if flag.letter != "w":
            continue
        label = flag.number(flag.word[2:] or "0")
        if svm_type != "c_svc":
            warn(f"{flag.word} has no effect, because only -s 0 weights classes.")
        elif label not in data.labels:
            warn(f"{flag.word} has no effect, because {data.name} has no class {label:g}.")
        else:
            weights[label] = weights.get(label, 1) * flag.number(flag.values[0], POSITIVE)
    return weights


def _cross_validate(run: Run, n_folds: int) -> None:
    if len(run.labels) < 2:
        raise UsageError("-v needs two rows or more.")
    if n_folds > len(run.labels):
        warn(f"there are only {len(run.labels)} rows, so each is a fold.")
    predicted, doubtful = run.cross_validate(n_folds)
    if doubtful:
        _warn_unless_converged(run, doubtful[0])
    if run.regresses:
        error, correlation = statistics.errors(predicted, run.labels)
        print(f"Cross Validation Mean squared error = {error:g}")
        print(f"Cross Validation Squared correlation coefficient = {correlation:g}")
    else:
        print(f"Cross Validation Accuracy = {100 * np.mean(predicted == run.labels):g}%")


def _fit(run: Run, data: Records, say: Say) -> LibsvmModel:
    dataset, classes = run.dataset(np.ones(len(run.labels), bool))
    if classes is not None and len(classes) == 1:
        warn(f"{data.name} has only one class, so the model always predicts {classes[0]}.")
        return _constant_model(run, data, classes)
    fitted = run.fit(dataset)
    _warn_unless_converged(run, fitted)
    vectors = data.rows.take(fitted.support)
    if layout.kernel_fields(run.kernel)["kernel_type"] == "precomputed":
        vectors = layout.row_references(row_numbers(data)[fitted.support])
    model = layout.to_record(fitted, run.svm_type, vectors, classes)
    for lines in describe(run, dataset, fitted, model.rho):
        say(lines)
    if classes is not None:
        say(f"Total nSV = {len(vectors)}")
    say(str(fitted.certificate))
    return _with_probabilities(model, run, fitted, say) if run.probability else model


def _with_probabilities(model: LibsvmModel, run: Run, fitted: Model, say: Say) -> LibsvmModel:
    if run.regresses and len(run.labels) > 1:
        scale = statistics.laplace_scale(run.labels - run.cross_validate(N_FOLDS)[0])
        say(statistics.describe_laplace(scale))
        model = replace(model, prob_a=np.array([scale]))
    elif run.svm_type == "one_class":
        model = replace(model, density_marks=statistics.density_marks(fitted.scores(run.rows)[0]))
    if not model.has_probabilities:
        warn("the model has no probabilities: there are too few rows on one side of its boundary.")
    return model


def _constant_model(run: Run, data: Records, classes: Indices) -> LibsvmModel:
    none = np.empty(0) if run.probability else None
    return LibsvmModel(
        svm_type=run.svm_type,
        **layout.kernel_fields(run.kernel),
        vectors=data.rows.take(np.arange(0)),
        coefficients=np.empty((0, 0)),
        rho=np.empty(0),
        labels=classes,
        class_sizes=np.zeros(1, np.intp),
        prob_a=none,
        prob_b=none,
    )


def _warn_unless_converged(run: Run, fitted: Model) -> None:
    if run.formulation.has_no_boundary(fitted.squared_norms):
        warn("the solution is w = 0, so there is no boundary. Raise -n, or change the kernel.")
    elif fitted.certificate and not fitted.certificate.converged:
        warn(f"{fitted.certificate} Scale the data, lower -c or raise -e.")
