"""Limits, warm starts and progress."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from tests.kernel_oracle import MODELS, data_for, scores_of


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("limit", [{"max_iter": 0}, {"max_iter": 40}, {"max_time": 0}], ids=str)
def test_a_limited_fit_is_usable_and_honest(name, limit):
    X, y = data_for(name, 1500)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model = getattr(wm, name)(gamma=2.0, **limit).fit(X, y)
    claimed, best = model.certificate_, getattr(wm, name)(gamma=2.0).fit(X, y).certificate_
    assert (claimed.status, claimed.converged, model.fit_status_) == (*limit, False, 1)
    assert claimed.dual <= best.primal and best.dual <= claimed.primal
    assert np.isfinite(scores_of(model, X)).all()
    if not name.startswith("Nu"):
        assert claimed.primal == pytest.approx(wm.verify(model, X, y).primal, rel=1e-4)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("change", ["rows", "fewer rows", "parameter"])
def test_a_warm_start_saves_steps_and_changes_nothing(name, change):
    X, y = data_for(name, 1230, gap=2)
    warm = getattr(wm, name)(gamma=1.0, warm_start=True).fit(X[:1200], y[:1200])
    n = {"rows": 1203, "fewer rows": 1190}.get(change, 1200)
    if change == "parameter":
        warm.set_params(**({"C": 1.02} if hasattr(warm, "C") else {"nu": 0.501}))
    cold = getattr(wm, name)(**warm.get_params()).fit(X[:n], y[:n])
    warm.fit(X[:n], y[:n])
    assert np.sum(warm.n_iter_) < np.sum(cold.n_iter_)
    assert wm.verify(warm, X[:n], y[:n]).status == "optimal"
    assert_allclose(scores_of(warm, X), scores_of(cold, X), atol=0.03)


def test_a_warm_start_on_other_classes_starts_afresh():
    model = wm.SVC(warm_start=True).fit(*data_for("SVC", 60, classes=3))
    X, y = data_for("SVC", 40, width=5)
    assert_allclose(model.fit(X, y).decision_function(X), wm.SVC().fit(X, y).decision_function(X))


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_goes_to_stderr(capsys, monkeypatch, terminal):
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    wm.SVC(verbose=True).fit(*data_for("SVC", 900, classes=3))
    out, err = capsys.readouterr()
    assert out == ""
    assert "of 3 problems" in err and "SVC: Optimal" in err
    assert ("\x1b[" in err) == terminal
