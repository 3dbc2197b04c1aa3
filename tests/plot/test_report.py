from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.metrics import precision_score, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import widemargin
from widemargin import plot
from widemargin._cli.main import main
from widemargin.io import TableEncoder

COLUMN = '<img src=x onerror="alert(1)">'
LABELS = ["</td><script>alert(1)</script>", r"$\broken{$", "{{ 7 * 7 }}"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts += [" ".join(data.split())] if data.strip() else []

    def after(self, text):
        return self.texts[self.texts.index(text) + 1 :]


def table():
    """Three classes that one column tells apart, and a wrong label in row 7."""
    random, codes = np.random.default_rng(0), np.arange(60) % 3
    X = pl.DataFrame({"noise": random.normal(size=60), COLUMN: codes + random.normal(0, 0.1, 60)})
    codes[7] = 0
    return X, np.array(LABELS)[codes]


def test_a_classifier_with_hostile_text(tmp_path):
    X, y = table()
    model = make_pipeline(TableEncoder(), widemargin.SVCCV(Cs=[0.5, 1], gammas=[0.5, 1])).fit(X, y)
    plot.report(model, X, y, path=tmp_path / "page.html", title="<b>")
    page = Page(tmp_path / "page.html")
    assert not page.tags & {"script", "b", "link"} and {*LABELS, "<b>"} <= set(page.texts)
    assert [source[:15] for source in page.sources] == ["data:image/png;"] * 4
    score, _, _, trivial = page.after("Accuracy")[:4]
    assert (score, trivial) == (f"{model.score(X, y):.1%}", "35.0%")
    assert page.after("Important columns")[1:4:2] == [COLUMN, "noise"]
    assert "has seen these rows" in page.after("Beware")[-len(page.after("Scores")) - 2]
    assert page.after("Predicted")[2:5] == ["7", LABELS[0], LABELS[1]]


def test_the_decision_comes_before_the_solver_and_the_figures_are_scikit_learns(tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = np.where(X[:, 0] + np.random.default_rng(1).normal(size=600) > 1, "ill", "well")
    model = widemargin.SVC(probability=True, random_state=0).fit(X[:300], y[:300])
    plot.report(model, X[:300], y[:300], X_test=X[300:], y_test=y[300:], path=tmp_path / "a.html")
    page, is_ill = Page(tmp_path / "a.html"), y[300:] == "ill"
    headings = ["Scores", "Precision and recall by class", "Curves", "Thresholds"]
    places = [page.texts.index(text) for text in (*headings, "The model and its solver")]
    assert places == sorted(places)
    assert {"ROC curve.", "Precision and recall.", "Calibration."} <= set(page.texts)
    said = model.predict(X[300:]) == "ill", model.predict_proba(X[300:])[:, 0] >= 0.3
    for start, flagged in zip(("Recall", "0.3"), said, strict=True):
        shares = [f"{score(is_ill, flagged):.1%}" for score in (precision_score, recall_score)]
        assert page.after(start)[1 + (start == "Recall") :][:2] == shares


def test_many_classes_show_their_commonest_confusions(tmp_path):
    y = np.arange(300) % 30
    X = np.where(y == 7, 6, y)[:, None] + np.random.default_rng(0).normal(0, 0.01, (300, 1))
    model = widemargin.SVC(gamma=1).fit(X, y)
    plot.report(model, X, y, path=tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert set(page.after("Of the class")[:2]) == {"6", "7"}
    assert "Confusion matrix" not in page.texts


def test_a_random_column_of_many_categories_is_not_important(tmp_path):
    random = np.random.default_rng(0)
    X = pl.DataFrame({"shop": random.integers(60, size=600), "age": random.normal(size=600)})
    X = X.cast({"shop": pl.String}).with_columns(shop="s" + pl.col("shop"))
    y = X["age"].to_numpy() + random.normal(size=600) > 0
    model = make_pipeline(TableEncoder(), widemargin.SVC(C=10)).fit(X[:400], y[:400])
    plot.report(model, X[:400], y[:400], X_test=X[400:], y_test=y[400:], path=tmp_path / "a.html")
    first, fall, second, little = Page(tmp_path / "a.html").after("Important columns")[1:5]
    assert (first, second) == ("age", "shop") and float(little) < float(fall) / 4


def test_anomalies_show_the_column_in_which_they_stand_out(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6)), columns=list("abcdef"))
    X.loc[:9, "f"] = 10.0 * np.arange(5, 15) * (-1) ** np.arange(10)
    model = make_pipeline(TableEncoder(), widemargin.OneClassSVM(contamination=0.05)).fit(X)
    plot.report(model, X, None, path=tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert page.after("The model flags")[0] == "5.0%" and page.after("Predicted")[0] == "f"


def test_a_regressor_is_scored_on_the_test_rows(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = X[:, 1] + 9 * (np.arange(60) == 3)
    model = widemargin.SVR().fit(X[:40], y[:40])
    plot.report(model, X[:40], y[:40], X_test=X[40:], y_test=y[40:], path=tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert page.after("R squared")[0] == f"{model.score(X[40:], y[40:]):.3f}"
    assert "Residuals" in page.texts and page.after("Predicted")[0] == "3"
    with pytest.raises(ValueError, match="together"):
        plot.report(model, X, y, X_test=X)


def test_the_commands_name_the_line_of_a_wrong_label(tmp_path):
    X, y = table()
    data, model, page = (str(tmp_path / name) for name in ("data.csv", "model.wm", "page.html"))
    X.with_columns(y=y).write_csv(data)
    train = ["train", data, "-t", "y", "-o", model, "-C", "1", "--gamma", "1"]
    for command in (train, ["evaluate", model, data]):
        assert main([*command, "--report", page]) == 0
        assert "9" in Page(tmp_path / "page.html").after("Predicted")[:3]


def test_odd_rows_show_their_own_cells_in_full(tmp_path):
    y = np.arange(20) % 2
    X = pd.DataFrame({"fee": 1234.56 + y, "plan_name": np.array(["a_b", "c"])[y]}, range(5, 25))
    y[3] = 0
    prepare = make_column_transformer((StandardScaler(), ["fee"]), (OneHotEncoder(), ["plan_name"]))
    plot.report(make_pipeline(prepare, widemargin.SVC()).fit(X, y), X, y, path=tmp_path / "a.html")
    cells = Page(tmp_path / "a.html").after("Predicted")
    assert cells[:7] == ["fee", "plan_name", "3", "0", "1", "1235.56", "c"]


def test_odd_strings_are_shown_as_text(tmp_path):
    texts, y = ["<b>good</b> film", "awful plot"] * 6, [1, 0] * 5 + [0, 0]
    model = widemargin.SVC(kernel=widemargin.kernels.Spectrum()).fit(texts, y)
    plot.report(model, texts, y, path=tmp_path / "a.html")
    assert Page(tmp_path / "a.html").after("Text")[:4] == ["10", "0", "1", texts[0]]
