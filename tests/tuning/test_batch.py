import numpy as np
import pytest
from widemargin._formulations.task import Settings
from widemargin._tuning.batch import Batch
from widemargin._tuning.walk import Folded, Solver, walk

from tests.kernel_oracle import data_for, gram, optimum
from widemargin._data import as_rows
from widemargin.kernels import RBF

CS = np.array([0.01, 0.3, 10, 3000])


@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.parametrize("batched", [True, False])
def test_each_fold_reaches_its_own_optimum(name, batched):
    X, y = data_for(name, 60)
    targets = 2.0 * y - 1 if name == "SVC" else y
    weights = (np.arange(60) + np.arange(2)[:, None]) % 3 / 0.7
    solver = Solver(0.1 if name == "SVR" else None, True, Settings(tol=1e-4, budget=1 << 20))
    folded, operator = Folded(np.arange(60), targets, weights), RBF(0.3)._gram(as_rows(X))
    batch, K = Batch(solver, [folded], operator), gram(X, X, gamma=0.3)
    path = (batch.solve(C)[0] for C in CS) if batched else walk(solver, folded, operator, CS)
    for C, fits in zip(CS, path, strict=True):
        for x, intercept, own in zip(fits.coefficients, fits.intercepts, weights, strict=True):
            f, used = K @ x + intercept, own > 0
            losses = 1 - targets * f if name == "SVC" else np.abs(targets - f) - 0.1
            primal = x @ K @ x / 2 + C * own @ np.maximum(losses, 0)
            best = optimum(name, K[np.ix_(used, used)], y[used], own[used], C=C)
            assert primal == pytest.approx(best.objective, rel=1.01e-3)
            assert not x[~used].any()
