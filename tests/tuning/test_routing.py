"""With scikit-learn's metadata routing, a search passes metadata on as GridSearchCV does."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(72, 3))
Y = X[:, 0] + RANDOM.normal(size=72) > 0
WEIGHTS, PRICES, GROUPS = 5 * RANDOM.random(72) ** 3, RANDOM.random(72), np.arange(72) // 6
GRID = {"Cs": [1, 4], "gammas": [0.1, 0.5], "tol": 1e-8}


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def profit(truth, predicted, prices, fee=0):
    return float(prices @ (truth == predicted)) - fee


def assert_as_grid_search(parts, **metadata):
    """`parts` are arguments of ours."""
    parts = {"cv": KFold(3), "transformer": None} | parts
    steps = [("transformer", parts["transformer"]), ("model", wm.SVC(tol=1e-8))]
    steps[1][1].set_fit_request(sample_weight=True)
    grid = {"model__C": GRID["Cs"], "model__gamma": GRID["gammas"]}
    theirs = GridSearchCV(Pipeline(steps), grid, cv=parts["cv"], scoring=parts["scoring"])
    ours = wm.SVCCV(**GRID, **parts).fit(X, Y, **metadata)
    theirs.fit(X, Y, **metadata)
    assert_allclose(*(np.sort(s.cv_results_["mean_test_score"]) for s in (ours, theirs)))
    return ours


@pytest.mark.parametrize("request_", [True, False, "prices"])
@pytest.mark.parametrize("scaled", [None, True, False])
def test_each_part_takes_declines_or_renames_weights(request_, scaled):
    scorer = make_scorer(accuracy_score).set_score_request(sample_weight=request_)
    scaler = None if scaled is None else StandardScaler().set_fit_request(sample_weight=scaled)
    more = {"prices": PRICES} if request_ == "prices" else {}
    search = assert_as_grid_search(
        {"scoring": scorer, "transformer": scaler}, sample_weight=WEIGHTS, **more
    )
    weights = {True: WEIGHTS, False: None, "prices": PRICES}[request_]
    expected = accuracy_score(Y, search.predict(X), sample_weight=weights)
    assert search.score(X, Y, sample_weight=WEIGHTS, **more) == expected


def test_weights_reach_a_step_inside_the_transformer():
    scorer = make_scorer(accuracy_score).set_score_request(sample_weight=True)
    steps = make_pipeline(StandardScaler().set_fit_request(sample_weight=True))
    assert_as_grid_search({"scoring": scorer, "transformer": steps}, sample_weight=WEIGHTS)


@pytest.mark.parametrize("scaler", [None, StandardScaler()])
def test_a_scorer_and_a_splitter_get_what_they_ask_for(scaler):
    scorer = make_scorer(profit).set_score_request(prices=True, fee=True)
    splitter = GroupKFold(3).set_split_request(groups="ward")
    parts = {"scoring": scorer, "cv": splitter, "transformer": scaler}
    assert_as_grid_search(parts, prices=PRICES, fee=2, ward=GROUPS)


@pytest.mark.parametrize("inner", [GroupKFold(2), KFold(2)])
def test_groups_pass_through_an_outer_validation(inner):
    outer = {"cv": GroupKFold(3), "params": {"groups": GROUPS}, "error_score": "raise"}
    theirs = GridSearchCV(wm.SVR(gamma=0.3), {"C": [1, 4]}, cv=inner)
    ours = wm.SVRCV(Cs=[1, 4], gammas=[0.3], epsilons=[0.1], cv=inner)
    assert_allclose(
        *(cross_validate(s, X, X[:, 0], **outer)["test_score"] for s in (ours, theirs)), atol=1e-3
    )


def test_a_search_still_requests_weights_for_itself():
    search = wm.SVCCV(**GRID).set_fit_request(sample_weight=True, groups=False)
    steps = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), search)
    steps.fit(X, Y, sample_weight=WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=False):
        expected = wm.SVCCV(**GRID).fit(steps[0].transform(X), Y, sample_weight=WEIGHTS)
    assert search.best_score_ == expected.best_score_


@pytest.mark.parametrize("is_on", [True, False])
def test_metadata_that_nothing_takes_is_refused(is_on):
    with (
        sklearn.config_context(enable_metadata_routing=is_on),
        pytest.raises(TypeError, match="prices"),
    ):
        wm.SVCCV(**GRID).fit(X, Y, prices=PRICES)
