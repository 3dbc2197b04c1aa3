"""A default search on many rows scores part of its grid, and finds what the whole grid would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1, make_moons

import widemargin as wm
from widemargin._tuning import explore

PROBLEMS = {
    "moons": (wm.SVCCV, make_moons(700, noise=0.25, random_state=0)),
    "stripes": (
        wm.SVCCV,
        (X := np.random.default_rng(0).random((700, 2)), np.floor(9 * X[:, 0]) % 2),
    ),
    "friedman": (wm.SVRCV, make_friedman1(600, noise=1, random_state=0)),
}


def by_cell(search):
    results = search.cv_results_
    cells = (tuple(sorted(params.items())) for params in results["params"])
    return dict(zip(cells, results["mean_test_score"], strict=True))


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_climb_ends_about_as_high_as_the_whole_grid(monkeypatch, name):
    kind, (X, y) = PROBLEMS[name]
    climbed = kind(refit=False).fit(X, y)
    monkeypatch.setattr(explore, "_CLIMBING_ROWS", np.inf)
    whole = kind(refit=False).fit(X, y)
    ours, theirs = by_cell(climbed), by_cell(whole)
    assert len(ours) < 0.8 * len(theirs)
    scatter = whole.cv_results_["std_test_score"][whole.best_index_]
    assert climbed.best_score_ >= whole.best_score_ - scatter
    shared = [cell for cell in ours if cell in theirs]
    assert np.isfinite(list(ours.values())).all()
    assert_allclose([ours[cell] for cell in shared], [theirs[cell] for cell in shared], atol=0.01)


@pytest.mark.parametrize("given", [{"Cs": 7}, {"gammas": [0.5, 2.0]}], ids=str)
def test_a_grid_with_any_axis_given_is_scored_whole(given):
    results = wm.SVCCV(**given, refit=False).fit(*PROBLEMS["moons"][1]).cv_results_
    Cs, gammas = (len(set(results[f"param_{name}"])) for name in ("C", "gamma"))
    assert len(results["params"]) == Cs * gammas >= 14


def test_where_no_cell_shows_the_way_all_are_scored():
    X, y = PROBLEMS["moons"][1]
    search = wm.SVCCV(scoring=lambda *_: 0.5, refit=False).fit(X, y)
    assert len(search.cv_results_["params"]) == 42


def test_the_map_of_a_climb_marks_the_cells_left_out():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    from widemargin import plot

    search = wm.SVCCV(refit=False).fit(*PROBLEMS["moons"][1])
    table = plot.search(search, ax=Figure().subplots()).images[0].get_array()
    assert table.count() == len(search.cv_results_["params"]) < table.size
