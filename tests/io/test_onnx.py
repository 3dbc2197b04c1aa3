import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn import compose, decomposition, impute, preprocessing, svm
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import RFE
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline

import widemargin as wm
from tests.io.store import zoo
from widemargin import kernels as k

onnxruntime = pytest.importorskip("onnxruntime")

METHODS = {"scores": "decision_function", "probabilities": "predict_proba", "features": "transform"}
ON_STRINGS = ("svc-words", "svc-mixed", "encoder-notes")


def run(model, inputs):
    graph = wm.io.to_onnx(model)
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def assert_agrees(model, X, inputs=None):
    results = run(model, inputs or {"X": X})
    assert len(results) == len(zoo.outputs(model, X))
    for name, found in results.items():
        expected = getattr(model, METHODS.get(name, "predict"))(X)
        assert found.shape == expected.shape
        if name == "label":
            assert found.tolist() == expected.tolist()
        else:
            assert found.dtype == np.float64
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)


def fit_and_compare(model, classes=3, width=4, scale=1.0, offset=0.0):
    rng = np.random.default_rng(classes)
    labels = np.arange(140) % classes
    X = rng.normal(size=(140, width)) + rng.normal(size=(classes, width))[labels]
    y = np.sin(X).sum(axis=1) if is_regressor(model) else labels
    X = scale * X + offset
    assert_agrees(clone(model).fit(X[:70], y[:70]), X[70:])


@pytest.mark.parametrize("name", [name for name in zoo.RECIPES if name not in ON_STRINGS])
def test_every_kind_of_model(name):
    model, X = zoo.fitted(name)
    if zoo.RECIPES[name][0] == "table":
        X = X.assign(colour=[*X["colour"][:-1], "unseen"])
        inputs = {column: X[column].to_numpy(float) for column in ("size", "tall")}
        with pytest.warns(UserWarning, match="not seen in training|as spelled in training"):
            assert_agrees(model, X, {**inputs, "colour": X["colour"].fillna("").to_numpy(object)})
    elif zoo.RECIPES[name][0] == "lists":
        X = X.assign(list=[None, *X["list"][1:]], gene=["NA", *X["gene"][1:]])
        lists = np.array([[np.nan] * 3, *X["list"][1:]])
        with pytest.warns(UserWarning, match="not seen in training|as spelled in training"):
            assert_agrees(model, X, {"list": lists, "gene": X["gene"].to_numpy(object)})
    else:
        assert_agrees(model, 0.9 * np.float64(X.toarray() if hasattr(X, "toarray") else X) + 0.01)


def test_categories_match_in_the_usual_cases_and_the_export_names_the_rest():
    towns = ["New york", "New york", "nEW York.", "İzmir", "Gießen", "ırmak"]  # noqa: RUF001
    encoder = wm.io.TableEncoder().fit(pd.DataFrame({"town": towns}))
    cases = (str, str.lower, str.upper, str.title)
    later = np.array([case(town) for town in towns for case in cases], object)
    with pytest.warns(UserWarning, match='categories of "town" as spelled in training'):
        found = run(encoder, {"town": later})["features"]
    with pytest.warns(UserWarning, match="not seen in training"):  # The dotless i has no capital.
        np.testing.assert_array_equal(found, encoder.transform(pd.DataFrame({"town": later})))
    assert found[:12, list(encoder.get_feature_names_out()).index("town=New york")].all()


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(probability=True, random_state=0),
        wm.SVC(kernel="linear", decision_function_shape="ovo"),
        wm.NuSVC(kernel="poly", break_ties=True),
        wm.LinearSVC(probability=True, random_state=0),
        wm.LinearSVC(multi_class="crammer_singer", fit_intercept=False, max_iter=10**5),
        wm.NystromSVC(n_components=20, probability=True, random_state=0),
        GridSearchCV(wm.SVC(), {"C": [1, 10]}, cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_votes_and_probabilities(model, classes):
    fit_and_compare(model, classes)


@pytest.mark.parametrize("kernel", [k.RBF(), k.RBF(0.3), k.Laplacian(), k.RBF([1e-8, 1, 0, 2])])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e7), (np.array([1e4, 1, 1, 1]), 0)])
def test_raw_units_lose_no_digits(kernel, scale, offset):
    fit_and_compare(wm.SVR(kernel=kernel, C=1e4), scale=scale, offset=offset)


def test_a_far_row_and_tight_clusters():
    X = np.random.default_rng(0).normal(size=(40, 2)) + 1e6 * (np.arange(40) % 2)[:, None]
    model = wm.SVC(gamma=1, probability=True, random_state=0).fit(X, np.arange(40) % 3)
    assert_agrees(model, np.r_[X + 0.1, [[1e12, -1e12]]])


@pytest.mark.filterwarnings("ignore:This SVR can only predict a constant")
@pytest.mark.parametrize(
    ("model", "width"),
    [
        (wm.PolynomialRegressor(0), 2),
        (wm.PolynomialRegressor(3), 4),
        (wm.PolynomialRegressor(8), 1),
        (wm.SVR(epsilon=100), 2),
        (wm.SVR(kernel=k.RBF() ** 0 + k.Linear() ** 3 * 0.1), 1),
        (make_pipeline(preprocessing.StandardScaler(), wm.LinearSVR(C=100)), 1),
    ],
    ids=str,
)
def test_regressors(model, width):
    fit_and_compare(model, width=width)


@pytest.mark.parametrize(
    "step",
    [
        preprocessing.StandardScaler(),
        preprocessing.MinMaxScaler(),
        preprocessing.MaxAbsScaler(),
        preprocessing.RobustScaler(),
        preprocessing.PolynomialFeatures(),
        preprocessing.Normalizer(),
        decomposition.PCA(2),
        wm.MercerFeatures(n_components=10, random_state=0),
        compose.make_column_transformer((preprocessing.StandardScaler(), [0, 2])),
        make_pipeline("passthrough", preprocessing.StandardScaler(), decomposition.PCA()),
    ],
    ids=lambda step: type(step).__name__,
)
def test_steps_from_scikit_learn(step):
    fit_and_compare(make_pipeline(step, wm.SVC(C=100)), scale=3.3, offset=0.7)


def test_an_rfe_keeps_its_columns_and_the_threshold_inside_it():
    X = np.random.default_rng(0).normal(size=(60, 4))
    inner = FixedThresholdClassifier(wm.SVC(kernel="linear"), threshold=1.5)
    model = RFE(inner, importance_getter=wm.feature_importance).fit(X, X[:, 1] > X[:, 3])
    found = run(model, {"X": X})
    np.testing.assert_allclose(found["scores"], model.decision_function(X), atol=1e-8)
    assert found["label"].tolist() == model.predict(X).tolist() != (found["scores"] > 0).tolist()


CLIPS = {"clip": True} if "clip" in preprocessing.MaxAbsScaler().get_params() else {}
WHOLE = np.random.default_rng(0).integers(-2, 3, (60, 3)).astype(float)
EDGES = np.array([[0, 0, 0], [1, 1, 1], [9, -9, 0.5], [1e-200, 0, 0], [-2, 2, -2], *WHOLE[:9]])


@pytest.mark.parametrize(
    "step",
    [
        preprocessing.Binarizer(),
        preprocessing.Binarizer(threshold=1),
        preprocessing.MaxAbsScaler(**CLIPS),
        preprocessing.MinMaxScaler(clip=True),
        *(preprocessing.Normalizer(norm) for norm in ("l1", "l2", "max")),
        compose.make_column_transformer(
            (preprocessing.Binarizer(), [0]), (preprocessing.Normalizer(), [1, 2])
        ),
    ],
    ids=str,
)
def test_steps_agree_at_their_edges(step):
    assert_agrees(make_pipeline(step, wm.SVR()).fit(WHOLE, WHOLE.sum(axis=1)), EDGES)


@pytest.mark.parametrize(
    "step",
    [
        TfidfTransformer(),
        KNeighborsTransformer(),
        preprocessing.QuantileTransformer(n_quantiles=20),
        preprocessing.QuantileTransformer(n_quantiles=20, output_distribution="normal"),
    ],
    ids=str,
)
def test_other_steps_agree_or_are_named(step):
    model = make_pipeline(step, wm.LinearSVR()).fit(WHOLE, WHOLE.sum(axis=1))
    try:
        assert_agrees(model, EDGES)
    except TypeError as error:
        assert f"The step {type(step).__name__} cannot be exported" in str(error)


def test_a_step_that_was_fitted_to_a_data_frame():
    frame = pd.DataFrame(WHOLE, columns=list("abc"))
    step = compose.make_column_transformer((preprocessing.StandardScaler(), [0, 2]))
    assert_agrees(make_pipeline(step, wm.SVR()).fit(frame, WHOLE[:, 0]), frame, {"X": WHOLE})


def test_the_sigmoid_kernel_needs_no_tanh():
    """Older runtimes have none in float64."""
    model = wm.SVR(kernel="sigmoid", gamma=0.1).fit(WHOLE, WHOLE[:, 0])
    assert "Tanh" not in {node.op_type for node in wm.io.to_onnx(model).graph.node}
    assert_agrees(model, np.r_[EDGES, [[1e9, -1e9, 1e5]]])


@pytest.mark.parametrize(
    "classes",
    [["é", "b"], np.array(["a", "b"], object), [False, True], [-1.0, 1.0], np.uint8([1, 2])],
)
def test_labels_keep_their_values(classes):
    X, labels, _ = zoo.data("dense")
    assert_agrees(wm.SVC().fit(X, np.asarray(classes)[labels % 2]), X)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (wm.SVR(kernel=np.inner), "The kernel Custom"),
        (wm.SVR(kernel=k.RBF() + k.Embedded(np.sin)), "The kernel Embedded"),
        (wm.BasisRegressor([np.sin]), "BasisRegressor"),
        (svm.SVR(), "SVR .*use skl2onnx"),
        (make_pipeline(impute.SimpleImputer(), wm.SVR()), "The step SimpleImputer"),
        (make_pipeline(preprocessing.FunctionTransformer(np.sin), wm.SVR()), "FunctionTransformer"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_exported_is_named(model, message, tmp_path):
    X, _, y = zoo.data("dense")
    with pytest.raises(TypeError, match=message):
        wm.io.to_onnx(clone(model).fit(X, y), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ON_STRINGS)
def test_strings_are_refused(name):
    with pytest.raises(TypeError, match=r"(?s)(Spectrum|free text).*cannot be exported"):
        wm.io.to_onnx(zoo.fitted(name)[0])


def test_the_file_and_the_limits(tmp_path, monkeypatch):
    model = zoo.fitted("svc")[0]
    graph = wm.io.to_onnx(model, tmp_path / "model.onnx")
    assert onnx.load(tmp_path / "model.onnx") == graph
    assert [opset.domain for opset in graph.opset_import] == [""]
    with pytest.raises(NotFittedError):
        wm.io.to_onnx(wm.SVC())
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    with pytest.raises(ImportError, match=r"widemargin\[onnx\]"):
        wm.io.to_onnx(make_pipeline(preprocessing.StandardScaler().fit(np.eye(3)), model))
    monkeypatch.setattr("widemargin.io._onnx.graph.MAX_BYTES", 100)
    with pytest.raises(ValueError, match="holds 2 GiB"):
        wm.io.to_onnx(model)
