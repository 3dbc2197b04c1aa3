"""Do a new user's first jobs with whichever widemargin this Python finds.

It needs nothing but the package's own dependencies, so it can try any install on any platform.
"""

import argparse
import importlib.metadata
import platform
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn import datasets, preprocessing, svm

import widemargin as wm
from widemargin import _runtime

WINE = datasets.load_wine()
X, y = preprocessing.scale(WINE.data), WINE.target


def fit_and_reload(folder):
    """Each kind of solver and storage gives scikit-learn's answers, before and after saving."""
    for name, rows, targets in [
        ("SVC", X, y),
        ("SVC", X.astype(np.float32), y),
        ("NuSVC", scipy.sparse.csr_matrix(X), y),
        ("SVR", X[:, 1:], X[:, 0]),
        ("LinearSVC", X, y),
    ]:
        model = getattr(wm, name)().fit(rows, targets)
        assert model.certificate_.status == "optimal", f"{name}: {model.certificate_}"
        expected = getattr(svm, name)(tol=1e-6).fit(rows, targets).predict(rows)
        np.testing.assert_allclose(model.predict(rows), expected, atol=0.01, err_msg=name)
        wm.save(model, folder / "model.wm")
        reloaded = wm.load(folder / "model.wm")
        np.testing.assert_array_equal(reloaded.predict(rows), model.predict(rows))


def command(folder, line):
    name, *words = line.split()
    program = Path(sysconfig.get_path("scripts"), name)
    return subprocess.run([program, *words], cwd=folder, capture_output=True, text=True)


def output_of(folder, line):
    result = command(folder, line)
    assert result.returncode == 0, f"{line}: {result.stderr}"
    return result.stdout


def use_libsvm_commands(folder):
    datasets.dump_svmlight_file(WINE.data, y, str(folder / "raw.txt"), zero_based=False)
    (folder / "wine.txt").write_text(output_of(folder, "widemargin-svm-scale raw.txt"))
    output_of(folder, "widemargin-svm-train -c 8 -g 0.5 wine.txt wine.model")
    output_of(folder, "widemargin-svm-predict wine.txt wine.model answers.txt")
    scaled = preprocessing.minmax_scale(WINE.data, (-1, 1))
    expected = svm.SVC(C=8, gamma=0.5).fit(scaled, y).predict(scaled)
    np.testing.assert_array_equal(np.loadtxt(folder / "answers.txt"), expected)


def write_table(folder):
    rows = [f"{a},{b},{kind}" for a, b, kind in zip(*WINE.data[:, [0, 6]].T, y, strict=True)]
    (folder / "wine.csv").write_text("\n".join(["alcohol,flavanoids,kind", *rows]))


def use_extras(folder):
    import dask.array
    import distributed
    import onnx.reference

    import widemargin.dask
    from widemargin.io import to_onnx

    output_of(folder, "widemargin train wine.csv --target kind -o wine.wm --report wine.html")
    assert "flavanoids" in (folder / "wine.html").read_text(encoding="utf-8")
    _, *lines = output_of(folder, "widemargin predict wine.wm wine.csv").splitlines()
    assert np.mean(np.array(lines, int) == y) > 0.85

    model = wm.SVR().fit(X[:, 1:], X[:, 0])
    (exported,) = onnx.reference.ReferenceEvaluator(to_onnx(model)).run(None, {"X": X[:, 1:]})
    np.testing.assert_allclose(exported.ravel(), model.predict(X[:, 1:]), atol=1e-5)

    with distributed.Client(n_workers=2, processes=False, dashboard_address=None):
        spread = widemargin.dask.fit(wm.SVC(), dask.array.from_array(X, (60, -1)), y)
    np.testing.assert_array_equal(spread.predict(X), wm.SVC().fit(X, y).predict(X))


def miss_extras(folder):
    """Each feature that needs an extra says which."""
    from widemargin import io, plot

    model = wm.SVC().fit(X[:, :2], y)
    for extra, feature in [
        ("cli", lambda: io.read_table(folder / "wine.csv")),
        ("dask", lambda: __import__("widemargin.dask")),
        ("onnx", lambda: io.to_onnx(model)),
        ("plot", lambda: plot.boundary(model, X[:, :2], y)),
        ("plot", lambda: plot.report(model, X[:, :2], y, path=folder / "report.html")),
    ]:
        with np.testing.assert_raises_regex(ImportError, rf"pip install .*\[{extra}\]"):
            feature()
    result = command(folder, "widemargin train wine.csv --target kind")
    assert result.returncode == 1 and "[cli]" in result.stderr, result.stderr
    assert "Traceback" not in result.stderr, result.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--extras", choices=["none", "all"], help="what pip installed; without it, only fit"
    )
    extras = parser.parse_args().extras
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fit_and_reload(folder)
        if extras:
            assert importlib.metadata.version("widemargin") == wm.__version__
            use_libsvm_commands(folder)
            write_table(folder)
            (use_extras if extras == "all" else miss_extras)(folder)
    print(
        f"Worked: {Path(wm.__file__).parent} on Python {sys.version.split()[0]}, "
        f"{platform.system()} {platform.machine()} ({_runtime.INSTRUCTION_SET}), extras: {extras}"
    )


if __name__ == "__main__":
    main()
