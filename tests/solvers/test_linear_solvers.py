from itertools import islice

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from tests.linear_oracle import optimum
from widemargin import LinearSVC, LinearSVR
from widemargin._data import as_rows
from widemargin._data.design import Design
from widemargin._solvers.control import Control
from widemargin._solvers.linear.coordinate import coordinate_descent
from widemargin._solvers.linear.driver import solve_linear
from widemargin._solvers.linear.problem import LinearProblem, Point
from widemargin._solvers.tolerance import Tolerance


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("epsilon", [None, 0.2])
def test_coordinate_descent_alone_reaches_clarabels_optimum(free, squared, epsilon):
    rng = np.random.default_rng(0)
    X, costs = rng.normal(size=(37, 60)) / 8, rng.uniform(0.5, 2, 37)
    y = np.sign(X[:, 0] + 0.05) if epsilon is None else 8 * X[:, 0] + 1
    problem = LinearProblem(Design(as_rows(X), 1.0), y, costs, epsilon, squared, free)
    *_, last = islice(coordinate_descent(problem, Point(np.zeros(61))), 60)
    model = LinearSVC() if epsilon is None else LinearSVR(epsilon=epsilon)
    model.set_params(loss="squared" if squared else "plain", penalize_intercept=not free)
    bounds = last.measures.primal, last.measures.dual
    assert_allclose(bounds, optimum(model, X, y, costs), rtol=1e-7)


@pytest.mark.parametrize("shape", [(80_000, 5), (600, 4000)], ids=["tall", "wide"])
def test_a_row_subset_meets_libsvms_rule(shape):
    rng = np.random.default_rng(0)
    X = sp.random(*shape, density=min(1, 30 / shape[1]), format="csr", random_state=rng)
    rows = np.arange(0, shape[0], 2)
    signal = X[rows] @ rng.normal(size=shape[1]) + rng.normal(size=len(rows))
    y, costs = np.where(signal > np.median(signal), 1.0, -1.0), np.full(len(rows), 0.1)
    problem = LinearProblem(Design(as_rows(X), 1.0, rows), y, costs, free_intercept=True)
    solution = solve_linear(problem, Tolerance(gap=1e-2, kkt=1e-3), Control())
    alpha, w = y * solution.multipliers, X[rows].T @ solution.multipliers
    gain = y - X[rows] @ w
    can_rise = np.where(y > 0, alpha < costs, alpha > 0)
    can_fall = np.where(y > 0, alpha > 0, alpha < costs)
    assert solution.status == "optimal"
    assert gain[can_rise].max() - gain[can_fall].min() <= 1e-3
    assert 0 <= alpha.min() <= alpha.max() <= 0.1
    assert abs(solution.multipliers.sum()) < 1e-10
    assert_allclose(solution.weights[:-1], w, atol=1e-9)
