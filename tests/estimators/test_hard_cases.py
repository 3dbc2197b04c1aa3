"""Problems on which a pairwise solver stalls end at the optimum, or say why not."""

from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from tests.kernel_oracle import data_for, gram, overlapping
from widemargin._solvers.linear.rounds import Rounds


@pytest.mark.parametrize(
    "params",
    [
        {"C": 1e6},
        {"C": 1e9},
        {"kernel": "linear", "C": 1e3},
        {"kernel": "poly", "C": 1e5},
        {"kernel": "poly", "degree": 2, "gamma": 1e-2},
        {"gamma": 1.0, "C": 10},
    ],
    ids=str,
)
def test_raw_units(params):
    X, y = load_breast_cancer(return_X_y=True)
    model = wm.SVC(**params).fit(X, y)
    assert model.certificate_.status == wm.verify(model, X, y).status == "optimal"


@pytest.mark.parametrize("name", ["SVC", "SVR", "NuSVR"])
@pytest.mark.parametrize("n", [100, 1500])
def test_polynomial_on_uncentred_rows_with_duplicates(name, n):
    X, y = data_for(name, n, width=2)
    X, y = np.vstack([X, X[:40]]) + 20, np.r_[y, y[1:41]]
    model = getattr(wm, name)(kernel="poly", gamma=0.1, C=10).fit(X, y)
    assert model.certificate_.status == wm.verify(model, X, y).status == "optimal"


def test_a_nu_below_the_overlap_needs_float64_throughout():
    X, y = data_for("NuSVC", 850)
    assert wm.verify(wm.NuSVC().fit(X, y), X, y).status == "optimal"


@pytest.mark.filterwarnings("ignore:.*constant")
def test_rows_of_zeros():
    X, y = sp.csr_matrix((40, 6)), np.arange(40) % 2
    assert wm.SVC(kernel="poly").fit(X, y).certificate_.primal == 40


@pytest.mark.parametrize("C", [1e10, 1e15, 1e30])
def test_any_huge_c_on_separable_rows(C):
    X, y = data_for("SVC", 300, width=20)
    model = wm.SVC(C=C).fit(X, y)
    assert model.certificate_.status == wm.verify(model, X, y).status == "optimal"


def test_huge_c_on_overlapping_points():
    X = np.arange(4.0)[:, None]
    model = wm.SVC(kernel="linear", C=1e10).fit(X, [0, 1, 0, 1])
    assert_allclose(model.decision_function(X), [-1, -1 / 3, 1 / 3, 1], atol=1e-4)


def test_a_linear_machine_far_from_the_origin():
    X = np.arange(4.0)[:, None] + 1.7e9
    model = wm.SVC(kernel="linear", C=1e6).fit(X, [0, 0, 1, 1])
    assert_allclose(model.decision_function(X), [-3, -1, 1, 3], atol=1e-5)


@pytest.mark.parametrize("n", [80, 900])
@pytest.mark.parametrize(
    "params", [{"tol": 1e-20}, {"kernel": "poly", "gamma": 1e4, "C": 1e9}], ids=str
)
def test_what_float64_cannot_resolve_is_reported(n, params):
    X, y = data_for("SVC", n)
    with pytest.warns(ConvergenceWarning, match="Rounding.*StandardScaler"):
        assert wm.SVC(**params).fit(X, y).certificate_.status == "precision"


def test_negative_curvature_in_a_given_kernel_is_reported():
    X, y = data_for("SVC", 80)
    K = gram(X, X, "sigmoid", gamma=2.0, coef0=1.0)
    assert wm.SVC(kernel="precomputed").fit(K, y).certificate_.status == "indefinite"
    sound = wm.SVC(kernel="precomputed").fit(gram(X, X), y).certificate_
    assert sound.status == "optimal"
    assert "assuming that the kernel is positive semidefinite" in str(sound)


@pytest.mark.parametrize("nu", [1e-5, 0.01, 0.1, 0.5])
@pytest.mark.parametrize("n", [30, 1200])
def test_one_class_rejects_at_most_nu(nu, n):
    X, _ = data_for("OneClassSVM", n)
    assert np.mean(wm.OneClassSVM(nu=nu).fit(X).predict(X) == -1) <= nu


def test_an_infeasible_nu_is_refused_with_the_range():
    X, _ = data_for("NuSVC", 40)
    with pytest.raises(ValueError, match=r"infeasible.*\(0, 0\.2\]"):
        wm.NuSVC(nu=0.3).fit(X, np.arange(40) < 4)


@pytest.mark.parametrize("n", [40, 1000])
def test_a_zero_solution_warns_and_gives_no_noise(n):
    X, y, _ = overlapping(n, gap=0.1)
    with pytest.warns(UserWarning, match="nu=0.1 the solution is w = 0"):
        model = wm.NuSVC(nu=0.1, kernel="linear").fit(X, y)
    assert np.ptp(model.decision_function(X)) == 0


def test_a_zero_margin_under_an_indefinite_kernel_is_not_called_stationary():
    X, y = np.array([[-2.0], [0], [-1], [0], [-1]]), [0, 1, 0, 0, 1]
    with pytest.warns(UserWarning, match="no boundary"):
        model = wm.NuSVC(nu=0.4865, kernel="sigmoid", gamma=0.09, coef0=1.0).fit(X, y)
    assert model.certificate_.status == "precision"


def test_a_constant_model_warns():
    X, y, t = overlapping(40)
    with pytest.warns(UserWarning, match="constant.*epsilon"):
        assert np.ptp(wm.SVR().fit(X, t / 1000).predict(X)) == 0
    with pytest.warns(UserWarning, match="constant"):
        wm.SVC(gamma=0).fit(X, y)
    with pytest.warns(UserWarning, match="constant"):
        wm.SVC().fit(np.ones_like(X), y)


def test_regression_at_infinite_c_fits_the_tube_or_says_that_it_cannot():
    X, _, t = overlapping(40)
    model = wm.SVR(C=np.inf, gamma=1.0).fit(X, t)
    assert np.abs(model.predict(X) - t).max() == pytest.approx(0.1)
    assert wm.verify(model, X, t).status == "optimal"
    with pytest.raises(ValueError, match="finite C"):
        wm.SVR(C=np.inf, kernel="linear").fit(X, t)


# Huge, nearly equal rows beside small ones: rounding lets a solver gain a little in every round.
CRAWLS = {
    "rounds that undo each other": (
        {},
        [
            [0, 9.99999999999992e19, 0.2],
            [0, 1e20, 0],
            [0, 0, 0],
            [0, 9.999999999991988e19, 0.5],
            [0, 1e21, 0],
            [0, 1e20, 0],
            [-1, 3, 0],
        ],
        [0, 1, 2, 3, 1, 1, 1],
    ),
    "moves that a large multiplier absorbs": (
        {"loss": "squared_hinge"},
        [
            [1.21e20, 0.9],
            [1e20, 0],
            [0, 1.2],
            [1e20, 0],
            [9.999999999999998e19, 0],
            [0, 0],
            [0, -1],
        ],
        [0, 1, 2, 3, 0, 1, 2],
    ),
}


@pytest.mark.parametrize("params, X, y", CRAWLS.values(), ids=list(CRAWLS))
def test_gains_that_come_from_rounding_do_not_keep_a_fit_going(params, X, y):
    with pytest.warns(ConvergenceWarning):
        model = wm.SVC(kernel="linear", max_iter=30_000, **params).fit(X, y)
    assert model.n_iter_.max() < 30_000 and model.certificate_.status == "precision"


def test_nor_do_they_keep_newtons_method_going():
    huge = 1e16 + np.array([4, -6, 58, 0, -4, 0, 1.8008956632858348e16, 6])
    small = [0.3776588992644859, 0, -0.5037388839609831, 0.29491806866474213]
    X, y = np.insert(huge, [1, 3, 4, 6], small).reshape(-1, 1), np.arange(12) % 3
    model = wm.SVC(kernel="linear", fit_intercept=False, max_iter=30_000)
    with (
        mock.patch.object(Rounds, "judge", autospec=True, side_effect=Rounds.judge) as judge,
        pytest.warns(ConvergenceWarning),
    ):
        assert model.fit(X, y).certificate_.status == "precision"
    assert 0 < judge.call_count < 30_000
