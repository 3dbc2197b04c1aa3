import pickle

import numpy as np
import pytest
from libsvm import svmutil
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, LinearSVC
from widemargin.io import read_libsvm_model, write_libsvm_model
from widemargin.kernels import Laplacian

X = np.random.default_rng(0).normal(size=(60, 5)) + 3


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("classes", [[-1, 1], [0, 1], [7, -3, 2, 5]])
def test_a_fitted_classifier_keeps_its_scores(classes, kernel, container, tmp_path):
    y, path = np.array(classes)[X[:, : len(classes)].argmax(axis=1)], str(tmp_path / "model")
    model = SVC(kernel=kernel, probability=True, random_state=0).fit(container(X), y)
    write_libsvm_model(model, path)
    assert svmutil.svm_predict([], X, svmutil.svm_load_model(path), "-q")[0] == [*model.predict(X)]
    again = pickle.loads(pickle.dumps(read_libsvm_model(path)))
    for method in ("decision_function", "predict_proba"):
        ours, theirs = getattr(again, method)(container(X)), getattr(model, method)(X)
        np.testing.assert_allclose(ours, theirs, atol=1e-10)


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (SVC(), ["a", "b"], "whole numbers"),
        (SVC(kernel=Laplacian()), [0, 1], "no kernel like Laplacian"),
        (make_pipeline(StandardScaler(), SVC()), [0, 1], "earlier steps"),
        (LinearSVC(), [0, 1], "not widemargin.LinearSVC"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(model, labels, message, tmp_path):
    with pytest.raises((ValueError, TypeError), match=message):
        write_libsvm_model(model.fit(X, labels * 30), tmp_path / "model")


def test_the_index_base_and_width_are_never_guessed(tmp_path):
    write_libsvm_model(SVC().fit(X, [0, 1] * 30), path := tmp_path / "model", zero_based=True)
    with pytest.raises(ValueError, match="zero_based=True"):
        read_libsvm_model(path)
    with pytest.raises(ValueError, match="needs 5 columns"):
        read_libsvm_model(path, zero_based=True, n_features=4)
    assert read_libsvm_model(path, zero_based=True, n_features=9).n_features_in_ == 9
