"""The hard margin: the widest band against a general solver, and refusals against their witness."""

import pickle
import re

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks

from tests.kernel_oracle import gram, optimum, overlapping
from widemargin import SVC, HardMarginSVC, NotSeparableError, verify

BOTH_WAYS = pytest.mark.parametrize("fit_intercept", [True, False])


def slab(n, width, gap, seed=0):
    """Return two classes whose widest band is exactly `gap` across, through the origin."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-0.5, 0.5, (n, width))
    X[:, 0] += np.sign(X[:, 0]) * gap
    pairs = 3 * width
    X[:pairs, 0] = gap / 2
    X[pairs : 2 * pairs] = X[:pairs] * np.r_[-1, np.ones(width - 1)]
    return X @ np.linalg.qr(rng.normal(size=(width, width)))[0], (X[:, 0] > 0).astype(int)


def refusal(model, X, y, **options):
    with pytest.raises(NotSeparableError) as caught:
        model.fit(X, y, **options)
    return caught.value


def signed_witness(error, y, fit_intercept):
    signs = np.where(y[error.rows] == y[error.rows].max(), 1, -1)
    assert (error.weights > 0).all()
    assert error.weights.sum() == pytest.approx(1 + fit_intercept)
    assert not fit_intercept or abs(signs @ error.weights) < 1e-12
    return signs * error.weights


@BOTH_WAYS
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_the_band_is_that_of_a_general_solver(kernel, fit_intercept):
    X, y = slab(60, 3, 0.1)
    params = {"kernel": kernel, "gamma": 2.0, "coef0": 1.0}
    model = HardMarginSVC(**params, fit_intercept=fit_intercept, tol=1e-8).fit(X, y)
    best = optimum("SVC", gram(X, X, **params), y, np.ones(60), C=1e4, fit_intercept=fit_intercept)
    assert np.abs(best.coefficients).max() < 1e3
    assert model.margin_[0] == pytest.approx((2 * best.objective) ** -0.5, rel=1e-6)
    for certificate in (model.certificate_, verify(model, X, y)):
        assert certificate.status == "optimal"
        assert_allclose([certificate.primal, certificate.dual], best.objective, rtol=1e-6)
    same = SVC(C=np.inf, **params, fit_intercept=fit_intercept, tol=1e-8).fit(X, y)
    assert_array_equal(same.decision_function(X), model.decision_function(X))


@BOTH_WAYS
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("gap", [1e-2, 1e-6, 1e-9])
def test_thin_gaps_are_found(gap, form, fit_intercept):
    X, y = slab(2000, 8, gap)
    model = HardMarginSVC(fit_intercept=fit_intercept).fit(form(X), y)
    assert model.margin_[0] == pytest.approx(gap / 2, rel=1e-5)
    assert ((2 * y - 1) * model.decision_function(form(X))).min() >= 1 - 1e-5
    assert verify(model, form(X), y).status == model.certificate_.status == "optimal"


@BOTH_WAYS
@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_many_rows_under_a_kernel(kernel, fit_intercept):
    X, y = slab(900, 5, 0.01)
    X = X @ X.T if kernel == "precomputed" else X
    model = HardMarginSVC(kernel=kernel, fit_intercept=fit_intercept).fit(X, y)
    assert ((2 * y - 1) * model.decision_function(X)).min() >= 1 - model.tol
    assert verify(model, X, y).status == model.certificate_.status == "optimal"


def test_raw_units_and_a_far_origin():
    X, y = load_breast_cancer(return_X_y=True)
    near, far = (HardMarginSVC().fit(rows, y) for rows in (X, X + 1000))
    assert far.margin_ == pytest.approx(near.margin_, rel=1e-6)
    assert verify(near, X, y).status == verify(far, X + 1000, y).status == "optimal"


@BOTH_WAYS
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, np.float32])
def test_overlap_is_refused_with_a_point_in_both_hulls(form, fit_intercept):
    X, y, _ = overlapping(1500, width=12)
    X = np.float32(np.c_[X * np.logspace(-2, 3, 12), X[:, 0] > 0, X[:, 0] <= 0]).astype(float)
    weights = np.arange(1500) % 3
    error = refusal(HardMarginSVC(fit_intercept=fit_intercept), form(X), y, sample_weight=weights)
    assert "hyperplane" in str(error) and len(error.rows) <= 16 and weights[error.rows].all()
    assert_allclose(signed_witness(error, y, fit_intercept) @ X[error.rows], 0, atol=1e-9)


def test_the_error_names_the_pair_and_survives_pickling():
    iris = load_iris()
    error = refusal(HardMarginSVC(), iris.data, iris.target_names[iris.target])
    assert re.search("'versicolor' and 'virginica' are not separable.*finite C", str(error))
    copy = pickle.loads(pickle.dumps(error))
    assert str(copy) == str(error) and type(copy) is NotSeparableError
    assert_allclose(signed_witness(copy, iris.target, True) @ iris.data[copy.rows], 0, atol=1e-12)


def test_contradictory_rows_are_refused_unless_one_has_no_weight():
    X, y = slab(300, 3, 0.1)
    X, y = np.r_[X, X[[7]]], np.r_[y, 1 - y[7]]
    error = refusal(HardMarginSVC(kernel="rbf"), X, y)
    assert error.rows.tolist() == [7, 300] and "rows 7 and 300 are equal" in str(error)
    model = HardMarginSVC(kernel="rbf").fit(X, y, sample_weight=np.r_[np.ones(300), 0])
    assert_allclose(model.margin_, HardMarginSVC(kernel="rbf").fit(X[:300], y[:300]).margin_)


@BOTH_WAYS
@pytest.mark.parametrize("kernel", ["poly", "rbf"])
def test_a_kernel_can_only_bound_the_margin(kernel, fit_intercept):
    X, y, _ = overlapping(400, width=2, gap=0.3)
    params = {"kernel": kernel, "gamma": 0.1, "coef0": 1.0}
    error = refusal(HardMarginSVC(**params, fit_intercept=fit_intercept), X, y)
    bound = float(re.search(r"any margin is below (\S+)", str(error))[1])
    x, rows = signed_witness(error, y, fit_intercept), X[error.rows]
    assert x @ gram(rows, rows, **params) @ x <= ((1 + fit_intercept) * bound) ** 2 < 1e-11


def test_a_column_lost_beside_a_huge_one_is_not_called_an_overlap():
    X = np.c_[[1.0, -1, 2, -2, 3, -3], 1e-17 * np.array([1, 1, 1, -1, -1, -1])]
    assert "any margin is below" in str(refusal(HardMarginSVC(), X, X[:, 1] > 0))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_limits_warm_starts_and_probabilities(kernel):
    X, y = (part[30:] for part in slab(230, 5, 0.05))
    model = HardMarginSVC(kernel=kernel, max_iter=2, warm_start=True)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        early = model.fit(X, y).certificate_
    assert model.n_iter_[0] == 2 and verify(model, X, y).status == "stopped"
    model.set_params(max_iter=-1, probability=True, random_state=0).fit(X, y)
    assert early.dual <= model.certificate_.primal <= early.primal
    assert (model.predict_proba(X).argmax(axis=1) == y).mean() > 0.95


def test_verify_notices_a_narrower_band():
    X, y = slab(100, 3, 0.1)
    model = HardMarginSVC().fit(X, y)
    model.intercept_ += 0.1
    assert verify(model, X, y).status == "stopped"


@pytest.mark.filterwarnings("ignore::UserWarning")
# With a much larger gamma, unseen rows score 0 and rounding decides their votes.
@estimator_checks.parametrize_with_checks([HardMarginSVC(), HardMarginSVC(kernel="rbf", gamma=3)])
def test_estimator_checks_on_separable_data(estimator, check):
    try:
        check(estimator)
    except Exception as error:
        if NotSeparableError not in (type(error), type(error.__context__)):
            raise
        pytest.skip("the check's data is not separable")
