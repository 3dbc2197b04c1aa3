import contextlib
import io
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from libsvm import svmutil

from widemargin._data import SparseRows
from widemargin._formats.libsvm_model import (
    KERNEL_TYPES,
    SVM_TYPES,
    LibsvmModel,
    read_model,
    write_model,
)
from widemargin._formats.packing import FormatError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
finite = st.floats(allow_nan=False, allow_infinity=False)

MODEL = """\
svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0.25
label 1 -1
nr_sv 1 1
SV
1 1:0.5 2:1
-1 2:-1.25
"""


@pytest.mark.parametrize("kernel", range(5))
@pytest.mark.parametrize("kind", range(5))
def test_models_of_libsvm_are_read_and_written_unchanged(kind, kernel, tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 3)).round(2)
    y = np.array([5, -2, 3])[X.argmax(axis=1)] if kind < 2 else X.sum(axis=1)
    rows = [dict(enumerate(row, 1)) for row in (X @ X.T + 1 if kernel == 4 else X)]
    if kernel == 4:
        rows = [{0: number, **row} for number, row in enumerate(rows, 1)]
    problem = svmutil.svm_problem(y, rows, isKernel=kernel == 4)
    theirs = svmutil.svm_train(problem, f"-q -s {kind} -t {kernel} -n 0.4 -r 0.1 -b 1")
    svmutil.svm_save_model(str(tmp_path / "theirs"), theirs)

    model = read_model(tmp_path / "theirs")
    assert (model.svm_type, model.kernel_type) == (SVM_TYPES[kind], KERNEL_TYPES[kernel])
    assert np.array_equal(model.coefficients.T, theirs.get_sv_coef())
    assert model.has_probabilities == theirs.is_probability_model()
    write_model(model, tmp_path / "ours")
    svmutil.svm_save_model(str(tmp_path / "again"), svmutil.svm_load_model(str(tmp_path / "ours")))
    assert (tmp_path / "again").read_text() == (tmp_path / "theirs").read_text()


@seeded
@given(st.data(), st.lists(st.integers(-(2**31), 2**31 - 1), min_size=1, max_size=4, unique=True))
def test_records_read_back_exactly(tmp_path_factory, data, labels):
    def floats(*shape):
        return data.draw(arrays(float, shape, elements=finite))

    classes, path = len(labels), tmp_path_factory.getbasetemp() / "model"
    sizes = data.draw(arrays(int, classes, elements=st.integers(0, 2 * (classes > 1))))
    pairs, table = classes * (classes - 1) // 2, floats(int(sizes.sum()), 3)
    model = LibsvmModel(
        svm_type="nu_svc",
        kernel_type="polynomial",
        degree=2,
        gamma=abs(data.draw(finite)),
        coef0=data.draw(finite),
        vectors=SparseRows.from_dense(table),
        coefficients=floats(classes - 1, len(table)),
        rho=floats(pairs),
        labels=np.array(labels),
        class_sizes=sizes,
        prob_a=floats(pairs),
        prob_b=floats(pairs),
    )
    write_model(model, path)
    back = read_model(path)
    for name in asdict(model).keys() - {"vectors"}:
        assert np.array_equal(getattr(back, name), getattr(model, name)), name
    assert np.array_equal(back.vectors.dense(), table[:, : back.vectors.width])
    assert not table[:, back.vectors.width :].any()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("svm_type c_svc", "solver_type L2R_LR", "line 1: .*LIBLINEAR"),
        ("svm_type c_svc", "1 1:0.5", "line 1: .*not a word of a model"),
        ("rbf", "laplace", "line 2: .*not one of linear"),
        ("rbf", "precomputed", "line 10: with a precomputed kernel"),
        ("gamma 0.5\n", "", 'no "gamma" line'),
        ("gamma 0.5", "gamma -1", "line 3: gamma is negative"),
        ("nr_class 2", "nr_class 2000000000", "line 4: .*from 1 to 2000"),
        ("nr_class 2", "nr_class 3", "line 6: expected 3"),
        ("total_sv 2", "total_sv 2000000000", "line 5: .*but 2 follow"),
        ("rho 0.25", "rho nan", "line 6: .*not a finite number"),
        ("rho 0.25", "rho 0.25\nrho 1", "line 7: .*twice"),
        ("rho 0.25", "rho 0.25\nprobA 1", 'no "probB" line'),
        ("label 1 -1", "label 1 1", "line 7: a label occurs twice"),
        ("nr_sv 1 1", "nr_sv 2 1", "line 8: the classes have 3"),
        ("2:-1.25", "2:x", "line 11: .*not a number"),
    ],
)
def test_faults_are_placed(old, new, message):
    with pytest.raises(FormatError, match=message):
        read_model(io.StringIO(MODEL.replace(old, new)))


def test_a_cut_file_is_refused():
    for length in range(len(MODEL)):
        with pytest.raises(FormatError):
            read_model(io.StringIO(MODEL[:length]))


@seeded
@given(st.integers(0, len(MODEL)), st.integers(0, 3), st.text("019 -.:e\n\0", max_size=3))
def test_an_altered_file_is_consistent_or_refused(place, removed, added):
    with contextlib.suppress(FormatError):
        model = read_model(io.StringIO(MODEL[:place] + added + MODEL[place + removed :]))
        assert model.coefficients.shape == (len(model.labels) - 1, model.class_sizes.sum())
