import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import BasisRegressor

RANDOM = np.random.default_rng(0)
X, Y, WEIGHTS = RANDOM.normal(size=(40, 2)), RANDOM.normal(size=40), RANDOM.integers(0, 4, 40)


def product(X):
    return X[:, 0] * X[:, 1]


@pytest.mark.filterwarnings("ignore:The .* terms have rank")
@parametrize_with_checks([BasisRegressor([np.asarray, np.tanh]), BasisRegressor(np.array, alpha=1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("alpha", [0, 2.5])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_equals_a_linear_model_on_the_explicit_columns(alpha, fit_intercept):
    model = BasisRegressor([np.sin, product], alpha=alpha, fit_intercept=fit_intercept)
    model = pickle.loads(pickle.dumps(model.fit(X, Y, WEIGHTS)))
    columns = np.c_[np.sin(X), product(X)]
    oracle = (Ridge(alpha) if alpha else LinearRegression()).set_params(fit_intercept=fit_intercept)
    oracle.fit(columns, Y, WEIGHTS)
    assert_allclose(np.r_[model.coef_, model.intercept_], np.r_[oracle.coef_, oracle.intercept_])
    assert_allclose(model.predict(X), oracle.predict(columns))


def test_units_have_no_say_in_the_rank():
    model = BasisRegressor(lambda X: X * [1e-200, 1e200]).fit(X, X @ [2, 3])
    assert_allclose(model.coef_, [2e200, 3e-200])


@pytest.mark.parametrize("extra", [np.sin, lambda X: np.sin(X) ** 2 + np.cos(X) ** 2])
def test_a_redundant_function_warns_and_changes_no_prediction(extra):
    with pytest.warns(UserWarning, match="5 terms have rank 3"):
        model = BasisRegressor([np.sin, extra]).fit(X, Y)
    assert_allclose(model.predict(X), BasisRegressor(np.sin).fit(X, Y).predict(X))


def test_rows_may_be_any_objects():
    model = BasisRegressor(lambda words: [len(word) for word in words])
    assert_allclose(model.fit(["a", "bb", "cccc"], [3, 5, 9]).predict(["ddd"]), [7])


@pytest.mark.parametrize(
    ("basis", "message"),
    [
        ([], "non-empty list of functions"),
        ([np.sin, lambda X: X[0]], r"basis\[1\] returned shape \(2,\) for 40 rows"),
        (lambda X: X + 1j, "Return real numbers"),
        (lambda X: np.where(np.arange(40) == 7, np.nan, 1), "first at row 7"),
        (lambda X: np.negative(X, out=X), "read-only"),
    ],
)
def test_a_bad_basis_is_refused_and_the_data_is_untouched(basis, message):
    given = X.copy()
    with pytest.raises(ValueError, match=message):
        BasisRegressor(basis).fit(given, Y)
    assert_array_equal(given, X)
