import numpy as np
import pytest
import scipy.linalg
import threadpoolctl
from sklearn import svm
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from tests.kernel_oracle import MODELS, data_for


def shrink(model):
    model.dual_coef_ *= 0.9 + 0.05 * (np.arange(model.dual_coef_.shape[1]) % 2)


def shift(model):
    model.intercept_ += 0.2


def unbalance(model):
    model.dual_coef_[0, np.abs(model.dual_coef_[0]).argmax()] *= 1.01


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("spoil", [shrink, shift, unbalance])
def test_a_spoiled_model_is_rejected(name, spoil):
    X, y = data_for(name, 90, classes=3, gap=2)
    model = getattr(wm, name)().fit(X, y)
    assert wm.verify(model, X, y).status == "optimal"
    spoil(model)
    assert not wm.verify(model, X, y).converged


def test_other_labels_or_rows_are_rejected():
    X, y = data_for("SVC", 90)
    model = wm.SVC().fit(X, y)
    assert not wm.verify(model, X, 1 - y).converged
    with pytest.raises(ValueError, match="training data"):
        wm.verify(model, X[::-1], y[::-1])


@pytest.mark.parametrize("name", MODELS)
def test_scikit_learn_can_be_audited(name):
    X, y = data_for(name, 90, classes=3, gap=2)
    weights = np.arange(90) % 4
    theirs = getattr(svm, name)(gamma=0.5, tol=1e-4).fit(X, y, sample_weight=weights)
    ours = getattr(wm, name)(gamma=0.5).fit(X, y, sample_weight=weights)
    checked = wm.verify(theirs, X, y, sample_weight=weights)
    assert checked.kkt_violation < 2e-4
    assert checked.primal == pytest.approx(ours.certificate_.primal, rel=1e-3)


def test_the_gap_that_libsvms_rule_leaves_at_a_large_c_is_seen():
    X, y = data_for("SVC", 200, width=10)
    theirs = wm.verify(svm.SVC(C=1e6).fit(X, y), X, y)
    assert theirs.relative_gap > 0.1 and not theirs.converged
    assert wm.verify(wm.SVC(C=1e6).fit(X, y), X, y).converged


def test_a_search_over_a_pipeline_is_verified_on_raw_rows():
    X, y = data_for("SVC", 90)
    search = GridSearchCV(make_pipeline(StandardScaler(), wm.SVC()), {"svc__C": [1, 3]})
    assert wm.verify(search.fit(100 * X, y), 100 * X, y).status == "optimal"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(loss="squared_hinge"),
        wm.LinearSVC(),
        wm.LinearSVR(loss="squared_epsilon_insensitive"),
    ],
    ids=repr,
)
def test_a_squared_loss_is_verified_with_a_vanishing_weight(model):
    (X, y), weights = data_for("SVC", 300), np.r_[1e-320, np.ones(299)]
    assert wm.verify(model.fit(X, y, weights), X, y, weights).status == "optimal"


def test_landmarks_are_factorised_on_one_thread_of_blas(monkeypatch):
    """On more, OpenBLAS can crash at a size that is too large for a test."""
    X, y = data_for("SVC", 90)
    model = wm.NystromSVC(n_components=20, random_state=0).fit(X, y)
    cholesky, counts = scipy.linalg.cholesky, set()
    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas")

    def watched(*arguments, **options):
        counts.update(library["num_threads"] for library in libraries.info())
        return cholesky(*arguments, **options)

    monkeypatch.setattr(scipy.linalg, "cholesky", watched)
    with libraries.limit(limits=2):
        assert wm.verify(model, X, y).status == "optimal"
    assert counts == ({1} if libraries.info() else set())
