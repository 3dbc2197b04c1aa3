import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

import widemargin as wm
from tests.kernel_oracle import data_for
from widemargin import plot

X, Y = data_for("SVC", 60)


@pytest.mark.parametrize(
    "search",
    [
        wm.SVCCV(Cs=[0.01, 1, 100], gammas=[0.1, 1]),
        GridSearchCV(wm.SVC(), {"C": [0.01, 1, 100], "gamma": [0.1, 1]}),
    ],
)
def test_the_map_holds_the_scores_and_frames_the_best(search):
    ax = plot.search(search.fit(X, Y), ax=Figure().subplots())
    scores = search.cv_results_["mean_test_score"].reshape(3, 2).T
    assert_array_equal(ax.images[0].get_array(), scores)
    assert ax.patches[0].get_center().tolist() == list(divmod(search.best_index_, 2))


def test_kernels_take_the_place_of_gamma():
    search = wm.SVCCV(Cs=[1, 2], kernels=["linear", wm.kernels.RBF(1)]).fit(X, Y)
    ax = plot.search(search, ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["linear", "RBF(gamma=1)"]


def test_a_path_shows_weights_or_support_vectors():
    models = wm.svm_path(wm.LinearSVC(), X, Y, [0.1, 1])
    drawn = [line.get_ydata() for line in plot.path(models, ax=Figure().subplots()).lines[1:]]
    assert_array_equal(np.sort(drawn, axis=0).T, np.sort([model.coef_[0] for model in models]))
    models = wm.svm_path(wm.SVC(), X, Y, [0.1, 1])
    (line,) = plot.path(models[::-1], ax=Figure().subplots()).lines
    assert_array_equal(line.get_ydata(), [len(model.support_) for model in models])


@pytest.mark.parametrize("picture", ["search", "path"])
def test_a_single_model_is_refused(picture):
    with pytest.raises(TypeError, match="needs a"):
        getattr(plot, picture)(wm.SVC().fit(X, Y))


def test_long_formulas_stay_inside_the_figure():
    k = wm.kernels
    long = k.RBF(0.5).on([0, 1]) + k.Polynomial(2) * k.Laplacian(0.25) + k.RBF(2)
    search = wm.SVCCV(Cs=[1, 2], kernels=[long, long + 1], cv=2).fit(X, Y)
    ax = plot.search(search, ax=Figure((7.5, 4), layout="constrained").subplots())
    ax.figure.draw_without_rendering()
    for text in [ax.title, *ax.get_yticklabels()]:
        assert all(ax.figure.bbox.contains(*point) for point in text.get_window_extent().corners())
    assert "".join(ax.get_yticklabels()[0].get_text().split()) == "".join(str(long).split())


def test_a_second_grid_and_the_score_are_named():
    grids = [{"C": [1, 10], "gamma": [0.1, 1]}, {"C": [1e-4], "kernel": ["linear"]}]
    search = GridSearchCV(wm.SVR(), grids, scoring="neg_mean_absolute_error", cv=2).fit(X, X[:, 0])
    ax = plot.search(search, ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["0.1", "1", "kernel='linear'"]
    assert "minus mean absolute error" in ax.figure.axes[1].get_ylabel()
