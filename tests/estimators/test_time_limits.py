"""Each stage of a fit heeds max_time. Work is counted, so the machine's speed plays no part."""

import itertools
import time

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from widemargin._fit import placement
from widemargin._gram.tiled import TiledGram
from widemargin._solvers.smo import decomposition
from widemargin._tuning import explore, search


def rows(n, width=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, width))
    return X, X[:, 0] + X[:, 1] ** 2 + 0.3 * rng.normal(size=n)


@pytest.fixture
def values(monkeypatch):
    """The number of kernel values in each sum."""
    counts, apply = [], TiledGram.apply

    def counted(self, targets, sources, *rest):
        counts.append(len(targets) * len(sources))
        return apply(self, targets, sources, *rest)

    monkeypatch.setattr(TiledGram, "apply", counted)
    return counts


@pytest.mark.parametrize("name", ["NuSVC", "OneClassSVM", "NuSVR"])
def test_a_nu_fit_without_time_for_its_start_is_made_on_a_sample(monkeypatch, values, name):
    monkeypatch.setattr(decomposition, "FIRST_WORK", 0)
    X, y = rows(30_000)
    y = y if name == "NuSVR" else y > 1.5
    model = getattr(wm, name)(nu=0.4, max_time=0)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.fit(X, y)
    assert sum(values) < 0.3 * 0.4 * len(X) ** 2
    stated, checked = model.certificate_, wm.verify(model, X, y)
    assert (stated.status, stated.dual) == ("max_time", -np.inf)
    assert stated.primal == pytest.approx(checked.primal, rel=1e-9)
    if name == "OneClassSVM":
        assert np.mean(model.predict(X) < 0) == pytest.approx(0.4, abs=0.05)
    else:
        assert model.score(X, y) > 0.85


def test_such_a_fit_has_probabilities(monkeypatch):
    monkeypatch.setattr(decomposition, "FIRST_WORK", 0)
    X, y = rows(9000)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = wm.NuSVC(probability=True, max_time=0).fit(X, y > 1)
    assert np.mean((model.predict_proba(X)[:, 1] - (y > 1)) ** 2) < 0.08


def test_a_linear_kernel_that_is_stopped_early_beats_a_constant():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 1100))
    y = X[:, :20].sum(axis=1) + 4 * rng.normal(size=4000) > 0
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = wm.SVC(kernel="linear", max_iter=8).fit(X, y)
    assert model.score(X, y) > 0.7
    assert model.certificate_.primal == pytest.approx(wm.verify(model, X, y).primal)


@pytest.mark.parametrize("kind", [wm.NystromSVC, wm.NystromSVR])
@pytest.mark.parametrize("looks", [0, 12])
def test_landmarks_are_cut_short_and_the_status_says_so(monkeypatch, kind, looks):
    clock = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: float(next(clock)))
    monkeypatch.setattr(placement, "most_useful", None)
    X, y = rows(5000, 12)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = kind(max_time=looks, random_state=0).fit(X, y if kind is wm.NystromSVR else y > 1)
    assert model.certificate_.status == "max_time"
    assert len(model.landmarks_) < 500


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_search_too_slow_for_one_cell_scores_and_refits_roughly(monkeypatch, kernel):
    for module in explore, search:
        monkeypatch.setattr(module, "LEAST_TIME", 1e-9)
    X, y = rows(4000)
    with pytest.warns(ConvergenceWarning) as caught:
        found = wm.SVCCV(kernel=kernel, max_time=0).fit(X, y > 1)
    assert any("5 fits on folds ended short of tol (max_time)" in str(w.message) for w in caught)
    assert np.isfinite(found.cv_results_["mean_test_score"]).sum() == 1
    assert (found.certificate_.status, found.best_estimator_.max_time) == ("max_time", None)
