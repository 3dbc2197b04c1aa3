from itertools import combinations

import numpy as np
import pytest

from tests.kernel_oracle import data_for, gram, optimum
from widemargin._data import as_rows
from widemargin._data.dataset import Dataset
from widemargin._formulations.c_svc import CSvc
from widemargin._formulations.epsilon_svr import EpsilonSvr
from widemargin._solvers.control import Settings
from widemargin._tuning.shared import Objective, Paths
from widemargin.kernels import RBF

CS = np.array([0.01, 0.3, 10, 3000])


@pytest.mark.parametrize(("name", "classes"), [("SVC", 2), ("SVC", 3), ("SVR", 1)])
@pytest.mark.parametrize("small", [True, False])
def test_each_fold_of_each_pair_reaches_its_own_optimum(monkeypatch, name, classes, small):
    if not small:
        monkeypatch.setattr("widemargin._fit.batches.most_small_rows", lambda *_: 0)
        monkeypatch.setattr("widemargin._solvers.solve.SMALL_ROWS", 0)
    X, y = data_for(name, 60, classes=classes)
    weights = (np.arange(60) // 3 + np.arange(2)[:, None]) % 3 / 0.7
    factors = np.ones(classes) if name == "SVC" else None
    data = Dataset(rows=as_rows(X), targets=1.0 * y, weights=np.ones(60), class_factors=factors)
    objective = Objective(CSvc if name == "SVC" else lambda C: EpsilonSvr(C, 0.1))
    K, found = gram(X, X, gamma=0.3), {}

    def visit(c, batch, solutions):
        for number in range(len(solutions.subsets)):
            span, x = solutions.subsets.span(number), np.zeros(60)
            x[solutions.subsets.values[span]] = solutions.coefficients[span]
            found[c, batch.pairs[number // 2], number % 2] = x, solutions.intercepts[number]

    paths = Paths(data, RBF(0.3)._gram(data.rows), weights, CS)
    assert paths.solve(objective, Settings(tol=1e-4, budget=1 << 24, purpose="scores"), visit) == 4
    assert len(found) == 8 * data.n_pairs
    pairs = list(combinations(range(classes), 2))
    for (c, pair, fold), (x, intercept) in found.items():
        f, own = K @ x + intercept, weights[fold] * (np.isin(y, pairs[pair]) if pairs else 1)
        used = own > 0
        losses = 1 - np.where(y == pairs[pair][1], f, -f) if pairs else np.abs(y - f) - 0.1
        primal = x @ K @ x / 2 + CS[c] * own @ np.maximum(losses, 0)
        best = optimum(name, K[np.ix_(used, used)], y[used], own[used], C=CS[c])
        assert primal == pytest.approx(best.objective, rel=1.01e-3)
        assert not x[~used].any()
