"""The loaders, against a mirror on loopback. No test reaches another host."""

import bz2
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets

from benchmarks import __main__ as command
from benchmarks import _data
from benchmarks._data import sources
from benchmarks._harness import EVERYDAY, KERNEL, LARGE, LINEAR, judges, workloads


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv(_data.VARIABLE, "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for part in "binary", "modeldata":
        (tmp_path / "mirror" / part).mkdir(parents=True)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        for host in "LIBSVM", "RDATASETS":
            monkeypatch.setattr(sources, host, f"http://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield tmp_path / "mirror"
        server.shutdown()


def serve_leukemia(mirror, n_test=34):
    X, y = sp.random(38 + n_test, 7129, 0.01, random_state=0).toarray(), np.arange(38 + n_test) % 2
    for name, rows in ("leu.bz2", slice(38)), ("leu.t.bz2", slice(38, None)):
        with bz2.open(mirror / "binary" / name, "wb") as file:
            datasets.dump_svmlight_file(X[rows], y[rows], file, zero_based=False)
    return X[:38], y[:38], X[38:], y[38:]


def test_a_set_is_fetched_once_and_its_cache_serves_as_a_folder(mirror, monkeypatch):
    served = serve_leukemia(mirror)
    cached = _data.path("leukemia.npz")
    monkeypatch.setattr(sources, "download", None)
    for folder in "", str(cached.parent):
        monkeypatch.setenv(_data.VARIABLE, folder)
        for found, expected in zip(_data.arrays("leukemia"), served, strict=True):
            assert_allclose(found, expected, rtol=1e-15)


def test_sparse_rows_stay_sparse_and_a_fifth_is_held_out(mirror):
    lines = (f"{n} {1 + n % 300}:0.5\n" for n in range(49_749))
    (mirror / "binary/w8a").write_text("".join(lines))
    X, y, X_test, y_test = _data.arrays("w8a")
    assert (X.shape, X_test.shape, X.format) == ((39_799, 300), (9950, 300), "csr")
    assert_array_equal(np.sort(np.r_[y, y_test]), np.arange(49_749))
    assert_array_equal(X_test.indices, y_test % 300)


def test_a_table_is_shuffled_with_its_labels_as_text(mirror):
    frame = pd.DataFrame(np.arange(5000)[:, None] + np.zeros(19)).add_prefix("x")
    frame.assign(churn=np.arange(5000) % 2).to_csv(mirror / "modeldata/mlc_churn.csv")
    X, y, X_test, _ = _data.table("churn")
    assert (X.shape, len(X_test), judges.are_classes(y)) == ((3333, 19), 1667, True)
    assert not X.x0.is_monotonic_increasing
    assert y.tolist() == [f"class {n % 2:.0f}" for n in X.x0]


def test_a_download_of_another_size_is_refused_and_not_kept(mirror, tmp_path):
    serve_leukemia(mirror, n_test=33)
    with pytest.raises(_data.Missing, match=r"leukemia.npz .* \(33, 7129\), where \(34, 7129\)"):
        _data.arrays("leukemia")
    assert list((tmp_path / "cache/widemargin").iterdir()) == []


def test_a_file_that_the_host_lacks_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setattr(datasets, "fetch_file", partial(datasets.fetch_file, n_retries=0))
    with pytest.raises(_data.Missing, match=r"text/heart_scale could not .*404.*--data"):
        _data.path("text/heart_scale")


def test_a_suite_without_its_data_says_so_and_leaves_the_page(tmp_path):
    options = ["--data", tmp_path, "--docs", tmp_path, "--results", tmp_path / "results.json"]
    failure = command.main(["reference", *map(str, options)])
    assert "has no file text/nist/Filip.dat. Add it, or leave out --data" in failure
    assert not (tmp_path / "benchmarks.md").exists()


def test_every_workload_has_a_source():
    for table in EVERYDAY, KERNEL, LARGE, LINEAR:
        assert {f"{workload.data}.npz" for workload in table.values()} <= set(sources.SOURCES)


def test_steps_learn_from_the_training_rows_alone(tmp_path, monkeypatch):
    X, y = np.array([[0], [2], [4], [6], [9]]), np.array([1, 1, 1, 2, 3])
    np.savez(tmp_path / "toy.npz", X=X, y=y, X_test=[[12]], y_test=[3])
    monkeypatch.setenv(_data.VARIABLE, str(tmp_path))
    steps = workloads.per_class(2), workloads.from_0_to_1, workloads.against_the_rest(2, 3)
    found = workloads.svc("toy", *steps, rows=4).load()
    assert_allclose(np.concatenate(found, axis=None), [0, 1 / 3, 1, -1, -1, 1, 2, 1])


@pytest.mark.parametrize(
    ("y", "answers", "error"),
    [
        ([1.0, 2.0], [4.0, 6.0], 12.5**0.5),
        (["a", "b", "b"], [[0.5, 0.5], [0.6, 0.4], [0.1, 0.9]], 0.5),
        (["b", "a", "c"], [[0, 1, 0], [0.5, 0.5, 0], [1, 0, 0]], 2.5 / 3),
    ],
)
def test_the_error_of_a_table_suits_its_targets(y, answers, error):
    assert judges.table_error(np.array(y), np.array(answers)) == pytest.approx(error)
