import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.linear_oracle import joint_optimum, optimum
from widemargin import LinearSVC, LinearSVR, c_from_lambda, l1_min_c, verify

MODELS = [
    LinearSVC(),
    LinearSVC(loss="hinge"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer"),
    LinearSVR(),
    LinearSVR(epsilon=0.3),
    LinearSVR(epsilon=0.3, loss="squared_epsilon_insensitive"),
]
INTERCEPTS = [{"intercept_scaling": 3}, {"penalize_intercept": False}, {"fit_intercept": False}]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def data(model, n=60, d=4, density=1.0):
    rng = np.random.default_rng(n)
    X = (rng.normal(size=(n, d)) + 0.5) * (rng.random((n, d)) < density)
    y = X @ rng.normal(size=d) + rng.normal(size=n)
    if getattr(model, "multi_class", "") == "crammer_singer":
        y = np.digitize(y, np.quantile(y, [0.3, 0.7]))
    elif isinstance(model, LinearSVC):
        y = np.where(y > np.quantile(y, 0.4), 1, -1)
    return X, y, rng.integers(0, 4, n)


@parametrize_with_checks([LinearSVC(), LinearSVR()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_likeliest_class_differs_from_the_prediction_only_near_the_boundary():
    """Platt's sigmoid has an offset, so it crosses one half where the score is not quite zero."""
    X, y, _ = data(LinearSVC(), 600)
    model = LinearSVC(probability=True, class_weight={1: 5}, random_state=0).fit(X, y)
    chances, scores = model.predict_proba(X)[:, 1], model.decision_function(X)
    crossing = -model.probB_[0] / model.probA_[0]
    differs = (chances > 0.5) != (model.predict(X) == 1)
    assert differs.any()
    assert_array_equal(differs, (scores > 0) & (scores < crossing))
    assert chances.mean() == pytest.approx((y == 1).mean(), abs=0.02)


@each_model
@pytest.mark.parametrize("intercept", INTERCEPTS, ids=str)
@pytest.mark.parametrize(("n", "d", "C"), [(60, 4, 0.05), (60, 4, 1000), (20, 150, 1)])
def test_the_optimum_is_clarabels(model, intercept, n, d, C):
    X, y, weights = data(model, n, d)
    model = clone(model).set_params(C=C, tol=1e-9, **intercept).fit(X, y, weights)
    oracle = joint_optimum if getattr(model, "multi_class", "ovr") != "ovr" else optimum
    best = oracle(model, X, y, C * weights)
    for found in (model.certificate_, verify(model, X, y, weights)):
        assert found.status == "optimal"
        assert_allclose([found.primal, found.dual], best, rtol=1e-7, atol=1e-9)


@each_model
@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("shape", [(3000, 12, 1.0), (400, 3000, 0.02)], ids=["tall", "wide"])
def test_larger_problems_are_certified_alike_on_any_threads(model, free, shape):
    X, y, weights = data(model, *shape)
    X = sp.csr_array(X) if shape[2] < 1 else X.astype(np.float32)
    model = clone(model).set_params(penalize_intercept=not free)
    one, three = (clone(model).set_params(n_threads=n).fit(X, y, weights) for n in (1, 3))
    assert_array_equal(one.coef_, three.coef_)
    found = verify(one, X, y, weights)
    assert found.status == "optimal"
    assert_allclose(found.primal, one.certificate_.primal, rtol=1e-10)
    assert_allclose(found.dual, one.certificate_.dual, rtol=1e-8)


@each_model
@pytest.mark.parametrize("free", [False, True])
def test_raw_units_and_a_large_c_converge(model, free):
    X, y = load_breast_cancer(return_X_y=True)
    model = clone(model).set_params(C=1000, penalize_intercept=not free).fit(X, y)
    assert verify(model, X, y).status == "optimal"


@each_model
def test_weights_equal_copies(model):
    X, y, weights = data(model)
    weighted = clone(model).fit(X, y, weights)
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-9)


@each_model
def test_a_warm_start_reaches_the_same_optimum(model):
    X, y, _ = data(model)
    warm = clone(model).set_params(warm_start=True).fit(X, y)
    for rows, C in [(60, 3), (40, 0.5), (60, 2)]:
        warm.set_params(C=C).fit(X[:rows], y[:rows])
        cold = clone(warm).fit(X[:rows], y[:rows])
        assert_allclose(warm.coef_, cold.coef_, atol=1e-7)
    assert warm.fit(X, y).n_iter_ < cold.n_iter_


@each_model
@pytest.mark.parametrize("limit", [{"max_iter": 0}, {"max_iter": 1}, {"max_time": 0}], ids=str)
def test_a_limit_warns_and_keeps_true_bounds(model, limit):
    X, y, _ = data(model)
    with pytest.warns(ConvergenceWarning):
        cut = clone(model).set_params(**limit).fit(X, y)
    assert cut.certificate_.status == next(iter(limit))
    assert cut.certificate_.kkt_violation > 1e-3
    assert cut.certificate_.dual <= clone(model).fit(X, y).certificate_.primal
    assert_allclose(verify(cut, X, y).primal, cut.certificate_.primal)


@each_model
def test_verify_notices_another_model_or_other_data(model):
    X, y, weights = data(model)
    model = clone(model).fit(X, y)
    assert verify(model, X, y, weights).status == "stopped"
    with pytest.raises(ValueError, match="rows that it was trained on"):
        verify(model, X[:9], y[:9])
    model.coef_ *= 1.2
    assert verify(model, X, y).status == "stopped"


@pytest.mark.parametrize("options", [{}, {"loss": "hinge"}, {"multi_class": "crammer_singer"}])
@pytest.mark.parametrize("first", [0, 50])
def test_classes_and_their_weights_mean_what_they_do_in_scikit_learn(options, first):
    X, y = (part[first:] for part in load_iris(return_X_y=True))
    options = {**options, "class_weight": {1: 3, 2: 0.5}, "C": 0.1}
    ours = LinearSVC(**options).fit(X, y)
    # With crammer_singer, it sometimes reports more iterations than its solver can make.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        theirs = svm.LinearSVC(**options, tol=1e-9, max_iter=10**6, random_state=0).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_allclose(ours.dual_coef_ @ X[ours.support_], ours.coef_, atol=1e-7)
    assert_allclose(ours.margin_, 1 / np.linalg.norm(theirs.coef_, axis=1), rtol=1e-3)
    assert verify(ours, X, y).status == "optimal"


@each_model
def test_a_free_intercept_fits_equal_targets_exactly(model):
    X, y = load_iris(return_X_y=True)
    model = clone(model).set_params(penalize_intercept=False)
    if isinstance(model, LinearSVR):
        assert_array_equal(model.fit(X, 0 * y + 0.1).predict(X), 0.1)
    else:
        assert set(model.fit(X, y, y > 0).predict(X)) == {1, 2}


def test_a_free_intercept_follows_the_data():
    X, y, _ = data(LinearSVR())
    near = LinearSVR(penalize_intercept=False).fit(X, y)
    far = clone(near).fit(X + 1e7, y + 1000)
    assert_allclose(far.predict(X + 1e7), near.predict(X) + 1000, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    "model",
    [
        LinearSVC("l1", "hinge"),
        LinearSVC("l1", dual=True),
        LinearSVC(loss="hinge", dual=False),
        LinearSVR(dual=False),
    ],
)
def test_unsupported_pairings_are_named(model):
    with pytest.raises(ValueError, match=r"Unsupported set of arguments.*penalty=.*dual="):
        model.fit([[0], [1]], [0, 1])


@each_model
def test_values_beyond_float64_are_refused(model):
    X, y, _ = data(model)
    with pytest.raises(ValueError, match="too large for float64"):
        clone(model).fit(X * 1e200, y)


def test_l1_min_c_is_where_the_first_coefficient_appears():
    X, y = load_iris(return_X_y=True)
    least = l1_min_c(sp.csr_array(X), y)
    assert least == pytest.approx(svm.l1_min_c(X, y))
    assert not LinearSVC("l1", C=0.999 * least).fit(X, y).coef_.any()
    assert LinearSVC("l1", C=1.001 * least).fit(X, y).sparsify().coef_.nnz == 1


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("multi_class", ["ovr", "crammer_singer"])
def test_probabilities_are_near_the_true_ones(n_classes, multi_class):
    rng = np.random.default_rng(0)
    y, centres = np.arange(3000) % n_classes, 1.5 * np.eye(n_classes)
    X = centres[y] + rng.normal(size=(3000, n_classes))
    model = LinearSVC(multi_class=multi_class, random_state=0)
    assert not hasattr(model.fit(X, y), "predict_proba")
    found = model.set_params(probability=True).fit(X, y).predict_proba(X)
    assert_allclose(found.sum(axis=1), 1)
    assert np.abs(found - softmax(X @ centres, axis=1)).mean() < 0.04


@pytest.mark.parametrize("model", [LinearSVC(verbose=1), LinearSVR(verbose=1)])
def test_verbose_ends_with_the_certificate(model, capsys):
    model.fit(*data(model))
    assert str(model.certificate_) in capsys.readouterr().err


def test_the_lambda_form():
    X, y, _ = data(LinearSVC())
    model = LinearSVC(loss="hinge", penalize_intercept=False, C=c_from_lambda(0.02, len(y)))
    hinge = np.maximum(0, 1 - y * model.fit(X, y).decision_function(X))
    objective = 0.02 * (model.coef_**2).sum() + hinge.mean()
    assert objective == pytest.approx(2 * 0.02 * model.certificate_.primal)
