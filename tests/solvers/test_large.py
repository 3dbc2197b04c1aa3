"""The parts of the kernel solver that only larger problems reach."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

import widemargin as wm
from tests.kernel_oracle import data_for
from widemargin._solvers.momentum import Momentum
from widemargin.kernels._operators.tiled import TiledOperator


def assert_verified(model, X, y):
    checked = wm.verify(model, X, y)
    assert (model.certificate_.status, checked.status) == ("optimal", "optimal")
    assert model.certificate_.kkt_violation == pytest.approx(checked.kkt_violation, abs=1e-8)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_start_from_a_sample_reaches_the_optimum(name, fit_intercept):
    X, y = data_for(name, 6000, gap=2.5)
    assert_verified(getattr(wm, name)(C=5, fit_intercept=fit_intercept).fit(X, y), X, y)


def test_a_class_too_rare_for_a_sample():
    X, _ = data_for("SVC", 8000)
    y = np.argsort(np.argsort(X[:, 0])) < 3
    assert_verified(wm.SVC(C=100).fit(X, y), X, y)


def test_shrinking_saves_kernel_values(monkeypatch):
    counts, apply = [], TiledOperator.apply

    def counted(self, targets, sources, *rest):
        counts[-1] += len(targets) * len(sources)
        return apply(self, targets, sources, *rest)

    monkeypatch.setattr(TiledOperator, "apply", counted)
    X, y = data_for("SVC", 12_000, gap=2.5)
    for shrinking in (True, False):
        counts.append(0)
        wm.SVC(C=30, gamma=1.0, shrinking=shrinking).fit(X, y)
    assert counts[0] < counts[1] / 2


@pytest.mark.parametrize("name", ["SVC", "NuSVR"])
def test_steps_along_recent_moves_keep_the_gradient_true(monkeypatch, name):
    taken, attempt = [], Momentum._try

    def recorded(*arguments):
        taken.append(attempt(*arguments))
        return taken[-1]

    monkeypatch.setattr(Momentum, "_try", recorded)
    X, y = data_for(name, 3000, width=8, gap=0.5)
    # At a larger nu the tube closes, and the certificate then overstates the model's violation.
    params = {"nu": 0.2} if name == "NuSVR" else {}
    assert_verified(getattr(wm, name)(C=100, gamma=0.15, **params).fit(X, y), X, y)
    assert any(taken)


@pytest.mark.parametrize("cache_size", [None, 2])
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_text_like_rows(name, cache_size):
    rng = np.random.default_rng(0)
    X = sp.csr_matrix(1.0 * (rng.random((1500, 4000)) < 12 / np.arange(1, 4001)))
    y = np.sign(X @ rng.normal(size=4000))
    assert_verified(getattr(wm, name)(C=10, cache_size=cache_size).fit(X, y), X, y)


def test_memory_mapped_float32_rows_are_not_copied(tmp_path):
    X, y = data_for("SVC", 20_000, width=80, gap=12)
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = wm.SVC(cache_size=1).fit(mapped[:100], y[:100])
    tracemalloc.start()
    model.fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
    assert_verified(model, mapped, y)
