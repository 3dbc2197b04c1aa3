"""`to_sklearn`, and our classes within skl2onnx."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import svm
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from tests.io.store import zoo
from widemargin import kernels as k
from widemargin._inspection.unwrap import unwrap
from widemargin.io import to_sklearn

NAMESAKES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR")
OTHER_PROBLEM = "ignore:.*fitting it again would solve another problem"
pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter")


def rows(classes=3):
    rng = np.random.default_rng(classes)
    codes = np.arange(120) % classes
    X = rng.normal(size=(120, 4)) + 1.5 * rng.normal(size=(classes, 4))[codes]
    return X, np.array([*"cadb"])[codes], np.sin(X).sum(axis=1)


def fit(model, classes=3, form=np.asarray):
    X, labels, targets = rows(classes)
    return clone(model).fit(form(X[:70]), (targets if is_regressor(model) else labels)[:70])


def assert_same_answers(ours, theirs, X):
    expected, found = zoo.outputs(ours, X), zoo.outputs(theirs, X)
    assert list(found) == list(expected)
    assert type(unwrap(theirs)[0]).__module__.startswith("sklearn.")
    for name, values in expected.items():
        if values.dtype.kind != "f":
            assert found[name].tolist() == values.tolist()
        else:  # LIBSVM ends its coupling of probabilities early.
            room = 0.006 if name == "predict_proba" else 1e-9
            np.testing.assert_allclose(found[name], values, rtol=0, atol=room)


@pytest.mark.filterwarnings(OTHER_PROBLEM)
@pytest.mark.parametrize("name", zoo.EVERY_NAME)
def test_every_kind_of_model_converts_or_is_refused_with_the_reason(name):
    model, X = zoo.fitted(name)
    final = unwrap(model)[0]
    kernel = getattr(final, "kernel_", "precomputed")
    known = isinstance(kernel, str | k.Linear | k.Polynomial | k.RBF | k.Sigmoid | k.Custom)
    if known and hasattr(final, "certificate_") and name not in ("svdd", "auto-svc", "linear-svc"):
        assert_same_answers(model, to_sklearn(model), X)
    else:
        with pytest.raises(
            TypeError, match=r"no form for (the kernel|the prob|a ball|a \w+, which is no)"
        ):
            to_sklearn(model)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, np.float32, pd.DataFrame])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", NAMESAKES)
def test_a_namesake_is_as_if_scikit_learn_had_fitted_it(name, classes, form):
    ours = fit(getattr(wm, name)(tol=1e-8), classes, form)
    with warnings.catch_warnings(action="error"):
        converted = to_sklearn(ours)
    assert type(converted) is getattr(svm, name)
    assert_same_answers(ours, converted, form(rows(classes)[0]))
    assert b"widemargin" not in pickle.dumps(converted)
    theirs = fit(clone(converted).set_params(max_iter=10**6), classes, form)
    assert vars(theirs).keys() <= vars(converted).keys()
    for attribute in ("dual_coef_", "_dual_coef_", "coef_", "intercept_", "offset_", "_gamma"):
        if hasattr(theirs, attribute):
            found, expected = (getattr(model, attribute) for model in (converted, theirs))
            assert sp.issparse(found) == sp.issparse(expected)
            assert (
                abs(found - expected).max() < 1e-3
                if np.ndim(found)
                else np.isclose(found, expected)
            )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(fit_intercept=False),
        wm.NuSVC(nu=0.3, class_weight="balanced"),
        wm.SVC(loss="squared_hinge", kernel=k.Polynomial(2), probability=True),
        wm.LSSVC(probability=False),
        wm.LSSVC(kernel="linear", probability=False),
        wm.LSSVR(),
        wm.QuantileSVR(quantile=0.8),
        wm.SVDD(nu=0.21, tol=1e-2),
        wm.OneClassSVM(contamination=0.1),
        wm.NystromSVC(n_components=9, probability=True),
        wm.NystromSVC(n_components=9, kernel=np.inner),
        wm.LinearSVR(penalize_intercept=False),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_of_another_problem_keeps_its_function_with_a_warning(model, classes):
    ours = fit(model, classes)
    with pytest.warns(UserWarning, match="fitting it again would solve another problem"):
        theirs = to_sklearn(ours)
    assert_same_answers(ours, theirs, rows(classes)[0][70:])


@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(decision_function_shape="ovo", kernel=k.Sigmoid(0.05)),
        wm.SVC(break_ties=True, probability=True),
        wm.SVC(kernel=k.Custom(np.inner)),
        wm.HardMarginSVC(kernel="rbf"),
        wm.SVCCV(Cs=2, gammas=2, cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), wm.SVC()), {"svc__C": [1, 3]}, cv=2),
        make_pipeline(StandardScaler(), wm.SVRCV(Cs=1, gammas=1, epsilons=1, cv=2)),
        RFE(wm.SVC(kernel="linear"), n_features_to_select=2),
        make_pipeline(StandardScaler(), svm.SVR()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_searches_pipelines_and_options(model):
    ours, X = fit(model), rows()[0]
    before = pickle.loads(pickle.dumps(ours))
    theirs = to_sklearn(ours)
    assert_same_answers(ours, theirs, X)
    assert b"widemargin" not in pickle.dumps(theirs)
    theirs.fit(2 * X[:30], rows()[2 if is_regressor(ours) else 1][:30])
    zoo.assert_same_bits(ours, before, X)


def test_a_model_without_support_vectors():
    for form in np.asarray, sp.csr_array:
        with pytest.warns(UserWarning, match="constant"):
            ours = fit(wm.SVR(epsilon=100), form=form)
        assert_same_answers(ours, to_sklearn(ours), form(rows()[0]))


def test_digits_that_its_sums_lose_are_warned_of():
    X, labels, _ = rows(2)
    with pytest.warns(UserWarning, match="scores differ from the model's by"):
        to_sklearn(wm.SVC(kernel="linear").fit(X + 1e7, labels))


def test_probabilities_against_the_rest_convert_only_between_two_classes():
    X = rows()[0]
    for model in wm.LinearSVC(probability=True), wm.LSSVC(probability=True):
        with warnings.catch_warnings(action="ignore"):
            assert_same_answers(ours := fit(model, 2), to_sklearn(ours), X)
            with pytest.raises(TypeError, match=r"set_params\(probability=False\)"):
                to_sklearn(ours := fit(model, 3))
            assert_same_answers(ours.set_params(probability=False), to_sklearn(ours), X)


def test_refusals():
    with pytest.raises(NotFittedError):
        to_sklearn(wm.SVC())
    with pytest.raises(TypeError, match="a gamma for each column"):
        to_sklearn(fit(wm.SVC(kernel=k.RBF([1, 2, 3, 4]))))


def by_skl2onnx(model, sample, inputs=None, **options):
    onnxruntime, skl2onnx = map(pytest.importorskip, ("onnxruntime", "skl2onnx"))
    graph = skl2onnx.to_onnx(model, sample[:1], **options)
    pytest.importorskip("onnx").checker.check_model(graph, full_check=True)
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(
        None, inputs or {"X": sample}
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(kernel=k.Laplacian() + k.Linear()),
        wm.SVC(decision_function_shape="ovo"),
        wm.LinearSVC(),
        wm.SVR(),
        wm.PolynomialRegressor(2),
        wm.OneClassSVM(),
        make_pipeline(StandardScaler(), wm.SVC(probability=True)),
        make_pipeline(wm.io.TableEncoder(), wm.MercerFeatures(n_components=5), wm.LinearSVR()),
        wm.SVCCV(Cs=2, gammas=1, cv=2, probability=True),
        wm.AutoSVC(cv=2, max_time=0),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore:.*max_time")
def test_skl2onnx_takes_our_classes(model, classes, dtype):
    model, X = fit(model, classes), rows(classes)[0][70:].astype(dtype)
    found, expected = by_skl2onnx(model, X), zoo.outputs(model, X.astype(float))
    room = {"rtol": 0, "atol": 1e-5 if dtype is np.float32 else 1e-9}
    if is_regressor(model):
        assert found[0].dtype == dtype
        return np.testing.assert_allclose(found[0], expected["predict"][:, None], **room)
    assert found[0].ravel().tolist() == expected["predict"].tolist()
    scores = expected["decision_function"].reshape(len(X), -1)
    if "predict_proba" in expected:
        shares = [[row[label] for label in model.classes_] for row in found[1]]
        return np.testing.assert_allclose(shares, expected["predict_proba"], rtol=0, atol=1e-5)
    if hasattr(model, "classes_") and classes == 2:
        scores = np.hstack([-scores, scores])
    return np.testing.assert_allclose(found[1], scores, **room)


def test_skl2onnx_with_options_wrappers_and_tables():
    X, labels, _ = rows(4)
    X, model = X.astype(np.float32), wm.SVC(probability=True).fit(X, labels)
    for raw, method in (False, model.predict_proba), (True, model.decision_function):
        found = by_skl2onnx(model, X, options={"zipmap": False, "raw_scores": raw})
        np.testing.assert_allclose(found[1], method(X), atol=1e-5)
    for wrapper in GridSearchCV(model, {"C": [1]}, cv=2), OneVsRestClassifier(model):
        found = by_skl2onnx(wrapper.fit(X, labels), X, options={"zipmap": False})
        np.testing.assert_allclose(found[1], wrapper.predict_proba(X), atol=1e-5)
    with pytest.raises(TypeError, match="target_opset below 17"):
        by_skl2onnx(model, X, target_opset=12)
    table = pd.DataFrame({"a": X[:, 0], "same": 1.0, "kind": labels.astype(object), "b": X[:, 1]})
    model = make_pipeline(wm.io.TableEncoder(), wm.SVR()).fit(table, X[:, 2])
    inputs = {name: np.asarray(table[name])[:, None] for name in table}
    with pytest.warns(UserWarning, match="as spelled in training"):
        (found,) = by_skl2onnx(model, table, inputs)
    np.testing.assert_allclose(found.ravel(), model.predict(table), atol=1e-5)


@pytest.mark.parametrize(
    "order", ["import skl2onnx; SVR = wm.SVR", "SVR = wm.SVR; import skl2onnx"]
)
def test_skl2onnx_knows_them_whichever_is_imported_first(order):
    pytest.importorskip("skl2onnx")
    script = f"""import numpy as np, widemargin as wm; {order}
print(skl2onnx.to_onnx(SVR().fit(np.eye(3), [1, 2, 3]), np.eye(3)).graph.output[0].name)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "variable"
