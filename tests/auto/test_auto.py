"""`AutoSVC` and `AutoSVR`, as a user meets them."""

import atexit
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline

import widemargin as wm
from widemargin._auto import machines, procedure

pytestmark = pytest.mark.filterwarnings("ignore:The ONNX graph knows")


def shop(n, seed):
    """Sales step up with the price, depend on the town and the weekend, and ignore the noise."""
    rng = np.random.default_rng(seed)
    price, town = rng.lognormal(0, 1.5, n), rng.choice(["Ayr", "Bath", "Cork"], n)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(200, size=n), "D")
    rating = np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n))
    X = pd.DataFrame({"price": price, "town": town, "day": day, "rating": rating})
    y = 2 * (price > 0.5) * (town != "Ayr") + (day.day_of_week > 4) + np.isnan(rating)
    return X.assign(noise=rng.normal(size=n), static=rng.random(n)), y + 0.1 * rng.normal(size=n)


@cache
def sales():
    return wm.AutoSVR(cv=2, random_state=0).fit(*shop(300, 0))


atexit.register(sales.cache_clear)


def test_a_raw_table_is_learned_far_better_than_by_a_tuned_rbf_machine():
    (X, y), test = shop(300, 0), shop(1000, 1)
    tuned = make_pipeline(wm.io.TableEncoder(), wm.SVRCV(cv=2)).fit(X, y)
    assert 1 - sales().score(*test) < min(0.08, (1 - tuned.score(*test)) / 5)
    assert sales().best_params_["kernel"] == "learned"
    weights = dict(zip(sales().feature_names_in_, sales().feature_importances_, strict=True))
    assert sum(weights.values()) == pytest.approx(1)
    assert 3 * max(weights.pop("noise"), weights.pop("static")) < min(weights.values())


def test_the_result_is_an_ordinary_pipeline(tmp_path):
    (X, y), later, best = shop(300, 0), shop(20, 1)[0], sales().best_estimator_
    assert [type(step) for _, step in best.steps] == [wm.io.TableEncoder, wm.LSSVR]
    assert sales().certificate_.status == wm.verify(sales(), X, y).status == "optimal"
    assert_allclose(clone(best).fit(X, y).predict(later), best.predict(later), atol=1e-9)
    for model in (sales(), best):
        wm.save(model, tmp_path / "model.wm")
        assert_array_equal(wm.load(tmp_path / "model.wm").predict(later), best.predict(later))
        wm.plot.report(model, X, y, path=tmp_path / "report.html")
        assert "price" in (tmp_path / "report.html").read_text(encoding="utf-8")
    found = wm.explain(sales(), later[:2], background=X[:10])
    assert found.feature_names == list(X)
    assert_allclose(found.values.sum(axis=1) + found.base_values, best.predict(later[:2]))


def test_it_exports_to_onnx():
    from tests.io.test_onnx import assert_agrees

    X = shop(50, 1)[0]
    days = (X.day - pd.Timestamp(0)) / pd.Timedelta(days=1)
    inputs = {name: column.to_numpy() for name, column in X.assign(day=days).items()}
    assert_agrees(sales(), X, inputs)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_a_seed_gives_one_model_for_any_frame_and_any_threads(convert):
    (X, y), later = shop(300, 0), shop(20, 1)[0]
    model = wm.AutoSVR(cv=2, random_state=0, n_threads=1).fit(convert(X), y)
    assert_array_equal(model.predict(convert(later)), sales().predict(later))


def test_text_is_used_together_with_the_other_columns(tmp_path):
    rng, n = np.random.default_rng(0), 400
    words = np.array([f"w{k}x" for k in range(60)])
    is_urgent, size = rng.random(n) < 0.5, rng.normal(size=n)
    notes = [" ".join([*rng.choice(words, 4), ["calm", "urgent"][int(x)]]) for x in is_urgent]
    X, y = pd.DataFrame({"note": [None, *notes[1:]], "size": size}), is_urgent ^ (size > 0)
    model = wm.AutoSVC(cv=2, random_state=0).fit(X[:250], y[:250])
    assert model.best_estimator_[0].kinds_ == {"note": "text", "size": "number"}
    assert model.score(X[250:], y[250:]) > 0.9
    assert wm.verify(model, X[:250], y[:250]).status == "optimal"
    wm.save(model, tmp_path / "model.wm")
    assert_array_equal(wm.load(tmp_path / "model.wm").predict_proba(X), model.predict_proba(X))
    found = wm.explain(model, X[:2], background=X[2:9])
    assert_allclose(found.values.sum(axis=1) + found.base_values, model.decision_function(X[:2]))
    pytest.importorskip("onnx")
    with pytest.raises(TypeError, match='free text in "note" cannot be exported'):
        wm.io.to_onnx(model)


def test_sentences_may_come_as_a_list():
    sentences = [f"the {thing} number {k} is here" for k in range(15) for thing in ("cat", "bus")]
    model = wm.AutoSVC(random_state=0).fit(sentences, ["animal", "vehicle"] * 15)
    assert model.predict(["Where are the cats?", "a bus"]).tolist() == ["animal", "vehicle"]


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_linear_law_gets_the_linear_machine_which_extrapolates(form):
    X, w = np.random.default_rng(0).normal(size=(100, 4)), np.array([4.0, -2, 0, 0])
    model = wm.AutoSVR(cv=2, random_state=0).fit(form(X), X @ w + 7)
    assert isinstance(model.best_estimator_[-1], wm.LinearSVR)
    assert_allclose(model.predict(form(10 * X)), 10 * X @ w + 7, atol=0.01)
    spreads = np.abs(w) * X.std(axis=0)
    assert_allclose(model.feature_importances_, spreads / spreads.sum(), atol=1e-3)


def test_random_labels_score_at_chance_although_a_metric_can_fit_them():
    rng = np.random.default_rng(0)
    model = wm.AutoSVC(cv=2, random_state=0).fit(rng.normal(size=(300, 30)), np.arange(300) % 2)
    assert abs(model.best_score_ - 0.5) < 3 * 0.5 / np.sqrt(300)
    assert np.abs(model.predict_proba(rng.normal(size=(200, 30))) - 0.5).mean() < 0.08


def test_rows_of_one_group_never_predict_each_other():
    rng, groups = np.random.default_rng(0), np.arange(60).repeat(4)
    signal = rng.normal(size=60)
    X = np.c_[signal, rng.normal(size=(60, 5))][groups] + 0.01 * rng.normal(size=(240, 6))
    y = (signal + rng.normal(size=60))[groups]
    model = wm.AutoSVR(cv=3, random_state=0)
    assert model.fit(X, y).best_score_ > 0.9
    assert model.fit(X, y, groups=groups.astype(str)).best_score_ < 0.6
    new = rng.normal(size=(500, 6))
    assert model.score(new, new[:, 0]) > 0.6


def test_every_split_of_a_splitter_is_scored_on_raw_rows_by_the_scorer():
    (X, y), seen = shop(60, 0), []

    def prefers_linear(model, rows, targets):
        seen.append(tuple(rows.index))
        assert_array_equal(targets, y[list(rows.index)])
        return float(isinstance(model[-1], wm.LinearSVR)) + 0 * model.predict(rows).sum()

    model = wm.AutoSVR(cv=TimeSeriesSplit(3), scoring=prefers_linear).fit(X, y)
    assert set(seen) == {tuple(test) for _, test in TimeSeriesSplit(3).split(X)}
    assert (model.best_params_["kernel"], model.best_score_, model.n_splits_) == ("linear", 1, 3)


def test_weights_decide_between_two_laws():
    X, is_first = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) % 2 == 0
    y, weights = np.where(is_first, *np.sin(2 * X.T)), np.where(is_first, 1, 1e-3)
    model = wm.AutoSVR(cv=2, random_state=0).fit(X, y, sample_weight=weights)
    assert model.score(X[~is_first], np.sin(2 * X[~is_first, 0])) > 0.9 and model.best_score_ > 0.8
    assert wm.verify(model, X, y, sample_weight=weights).status == "optimal"


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_rare_class_is_ranked_and_calibrated_nearly_as_by_its_true_odds(class_weight):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    chance = 1 / (1 + np.exp(5.5 - 2.5 * np.abs(X[:, 0])))
    y = rng.random(6000) < chance
    model = wm.AutoSVC(cv=2, class_weight=class_weight, random_state=0).fit(X[:1000], y[:1000])
    found, truth = model.predict_proba(X[1000:])[:, 1], y[1000:]
    assert roc_auc_score(truth, found) > roc_auc_score(truth, chance[1000:]) - 0.05
    assert log_loss(truth, found) < 1.15 * log_loss(truth, chance[1000:])
    assert model.best_estimator_[-1].loss == "squared_hinge"
    assert found.mean() == pytest.approx(y[:1000].mean(), rel=0.25)
    assert (model.predict(X).mean() > y.mean()) == (class_weight == "balanced")


def test_a_class_of_one_row_is_kept_and_one_without_weight_is_not():
    X, y = np.arange(30.0)[:, None] ** 1.5, np.array(["a"] * 14 + ["b"] * 14 + ["c", "d"])
    with pytest.warns(UserWarning, match='No row of "c" could be held out'):
        model = wm.AutoSVC(random_state=0).fit(X, y, sample_weight=y != "d")
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.predict(X[[0, 20]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("classes", "noisy", "exact", "kind"),
    [
        *((1, 0, 999, wm.SVR), (1, 1, 999, wm.LSSVR), (1, 0, 200, wm.NystromSVR)),
        *((2, 0, 999, wm.SVC), (2, 1, 999, wm.LSSVC), (3, 1, 999, wm.SVC)),
        (3, 0, 200, wm.NystromSVC),
    ],
)
def test_each_machine_for_large_data(classes, noisy, exact, kind, monkeypatch):
    for name, value in {"FACTORISED": 150, "_EXACT": exact, "_NOISY": noisy}.items():
        monkeypatch.setattr(machines, name, value)
    monkeypatch.setattr(machines, "_LANDMARKS", 40)
    for name, value in {"FACTORISED": 150, "_SAMPLE_ROWS": 80, "_MOST_ROWS": 120}.items():
        monkeypatch.setattr(procedure, name, value)
    X = np.random.default_rng(0).normal(size=(800, 2))
    y = np.hypot(*X.T)
    y = y if classes == 1 else np.digitize(y, [0.9, 1.5][: classes - 1])
    splits = [(np.arange(200), np.arange(200, 300))]
    model = (wm.AutoSVR if classes == 1 else wm.AutoSVC)(cv=splits, random_state=0)
    assert type(model.fit(X[:300], y[:300]).best_estimator_[-1]) is kind
    assert {candidate["rows"] for candidate in model.candidates_} == {80, 200}
    assert wm.verify(model, X[:300], y[:300]).status == "optimal"
    assert model.score(X[300:], y[300:]) > 0.9
    assert classes == 1 or log_loss(y[300:], model.predict_proba(X[300:])) < 0.3


def test_without_time_the_first_candidate_is_fitted_to_all_rows(capsys):
    X, y = shop(200, 0)
    with pytest.warns(ConvergenceWarning, match="max_time=0 ended the search after 1 candidate"):
        model = wm.AutoSVR(max_time=0, verbose=True).fit(X, y)
    assert wm.verify(model, X, y).status == "optimal"
    first, *_, last = capsys.readouterr().err.splitlines()
    assert "linear kernel on 160 rows" in first and "validation score" in last


def test_without_time_for_all_rows_a_folds_model_is_kept(monkeypatch):
    monkeypatch.setattr(procedure, "LEAST_TIME", 0)
    X, y = shop(200, 0)
    with pytest.warns(ConvergenceWarning, match="those of 160 of them"):
        model = wm.AutoSVC(max_time=0, random_state=0).fit(X, y > 1.5)
    assert roc_auc_score(y > 1.5, model.predict_proba(X)[:, 1]) > 0.8


def test_mistakes_are_named_and_leave_the_model_as_it_was():
    X, y = shop(30, 0)
    model = wm.AutoSVR(cv=2, random_state=0).fit(X, y)
    before = model.predict(X)
    for arguments, message in [
        (
            {"X": X.assign(noise=[*X.noise[:-1], "4O"])},
            r'Row 30, column "noise".*, or give the column a categ',
        ),
        ({"groups": [1, 2]}, "one for each of 30 rows"),
        ({"groups": np.zeros(30)}, "No row can be held out"),
        ({"y": y[1:]}, "one value of y per row"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(**{"X": X, "y": y} | arguments)
    assert_array_equal(model.predict(X), before)
    with pytest.warns(UserWarning, match='Set aside "id" as an identifier.*TableEncoder'):
        assert model.fit(X.assign(id=range(30)), y).feature_importances_[-1] == 0


def test_the_command_predicts_with_a_saved_model(tmp_path):
    from tests.io.store.commands import run

    X = shop(10, 1)[0]
    wm.save(sales(), tmp_path / "model.wm")
    X.to_csv(tmp_path / "new.csv", index=False)
    lines = run("predict", tmp_path / "model.wm", tmp_path / "new.csv").split()
    assert_allclose([float(line) for line in lines[-10:]], sales().predict(X), rtol=1e-4, atol=1e-4)


def test_a_class_in_one_group_is_named_and_keeps_its_probability():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) < 20
    X[y] += 4
    with pytest.warns(UserWarning, match='No row of "True" could be held out'):
        model = wm.AutoSVC(random_state=0).fit(X, y, groups=np.where(y, -1, np.arange(60) % 10))
    assert model.predict_proba(X[y])[:, 1].mean() > 0.8


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_unit_of_the_weights_does_not_matter(unit):
    X, y = shop(50, 0)
    plain, scaled = (wm.AutoSVR(cv=2, random_state=0).fit(X, y, np.full(50, w)) for w in (1, unit))
    assert_allclose(scaled.predict(X), plain.predict(X), atol=1e-6)


def test_a_score_counts_where_it_is_defined():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.r_[np.arange(38) % 2, 2, 2]
    model = wm.AutoSVC(scoring="neg_log_loss", random_state=0).fit(X, y)
    assert -3 < model.best_score_ < 0
    with pytest.raises(ValueError, match=r"undefined on every fold \(.*deviance"):
        wm.AutoSVR(cv=2, scoring="neg_mean_poisson_deviance").fit(X, -1.0 - y)


@pytest.mark.parametrize("form", ["{}%", "03/{}/2020 10:22", "{}.5 kg"])
def test_quantities_in_text_are_not_misread_in_silence(form):
    X, y = shop(50, 0)
    with pytest.warns(UserWarning, match='"town" seems to hold numbers or dates as text'):
        wm.AutoSVR(cv=2).fit(X.assign(town=[form.format(n % 25) for n in range(50)]), y)


def test_intervals_hold_their_share_of_new_targets():
    X, y = shop(3000, 1)
    lower, upper = sales().predict_interval(X, coverage=0.8).T
    assert 0.77 < np.mean((lower <= y) & (y <= upper)) < 0.97
    assert_allclose((lower + upper) / 2, sales().predict(X))
    with pytest.raises(ValueError, match="coverage"):
        sales().predict_interval(X, coverage=90)


def test_an_encoder_overrules_the_guesses_about_columns():
    X, y = shop(60, 0)
    stated = wm.io.TableEncoder(ignore=["noise"], categorical=["floor"], keep=["id"])
    model = wm.AutoSVR(cv=2, encoder=stated).fit(X.assign(floor=[1, 2] * 30, id=range(60)), y)
    kinds = model.best_estimator_[0].kinds_
    assert (kinds["floor"], kinds["id"]) == ("category", "number") and "noise" not in kinds
    assert not hasattr(stated, "kinds_")


def test_hundreds_of_classes_are_never_fitted_in_pairs():
    made = machines.Machines(
        n_classes=500, class_weight=None, has_idle_classes=False, all_rows=50_000, spread=1, seed=0
    )
    assert isinstance(made.make(wm.kernels.RBF(), 1, 50_000), wm.LSSVC)
