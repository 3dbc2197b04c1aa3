"""A write that runs out of space names the file, keeps the old one and leaves no draft."""

import errno
import os
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest import mock

import pytest

import widemargin as wm
from tests.kernel_oracle import overlapping
from tests.strain.children import posix

resource = pytest.importorskip("resource")
pytestmark = posix

X, Y, _ = overlapping(40)


@cache
def model():
    return wm.SVC().fit(X, Y)


@contextmanager
def full_disk():
    """Let every write to a regular file fail after its first bytes, as the last free block does."""
    earlier = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Neither the list of fonts nor the bytecode of a late import may be cached half written.
    import_module("matplotlib.font_manager")
    with mock.patch("sys.dont_write_bytecode", True):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, earlier[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, earlier)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


WRITERS = {
    "model.wm": lambda path: wm.save(model(), path),
    "rows.svm": lambda path: wm.io.write_svmlight(X, Y, path),
    "rows.svm.gz": lambda path: wm.io.write_svmlight(X, Y, path),
    "libsvm.model": lambda path: wm.io.write_libsvm_model(model(), path),
    "model.onnx": lambda path: wm.io.to_onnx(model(), path),
    "report.html": lambda path: wm.plot.report(model(), X, Y, path=path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_function(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text("old")
    with pytest.raises(OSError) as caught, full_disk():
        WRITERS[name](name)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, name)
    assert contents() == {name: b"old"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_device():
    with pytest.raises(OSError) as caught:
        wm.save(model(), "/dev/full")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, "/dev/full")


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ("_cli.main", "train rows.svm -C 1 --gamma 1 -o out"),
        ("_cli.main", "predict model.wm rows.svm -o out"),
        ("_cli.main", "convert model.wm out --to libsvm"),
        ("_libsvm_tools.train", "-q rows.svm out"),
        ("_libsvm_tools.predict", "rows.svm libsvm.model out"),
        ("_libsvm_tools.scale", "-s out rows.svm"),
    ],
)
def test_a_command(tool, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main = import_module(f"widemargin.{tool}").main
    for name in ("rows.svm", "libsvm.model"):
        WRITERS[name](name)
    if "model.wm" in words:
        assert main(["train", "rows.svm", "-C", "1", "--gamma", "1", "--no-scale"]) == 0
    Path("out").write_text("old")
    before = contents()
    with full_disk():
        status = main(words.split())
    assert status == 1 and f"out: {os.strerror(errno.EFBIG)}." in capsys.readouterr().err
    assert contents() == before
