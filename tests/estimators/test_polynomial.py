import pickle
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import PolynomialRegressor


def exact_fit(x, y, degree, alpha):
    """Solve the normal equations in rational arithmetic."""
    design = np.array([[Fraction(value) ** k for k in range(degree + 1)] for value in x])
    system = design.T @ np.column_stack([design, [Fraction(value) for value in y]])
    for k in range(1, degree + 1):
        system[k, k] += Fraction(alpha)
    for k in range(degree + 1):
        pivot = system[k] / system[k, k]
        system -= np.outer(system[:, k], pivot)
        system[k] = pivot
    return system[:, -1].astype(float), (design @ system[:, -1]).astype(float)


@pytest.mark.filterwarnings("ignore:The .* terms have rank")
@parametrize_with_checks([PolynomialRegressor(), PolynomialRegressor(alpha=0.1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("alpha", [0, 1e-6, 10])
@pytest.mark.parametrize(
    ("low", "high", "degree"), [(-9, -3, 10), (1990, 2025, 6), (0, 1e6, 5), (0, 1e-3, 5), (0, 1, 0)]
)
def test_matches_exact_arithmetic_where_raw_powers_are_ill_conditioned(low, high, degree, alpha):
    random = np.random.default_rng(0)
    x, y = random.uniform(low, high, 30), random.normal(size=30)
    model = PolynomialRegressor(degree, alpha=alpha).fit(x[:, None], y)
    coefficients, values = exact_fit(x, y, degree, alpha)
    assert_allclose(np.r_[model.intercept_, model.coef_], coefficients, rtol=1e-7)
    assert_allclose(model.predict(x[:, None]), values, rtol=0, atol=1e-9)


@pytest.mark.parametrize("alpha", [0, 3])
def test_several_variables_equal_a_linear_model_on_polynomial_features(alpha):
    random = np.random.default_rng(1)
    X, y, weights = random.normal(1, 2, (80, 3)), random.normal(size=80), random.integers(0, 4, 80)
    features = PolynomialFeatures(3, include_bias=False).fit(X)
    oracle = (Ridge(alpha) if alpha else LinearRegression()).fit(features.transform(X), y, weights)
    model = pickle.loads(pickle.dumps(PolynomialRegressor(3, alpha=alpha).fit(X, y, weights)))
    assert_allclose(model.powers_, features.powers_)
    assert_allclose(np.r_[model.coef_, model.intercept_], np.r_[oracle.coef_, oracle.intercept_])
    assert_allclose(model.predict(2 * X), oracle.predict(features.transform(2 * X)))


def test_too_few_distinct_points_warn_and_are_interpolated():
    X, y = [[0], [1], [1], [3]], [1, 2, 2, 0]
    with pytest.warns(UserWarning, match="6 terms have rank 3"):
        model = PolynomialRegressor(5).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-12)


@pytest.mark.parametrize(
    ("degree", "X", "message"),
    [
        (1.5, np.eye(3), "integer of at least 0"),
        (30, np.eye(30), "too many for this machine"),
        (4, [[0], [1e-100]], "do not fit in float64"),
    ],
)
def test_an_impossible_degree_is_refused(degree, X, message):
    with pytest.raises(ValueError, match=message):
        PolynomialRegressor(degree).fit(X, np.arange(len(X)))
