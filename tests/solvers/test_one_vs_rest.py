"""Many classes against the rest, on working sets and with shared passes over the rows."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from widemargin._data.design import Design


def classes(count=40, rows=100, width=64):
    rng = np.random.default_rng(0)
    y = np.arange(count * rows) % count
    return (rng.normal(size=(count, width))[y] + 1.2 * rng.normal(size=(len(y), width))) / 8, y


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "hinge"}, {"fit_intercept": False}, {"class_weight": {3: 5.0, 7: 0.2}}],
    ids=str,
)
def test_shared_passes_reach_liblinears_weights(monkeypatch, form, options):
    counts, times_many = [], Design.times_many

    def recorded(self, weights):
        counts.append(len(weights))
        return times_many(self, weights)

    monkeypatch.setattr(Design, "times_many", recorded)
    X, y = classes()
    ours = wm.LinearSVC(tol=1e-9, **options).fit(form(X), y)
    assert counts[0] >= 39
    assert len(counts) < 40
    theirs = svm.LinearSVC(tol=1e-8, max_iter=10**6, **options).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert ours.certificate_.status == wm.verify(ours, form(X), y).status == "optimal"


def test_threads_change_no_digit():
    X, y = classes()
    one, two = (wm.LinearSVC(n_threads=threads).fit(X, y) for threads in (1, 2))
    assert np.array_equal(one.coef_, two.coef_)


def test_without_time_every_class_has_a_rough_function():
    X, y = classes()
    with pytest.warns(ConvergenceWarning, match="max_time"):
        rough = wm.LinearSVC(max_time=0).fit(X, y)
    full = wm.LinearSVC().fit(X, y)
    assert rough.score(X, y) > 0.9 * full.score(X, y)
    assert rough.certificate_.dual <= full.certificate_.primal <= rough.certificate_.primal
