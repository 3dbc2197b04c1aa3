import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import widemargin as wm
from tests.kernel_oracle import data_for, overlapping
from widemargin._data import as_rows
from widemargin._data.ragged import Ragged
from widemargin._fit.calibration import fit_sigmoids, held_out_scores
from widemargin._formulations.c_svc import CSvc
from widemargin._formulations.tasks import Tasks
from widemargin._model.probabilities import probabilities
from widemargin._solvers.control import Settings


def test_each_sigmoid_recovers_the_one_that_made_its_labels():
    rng, each = np.random.default_rng(0), Ragged.of(np.arange(100_000), [40_000, 60_000])
    centres, slopes, offsets = np.array([[50, -3], [2, 0.7], [-1, 0.5]])
    z = rng.normal(size=100_000)
    positive = rng.random(100_000) < expit(each.spread(slopes) * z + each.spread(offsets))
    tasks = Tasks(each, 2.0 * positive - 1, np.ones(100_000))
    slope, offset = fit_sigmoids(tasks, z + each.spread(centres)).T
    assert_allclose([slope, centres * slope + offset], [slopes, offsets], atol=0.06)


def test_coupling_recovers_consistent_probabilities():
    p = np.random.default_rng(0).dirichlet(np.ones(5), 20).T
    earlier, later = np.triu_indices(5, 1)
    logits = np.log(p[later] / p[earlier])
    assert_allclose(probabilities(logits, np.tile([1.0, 0.0], (10, 1)), 5), p, atol=1e-9)


def test_held_out_scores_are_those_of_separate_fits(monkeypatch):
    monkeypatch.setattr("widemargin._fit.calibration._FOLD_TOL", 0)
    X, y = data_for("SVC", 900)
    task, folds = Tasks(Ragged.of(np.arange(900)), 2.0 * y - 1, np.ones(900)), np.arange(900) % 5
    gram, settings = wm.kernels.RBF(0.5)._gram(as_rows(X)), Settings(tol=1e-6, budget=0)
    whole = CSvc(2.0).solve(task, gram, settings, None)
    model = wm.SVC(C=2, gamma=0.5, tol=1e-6)
    expected = cross_val_predict(model, X, y, cv=PredefinedSplit(folds), method="decision_function")
    scores = held_out_scores(CSvc(2.0), task, gram, settings, folds, whole)
    assert_allclose(scores, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("n", [2, 5, 10, 40])
def test_a_higher_score_never_gives_a_lower_probability(name, n):
    for seed in range(8):
        X, y, _ = overlapping(n, seed=seed, gap=0.3)
        model = getattr(wm, name)(probability=True, random_state=0).fit(X, y)
        p = model.predict_proba(X)[np.argsort(model.decision_function(X)), 1]
        assert np.diff(p).min() >= -1e-15


def test_class_weights_do_not_bias_the_probabilities():
    X, y = data_for("SVC", 1200, gap=0.7)
    model = wm.SVC(probability=True, class_weight={1: 5}, random_state=0).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.5, abs=0.02)
    expected = 1 / (1 + np.exp(-model.probA_ * model.decision_function(X) + model.probB_))
    assert_allclose(model.predict_proba(X)[:, 0], expected)


def test_probabilities_are_repeatable_and_leave_the_model_alone():
    X, y = data_for("SVC", 600, classes=4, gap=3)
    a, b = (wm.SVC(probability=True, random_state=3).fit(X, y) for _ in range(2))
    assert_array_equal(a.predict_proba(X), b.predict_proba(X))
    assert_allclose(a.predict_proba(X).sum(axis=1), 1)
    assert_array_equal(a.dual_coef_, wm.SVC().fit(X, y).dual_coef_)
    assert not hasattr(wm.SVC(probability="deprecated"), "predict_proba")
