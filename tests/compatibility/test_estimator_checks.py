"""scikit-learn's checks of an estimator, and its ways of using one."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.utils import estimator_checks

import widemargin as wm
from tests.kernel_oracle import MODELS, data_for, scores_of

EVERY = [*MODELS, "QuantileSVR", "SVDD", "LSSVC", "LSSVR"]


def expected_failures(estimator):
    if isinstance(estimator, wm.NuSVC):
        return {"check_class_weight_classifiers": "its class weights make nu infeasible"}
    return {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks(
    [
        *(wm.SVC(), wm.NuSVC(nu=0.3), wm.SVR(), wm.NuSVR(), wm.OneClassSVM()),
        *(wm.AutoSVC(cv=2), wm.AutoSVR(cv=2)),
        *(wm.SVC(kernel="precomputed"), wm.SVR(kernel="precomputed")),
        *(
            wm.QuantileSVR(),
            wm.SVDD(),
            wm.SVC(loss="squared_hinge"),
            wm.LSSVC(),
            wm.LSSVR(),
            wm.LSSVC(kernel="precomputed", probability=False),
        ),
        *(
            wm.SVR(kernel=wm.kernels.Matern()),
            wm.SVDD(kernel=wm.kernels.Tanimoto() + wm.kernels.Linear()),
        ),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", EVERY)
def test_checks_that_must_be_called_by_name(name):
    estimator_checks.check_dataframe_column_names_consistency(name, getattr(wm, name)())
    if hasattr(estimator_checks, "check_callback_support"):
        estimator_checks.check_callback_support(name, getattr(wm, name)())


@pytest.mark.parametrize("name", EVERY)
def test_a_pickle_names_only_public_classes_and_keeps_every_bit(name):
    X, y = data_for(name, 60, classes=3, gap=3)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = getattr(wm, name)().fit(frame, y)
    stored = pickle.dumps(model)
    assert b"widemargin._" not in stored and b"kernels._" not in stored
    restored = pickle.loads(stored)
    assert_array_equal(scores_of(restored, frame), scores_of(model, frame))
    assert vars(restored).keys() == vars(model).keys()
    assert restored.certificate_ == model.certificate_


def test_weights_are_routed():
    X, y = data_for("SVC", 60)
    weights = 1.0 + 9 * y
    with sklearn.config_context(enable_metadata_routing=True):
        model = wm.SVC().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        params = {
            "params": {"sample_weight": weights},
            "return_estimator": True,
            "return_indices": True,
        }
        result = cross_validate(model, X, y, **params)
    rows = result["indices"]["train"][0]
    expected = wm.SVC().fit(X[rows], y[rows], sample_weight=weights[rows])
    assert_array_equal(result["estimator"][0].dual_coef_, expected.dual_coef_)


def test_joblib_workers_give_the_same_scores():
    X, y = data_for("SVC", 400)
    assert_array_equal(cross_val_score(wm.SVC(), X, y, n_jobs=2), cross_val_score(wm.SVC(), X, y))


def test_a_bare_callable_is_always_given_the_whole_training_set():
    X, y = data_for("SVC", 300, classes=3)
    model = pickle.loads(pickle.dumps(wm.SVC(kernel=np.inner).fit(X, y)))
    closure = wm.SVC(kernel=lambda A, _: A @ X.T).fit(X, y)
    assert_array_equal(closure.predict(X[:50]), model.predict(X[:50]))


def test_a_callable_kernel_on_strings():
    def shared_letters(A, B):
        return np.array([[len(set(a) & set(b)) for b in B] for a in A])

    words = ["abc", "abd", "bcd", "xyz", "wxy", "wxz"]
    model = wm.SVC(kernel=shared_letters).fit(words, [*"LLLRRR"])
    assert model.predict(["cab", "zw"]).tolist() == ["L", "R"]
    assert wm.verify(model, words, [*"LLLRRR"]).status == "optimal"
