import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from widemargin._data import SparseRows, as_rows
from widemargin._data.design import Design, compressed
from widemargin._runtime import threads


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("width", [1, 15, 43])
def test_operations_agree_with_numpy_and_ignore_threads(dtype, layout, width):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(9000, width)) * (rng.random((9000, width)) < 0.5)).astype(dtype)
    rows = rng.permutation(9000)[:7001]
    design = Design(as_rows(layout(X)), 2.0).take(rows)
    A = np.column_stack([X[rows].astype(float), np.full(7001, 2.0)])
    w, c = rng.normal(size=width + 1), rng.normal(size=7001)
    found = []
    for count in (1, 3):
        with threads.limit(count):
            sums = design.sum(c), design.sum(c, squares=True)
            found.append([design.times(w), *sums, design.squared_norms, design.gram(c)])
    expected = [A @ w, c @ A, c @ A**2, (A**2).sum(1), (A.T * c) @ A]
    for one, three, truth in zip(*found, expected, strict=True):
        assert_array_equal(one, three)
        assert_allclose(one, truth, atol=1e-9)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_mostly_zero_rows_become_sparse(dtype):
    X = sp.random(6000, 50, density=0.05, dtype=dtype, random_state=0).toarray()
    rows = compressed(as_rows(X))
    assert isinstance(rows, SparseRows)
    assert_array_equal(rows.dense(), X, strict=True)
    assert not isinstance(compressed(as_rows(X + 1)), SparseRows)
