"""The parts of the kernel solver that only larger problems reach."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

import widemargin as wm
from tests.kernel_oracle import data_for
from widemargin._gram.tiled import TiledGram
from widemargin._solvers.smo.conjugate import ConjugateSteps
from widemargin._solvers.smo.selection import REFUSALS, Selector
from widemargin._solvers.smo.state import State
from widemargin._solvers.smo.stepper import Stepper


def assert_verified(model, X, y):
    checked = wm.verify(model, X, y)
    assert (model.certificate_.status, checked.status) == ("optimal", "optimal")
    assert model.certificate_.kkt_violation == pytest.approx(checked.kkt_violation, abs=1e-8)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_start_from_a_sample_reaches_the_optimum(name, fit_intercept):
    X, y = data_for(name, 6000, gap=2.5)
    assert_verified(getattr(wm, name)(C=5, fit_intercept=fit_intercept).fit(X, y), X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_tolerance_in_the_units_of_large_targets_still_bounds_the_gap(kernel):
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = 1e5 * X[:, 0]
    model = wm.SVR(kernel=kernel, C=1e9, epsilon=1e4, tol=1e-3 * y.std()).fit(X, y)
    assert wm.verify(model, X, y).relative_gap <= 0.01


def test_a_class_too_rare_for_a_sample():
    X, _ = data_for("SVC", 8000)
    y = np.argsort(np.argsort(X[:, 0])) < 3
    assert_verified(wm.SVC(C=100).fit(X, y), X, y)


def test_shrinking_saves_kernel_values(monkeypatch):
    counts, apply = [], TiledGram.apply

    def counted(self, targets, sources, *rest):
        counts[-1] += len(targets) * len(sources)
        return apply(self, targets, sources, *rest)

    monkeypatch.setattr(TiledGram, "apply", counted)
    X, y = data_for("SVC", 12_000, gap=2.5)
    for shrinking in (True, False):
        counts.append(0)
        model = wm.SVC(C=30, gamma=1.0, shrinking=shrinking).fit(X, y)
    shrunk, whole = np.array(counts) / (len(X) * len(model.support_))  # In passes.
    assert shrunk < 0.8 * whole
    assert whole < 20


@pytest.mark.parametrize(("width", "pays"), [(4, True), (80, False)])
def test_working_sets_are_neighbourhoods_only_where_rows_have_close_neighbours(
    monkeypatch, width, pays
):
    found, look = [], Selector._neighbourhood

    def recorded(*arguments):
        near = look(*arguments)
        found.append(near.is_close() or near.is_apart())
        return near

    monkeypatch.setattr(Selector, "_neighbourhood", recorded)
    X, y = data_for("SVR", 2600, width=width)
    assert_verified(wm.SVR(C=10, gamma=4 / width, epsilon=0.01).fit(X, y), X, y)
    taken = sum(found)
    assert taken > len(found) / 2 if pays else (taken, len(found)) == (0, REFUSALS)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("name", "width"), [("SVC", 40), ("SVC", 150), ("SVR", 150)])
def test_many_free_rows_far_apart_are_stepped_on_at_once(monkeypatch, name, width, fit_intercept):
    sizes, step = [], Stepper.step_all

    def recorded(self, state, goal):
        sizes.append(len(state))
        step(self, state, goal)

    monkeypatch.setattr(Stepper, "step_all", recorded)
    X, y = data_for(name, 2000, width=width, gap=0.5)
    model = getattr(wm, name)(C=10, gamma=2 / width, fit_intercept=fit_intercept)
    assert_verified(model.fit(X, y), X, y)
    assert max(sizes) >= len(X)


@pytest.mark.parametrize("constraints", [1, 2])
def test_kkt_slack_follows_its_definition(instruction_set, constraints):
    rng, n = np.random.default_rng(0), 37
    group, gradient = rng.integers(2, size=n), rng.normal(size=n)
    bound = (1 - 2 * group) * rng.choice([0.0, 1.0, 2.0], n)
    x, group = bound * rng.choice([0.0, 0.4, 1.0], n), group * (constraints - 1)
    low, high = np.array([-0.3, 0.1]), np.array([0.2, 0.7])
    expected = np.minimum(
        np.where(x < np.maximum(bound, 0), gradient - high[group], np.inf),
        np.where(x > np.minimum(bound, 0), low[group] - gradient, np.inf),
    )
    found = State(np.arange(n), gradient, bound, constraints, x, gradient).kkt_slack(low, high)
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["SVC", "NuSVR"])
def test_steps_along_recent_moves_keep_the_gradient_true(monkeypatch, name):
    taken, attempt = [], ConjugateSteps._try

    def recorded(*arguments):
        taken.append(attempt(*arguments))
        return taken[-1]

    monkeypatch.setattr(ConjugateSteps, "_try", recorded)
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
