import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import preprocessing as scalers
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from widemargin.geometry import Hyperplane, decompose

X, Y = load_iris(return_X_y=True)


def test_decomposition_along_a_vector():
    assert_allclose(decompose([3, 1], [2, 2]), [[2, 2], [1, -1]])


def test_decomposition_on_dependent_vectors_of_any_length():
    u = np.random.default_rng(0).normal(size=(2, 4))
    along, orthogonal = decompose(X, [1e-30 * u[0], 1e30 * u[1], -u[1], np.zeros(4)])
    assert_allclose(along, X @ u.T @ np.linalg.solve(u @ u.T, u))
    assert_allclose(along + orthogonal, X)
    assert_allclose(orthogonal @ along.T, 0, atol=1e-11)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_distance_projection_and_margin(scale):
    plane, points = Hyperplane([3 * scale, 4 * scale], -5 * scale), [[3, 4], [0, 0]]
    assert plane.signed_distance([3, 4]) == pytest.approx(4)
    assert_allclose(plane.signed_distance(sp.csr_array(points)), [4, -1])
    assert_allclose(plane.project(points), [[0.6, 0.8]] * 2)
    assert plane.margin(points, ["yes", "no"]) == pytest.approx(1)
    assert plane.margin(points, [-1, -1]) == pytest.approx(-4)


def test_the_homogeneous_form_gives_the_same_values_through_the_origin():
    plane = Hyperplane([1, -2, 0, 3], 4).homogeneous()
    assert plane.b == 0
    assert_allclose(np.c_[X, np.ones(len(X))] @ plane.w, X @ [1, -2, 0, 3] + 4)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_the_margin_of_a_separating_machine_is_one_over_its_norm(form):
    plane = Hyperplane.from_model(SVC(kernel="linear", C=1e3, tol=1e-8).fit(form(X), Y == 0))
    assert plane.margin(X, Y == 0) == pytest.approx(1 / np.linalg.norm(plane.w), rel=1e-4)


def test_a_regressor_gives_the_plane_where_it_predicts_zero():
    model = LinearRegression().fit(X, Y)
    assert_allclose(model.predict(Hyperplane.from_model(model).project(X)), 0, atol=1e-12)


@pytest.mark.parametrize(
    "scaler",
    [
        "passthrough",
        scalers.StandardScaler(),
        scalers.StandardScaler(with_mean=False),
        scalers.RobustScaler(),
        make_pipeline(scalers.MaxAbsScaler(), scalers.MinMaxScaler((-1, 1))),
    ],
)
def test_a_search_over_a_pipeline_gives_a_plane_in_raw_columns(scaler):
    search = GridSearchCV(make_pipeline(scaler, RidgeClassifier()), {}, cv=2).fit(X, Y)
    plane = Hyperplane.from_model(search, index=2)
    assert_allclose(X @ plane.w + plane.b, search.decision_function(X)[:, 2])


def after(transformer):
    return Hyperplane.from_model(make_pipeline(transformer, LinearRegression()).fit(X, Y))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decompose([1, 2], [0, 0]), "u is zero"),
        (lambda: decompose([1, 2], [1, 2, 3]), "2 coordinates, but the space has 3"),
        (lambda: Hyperplane([0, 0]), "w is zero"),
        (lambda: Hyperplane([1, np.nan]), "NaN"),
        (lambda: Hyperplane([[1, 2]]), "one vector"),
        (lambda: Hyperplane(X[0]).margin(X, Y), "3 distinct labels"),
        (lambda: Hyperplane(X[0]).margin(X, [1]), "one label per row"),
        (lambda: Hyperplane.from_model(SVC(kernel="linear")), "not fitted"),
        (lambda: Hyperplane.from_model(SVC().fit(X, Y)), "no coef_"),
        (lambda: Hyperplane.from_model(RidgeClassifier().fit(X, Y)), "3 hyperplanes"),
        (
            lambda: Hyperplane.from_model(
                FixedThresholdClassifier(RidgeClassifier(), threshold=0.5).fit(X, Y == 0)
            ),
            "decides by a threshold",
        ),
        (lambda: after(scalers.Normalizer()), "not a plain scaler"),
        (lambda: after(scalers.MinMaxScaler(clip=True)), "not a plain scaler"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
