import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from threadpoolctl import threadpool_limits

from widemargin import io
from widemargin._formats.libsvm_model import read_model
from widemargin._libsvm_tools.predict import main as predict
from widemargin._libsvm_tools.statistics import density_marks, laplace_scale
from widemargin._libsvm_tools.train import main as train

every_kind = pytest.mark.parametrize("kind", range(5))
every_kernel = pytest.mark.parametrize("kernel", range(5))
FLAGS = "-c 2 -n 0.4 -g 0.05 -r 0.1 -d 2 -e 1e-7"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_data(kind, kernel=2):
    """Write "train" and "test". Return the test rows as dictionaries and as a table."""
    X = np.random.default_rng(1).normal(size=(100, 4)).round(2) + 0.505
    y = np.array([5, -2, 3])[X[:, :3].argmax(axis=1)] if kind < 2 else np.sin(X).sum(axis=1)
    table = np.exp(-0.1 * ((X[:, None] - X[:60]) ** 2).sum(axis=2)) if kernel == 4 else X
    written = np.column_stack([np.arange(1, 101), table]) if kernel == 4 else table
    for name, rows in (("train", slice(60)), ("test", slice(60, None))):
        io.write_svmlight(written[rows], y[rows], name, zero_based=kernel == 4)
    return svmutil.svm_read_problem("test")[1], table[60:]


def libsvm_train(flags):
    problem = svmutil.svm_problem(*svmutil.svm_read_problem("train"), isKernel="-t 4" in flags)
    svmutil.svm_save_model("theirs", svmutil.svm_train(problem, f"-q {flags}"))


def libsvm_predict(path, rows, flags=""):
    model = svmutil.svm_load_model(path)
    if model.param.svm_type == 1:
        # The wrapper leaves room for only one score of a nu-SVC. C-SVC predicts in the same way.
        model.param.svm_type = 0
    labels, _, values = svmutil.svm_predict([], rows, model, f"-q {flags}")
    return np.array(labels), np.array(values)


@every_kind
@every_kernel
def test_models_cross_both_ways(kind, kernel):
    rows, _ = write_data(kind, kernel)
    flags = f"-s {kind} -t {kernel} -b 1 {FLAGS} " + "-w5 3 -w5 0.5" * (kind == 0)
    libsvm_train(flags)
    assert train(f"{flags} train ours".split()) == 0
    ours, theirs = libsvm_predict("ours", rows)[1], libsvm_predict("theirs", rows)[1]
    if kernel != 3:  # An indefinite problem can have several solutions.
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    for path in ("ours", "theirs"):
        assert predict(["test", path, "out"]) == 0
        np.testing.assert_allclose(np.loadtxt("out"), libsvm_predict(path, rows)[0], atol=1e-10)
        assert predict(["-b", "1", "test", path, "out"]) == 0
        if kind < 3:
            # LIBSVM stops coupling three classes once within 0.005 / 3 of stationary.
            shares, expected = np.loadtxt("out", skiprows=1), libsvm_predict(path, rows, "-b 1")[1]
            np.testing.assert_allclose(shares[:, 1:], expected, atol=0.005 if kind < 2 else 1e-9)


@every_kind
@every_kernel
def test_estimators_cross_both_ways(kind, kernel):
    rows, X = write_data(kind, kernel)
    libsvm_train(f"-s {kind} -t {kernel} -b 1 {FLAGS}")
    model = io.read_libsvm_model("theirs", n_features=X.shape[1])
    assert type(model).__name__ == ["SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR"][kind]
    io.write_libsvm_model(model, "ours")
    for path in ("ours", "theirs"):
        labels, values = libsvm_predict(path, rows)
        untied = (
            (values[:, 0] * values[:, 1] > 0) | (values[:, 1] * values[:, -1] > 0)
            if kind < 2
            else ...
        )
        np.testing.assert_allclose(model.predict(X)[untied], labels[untied], atol=1e-10)
        if kind < 2:
            shares = libsvm_predict(path, rows, "-b 1")[1][:, np.argsort(read_model(path).labels)]
            np.testing.assert_allclose(model.predict_proba(X), shares, atol=0.005)


@pytest.mark.skipif(not shutil.which("svm-train"), reason="needs LIBSVM's commands")
@every_kind
def test_printed_figures_are_those_of_libsvm(kind, capsys):
    def figures(text):
        pattern = r"\b(nu|C|epsilon|obj|rho|nSV|nBSV|Accuracy|error|coefficient) = ([-.\de]+)"
        return list(zip(*re.findall(pattern, text), strict=True))

    write_data(kind)
    for tool, main, words in (
        ("svm-train", train, f"-s {kind} {FLAGS} train model".split()),
        ("svm-predict", predict, ["test", "model", "out"]),
    ):
        names, values = figures(subprocess.check_output([tool, *words], text=True))
        assert main(words) == 0
        ours = figures(capsys.readouterr().out)
        assert ours[0] == names
        np.testing.assert_allclose(np.double(ours[1]), np.double(values), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("flags", ["-s 0", "-s 0 -t 4", "-s 3"])
def test_leave_one_out_equals_libsvm(flags, capsys):
    write_data(int(flags[3]), 4 if "-t" in flags else 2)
    lines = Path("train").read_text().splitlines(True)[:20]
    if "-t" in flags:  # With three classes a vote ties, which LIBSVM settles at random.
        lines = [line.replace("-2 ", "5 ", 1) for line in lines]
    Path("train").write_text("".join(lines))
    problem = svmutil.svm_problem(*svmutil.svm_read_problem("train"), isKernel="-t" in flags)
    svmutil.svm_train(problem, f"-q -v 20 -e 1e-6 -c 9 {flags}")
    expected = capsys.readouterr().out.splitlines()
    assert train(f"-q -v 20 -e 1e-6 -c 9 {flags} train".split()) == 0
    for ours, theirs in zip(capsys.readouterr().out.splitlines(), expected, strict=True):
        (text, value), (their_text, their_value) = (s.strip("%").split("=") for s in (ours, theirs))
        assert text == their_text and float(value) == pytest.approx(float(their_value), rel=1e-4)
    assert not Path("train.model").exists()


def test_density_marks_of_the_same_scores_equal_those_of_libsvm():
    # The same scores, because rounding decides the side of the rows on the boundary.
    write_data(2)
    labels, rows = svmutil.svm_read_problem("train")
    with threadpool_limits(1):  # On threads, LIBSVM sums in a varying order.
        model = svmutil.svm_train(labels, rows, "-q -s 2 -b 1")
        scores = np.ravel(svmutil.svm_predict([], rows, model, "-q")[2])
    assert density_marks(scores).tolist() == model.prob_density_marks[:10]


def test_the_noise_of_a_regression_is_near_that_of_libsvm():
    write_data(3)
    libsvm_train("-s 3 -b 1")
    assert train(["-s", "3", "-b", "1", "train", "ours"]) == 0
    ours, theirs = read_model("ours").prob_a, read_model("theirs").prob_a
    np.testing.assert_allclose(ours, theirs, rtol=0.3)  # The folds differ.


def test_huge_and_unseen_indices_count_as_in_libsvm():
    Path("train").write_text("-1 1:1\n1 2000000000:1\n")
    Path("test").write_text("0 1:1 7:2\n0\n")
    assert train(["-s", "3", "-g", "0.3", "train"]) == predict(["test", "train.model", "out"]) == 0
    expected = libsvm_predict("train.model", [{1: 1, 7: 2}, {}])[0]
    np.testing.assert_allclose(np.loadtxt("out"), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "header"),
    [("-1 1:1\n1 1:2\n", "1 -1"), ("0 1:1\n1 1:2\n", "0 1"), ("1234567 1:1\n", "1234567")],
)
def test_classes_are_listed_as_in_libsvm(text, header):
    Path("train").write_text(text * 5)
    assert train(["-b", "1", "train", "m"]) == predict(["-b", "1", "train", "m", "out"]) == 0
    first, *lines = Path("out").read_text().splitlines()
    assert first == f"labels {header}"
    assert [line.split()[0] for line in lines] == re.findall(r"(?m)^\S+", text * 5)


@pytest.mark.parametrize(
    ("main", "words", "message"),
    [
        (train, "-s 5 train", "-s needs a whole number from 0 to 4"),
        (train, "-c 0 train", "-c needs a finite number above 0"),
        (train, "-v 1 train", "-v needs a whole number of at least 2"),
        (train, "-s 1 -n 1 train", "specified nu is infeasible"),
        (train, "-s 1 -n 1 train", "of classes. Lower -n."),
        (train, "-t 4 train", "train, line 1: with -t 4"),
        (train, "reals", "reals, line 2: the class 1.5"),
        (train, "train train", "would destroy an input"),
        (train, "train absent/model", "does not exist"),
        (predict, "-b 1 train model out", "has no probabilities"),
        (predict, "train train out", "train, line 1"),
        (predict, "train model model", "would destroy an input"),
    ],
)
def test_mistakes_are_explained(main, words, message, capsys):
    Path("train").write_text("1 1:1\n1 1:2\n2 1:5\n")
    Path("reals").write_text("1 1:1\n1.5 1:2\n")
    assert train(["-q", "train", "model"]) == 0
    assert main(words.split()) == 1
    out, err = capsys.readouterr()
    assert not out and message in err


def test_the_commands_need_neither_scipy_nor_scikit_learn():
    write_data(0)
    script = (
        "import sys; sys.modules.update(scipy=None, sklearn=None);"
        "from widemargin._libsvm_tools import predict, train;"
        "sys.exit(train.main(['-q', 'train', 'm']) or predict.main(['test', 'm', 'out']))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).startswith(b"Accuracy = ")


def test_only_the_whole_file_must_allow_nu(capsys):
    X = np.random.default_rng(0).normal(size=(47, 2))
    y = np.repeat([1, 2, 3], [7, 19, 21])  # nu may be up to 0.5, and in some folds 0.45.
    io.write_svmlight(X + 4 * np.eye(3, 2)[y - 1], y, "data")
    assert train(["-s", "1", "-n", "0.49", "-v", "5", "data"]) == 0
    ours = float(re.search(r"Accuracy = ([\d.]+)%", capsys.readouterr().out)[1])
    theirs = svmutil.svm_train(*svmutil.svm_read_problem("data"), "-q -s 1 -n 0.49 -v 5")
    assert ours > 90 and theirs > 60
    assert train(["-s", "1", "-n", "0.51", "-v", "5", "data"]) == 1


def test_the_laplace_scale_of_huge_errors_is_their_mean_size():
    assert laplace_scale(np.array([1.5e308, -1.7e308])) == pytest.approx(1.6e308)
