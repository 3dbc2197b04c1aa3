import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import RFE
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import (
    SVC,
    SVR,
    LinearSVC,
    LinearSVR,
    NystromSVR,
    OneClassSVM,
    diagnose,
    feature_importance,
)
from widemargin._inspection import importance
from widemargin.kernels import (
    RBF,
    Custom,
    Embedded,
    Laplacian,
    Linear,
    Polynomial,
    Sigmoid,
    Spectrum,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 5)) * (RNG.random((50, 5)) < 0.7) * [1, 1, 0, 1, 1]
Y = X[:, 0] * X[:, 1] + X[:, 3]

KERNELS = [
    Linear(),
    RBF(),
    Laplacian(),
    Polynomial(3, 0.2),
    Sigmoid(0.1),
    Custom(lambda A, B: rbf_kernel(A, B, gamma=0.3)),
    RBF([0.1, 0.5, 1, 0, 0.2]),
    (1 + Linear()) ** 2,
    RBF().on([3, 0]) * (Linear().on([0, 1]) + 2) + 0.5 * Laplacian().on(slice(1, 5)).on([2, 3]),
    Embedded(lambda A: np.sin(A @ np.ones((2, 3)))).on([0, 3]) + RBF() ** 2,
]


def slopes(score, points, step=1e-6):
    moves = step * np.eye(points.shape[1])
    return np.array([score(points + move) - score(points - move) for move in moves]) / (2 * step)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_it_is_the_size_of_the_slope_at_the_support_vectors(kernel, storage, monkeypatch):
    monkeypatch.setattr(importance, "_BLOCK_VALUES", 800)
    model = SVR(kernel=kernel).fit(storage(X), Y)
    found = slopes(lambda points: model.predict(storage(points)), X[model.support_])
    assert feature_importance(model) == pytest.approx(np.sqrt((found**2).mean(axis=1)), abs=1e-5)


def test_a_nystrom_model_is_differentiated_at_its_landmarks():
    model = NystromSVR(n_components=12, random_state=0).fit(X, Y)
    found = slopes(model.predict, model.landmarks_)
    assert feature_importance(model) == pytest.approx(np.sqrt((found**2).mean(axis=1)), abs=1e-5)


def test_each_pair_of_classes_counts_at_its_own_vectors():
    y = np.digitize(Y, [-0.5, 0.5])
    model, squares = SVC(decision_function_shape="ovo").fit(X, y), []
    for number, part in enumerate(diagnose(model, X, y).parts):
        found = slopes(model.decision_function, X[part.row[part.support]])[..., number]
        squares.append((found**2).mean(axis=1))
    assert feature_importance(model) == pytest.approx(np.sqrt(np.mean(squares, axis=0)), abs=1e-6)


@pytest.mark.parametrize("model", [LinearSVC(), LinearSVR(), OneClassSVM(kernel="linear")], ids=str)
def test_a_linear_machine_gives_the_size_of_its_weights(model):
    model.fit(X + 1, Y > 0)
    assert feature_importance(model) == pytest.approx(np.abs(model.coef_).ravel())


def test_a_wide_sparse_table_is_not_made_dense():
    narrow = sp.csr_array(X)
    wide = sp.csr_array((narrow.data, narrow.indices * 400_000, narrow.indptr), (50, 2_000_000))
    found = feature_importance(SVR(gamma=0.2).fit(wide, Y))
    assert found[::400_000] == pytest.approx(feature_importance(SVR(gamma=0.2).fit(X, Y)), rel=0.01)


def test_elimination_finds_a_sphere_inside_a_shell_among_noise():
    rng = np.random.default_rng(0)
    inner, pool = rng.normal(size=(1100, 10)), rng.normal(size=(30_000, 10))
    radii = (pool[:, :4] ** 2).sum(axis=1)
    X = np.stack([inner, pool[(radii >= 9) & (radii <= 16)][:1100]], axis=1).reshape(-1, 10)
    y = np.arange(2200) % 2
    selector = RFE(SVC(), n_features_to_select=4, importance_getter=feature_importance)
    selector.fit(X[:200], y[:200])
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3]
    assert selector.score(X[200:], y[200:]) > SVC().fit(X[:200], y[:200]).score(X[200:], y[200:])
    assert diagnose(selector, X[:200], y[:200]).support.sum() == len(selector.estimator_.support_)


def test_names_are_traced_through_a_search_and_a_pipeline():
    frame = pd.DataFrame(X, columns=["a", "b", "c", "<d>", "e"])
    keep = make_column_transformer(("passthrough", ["e", "<d>"]), verbose_feature_names_out=False)
    pipeline = make_pipeline(keep, StandardScaler(), SVR())
    found = feature_importance(GridSearchCV(pipeline, {"svr__C": [1]}, cv=2).fit(frame, Y))
    assert found.names == ["e", "<d>"]
    assert [line.split()[0] for line in str(found).splitlines()] == ["column", "<d>", "e"]
    assert "&lt;d&gt;" in found._repr_html_()
    assert found[::-1].names is None and type(found**2) is np.ndarray
    assert isinstance(found.sum(), float)


def test_what_has_no_columns_is_refused_by_name():
    with pytest.raises(ValueError, match='kernel="precomputed"'):
        feature_importance(SVR(kernel="precomputed").fit(X @ X.T, Y))
    by_length = Custom(lambda A, B: np.outer([*map(len, A)], [*map(len, B)]))
    with pytest.raises(ValueError, match=r"Custom.* works on objects"):
        feature_importance(SVC(kernel=by_length).fit(["a", "bb", "cccc"], [0, 0, 1]))
    frame = pd.DataFrame({"size": [1.0, 2, 4], "code": ["ACG", "ACC", "TTG"]})
    with pytest.raises(ValueError, match=r"Spectrum.* works on objects"):
        feature_importance(
            SVC(kernel=RBF().on("size") + Spectrum(2).on("code")).fit(frame, [0, 0, 1])
        )
    unused = feature_importance(SVC(kernel=RBF().on("size")).fit(frame, [0, 0, 1]))
    assert unused.names == ["size", "code"] and unused[0] > unused[1] == 0
