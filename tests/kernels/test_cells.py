"""Sums that leave out the values near zero, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp

import widemargin as wm
from tests.kernel_oracle import gram
from widemargin import kernels
from widemargin._data import as_rows
from widemargin._gram.cells import NEGLIGIBLE
from widemargin._solvers.smo import selection
from widemargin._solvers.smo.descent import Descent
from widemargin._types import EPSILON

N = 17_000
KERNELS = {"rbf": kernels.RBF, "laplacian": kernels.Laplacian, "matern": kernels.Matern}


def strip(width=3):
    """Return rows along a strip, with a few copies and one row far from all."""
    rng = np.random.default_rng(0)
    X = rng.random((N, width)) * (rng.random((N, width)) < 6 / width)
    X[:, 0] = 300 * rng.random(N)
    X[:20], X[20, 0] = X[100], 400
    return X


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("storage", ["dense", "float32", "sparse"])
def test_sums_are_within_the_stated_rounding(instruction_set, storage, name):
    X = strip(60 if storage == "sparse" else 3).astype(np.float32).astype(np.float64)
    given = {"dense": np.asarray, "float32": np.float32, "sparse": sp.csr_matrix}[storage](X)
    gamma = 0.1 if name == "rbf" else 2.0
    built, rng = KERNELS[name](gamma)._gram(as_rows(given)), np.random.default_rng(1)
    assert not built._cells.near[np.float64].all()
    sources, weights = rng.permutation(N)[:700], rng.normal(size=700)
    for targets in rng.permutation(N)[:900], np.array([20, 3]):
        expected = weights @ gram(X[sources], X[targets], name, gamma=gamma)
        for dtype in np.float32, np.float64:
            bound = EPSILON[dtype] * built.target_rounding()[targets] * np.abs(weights).sum()
            assert (np.abs(built.apply(targets, sources, weights, dtype) - expected) <= bound).all()


@pytest.mark.parametrize("name", KERNELS)
def test_only_negligible_values_are_left_out(name):
    X, some = strip(), np.arange(0, N, 11)
    cells = KERNELS[name](2.0)._gram(as_rows(X))._cells
    values, own = gram(X[some], X[some], name, gamma=2.0), cells.of_row[some]
    for dtype, near in cells.near.items():
        skipped = ~near[np.ix_(own, own)]
        assert skipped.mean() > 0.6
        assert values[skipped].max() <= NEGLIGIBLE * EPSILON[dtype]


def test_a_wide_kernel_has_no_cells():
    assert kernels.RBF(1e-4)._gram(as_rows(strip()))._cells is None


@pytest.mark.parametrize("name", ["SVC", "SVR", "NuSVC"])
def test_many_free_rows_with_few_neighbours_are_solved_in_regions(monkeypatch, name):
    sizes, run = [], Descent._run_apart

    def recorded(self, state, goal):
        sizes.append(len(state))
        return run(self, state, goal)

    monkeypatch.setattr(Descent, "_run_apart", recorded)
    monkeypatch.setattr(selection, "SMALLEST_REGION", 900)
    rng = np.random.default_rng(0)
    X, y = rng.random((6000, 4)) * [40, 2, 2, 2], rng.normal(size=6000)
    y = y if name == "SVR" else y > 0
    model = getattr(wm, name)(gamma=4.0, **({"nu": 0.3} if name == "NuSVC" else {"C": 30}))
    checked = wm.verify(model.fit(X, y), X, y)
    assert (model.certificate_.status, checked.status) == ("optimal", "optimal")
    assert len(sizes) > 3
