import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from widemargin import SVC, verify
from widemargin.dask import fit
from widemargin.kernels import RBF, Linear


@pytest.mark.usefixtures("small_blocks")
def test_a_formula_on_named_columns_is_the_same_on_a_cluster(client):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 3)) * [1, 2, 3], columns=[*"abc"])
    y = (X["a"] + np.sin(X["b"]) > 0).astype(int)
    kernel = RBF().on(["a", "b"]) + RBF().on("c") * RBF([1, 0, 0]) + 0.1 * Linear()
    parts = (dd.from_pandas(table, npartitions=3) for table in (X, y))
    model = fit(SVC(kernel=kernel), *parts, client=client)
    assert verify(model, X, y).status == "optimal"
    np.testing.assert_allclose(model.kernel_(X[:9]), SVC(kernel=kernel).fit(X, y).kernel_(X[:9]))
