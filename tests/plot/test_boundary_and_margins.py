import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from matplotlib.collections import PathCollection
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.peers import skip_before
from widemargin import SVC, SVR, LinearSVC, NuSVR, OneClassSVM, diagnose, plot

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
Z = X[:, 1] + X[:, 3] + 0.4 * RNG.normal(size=60)
Y, THREE = (Z > 0).astype(int), np.digitize(Z, [-0.6, 0.6])


@pytest.fixture
def ax():
    return Figure().subplots()


def lines_of(ax):
    """The points of the contour lines, by whether they are dashed."""
    found = {False: [], True: []}
    for lines in ax.collections:
        if isinstance(lines, ContourSet) and not lines.filled:
            found[lines.get_linestyle()[0][1] is not None].append(lines.get_paths()[0].vertices)
    return np.vstack(found[False]), np.vstack(found[True])


def key_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_a_slice_is_drawn_where_the_score_is_zero_and_one(storage, ax):
    model = SVC().fit(storage(X), Y)
    assert plot.boundary(model, storage(X), Y, ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x1", "x3")
    held = np.sort(X, axis=0)[29]
    assert f"x0 = {held[0]:.3g}, x2 = {held[2]:.3g}" in ax.get_title()
    for level, line in enumerate(lines_of(ax)):
        points = np.tile(held, (len(line), 1))
        points[:, [1, 3]] = line
        assert np.abs(model.decision_function(storage(points))) == pytest.approx(level, abs=1e-3)


@pytest.mark.parametrize("columns", [[1], [1, 3]])
@pytest.mark.parametrize(
    ("model", "y"),
    [(SVC(), Y), (SVC(), THREE), (LinearSVC(), THREE), (NuSVR(), Z), (OneClassSVM(), None)],
    ids=["two", "pairs", "rest", "tube", "one"],
)
def test_every_row_is_drawn_and_counted_in_its_role(model, y, columns, ax):
    rows = X[:, columns]
    found = diagnose(model.fit(rows, y), rows, y)
    counts = [f"{role} ({n})" for role, n in found.counts.items()]
    plot.boundary(model, rows, y, ax=ax)
    assert key_of(ax)[-len(counts) :] == counts
    marks = [marks.get_offsets() for marks in ax.collections if type(marks) is PathCollection]
    assert set(np.vstack(marks)[:, 0]) == set(rows[:, 0])
    other = plot.margins(model, rows, y, ax=Figure().subplots())
    assert key_of(other) == counts
    assert sum(bar.get_height() for bar in other.patches) == 60 - list(found.counts.values())[1]


def test_the_tube_lies_epsilon_from_the_fit(ax):
    model = SVR(epsilon=0.3).fit(X[:, [1]], Z)
    plot.boundary(model, X[:, [1]], Z, ax=ax)
    for line, shift in zip(ax.lines, [-0.3, 0.3, 0], strict=True):
        assert line.get_ydata() == pytest.approx(model.predict(line.get_xdata()[:, None]) + shift)


def test_unseen_rows_get_their_roles_from_their_margins(ax):
    model = SVC().fit(X[:30], Y[:30])
    wrong = np.count_nonzero(model.predict(X[30:]) != Y[30:])
    assert key_of(plot.margins(model, X[30:], Y[30:], ax=ax))[-1] == f"misclassified ({wrong})"


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_pipeline_on_mixed_columns_is_drawn_in_raw_units(library, ax):
    if library is pl:
        skip_before(1, 9, because="ColumnTransformer cannot read polars 2")
    kinds = ["a", "b", "b"] * 20
    frame = library.DataFrame(
        {"kind": kinds, "$x^$": 100 * X[:, 1], "n": (9 * X[:, 3]).astype(int)}
    )
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    labels = np.array(["_low", "$\\bad{$"])[Y]
    model = make_pipeline(encode, SVC()).fit(frame, labels)
    plot.boundary(model, frame, labels, ax=ax).figure.draw_without_rendering()
    assert "kind = b" in ax.get_title() and ax.get_ylabel() == "n" and "_low" in key_of(ax)
    line = lines_of(ax)[0]
    points = library.DataFrame({"kind": ["b"] * len(line), "$x^$": line[:, 0], "n": line[:, 1]})
    assert model.decision_function(points) == pytest.approx(0, abs=1e-3)
    with pytest.raises(ValueError, match="'kind' does not hold numbers"):
        plot.boundary(model, frame, labels, columns=["kind", "n"])


def test_mistakes_are_named_and_leave_no_figure():
    model, before = SVC().fit(X, Y), plt.get_fignums()
    for columns, message in [
        ("age", "no column 'age'"),
        ([0, 0], "two different"),
        (4, "column 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot.boundary(model, X, Y, columns=columns)
    with pytest.raises(ValueError, match="precomputed"):
        plot.boundary(SVC(kernel="precomputed").fit(X @ X.T, Y), X @ X.T, Y)
    assert plt.get_fignums() == before


@pytest.mark.parametrize("name", ["boundary", "margins"])
def test_the_missing_extra_is_named(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"widemargin\[plot\]"):
        getattr(plot, name)(SVC().fit(X, Y), X, Y)
