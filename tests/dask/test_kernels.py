import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from widemargin import SVC, verify
from widemargin.dask import fit, predict
from widemargin.kernels import RBF, Custom, Linear


@pytest.mark.usefixtures("small_blocks")
def test_a_formula_on_named_columns_is_the_same_on_a_cluster(client):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 3)) * [1, 2, 3], columns=[*"abc"])
    y = (X["a"] + np.sin(X["b"]) > 0).astype(int)
    kernel = RBF().on(["a", "b"]) + RBF().on("c") * RBF([1, 0, 0]) + 0.1 * Linear()
    parts = (dd.from_pandas(table, npartitions=3) for table in (X, y))
    model = fit(SVC(kernel=kernel), *parts, client=client)
    assert verify(model, X, y).status == "optimal"
    np.testing.assert_allclose(model.kernel_(X[:9]), SVC(kernel=kernel).fit(X, y).kernel_(X[:9]))


@pytest.mark.parametrize("spread", [da.from_array, lambda X: dd.from_pandas(pd.DataFrame(X), 2)])
def test_packed_bits_are_never_lost(client, spread):
    def agreement(A, B):
        return (np.asarray(A)[:, None] == np.asarray(B)).sum(axis=2)

    small = np.random.default_rng(0).integers(0, 3, (40, 2))
    packed, y = small.astype(np.uint64) + np.uint64(2**63), small[:, 0] > 0
    model = SVC(kernel=Custom(agreement))
    with pytest.raises(ValueError, match="integers above 2\\^53"):
        fit(model, spread(packed), y, client=client)
    assert fit(model, spread(small), y, client=client).score(small, y) == 1
    assert (client.compute(predict(model.fit(packed, y), spread(packed))).result() == y).all()
