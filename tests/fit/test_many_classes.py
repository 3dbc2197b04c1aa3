"""Many pairs of classes, which are solved in batches on shared kernel values."""

import itertools
import pickle
import time
import tracemalloc
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from tests.kernel_oracle import gram, optimum


def blobs(sizes, width=6, gap=2.0):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return gap * rng.normal(size=(len(sizes), width))[y] + rng.normal(size=(len(y), width)), y


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("band", [1, 50, 1000])
def test_every_pair_reaches_its_own_optimum(monkeypatch, instruction_set, kernel, band):
    monkeypatch.setattr("widemargin._fit.batches._BAND_ROWS", band)
    X, y = blobs([1, 7, 40, 3, 21], gap=0.7)
    weights, options = np.arange(len(y)) % 4 + 0.5, {"kernel": kernel, "gamma": 0.2, "coef0": 1}
    parts = wm.SVC(C=3, **options).fit(X, y, weights).certificate_.parts
    for part, pair in zip(parts, itertools.combinations(range(5), 2), strict=True):
        own = np.isin(y, pair)
        best = optimum("SVC", gram(X[own], X[own], **options), y[own], weights[own], C=3)
        assert part.primal == pytest.approx(best.objective, rel=1e-7)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("cache_size", [None, 3])
def test_small_and_large_pairs_in_one_fit_agree_with_libsvm(name, form, cache_size):
    X, y = blobs([1200, 60, 1000, 90, 400, 250], gap=1.8)
    options = {"tol": 1e-6, "decision_function_shape": "ovo"}
    options |= {"nu": 0.08} if name == "NuSVC" else {}
    ours = getattr(wm, name)(cache_size=cache_size, **options).fit(form(X), y)
    expected = getattr(svm, name)(**options).fit(X, y).decision_function(X[:200])
    assert ours.certificate_.status == "optimal"
    assert_allclose(ours.decision_function(X[:200]), expected, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("sizes", [[5] * 60, [300] * 7, [1100, 1000, 30, 500]], ids=len)
def test_neither_threads_nor_probabilities_change_a_digit(sizes):
    X, y = blobs(sizes)
    plain = wm.SVC(C=5, n_threads=1).fit(X, y)
    for options in ({"n_threads": 3}, {"probability": True, "random_state": 0}):
        other = wm.SVC(C=5, **options).fit(X, y)
        assert_array_equal(other.dual_coef_, plain.dual_coef_)
        assert_array_equal(other.intercept_, plain.intercept_)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("sizes", [[300] * 10, [1300] * 4], ids=["small", "large"])
@pytest.mark.parametrize("share", [0, 0.3])
def test_max_time_leaves_a_rough_function_for_every_pair(monkeypatch, name, sizes, share):
    X, y = blobs(sizes, width=8)
    looks = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: float(next(looks)))
    model = getattr(wm, name)(n_threads=1, probability=True, random_state=0, max_time=1e9)
    best, accuracy = model.fit(X, y).certificate_, model.score(X, y)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.set_params(max_time=share * next(looks)).fit(X, y)
    assert model.certificate_.status == "max_time"
    assert model.score(X, y) > accuracy - 0.04
    assert np.mean(model.predict_proba(X).argmax(axis=1) == y) > accuracy - 0.04
    for rough, exact in zip(model.certificate_.parts, best.parts, strict=True):
        slack = 1e-9 * abs(exact.primal)
        assert rough.dual <= exact.primal + slack and exact.dual <= rough.primal + slack


def test_hundreds_of_classes_need_little_beyond_their_coefficients():
    X, y = blobs([3] * 400, width=10)
    wm.SVC().fit(X[y < 3], y[y < 3])
    tracemalloc.start()
    model = wm.SVC(n_threads=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1200 * len(model.intercept_)  # Bytes.
    assert model.certificate_.status == "optimal"
    assert_array_equal(model.predict(X[:100]), svm.SVC(tol=1e-9).fit(X, y).predict(X[:100]))


def test_a_stored_certificate_lists_every_pair():
    model = wm.SVC().fit(*blobs([4] * 12))
    restored = pickle.loads(pickle.dumps(model)).certificate_
    assert len(restored.parts) == 66
    assert restored == model.certificate_
    assert sum(part.primal for part in restored.parts) == pytest.approx(restored.primal)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
@pytest.mark.parametrize("gap", [0.3, 2])
def test_hundreds_of_classes_are_predicted_as_by_the_full_vote(kernel, gap):
    X, y = blobs([1, 2, 3] * 70, gap=gap)
    new = blobs([1] * 210, gap=gap)[0]
    X, new = (X @ X.T, new @ X.T) if kernel == "precomputed" else (X, new)
    model = wm.SVC(kernel=kernel, decision_function_shape="ovo").fit(X, y)
    (earlier, later), scores = np.triu_indices(210, 1), model.decision_function(new)
    votes = [np.bincount(np.where(row > 0, earlier, later), minlength=210) for row in scores]
    assert_array_equal(model.predict(new), np.argmax(votes, axis=1))


def test_the_parts_of_a_certificate_are_stored_as_one_array(tmp_path):
    model = wm.SVC().fit(*blobs([2] * 100))
    wm.save(model, tmp_path / "model.wm")
    with zipfile.ZipFile(tmp_path / "model.wm") as archive:
        assert max(x.file_size for x in archive.filelist if x.filename.endswith("json")) < 10_000
    for other in (wm.load(tmp_path / "model.wm"), pickle.loads(pickle.dumps(model))):
        assert other.certificate_ == model.certificate_ and len(other.certificate_.parts) == 4950
