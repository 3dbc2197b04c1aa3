"""Other libraries give scikit-learn's results under `accelerate`, or through `to_sklearn`.

These are tests for pytest. The tolerances are tight, so that both solvers reach one optimum.
"""

import os
import subprocess
import sys
from contextlib import contextmanager

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

import mlflow.sklearn
import nibabel
import numpy as np
import onnxruntime
import pytest
import shap
import skl2onnx
import skops.io
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE, SVMSMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from joblib.externals.loky import get_reusable_executor
from mapie.classification import SplitConformalClassifier
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor
from nilearn.decoding import Decoder, DecoderRegressor
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_diabetes, load_wine, make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import widemargin as wm
from widemargin.io import to_sklearn

TIGHT = {"tol": 1e-9}
WINE, KINDS = scale(load_wine().data), load_wine().target
PATIENTS, PROGRESS = map(scale, load_diabetes(return_X_y=True))
ROUTES = pytest.mark.parametrize("route", ["accelerate", "to_sklearn"])


def assert_close(found, expected, room=1e-4):
    np.testing.assert_allclose(found, expected, rtol=0, atol=room)


@pytest.fixture
def accelerated(capfd):
    """A block in which some fits are accelerated, in any process, and none is declined."""

    @contextmanager
    def block():
        get_reusable_executor().shutdown()  # Older workers write to an older capture.
        with wm.accelerate(verbose=True):
            yield
        fits = [line for line in capfd.readouterr().err.splitlines() if ".fit on " in line]
        assert fits and all(line.startswith("widemargin: accelerated") for line in fits), fits

    return block


@pytest.fixture
def both(accelerated):
    """Return what a program gives with our engine, and with scikit-learn's."""

    def run(program):
        with accelerated():
            ours = program()
        return ours, program()

    return run


@pytest.fixture
def models(route, both):
    """Return a model that our engine fitted, in scikit-learn's class, and one that theirs did."""

    def fit(build, X, y):
        if route == "accelerate":
            return both(lambda: build(svm).fit(X, y))
        return to_sklearn(build(wm).fit(X, y)), build(svm).fit(X, y)

    return fit


def scaled_svc(library):
    return make_pipeline(StandardScaler(), library.SVC(C=2, **TIGHT))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("kind", "estimator", "room"),
    [
        (Decoder, "svc", 2e-2),  # Its own tol of 1e-4 is all that either solver is asked for.
        (Decoder, svm.LinearSVC(tol=1e-10, max_iter=10**5), 1e-4),
        (Decoder, svm.SVC(kernel="linear", **TIGHT), 1e-4),
        (DecoderRegressor, svm.SVR(kernel="linear", **TIGHT), 1e-4),
    ],
)
def test_nilearn_decodes_and_tunes_c_in_its_workers(kind, estimator, room, both):
    rng = np.random.default_rng(0)
    scans, y = rng.normal(size=(6, 6, 6, 90)), np.arange(90) % 3
    scans[2:4, 2:4, 2:4] += 0.5 * y
    scans[:2, :2, 4:] += 0.7 * (y == 1)
    images, mask = (nibabel.Nifti1Image(x, np.eye(4)) for x in (scans, np.ones((6, 6, 6))))
    options = {"mask": mask, "cv": 3, "screening_percentile": 100, "n_jobs": 2}
    ours, theirs = both(lambda: kind(estimator=estimator, **options).fit(images, y))
    assert ours.cv_params_ == theirs.cv_params_
    assert_close(ours.coef_, theirs.coef_, room * np.abs(theirs.coef_).max())
    assert_close(ours.predict(images), theirs.predict(images), 1e-3)


def test_imbalanced_learn_samples_and_bags(both):
    X, y = make_classification(600, weights=[0.88], flip_y=0.03, random_state=0)
    sampler = SVMSMOTE(svm_estimator=svm.SVC(**TIGHT), random_state=0)
    ours, theirs = both(lambda: sampler.fit_resample(X, y)[0])
    assert_close(ours, theirs, 0)
    for model in (
        make_sampling_pipeline(SMOTE(random_state=0), svm.SVC(**TIGHT)),
        BalancedBaggingClassifier(svm.SVC(**TIGHT), random_state=0, n_jobs=2),
    ):
        assert_close(*both(lambda model=model: model.fit(X, y).decision_function(X)))


@ROUTES
def test_mlflow_saves_a_model_that_loads_without_widemargin(models, tmp_path):
    ours, theirs = models(scaled_svc, WINE, KINDS)
    mlflow.sklearn.save_model(ours, tmp_path / "model", pip_requirements=["scikit-learn"])
    np.save(tmp_path / "rows.npy", WINE)
    script = """import sys; sys.modules["widemargin"] = None
import mlflow.sklearn, numpy
model = mlflow.sklearn.load_model("model")
numpy.save("scores.npy", model.decision_function(numpy.load("rows.npy")))"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_close(np.load(tmp_path / "scores.npy"), theirs.decision_function(WINE))


@ROUTES
def test_skops_trusts_every_type(models):
    ours, theirs = models(scaled_svc, WINE, KINDS)
    stored = skops.io.dumps(ours)
    assert skops.io.get_untrusted_types(data=stored) == []
    assert_close(skops.io.loads(stored).decision_function(WINE), theirs.decision_function(WINE))


def by_onnx(model, X):
    graph = skl2onnx.to_onnx(model, X[:1].astype(np.float32))
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    outputs = session.run(None, {"X": X.astype(np.float32)})
    return [[[*row.values()] for row in x] if isinstance(x, list) else x for x in outputs]


@ROUTES
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_skl2onnx_converts_scikit_learns_classes_and_ours(models):
    for build, X, y in (
        (scaled_svc, WINE, KINDS),
        (lambda library: library.SVR(**TIGHT), PATIENTS, PROGRESS),
        (lambda library: library.LinearSVC(tol=1e-10, max_iter=10**5), WINE, KINDS),
    ):
        ours, theirs = models(build, X, y)
        for model in ours, build(wm).fit(X, y):
            for found, expected in zip(by_onnx(model, X), by_onnx(theirs, X), strict=True):
                assert_close(found, expected)


@ROUTES
def test_shap_explains(models):
    linear = models(lambda library: library.LinearSVC(tol=1e-10, max_iter=10**5), WINE, KINDS)
    assert_close(*(shap.Explainer(model, WINE[:50])(WINE).values for model in linear))
    X = PATIENTS[:, :6]
    ours, theirs = models(lambda library: library.SVR(**TIGHT), X, PROGRESS)
    expected = shap.KernelExplainer(theirs.predict, X[:20]).shap_values(X[:5], silent=True)
    with wm.accelerate():
        found = shap.KernelExplainer(ours.predict, X[:20]).shap_values(X[:5], silent=True)
    assert_close(found, expected)


@ROUTES
def test_mapie_gives_intervals_around_a_fitted_model(models):
    X, y = PATIENTS, PROGRESS
    found = [
        SplitConformalRegressor(model).conformalize(X[250:], y[250:]).predict_interval(X)[1]
        for model in models(lambda library: library.SVR(**TIGHT), X[:250], y[:250])
    ]
    assert_close(*found)


def test_mapie_fits_its_own_folds(both):
    def intervals():
        folds = CrossConformalRegressor(svm.SVR(**TIGHT), cv=5, n_jobs=2, random_state=0)
        return folds.fit_conformalize(PATIENTS, PROGRESS).predict_interval(PATIENTS)[1]

    def sets():
        split = SplitConformalClassifier(CalibratedClassifierCV(svm.SVC(**TIGHT)), prefit=False)
        split.fit(WINE[::2], KINDS[::2]).conformalize(WINE[1::2], KINDS[1::2])
        return split.predict_set(WINE + 0.3)[1]

    assert_close(*both(intervals))
    np.testing.assert_array_equal(*both(sets))
