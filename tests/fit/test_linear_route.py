"""The linear kernel on the linear solvers, against the same problem on the kernel solver."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from tests.kernel_oracle import data_for, scores_of
from widemargin import SVC, SVR, LinearSVC, c_from_lambda, verify


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kind", [SVC, SVR])
def test_both_solvers_give_one_model(kind, fit_intercept, form):
    X, y = data_for(kind.__name__, 1600, width=5, classes=3)
    X, weights = X + np.array([30, 0, 0, 0, 0]), np.arange(1600) % 4
    options = {"fit_intercept": fit_intercept, "tol": 1e-6}
    model = kind(kernel="linear", **options).fit(form(X), y, sample_weight=weights)
    other = kind(kernel="precomputed", **options).fit(X @ X.T, y, sample_weight=weights)
    assert np.max(model.n_iter_) < 100 < np.max(other.n_iter_)
    assert_allclose(scores_of(model, form(X)), scores_of(other, X @ X.T), atol=1e-4)
    checked = verify(model, form(X), y, weights)
    assert checked.status == model.certificate_.status == "optimal"
    assert checked.primal == pytest.approx(model.certificate_.primal, rel=1e-7)


@pytest.mark.parametrize("C", [1e-4, 1, 1e3])
def test_raw_units(C):
    X, y = load_breast_cancer(return_X_y=True)
    model = SVC(kernel="linear", C=C).fit(X, y)
    assert verify(model, X, y).status == model.certificate_.status == "optimal"


def test_w_is_right_even_where_the_multipliers_cannot_show_it():
    X, y = data_for("SVC", 400)
    X = X * [1, 1, 1e8]
    with pytest.warns(ConvergenceWarning, match="Rounding"):
        model = SVC(kernel="linear").fit(X, y)
    best = SVC(kernel="linear", tol=1e-6).fit(X / [1, 1, 1e6], y)
    assert_allclose(model.coef_ * [1, 1, 1e6], best.coef_, rtol=0.02)


def test_limits_warm_starts_and_probabilities():
    X, y = data_for("SVC", 600)
    model = SVC(kernel="linear", max_iter=1, warm_start=True, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(X, y)
    assert verify(model, X, y).primal == pytest.approx(model.certificate_.primal)
    model.set_params(max_iter=-1, probability=True).fit(X, y)
    other = clone(model).set_params(kernel="precomputed").fit(X @ X.T, y)
    assert_allclose(model.predict_proba(X), other.predict_proba(X @ X.T), atol=0.01)
    textbook = LinearSVC(loss="hinge", penalize_intercept=False).fit(X, y)
    assert model.certificate_.primal == pytest.approx(textbook.certificate_.primal, rel=1e-3)


def test_the_lambda_form_pairs_with_svc():
    X, y = data_for("SVC", 400)
    model = SVC(kernel="linear", C=c_from_lambda(0.02, len(y))).fit(X, y)
    hinge = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
    objective = 0.02 * (model.coef_**2).sum() + hinge.mean()
    assert objective == pytest.approx(2 * 0.02 * model.certificate_.primal)
