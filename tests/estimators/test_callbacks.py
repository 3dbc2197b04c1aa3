"""scikit-learn's callbacks, which it has had since 1.9."""

import inspect

import pytest
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from tests.kernel_oracle import data_for

callback = pytest.importorskip("sklearn.callback")
ProgressBar, ScoringMonitor = callback.ProgressBar, callback.ScoringMonitor


class Impatient(ProgressBar):
    """Stops a fit at its second round. It borrows only the base class, which varies by version."""

    def setup(self, estimator, context):
        self.rounds, self.running = 0, True

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context):
        self.rounds += 1
        return self.rounds >= 2

    def teardown(self, estimator, context):
        self.running = False


def test_a_callback_can_stop_the_fit():
    model = wm.SVC().set_callbacks(Impatient())
    with pytest.warns(ConvergenceWarning, match="callback"):
        assert model.fit(*data_for("SVC", 3000)).certificate_.status == "stopped"


def test_callbacks_are_torn_down_after_an_error():
    callback = Impatient()
    model = wm.SVC().set_callbacks(callback)
    before = set(vars(model))
    with pytest.raises(ValueError, match="1 class"):
        model.fit([[0], [1]], [0, 0])
    assert not callback.running
    assert set(vars(model)) == before


def test_a_scoring_monitor_sees_the_fitted_model():
    X, y = data_for("SVC", 100)
    renamed = "scoring_train" in inspect.signature(ScoringMonitor).parameters  # in 1.10
    monitor = ScoringMonitor(**{"scoring_train" if renamed else "scoring": "accuracy"})
    model = wm.SVC().set_callbacks(monitor).fit(X, y)
    entries = getattr(monitor.get_logs(), "train_scores" if renamed else "data")
    assert model.score(X, y) in [entry.get("accuracy") for entry in entries]


def test_a_model_is_saved_without_its_callbacks(tmp_path):
    X, y = data_for("SVC", 100)
    model = wm.SVC().set_callbacks(ProgressBar()).fit(X, y)
    wm.save(model, tmp_path / "model.wm")
    assert (wm.load(tmp_path / "model.wm").predict(X) == model.predict(X)).all()
