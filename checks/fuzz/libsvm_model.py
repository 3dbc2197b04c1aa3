"""LIBSVM's models: one that is read predicts, and predicts the same once written again."""

import io
import itertools

import numpy as np
import scipy.sparse as sp

from checks.fuzz.scratch import scratch_file
from widemargin._formats.libsvm_model import KERNEL_TYPES
from widemargin._formats.packing import FormatError
from widemargin.io import read_libsvm_model, write_libsvm_model

METHODS = ("predict", "decision_function", "predict_proba")

# A precomputed kernel takes dense rows, which the check itself could not hold beyond this.
MOST_DENSE_COLUMNS = 100_000

HEADERS = {
    "c_svc": "nr_class 3\nrho 0.1 -0.2 0.3\nlabel 2 -1 1\nnr_sv 1 1 1\nprobA -1 -2 -3\nprobB 0 1 0",
    "nu_svc": "nr_class 2\nrho 0.5\nlabel 1 -1\nnr_sv 2 1",
    "one_class": "nr_class 2\nrho 1\nprob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5",
    "epsilon_svr": "nr_class 2\nrho -1\nprobA 0.7",
    "nu_svr": "nr_class 2\nrho 0",
}


def seeds() -> list[bytes]:
    return [model_text(*pair).encode() for pair in itertools.product(HEADERS, KERNEL_TYPES)]


def model_text(svm_type: str, kernel: str) -> str:
    vectors = ["0:1", "0:4", "0:2"] if kernel == "precomputed" else ["1:1 3:-2", "2:0.5", "1:2 2:1"]
    extra = "0.25 " if svm_type == "c_svc" else ""
    lines = [f"{a} {extra}{vector}\n" for a, vector in zip((1, 0.5, -1.5), vectors, strict=True)]
    return (
        f"svm_type {svm_type}\nkernel_type {kernel}\ndegree 3\ngamma 0.5\ncoef0 1\ntotal_sv 3\n"
        f"{HEADERS[svm_type]}\nSV\n{''.join(lines)}"
    )


def check(data: bytes) -> bool:
    try:
        model = read_libsvm_model(io.BytesIO(data))
    except FormatError:
        return False
    width = model.n_features_in_
    X = sp.csr_matrix(([1.0, -0.5, 2.0], ([0, 1, 1], [0, width // 2, width - 1])), (3, width))
    if model.kernel == "precomputed":
        if width > MOST_DENSE_COLUMNS:
            return False
        X = X.toarray()
    try:
        results = outputs(model, X)
    except ValueError as error:
        if "overflow" in str(error):
            return False
        raise
    assert all(len(result) == 3 and np.isfinite(result).all() for result in results)
    write_libsvm_model(model, scratch_file())
    again = read_libsvm_model(scratch_file(), n_features=width)
    for ours, theirs in zip(results, outputs(again, X), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)
    return True


def outputs(model, X) -> list:
    with np.errstate(over="ignore"):  # NumPy rightly warns of a coefficient of 1e308.
        return [getattr(model, name)(X) for name in METHODS if hasattr(model, name)]
