"""Kinds of awkward problem on which a fit once went wrong."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from checks.sweep.judge import Outcome, judge
from checks.sweep.problems import Problem
from tests.kernel_oracle import data_for, overlapping


def outcome(model, X, y):
    return judge(Problem(model.fit(X, y), X, y, np.ones(len(y)))).outcome


@pytest.mark.parametrize(
    "model",
    [
        wm.LinearSVC(loss="hinge", C=1e15, penalize_intercept=False),
        wm.NystromSVC(C=1e7, gamma=1.0),
    ],
)
def test_a_dear_hinge_moves_on_when_every_multiplier_is_at_its_bound(model):
    model.fit(np.zeros((4, 1)), [1, 1, 1, 0])
    assert model.certificate_.primal == pytest.approx(2 * model.C)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_penalised_intercept_on_columns_far_from_zero(loss):
    X, y, _ = overlapping(40)
    assert outcome(wm.LinearSVC(loss=loss), X + 1e9, y) is Outcome.CONFIRMED


@pytest.mark.parametrize(
    "model", [wm.LinearSVR(penalize_intercept=False), wm.SVR(kernel="linear")], ids=repr
)
@pytest.mark.filterwarnings("ignore:.*only predict a constant")
def test_a_tube_that_holds_every_target_has_an_objective_of_zero(model):
    X, _, y = overlapping(300)
    y = np.exp(y)
    model.set_params(epsilon=0.51 * np.ptp(y)).fit(X, y)
    assert not model.coef_.any() and model.certificate_.primal == 0
    assert model.intercept_[0] == pytest.approx((y.min() + y.max()) / 2)


@pytest.mark.parametrize("n", [30, 250, 300])
def test_a_nu_tube_that_closes_is_a_tube_of_no_width(n):
    X, y = data_for("NuSVR", n)
    model = wm.NuSVR(C=1e6, gamma=2.0).fit(X, y)
    assert model.certificate_.primal == pytest.approx(
        wm.SVR(C=1e6, gamma=2.0, epsilon=0).fit(X, y).certificate_.primal
    )
    again = wm.verify(model, X, y)
    # The fit also compares rows above f with rows below it, which nu-SVR's own conditions do not.
    # So the two agree only at the optimum itself, which a problem of up to 256 rows reaches.
    understated = again.kkt_violation - model.certificate_.kkt_violation
    assert (abs(understated) if n <= 256 else understated) <= 1e-10


def test_the_offset_is_exact_when_every_row_is_at_its_bound():
    X, _, _ = overlapping(400)
    model = wm.OneClassSVM(nu=1.0, kernel="poly", gamma=1.0, coef0=1.0).fit(X)
    assert model.offset_[0] == pytest.approx(((X @ X.T + 1) ** 3).sum(axis=1).max(), rel=1e-13)
    assert wm.verify(model, X).status == "optimal"


def test_the_gap_covers_the_leeway_that_makes_the_boundary_inliers():
    X, y, _ = overlapping(5)
    assert outcome(wm.OneClassSVM(nu=0.1, gamma=0.5), X, y) is Outcome.CONFIRMED


def test_a_small_linear_machine_keeps_its_w_when_the_multipliers_cannot():
    X, y, _ = overlapping(40)
    with pytest.warns(ConvergenceWarning, match="Rounding"):
        model = wm.SVC(kernel="linear").fit(sp.csr_matrix(1e8 * X), y)
    plain = wm.SVC(kernel="linear", C=1e6).fit(X, y)
    np.testing.assert_allclose(1e8 * model.coef_.toarray(), plain.coef_, rtol=1e-4)


def test_verify_tells_rounding_from_a_wrong_model():
    X, y, _ = overlapping(20, gap=12)
    X += 1e6
    model = wm.SVC(kernel="linear", C=4e7).fit(X, y)
    model.intercept_ += 1e-9
    assert wm.verify(model, X, y).status == "precision"
    model.intercept_ += 1e-2
    assert wm.verify(model, X, y).status == "stopped"
