import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from widemargin._libsvm_tools.scale import main
from widemargin.io import write_svmlight


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").write_text("1 1:2 2:7 3:-4\n0.1 1:3 2:7\n3 1:8 2:7 3:4 2000000000:1\n")


def test_scaling_saves_and_restores(capsys):
    assert main(["-l", "5", "-l", "-1", "-save", "ranges", "data"]) == 0
    assert capsys.readouterr().out == (
        "1 1:-1 3:-1 2000000000:-1 \n"
        "0.10000000000000001 1:-0.666667 2000000000:-1 \n"
        "3 1:1 3:1 2000000000:1 \n"
    )
    assert Path("ranges").read_text() == "x\n-1 1\n1 2 8\n3 -4 4\n2000000000 0 1\n"
    Path("test").write_text("1 1:14 4:1\n2 3:2\n")
    assert main(["-l", "0", "-r", "ranges", "test"]) == 0
    out, err = capsys.readouterr()
    assert out == "1 1:3 2000000000:-1 \n2 1:-1.66667 3:0.5 2000000000:-1 \n"
    assert "1 feature(s) have no range in ranges and are left out: 4" in err


def test_constant_features_leave_only_labels(capsys):
    Path("data").write_text("2 1:5\n4 1:5\n")
    assert main(["-y", "0", "1", "data"]) == 0
    out, err = capsys.readouterr()
    assert out == "0 \n1 \n" and "no feature is left" in err and "with -r" in err


def test_ranges_of_other_features_are_pointed_out(capsys):
    Path("ranges").write_text("x\n-1 1\n9 0 1\n")
    Path("row").write_text("1 1:5\n")
    assert main(["-r", "ranges", "row"]) == 0
    assert "no feature is left" in capsys.readouterr().err


# Debian's build rounds the limits to single precision, so these are exact in it.
@pytest.mark.skipif(not shutil.which("svm-scale"), reason="needs LIBSVM's commands")
@pytest.mark.parametrize("flags", ["", "-l 0", "-l -0.375 -u 7", "-l -2 -u 0 -y 0.25 3"])
def test_bytes_equal_those_of_svm_scale(flags, capsys):
    rng = np.random.default_rng(0)
    for name, rows in (("train", 7000), ("test", 30)):
        X = rng.normal(size=(rows, 40)) * 10.0 ** rng.integers(-7, 9, 40)
        X[:, :9], X[:, 9:20], X[:, 20] = abs(X[:, :9]), rng.integers(-1, 4, (rows, 11)), 3
        X *= rng.random(X.shape) < np.linspace(0, 2, 40)
        write_svmlight(X, rng.normal(size=rows), name)
    for step in ("-s {} train", "-r {} test"):
        expected = subprocess.check_output(f"svm-scale {flags} {step.format('theirs')}".split())
        assert main(f"{flags} {step.format('ours')}".split()) == 0
        assert capsys.readouterr().out.encode() == expected
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-l 1 data", "not below the upper limit"),
        ("-y 1 0 data", "not below the upper limit"),
        ("-l one data", "-l needs a finite number, but got 'one'"),
        ("-y 1", "-y needs 2 value(s)"),
        ("-z data", "-z is not an option"),
        ("data -l 0", "options must come first"),
        ("-l 0", "expected data_file"),
        ("-s a -r b data", "give only one"),
        ("-s data data", "would destroy an input"),
        ("absent", "absent: No such file"),
        ("-r data data", "data, line 1"),
    ],
)
def test_mistakes_get_one_line_and_status_1(words, message, capsys):
    assert main(words.split()) == 1
    out, err = capsys.readouterr()
    assert not out and message in err and err.count("\n") == 1


def test_usage_goes_to_standard_output(capsys):
    assert (main([]), main(["--help"])) == (1, 0)
    assert capsys.readouterr().out.count("Usage: widemargin-svm-scale") == 2


def test_the_command_reads_a_pipe_and_needs_neither_scipy_nor_scikit_learn():
    script = (
        "import sys; sys.modules.update(scipy=None, sklearn=None);"
        "from widemargin._libsvm_tools.scale import main; sys.exit(main())"
    )
    output = subprocess.check_output([sys.executable, "-c", script, "-"], input=b"1 1:3\n2 1:5\n")
    assert output == b"1 1:-1 \n2 1:1 \n"
