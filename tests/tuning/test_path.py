import numpy as np
import pytest
from sklearn.base import clone

import widemargin as wm
from tests.kernel_oracle import data_for


@pytest.mark.parametrize(
    "model", [wm.SVC(), wm.SVR(), wm.NuSVR(), wm.LinearSVC(penalty="l1"), wm.LinearSVR()], ids=repr
)
def test_each_model_is_the_fit_at_its_c(model):
    X, y = data_for("SVR" if "SVR" in type(model).__name__ else "SVC", 80)
    Cs, weights = [10, 0.1, 1], 1 + np.arange(80) % 2
    for C, found in zip(Cs, wm.svm_path(model, X, y, Cs, sample_weight=weights), strict=True):
        alone = clone(model).set_params(C=C).fit(X, y, sample_weight=weights)
        assert found.get_params() == alone.get_params()
        assert found.certificate_.converged
        assert found.certificate_.primal == pytest.approx(alone.certificate_.primal, rel=1e-3)
    assert not hasattr(model, "certificate_")


def test_bad_arguments():
    X, y = data_for("SVC", 20)
    with pytest.raises(TypeError, match="with a C"):
        wm.svm_path(wm.NuSVC(), X, y, [1])
    with pytest.raises(ValueError, match="'Cs' parameter"):
        wm.svm_path(wm.SVC(), X, y, [1, -1])
