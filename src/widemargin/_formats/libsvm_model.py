"""LIBSVM's model files, to and from a record in the file's own layout."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from widemargin._data import SparseRows
from widemargin._formats.atomic import atomic_write
from widemargin._formats.header import Line, print_line, words_of
from widemargin._formats.packing import FormatError, Source, name_of
from widemargin._formats.svmlight import Records, print_records, scan_records
from widemargin._formats.text import ending_cleanly, quoted, read_blocks, read_lines
from widemargin._types import Floats, Indices

# In the order of the numbers that the flags -s and -t give them.
SVM_TYPES = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
KERNEL_TYPES = ("linear", "polynomial", "rbf", "sigmoid", "precomputed")
CLASSIFIERS = SVM_TYPES[:2]

# Two million pairs of classes; one-against-one is hopeless well before that.
MAX_CLASSES = 2000
DENSITY_MARKS = 10

_KERNEL_PARAMETERS = {
    "polynomial": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
_KEYWORDS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
)
_REMEDY = "Check that this is a whole, unedited LIBSVM model, or train it again."


@dataclass(frozen=True, kw_only=True)
class LibsvmModel:
    """A model of k classes and p = k (k - 1) / 2 pairs. Without classes, k is 2.

    Vectors are grouped by class in the order of `labels`. For the pair i < j, class i's vectors
    use row j - 1 of `coefficients` and class j's use row i; the pair's value is their weighted sum
    of kernel values less `rho`, and a positive one votes for i.
    """

    svm_type: str
    kernel_type: str
    degree: int = 3
    gamma: float = 0.0
    coef0: float = 0.0
    vectors: SparseRows  # Columns are indices as written. Precomputed: `0:row`, counted from 1.
    coefficients: Floats  # (k - 1, vectors)
    rho: Floats  # (p,)
    labels: Indices | None = None  # (k,)
    class_sizes: Indices | None = None  # (k,)
    prob_a: Floats | None = None  # (p,); for regression, the scale of the Laplace noise
    prob_b: Floats | None = None  # (p,)
    density_marks: Floats | None = None  # (10,)

    @property
    def has_probabilities(self) -> bool:
        return (self.density_marks if self.svm_type == "one_class" else self.prob_a) is not None


def read_model(source: Source) -> LibsvmModel:
    """Read a model whose parts are finite and agree with each other."""
    blocks = read_blocks(source)
    header, rest = _read_header(blocks, name_of(source))
    svm_type = header["svm_type"].choice(SVM_TYPES)
    kernel_type = header["kernel_type"].choice(KERNEL_TYPES)
    least, most = (1, MAX_CLASSES) if svm_type in CLASSIFIERS else (2, 2)
    classes = int(header["nr_class"].integers(1, least, most)[0])
    rho = header["rho"].floats(classes * (classes - 1) // 2)
    body = _read_vectors(chain([rest], blocks), header, classes)
    if kernel_type == "precomputed":
        _check_row_numbers(body)
    model = LibsvmModel(
        svm_type=svm_type,
        kernel_type=kernel_type,
        vectors=body.rows,
        coefficients=np.ascontiguousarray(body.leading.T),
        rho=rho,
    )
    model = _with_probabilities(_with_kernel_parameters(model, header), header)
    return _with_classes(model, header, classes) if svm_type in CLASSIFIERS else model


def write_model(model: LibsvmModel, path: str | os.PathLike[str]) -> None:
    """Write a model. Unlike LIBSVM, which keeps 8 digits, this keeps the vectors exact."""
    parameters = _KERNEL_PARAMETERS.get(model.kernel_type, ())
    header = {
        "svm_type": model.svm_type,
        "kernel_type": model.kernel_type,
        **{name: getattr(model, name) for name in parameters},
        "nr_class": len(model.coefficients) + 1,
        "total_sv": len(model.vectors),
        "rho": model.rho,
        "label": model.labels,
        "probA": model.prob_a,
        "probB": model.prob_b,
        "prob_density_marks": model.density_marks,
        "nr_sv": model.class_sizes,
    }
    with atomic_write(path) as stream:
        stream.writelines(print_line(*item) for item in header.items() if item[1] is not None)
        stream.write(b"SV\n")
        stream.writelines(
            print_records(
                model.coefficients.T,
                model.vectors,
                leading_digits=17,
                trailing_space=True,
                as_stored=True,
            )
        )


class _Header(dict[str, Line]):
    def __init__(self, name: str) -> None:
        self.name = name

    def __missing__(self, keyword: str) -> Line:
        raise FormatError(f'{self.name} has no "{keyword}" line. {_REMEDY}')


def _read_header(blocks: Iterator[bytes], name: str) -> tuple[_Header, bytes]:
    """Read up to the line "SV", and return with it what is left of the block."""
    header, number = _Header(name), 0
    for block in blocks:
        texts = iter(read_lines(block))
        for text in texts:
            number += 1
            if not (words := words_of(text)):
                continue
            keyword, line = words[0].decode("latin-1"), Line(name, number, words[1:], _REMEDY)
            if keyword in header:
                raise line.fault(f'"{keyword}" occurs twice')
            header[keyword] = line
            if keyword == "SV":
                return header, b"".join(texts)
            if keyword == "solver_type":
                raise line.fault("this is a model of LIBLINEAR, not of LIBSVM")
            if keyword not in _KEYWORDS:
                raise line.fault(f"{quoted(words[0])} is not a word of a model's header")
    raise FormatError(f'{name} ends before its "SV" line. {_REMEDY}')


def _read_vectors(blocks: Iterator[bytes], header: _Header, classes: int) -> Records:
    total = header["total_sv"].integers(1, 0)[0]
    body = scan_records(
        ending_cleanly(blocks, header.name),
        header.name,
        leading_count=classes - 1,
        first_line=header["SV"].number + 1,
    )
    if len(body.rows) != total:
        raise header["total_sv"].fault(f"{total} vectors are announced but {len(body.rows)} follow")
    return body


def _check_row_numbers(body: Records) -> None:
    rows = body.rows
    wrong = np.diff(rows.starts) != 1
    if not wrong.any():
        numbers = rows.values
        wrong = (rows.columns != 0) | (numbers % 1 != 0) | (numbers < 1) | (numbers >= 2**31)
    if wrong.any():
        raise body.fault_in_row(
            wrong.argmax(),
            f"with a precomputed kernel a vector is just 0:N, N being a training row. {_REMEDY}",
        )


def _with_kernel_parameters(model: LibsvmModel, header: _Header) -> LibsvmModel:
    needed = _KERNEL_PARAMETERS.get(model.kernel_type, ())
    if "degree" in needed:
        model = replace(model, degree=int(header["degree"].integers(1, 0)[0]))
    if "gamma" in needed:
        model = replace(model, gamma=float(header["gamma"].floats(1)[0]))
        if model.gamma < 0:
            raise header["gamma"].fault("gamma is negative")
    if "coef0" in needed:
        model = replace(model, coef0=float(header["coef0"].floats(1)[0]))
    return model


def _with_probabilities(model: LibsvmModel, header: _Header) -> LibsvmModel:
    pairs = len(model.rho)
    if model.svm_type == "one_class":
        if "prob_density_marks" not in header:
            return model
        marks = header["prob_density_marks"].floats(DENSITY_MARKS)
        if (marks[1:] < marks[:-1]).any():
            raise header["prob_density_marks"].fault("the marks do not ascend")
        return replace(model, density_marks=marks)
    if "probA" not in header and "probB" not in header:
        return model
    prob_b = header["probB"].floats(pairs) if model.svm_type in CLASSIFIERS else None
    return replace(model, prob_a=header["probA"].floats(pairs), prob_b=prob_b)


def _with_classes(model: LibsvmModel, header: _Header, classes: int) -> LibsvmModel:
    labels = header["label"].integers(classes, -(2**31))
    if len(set(labels.tolist())) < classes:
        raise header["label"].fault("a label occurs twice")
    sizes = header["nr_sv"].integers(classes, 0)
    if sizes.sum() != len(model.vectors):
        raise header["nr_sv"].fault(
            f"the classes have {sizes.sum()} vectors, but the file has {len(model.vectors)}"
        )
    return replace(model, labels=labels, class_sizes=sizes)
