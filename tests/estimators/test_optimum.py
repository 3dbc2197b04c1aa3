"""The kernel machines against a general QP solver, scikit-learn and LIBSVM."""

import numpy as np
import pytest
import scipy.sparse as sp
from libsvm import svmutil
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm

import widemargin as wm
from tests.kernel_oracle import MODELS, coefficients_of, data_for, gram, optimum, scores_of


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("n", [50, 280])
def test_objective_multipliers_and_intercept_match_clarabel(name, n):
    X, y = data_for(name, n, width=6)
    weights = np.random.default_rng(1).uniform(0.3, 2, n)
    model = getattr(wm, name)(gamma=0.4, tol=1e-8).fit(X, y, sample_weight=weights)
    best = optimum(name, gram(X, X, gamma=0.4), y, weights)
    assert model.certificate_.status == "optimal"
    assert model.certificate_.primal == pytest.approx(best.objective, rel=1e-6)
    assert_allclose(coefficients_of(model, n), best.coefficients, atol=2e-4)
    assert_allclose(model.intercept_, best.intercept, atol=1e-5)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_certificate_brackets_the_optimum(instruction_set, name, kernel, fit_intercept):
    X, y = data_for(name, 70)
    params = {"kernel": kernel, "gamma": 0.3, "coef0": 1.0}
    model = getattr(wm, name)(C=3, fit_intercept=fit_intercept, **params).fit(X, y)
    best = optimum(name, gram(X, X, **params), y, np.ones(70), C=3, fit_intercept=fit_intercept)
    assert model.certificate_.dual <= best.objective * (1 + 1e-9)
    assert model.certificate_.primal >= best.objective * (1 - 1e-9)
    assert model.certificate_.primal == pytest.approx(best.objective, rel=1e-3)
    assert fit_intercept or model.intercept_[0] == 0


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("shape", ["narrow", "wide", "sparse"])
def test_large_fits_are_confirmed_by_verify(instruction_set, name, shape):
    X, y = data_for(name, 1500, width=4 if shape == "narrow" else 130)
    if shape == "sparse":
        X = sp.csr_matrix(X * (np.abs(X) > 1.6))
    model = getattr(wm, name)().fit(X, y)
    checked = wm.verify(model, X, y)
    assert (model.certificate_.status, checked.status) == ("optimal", "optimal")
    assert model.certificate_.kkt_violation == pytest.approx(checked.kkt_violation, abs=1e-9)
    assert model.certificate_.primal == pytest.approx(checked.primal, rel=1e-4)


@pytest.mark.parametrize(
    "params",
    [{"fit_intercept": False}, {"shrinking": False}, {"cache_size": 0.6}, {"tol": 1e-9}],
    ids=str,
)
def test_every_route_through_the_solver_reaches_the_optimum(params):
    X, y = data_for("SVC", 2000, width=120 if "cache_size" in params else 4)
    assert wm.verify(wm.SVC(C=10, **params).fit(X, y), X, y).status == "optimal"


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("sparse", [False, True])
def test_attributes_and_scores_match_scikit_learn(name, kernel, sparse):
    X, y = data_for(name, 90, classes=3, width=5, gap=3)
    X = X + 2 * (name == "OneClassSVM")
    X = sp.csr_matrix(X) if sparse else X
    params = {"kernel": kernel, "coef0": 0.5, "tol": 1e-7}
    ours, theirs = (getattr(library, name)(**params).fit(X, y) for library in (wm, svm))
    size = max(1, np.abs(theirs.intercept_).max())
    assert_allclose(scores_of(ours, X), scores_of(theirs, X), atol=1e-3 * size)
    assert_array_equal(ours.support_, theirs.support_)
    names = "support_vectors_ dual_coef_ intercept_ n_support_ classes_ class_weight_ offset_ coef_"
    for attribute in [*names.split(), "shape_fit_", "fit_status_", "n_features_in_"]:
        if hasattr(theirs, attribute):
            a, b = getattr(ours, attribute), getattr(theirs, attribute)
            assert type(a) is type(b), attribute
            a, b = (np.asarray(v.toarray() if sp.issparse(v) else v) for v in (a, b))
            assert (a.shape, a.dtype) == (b.shape, b.dtype), attribute
            assert_allclose(a, b, atol=2e-3 * size, rtol=2e-3, err_msg=attribute)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)


@pytest.mark.parametrize(
    ("code", "name"), list(enumerate(["SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR"]))
)
def test_scores_match_libsvm(code, name):
    X, y = data_for(name, 400)
    y = y if name.endswith("SVR") else 2.0 * y - 1
    theirs = svmutil.svm_train(y, X, f"-q -s {code} -g 0.5 -e 1e-6")
    expected = np.ravel(svmutil.svm_predict(y, X, theirs, "-q")[2])
    assert_allclose(
        scores_of(getattr(wm, name)(gamma=0.5, tol=1e-6).fit(X, y), X), expected, atol=1e-3
    )


def test_a_textbook_example_gets_its_exact_answer():
    model = wm.SVC(kernel="linear").fit([[-2, -1], [-1, -1], [1, 1], [2, 1]], [0, 0, 1, 1])
    assert_allclose(model.dual_coef_, [[-0.25, 0.25]], rtol=1e-15)
    assert_allclose(model.margin_, [2**0.5], rtol=1e-15)


@pytest.mark.parametrize(
    "params", [{"kernel": "sigmoid"}, {"kernel": "poly", "coef0": -1}], ids=str
)
def test_an_indefinite_kernel_claims_only_stationarity(params):
    X, y = data_for("SVC", 900)
    model = wm.SVC(**params).fit(X, y)
    assert model.certificate_.status == wm.verify(model, X, y).status == "indefinite"
    assert np.isnan(model.certificate_.relative_gap)


@pytest.mark.parametrize("classes", [2, 5])
def test_screened_predictions_equal_the_float64_vote(instruction_set, classes):
    X, y = data_for("SVC", 600, classes=classes)
    model = wm.SVC(C=100, decision_function_shape="ovo").fit(X, y)
    # Bisection puts rows so close to the boundary that float32 cannot tell their side.
    a, b = X[:300], X[300:][::-1]
    for _ in range(35):
        middle = (a + b) / 2
        same = (model.predict(middle) == model.predict(a))[:, None]
        a, b = np.where(same, middle, a), np.where(same, b, middle)
    rows = np.vstack([a, b, X, 1e30 * X[:2]])
    scores = model.decision_function(rows).reshape(len(rows), -1) * (1 if classes > 2 else -1)
    earlier, later = np.triu_indices(classes, 1)
    votes = [np.bincount(np.where(s > 0, earlier, later)).argmax() for s in scores]
    assert_array_equal(model.predict(rows), votes)
