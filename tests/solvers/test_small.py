"""The solver of small problems, where it computes its own rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.model_selection import GridSearchCV

import widemargin as wm
from tests.kernel_oracle import data_for, scores_of
from widemargin._gram.squares import Squares
from widemargin._solvers import solve

KERNELS = [{"gamma": 0.7}, {"kernel": "poly", "degree": 3, "gamma": 0.2, "coef0": 1.0}]


@pytest.fixture
def handed_over(monkeypatch):
    """Forbid stored matrices, and list the problems that reach the large solver."""
    numbers, solve_large = [], solve.solve_large

    def recorded(iterates, number, gram):
        numbers.append(number)
        solve_large(iterates, number, gram)

    monkeypatch.setattr(solve, "solve_large", recorded)
    monkeypatch.setattr(Squares, "__init__", None)
    return numbers


@pytest.mark.parametrize("kernel", KERNELS, ids=["rbf", "poly"])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_computed_rows_give_libsvms_model(instruction_set, handed_over, name, kernel):
    X, y = data_for(name, 701, width=5)
    options = kernel | {"tol": 1e-6} | ({"nu": 0.75} if name == "NuSVC" else {})
    ours, theirs = (getattr(library, name)(**options).fit(X, y) for library in (wm, svm))
    expected = scores_of(theirs, X)
    assert_allclose(scores_of(ours, X), expected, atol=1e-3 * np.abs(expected).max())
    assert ours.certificate_.status == wm.verify(ours, X, y).status == "optimal"
    assert handed_over == []


@pytest.mark.parametrize("kernel", [wm.kernels.RBF(0.5), wm.kernels.Laplacian(0.5)], ids=repr)
@pytest.mark.parametrize(("C", "fit_intercept"), [(1, False), (1e4, True), (1e4, False)])
def test_float32_rows_with_twins_and_a_large_c_are_certified(handed_over, kernel, C, fit_intercept):
    X, y = data_for("SVC", 450, width=2)
    X, y = np.tile(X, (2, 1)).astype(np.float32) + 100, np.tile(y, 2)
    model = wm.SVC(C=C, kernel=kernel, fit_intercept=fit_intercept).fit(X, y)
    checked = wm.verify(model, X, y)
    assert model.certificate_.status == checked.status == "optimal"
    assert model.certificate_.primal == pytest.approx(checked.primal, rel=1e-7)


@pytest.mark.parametrize(
    ("rows", "gamma", "large"),
    [(2500, 0.1, False), (2500, 3.0, False), (3500, 3.0, True)],
    ids=["few free", "more rows than are kept", "too many free"],
)
def test_folds_of_thousands_of_rows_score_as_libsvm_does(handed_over, rows, gamma, large):
    X, y = data_for("SVC", rows, width=6)
    options = {"cv": 3, "scoring": "roc_auc", "refit": False}
    ours = wm.SVCCV(Cs=[0.5, 8], gammas=[gamma], **options).fit(X, y)
    theirs = GridSearchCV(svm.SVC(gamma=gamma), {"C": [0.5, 8]}, **options).fit(X, y)
    means = (search.cv_results_["mean_test_score"] for search in (ours, theirs))
    assert_allclose(*means, atol=3e-4)
    assert bool(handed_over) == large


def test_a_path_ends_where_no_multiplier_is_at_its_bound(monkeypatch):
    bounds, solve_small = [], solve.solve_small

    def recorded(iterates, values):
        bounds.append(iterates.problems.bound.max())
        return solve_small(iterates, values)

    monkeypatch.setattr(solve, "solve_small", recorded)
    X, y = data_for("SVC", 300, classes=3, width=8)
    Cs = [0.1, 100, 1e4, 1e6]
    ours = wm.SVCCV(Cs=Cs, gammas=[0.5], refit=False).fit(X, y)
    theirs = GridSearchCV(svm.SVC(gamma=0.5), {"C": Cs}, refit=False).fit(X, y)
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in (ours, theirs)))
    assert max(bounds) == 100
