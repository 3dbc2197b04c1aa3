"""`accelerate` and `widemargin run`. The oracle is scikit-learn itself, at a tight tolerance."""

import pickle
import subprocess
import sys
import warnings

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import svm
from sklearn.base import clone, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import _base, _libsvm

import widemargin as wm
from tests.io.store.zoo import outputs

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter")

TIGHT, LINEAR = {"tol": 1e-9}, {"tol": 1e-10, "max_iter": 10**6, "random_state": 0}
MODELS = [
    svm.SVC(C=3, class_weight={1: 2.5}, **TIGHT),
    svm.SVC(kernel="poly", coef0=1, degree=2, decision_function_shape="ovo", **TIGHT),
    svm.SVC(kernel="linear", class_weight="balanced", break_ties=True, **TIGHT),
    svm.NuSVC(nu=0.4, class_weight={0: 3}, **TIGHT),
    svm.SVR(epsilon=0.3, gamma="auto", **TIGHT),
    svm.NuSVR(nu=0.3, C=2, **TIGHT),
    svm.OneClassSVM(nu=0.3, **TIGHT),
    svm.LinearSVC(class_weight={1: 2.5}, intercept_scaling=3, **LINEAR),
    svm.LinearSVC(loss="hinge", C=0.1, fit_intercept=False, **LINEAR),
    svm.LinearSVC(penalty="l1", C=0.1, **LINEAR),
    svm.LinearSVC(multi_class="crammer_singer", C=0.1, class_weight={1: 2.5}, **LINEAR),
    svm.LinearSVR(epsilon=0.2, C=0.1, **LINEAR),
    svm.LinearSVR(loss="squared_epsilon_insensitive", dual=False, **LINEAR),
]


def rows(classes=3, n=150):
    rng = np.random.default_rng(classes)
    y = np.arange(2 * n) % classes
    X = rng.normal(size=(2 * n, 5)) + rng.normal(size=(classes, 5))[y]
    X[rng.random(X.shape) < 0.2] = 0
    return X[:n], y[:n], np.tile(X[n:], (2, 1))


def said(capsys):
    return [line.removeprefix("widemargin: ") for line in capsys.readouterr().err.splitlines()]


@pytest.mark.parametrize(("classes", "form"), [(2, np.asarray), (4, np.asarray), (3, sp.csr_array)])
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_same_arguments_give_scikit_learns_model(model, classes, form, capsys):
    X, y, new = rows(classes)
    y = X[:, 0] ** 2 + y if is_regressor(model) else y
    weights = None if classes == 4 else np.random.default_rng(0).choice([0, 0.5, 1, 2], len(y))
    X, new = form(X), form(new)
    # Under crammer_singer, its count of steps differs from run to run and can pass any max_iter.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs = clone(model).fit(X, y, sample_weight=weights)
    with wm.accelerate(verbose=True):
        ours = clone(model).fit(X, y, sample_weight=weights)
        found = outputs(ours, new)
    assert (lines := said(capsys)) and all(line.startswith("accelerated") for line in lines)
    for name, expected in outputs(theirs, new).items():
        np.testing.assert_allclose(found[name], expected, rtol=0, atol=1e-4, strict=True)
    for name, unaided in outputs(ours, new).items():
        np.testing.assert_allclose(found[name], unaided, rtol=0, atol=1e-10, strict=True)
    assert vars(ours).keys() == vars(theirs).keys()
    for name, expected in vars(theirs).items():
        assert type(value := getattr(ours, name)) is type(expected)
        if hasattr(expected, "dtype"):
            assert (value.dtype, value.shape) == (expected.dtype, expected.shape), name
    np.testing.assert_array_equal(getattr(ours, "support_", ()), getattr(theirs, "support_", ()))
    assert b"widemargin" not in pickle.dumps(ours)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("classes", [2, 3, 7])
def test_probabilities_are_libsvms_to_the_last_digits(classes, form, capsys):
    X, y, new = rows(classes)
    model = svm.SVC(probability=True, random_state=0)
    theirs = clone(model).fit(form(X), y)
    with wm.accelerate(verbose=True):
        ours, again = (clone(model).fit(form(X), y) for _ in range(2))
        found = [each.predict_proba(form(new)) for each in (theirs, ours, again)]
    assert said(capsys)[-1] == "accelerated SVC.predict_proba on 300 rows."
    for shares, each in zip(found, (theirs, ours, ours), strict=True):
        np.testing.assert_allclose(shares, each.predict_proba(form(new)), rtol=0, atol=1e-12)
    assert np.abs(found[0] - found[1]).mean() < 0.03  # The folds are other ones.


@pytest.mark.parametrize("kind", [svm.SVC, svm.NuSVC])
def test_row_weights_do_not_count_in_the_sigmoids(kind):
    X, y, new = rows(2, 600)
    model, weights = kind(probability=True, random_state=0), np.where(y, 1.0, 2.5)
    expected = clone(model).fit(X, y, weights).predict_proba(new)
    with wm.accelerate():
        assert np.abs(model.fit(X, y, weights).predict_proba(new) - expected).mean() < 0.015


def test_a_precomputed_kernel_and_a_function(capsys):
    X, y, new = rows()
    weights = np.arange(len(y)) % 4 > 0
    expected = svm.SVC(kernel="linear", **TIGHT).fit(X[weights], y[weights]).decision_function(new)
    with wm.accelerate(verbose=True):
        given = svm.SVC(kernel="precomputed", **TIGHT).fit(X @ X.T, y, weights)
        called = svm.SVC(kernel=np.inner, **TIGHT).fit(X, y, weights)
        found = [given.decision_function(new @ X.T), called.decision_function(new)]
    assert all(line.startswith("accelerated") for line in said(capsys))
    for scores in *found, given.decision_function(new @ X.T):
        np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "change", "reason"),
    [
        (svm.SVC(kernel="sigmoid"), {}, "indefinite"),
        (svm.SVC(kernel="precomputed"), {"X": lambda X: -X @ X.T}, "indefinite"),
        (
            svm.SVC(kernel="precomputed", max_iter=999),
            {"X": lambda X: np.tril(X @ X.T)},
            "not symmetric",
        ),
        (svm.SVC(max_iter=3), {}, "max_iter"),
        (svm.LinearSVC(max_iter=1, random_state=0), {}, "max_iter"),
        (svm.SVC(), {"weights": lambda y: 1.0 * (y != 2)}, "A class has no weight"),
        (svm.NuSVC(nu=0.01, kernel="linear", max_iter=10**5), {}, "w = 0"),
        (LogisticRegression(solver="liblinear"), {"y": lambda y: y > 0}, "not a support vector"),
    ],
)
def test_what_we_cannot_reproduce_is_left_to_scikit_learn(model, change, reason, capsys):
    X, y, _ = rows()
    weights = change["weights"](y) if "weights" in change else None
    X, y = change.get("X", np.asarray)(X), change.get("y", np.asarray)(y)
    with warnings.catch_warnings(record=True, action="always") as caught:
        theirs = clone(model).fit(X, y, sample_weight=weights)
        count = len(caught)
        with wm.accelerate(verbose=True):
            ours = clone(model).fit(X, y, sample_weight=weights)
    (line,) = said(capsys)
    assert line.startswith(f"left {type(model).__name__}.fit on 150 rows") and reason in line
    assert pickle.dumps(ours) == pickle.dumps(theirs) and len(caught) == 2 * count


def test_errors_are_scikit_learns():
    X, y, _ = rows()
    with wm.accelerate(), pytest.raises(ValueError, match=r"^specified nu is infeasible$"):
        svm.NuSVC(nu=0.9).fit(X, y > 0)


def test_arrays_that_a_program_assigns_are_followed(capsys):
    X, y, new = rows()
    with wm.accelerate():
        model = svm.SVR().fit(X, y)
        before = model.predict(new)
        model._dual_coef_ *= 2
        after = model.predict(new)
    np.testing.assert_allclose(after - model.intercept_, 2 * (before - model.intercept_))
    assert not said(capsys)


def test_blocks_nest_and_undo_themselves(capsys):
    X, y, _ = rows()
    with pytest.raises(KeyError), wm.accelerate(verbose=True):
        with wm.accelerate():
            svm.SVC().fit(X, y)
        svm.NuSVC().fit(X, y)
        raise KeyError
    svm.SVR().fit(X, y)
    assert [line.split()[1] for line in said(capsys)] == ["NuSVC.fit"]
    assert _base.libsvm is _libsvm


@pytest.mark.parametrize("other", [lambda X, y, more=0: None, None, dict])
def test_an_unknown_signature_leaves_everything_alone(other, monkeypatch):
    monkeypatch.setattr(_base.liblinear, "train_wrap", other)
    with pytest.warns(UserWarning, match=r"liblinear\.train_wrap") as caught, wm.accelerate():
        assert _base.libsvm is _libsvm
    assert len(caught) == 1


def test_workers_follow_the_caller_though_they_outlive_it():
    def ask():
        def is_accelerated():
            from sklearn.svm import _base, _libsvm

            return _base.libsvm is not _libsvm

        return set(joblib.Parallel(2)(joblib.delayed(is_accelerated)() for _ in range(4)))

    assert ask() == {False}
    with wm.accelerate():
        assert ask() == {True}
    assert ask() == {False}


PROGRAM = """
import atexit, multiprocessing, os, pickle, sys
from sklearn.svm import SVC
import neighbour

def fit(rows):
    SVC().fit([[x] for x in range(rows)], [x % 2 for x in range(rows)])

if __name__ == "__main__":
    fit(4)
    if "spawn" in sys.argv:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.map(fit, [6])
    os.chdir(os.sep)
    atexit.register(lambda: print(sys.argv[1:], pickle.loads(pickle.dumps(fit)).__name__))
    assert os.path.exists(__file__)
    sys.exit(7)
"""


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (["folder/program.py"], ["spawn", "--", "-h", "--verbose", "-m"]),
        (["-m", "program"], ["--version"]),
        (["--", "folder"], []),
    ],
)
def test_run_gives_a_program_its_own_arguments_and_exit_code(start, words, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    for name in "program.py", "__main__.py":
        (folder / name).write_text(PROGRAM)
    (folder / "neighbour.py").touch()
    command = [sys.executable, "-m", "widemargin", "run", "--verbose", *start, *words]
    where = folder if "-m" in start else tmp_path
    done = subprocess.run(command, cwd=where, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (7, f"{words} fit"), done.stderr
    assert "accelerated SVC.fit on 4 rows. Optimal" in done.stderr
    assert ("accelerated SVC.fit on 6 rows" in done.stderr) == ("spawn" in words)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ([], "name a script"),
        (["none.py"], "no file none.py"),
        (["-m", "none"], "No module named none"),
    ],
)
def test_run_without_a_program(words, text, tmp_path):
    command = [sys.executable, "-m", "widemargin", "run", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "Traceback" not in done.stderr and text in done.stderr
