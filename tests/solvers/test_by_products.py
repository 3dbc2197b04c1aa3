"""Dense, wide problems: the Gram route against the solvers that sparse rows get."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from widemargin import LinearSVC, LinearSVR, verify
from widemargin._solvers.linear import driver


@pytest.mark.parametrize(
    "intercept", [{}, {"penalize_intercept": False}, {"fit_intercept": False}], ids=str
)
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (LinearSVC, {"loss": "hinge"}),
        (LinearSVC, {"loss": "squared_hinge"}),
        (LinearSVR, {"epsilon": 0.2}),
        (LinearSVR, {"epsilon": 0.2, "loss": "squared_epsilon_insensitive"}),
    ],
    ids=str,
)
def test_the_gram_route_reaches_the_same_optimum(kind, options, intercept, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.float32(rng.normal(size=(60, 4)) @ rng.normal(size=(4, 1100)) + rng.random((60, 1100)))
    y, weights = np.arange(60) % 3, rng.integers(0, 4, 60)
    params = {"C": 0.003, "tol": 1e-9, **options, **intercept}
    expected = kind(**params).fit(sp.csr_matrix(X), y, sample_weight=weights)
    monkeypatch.delattr(driver, "newton")
    model = kind(**params).fit(X, y, sample_weight=weights)
    assert verify(model, X, y, weights).status == "optimal"
    assert_allclose(model.coef_, expected.coef_, atol=1e-5)
