"""The searches against GridSearchCV, whose fits share nothing."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, model_selection
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import widemargin as wm
from tests.peers import skip_before
from widemargin import kernels

CS, GAMMAS = [30.0, 0.05, 1.0], [0.5, 0.01]


def classes(n=90, k=3):
    return datasets.make_classification(
        n, 5, n_informative=4, n_redundant=0, n_classes=k, flip_y=0.1, random_state=0
    )


def values(n=60):
    X, y = datasets.make_friedman1(n, 5, noise=0.5, random_state=0)
    return X, y / 3 + 100


def assert_same_table(ours, theirs, atol=1e-9):
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for key in theirs.cv_results_:
        if key.endswith("test_score") and (atol <= 1e-9 or key != "rank_test_score"):
            assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=atol, err_msg=key)
    assert ours.best_params_ == theirs.best_params_


def compare(X, y, *, model=(), fit=(), atol=1e-9, **search):
    model, fit = {"tol": 1e-6, **dict(model)}, dict(fit)
    search, grid = {"cv": 3, **search}, {"C": CS, "gamma": GAMMAS}
    name = "SVR" if y.dtype.kind == "f" else "SVC"
    if name == "SVR":
        grid, atol = grid | {"epsilon": [0.3]}, 1e-4
    if model.get("kernel") in ("linear", "precomputed"):
        del grid["gamma"]
    axes = {f"{key}s": axis for key, axis in grid.items()}
    ours = getattr(wm, f"{name}CV")(**axes, **model, **search).fit(X, y, **fit)
    theirs = GridSearchCV(getattr(wm, name)(**model), grid, **search).fit(X, y, **fit)
    assert_same_table(ours, theirs, atol)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"class_weight": "balanced", "break_ties": True},
        {"class_weight": {0: 3}, "fit_intercept": False},
        {"kernel": "poly", "degree": 2, "coef0": 1.0},
        {"kernel": "sigmoid"},
        {"cache_size": 0.01},
    ],
    ids=str,
)
def test_classes(model):
    compare(*classes(), model=model)


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error", "neg_mean_absolute_error"])
@pytest.mark.parametrize("cache_size", [None, 0.01])
def test_regression(scoring, cache_size):
    compare(*values(), scoring=scoring, model={"cache_size": cache_size})


def test_rounding_of_the_weights_does_not_pin_the_intercept():
    """Every multiplier is at its bound here, and the intercept belongs mid-way in its range."""
    X, y = classes()
    search = wm.SVCCV(Cs=[0.05], gammas=[0.01], cv=3, class_weight="balanced", break_ties=True)
    assert search.fit(X, y).cv_results_["split0_test_score"] > 0.6


def support_size(model, X, y):
    return -len(model.support_)


@pytest.mark.parametrize(
    ("k", "scoring"), [(2, "roc_auc"), (3, make_scorer(f1_score, average="macro"))], ids=str
)
def test_scorers_of_predictions(k, scoring):
    if k > 2:
        skip_before(1, 8, because="a scorer of F1 refuses text labels")
    X, y = classes(k=k)
    compare(X, np.array(list("abc"))[y], scoring=scoring)


def test_scorers_that_need_a_model():
    compare(*classes(k=2), scoring=support_size)
    model = {"probability": True, "random_state": 0}
    compare(*classes(k=2), scoring="neg_log_loss", model=model, atol=0.01)


def test_weights_and_groups():
    skip_before(1, 7, because="GridSearchCV does not weigh its scores")
    fit = {"sample_weight": np.arange(90) % 4, "groups": np.arange(90) % 7}
    compare(*classes(), cv=GroupKFold(3), fit=fit)
    compare(*values(90), cv=GroupKFold(3), fit=fit)


def test_a_fold_that_lacks_a_class_and_one_that_repeats_rows():
    X, y = classes()
    rows = np.arange(90)
    compare(X, y, cv=[(rows[y != 1][:40], rows[50:]), (rows[:50].repeat(rows[:50] % 3), rows[50:])])


def test_other_forms_of_data():
    X, y = classes()
    compare(X @ X.T, y, model={"kernel": "precomputed"})
    compare(sp.csr_matrix(X), y)
    compare(X + 1e7, y, model={"kernel": "linear"})
    compare(np.tile(X, 30) / 5, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_many_rows(kernel):
    compare(*classes(1600, 2), cv=2, model={"kernel": kernel, "tol": 1e-4}, atol=2 / 800)


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: -len(model[-1].support_)])
def test_the_transformer_is_fitted_inside_each_fold(scoring):
    X, y = classes()
    X, select = pd.DataFrame(X, columns=list("abcde")), SelectKBest(k=2)
    ours = wm.SVCCV(Cs=CS, gammas=GAMMAS, transformer=select, scoring=scoring, cv=2).fit(X, y)
    grid = {"svc__C": CS, "svc__gamma": GAMMAS}
    theirs = GridSearchCV(make_pipeline(select, wm.SVC()), grid, scoring=scoring, cv=2).fit(X, y)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert wm.verify(ours, X, y).converged
    assert ours.certificate_ is ours.best_estimator_[-1].certificate_


def test_kernels_share_the_folds():
    X, y = classes()
    listed = ["rbf", kernels.Embedded(np.square), kernels.Laplacian()]
    ours = wm.SVCCV(Cs=CS, gammas=GAMMAS, kernels=listed, cv=3, tol=1e-6).fit(X, y)
    axes = [{"gamma": GAMMAS}, {}, {"kernel__gamma": GAMMAS}]
    grids = [{"C": CS, "kernel": [k], **axis} for k, axis in zip(listed, axes, strict=True)]
    assert_same_table(ours, GridSearchCV(wm.SVC(tol=1e-6), grids, cv=3).fit(X, y))
    assert listed[2].gamma == "scale"


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (classes(21, 2), {}),
        (classes(15, 3), {}),
        (classes(12, 2), {"model": {"class_weight": "balanced"}}),
        (values(12), {"scoring": "neg_mean_absolute_error"}),
    ],
)
def test_leave_one_out_equals_brute_force(data, options):
    compare(*data, cv=LeaveOneOut(), **options)


def test_held_out_labels_do_not_reach_a_fold():
    X, y = classes(k=2)
    folds = list(model_selection.KFold(3).split(X))
    changed = np.where(np.arange(90) < 30, 1 - y, y)

    def probe(model, X, y):
        return model.decision_function(X) @ np.cos(np.arange(len(X)))

    search = wm.SVCCV(Cs=CS, gammas=GAMMAS, cv=folds, scoring=probe, refit=False)
    first, second = (search.fit(X, labels).cv_results_ for labels in (y, changed))
    assert_allclose(first["split0_test_score"], second["split0_test_score"], atol=1e-3)
    assert np.abs(first["split1_test_score"] - second["split1_test_score"]).max() > 0.1


def test_the_default_grid_grows_while_its_edge_is_best():
    X = np.linspace(0, 1, 200)[:, None]
    y = np.sin(45 * X[:, 0])
    cv = model_selection.KFold(3, shuffle=True, random_state=0)
    search = wm.SVRCV(Cs=[3], epsilons=[0.05], cv=cv).fit(X, y)
    gammas = search.cv_results_["param_gamma"]
    assert 16 / X.var() < search.best_params_["gamma"] < gammas.max()
    assert search.best_score_ > 0.9


def test_max_time_keeps_the_finished_cells_and_says_so(capsys):
    X, y = classes()
    with pytest.warns(ConvergenceWarning, match="after 1 of 42 cells"):
        search = wm.SVCCV(max_time=0, verbose=True).fit(X, y)
    assert search.best_params_ == {"C": 1.0, "gamma": pytest.approx(1 / (5 * X.var()))}
    assert search.best_score_ == np.nanmax(search.cv_results_["mean_test_score"])
    assert "best" in capsys.readouterr().err


def test_fits_that_end_early_are_reported_once():
    with pytest.warns(ConvergenceWarning, match="fits on folds.*max_iter") as caught:
        wm.SVCCV(Cs=CS, gammas=GAMMAS, max_iter=3, refit=False).fit(*classes())
    assert len(caught) == 1


def test_jobs_and_searches_survive_pickling():
    X, y = classes()

    def elsewhere(function, jobs):
        return [
            pickle.loads(pickle.dumps(function(job))) for job in pickle.loads(pickle.dumps(jobs))
        ]

    search = wm.SVCCV(Cs=CS, gammas=GAMMAS)
    stored = pickle.dumps(search._fit(X, y, mapper=elsewhere))
    assert b"widemargin._" not in stored
    assert_same_table(pickle.loads(stored), search.fit(X, y))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"Cs": [1, 0]}, "'Cs' parameter"),
        ({"Cs": 0.5}, "'Cs' parameter"),
        ({"gammas": []}, "'gammas' parameter"),
        ({"kernel": "linear", "gammas": [1]}, "no effect"),
        ({"kernel": "poly", "kernels": ["rbf"]}, "no effect"),
        ({"cv": "all"}, "cv must be"),
        ({"cv": [([0], [1])]}, "Fold 0"),
        ({"scoring": ["accuracy"]}, "one scorer"),
        ({"scoring": lambda *_: np.nan}, "NaN in every cell"),
    ],
)
def test_bad_arguments(params, message):
    search = wm.SVCCV(**params)
    with pytest.raises(ValueError, match=message):
        search.fit(*classes(30))
    with pytest.raises(NotFittedError):
        search.predict([[0] * 5])


def test_groups_are_never_ignored():
    with pytest.raises(ValueError, match="GroupKFold"):
        wm.SVCCV().fit(*classes(), groups=np.arange(90) % 5)


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks(
    [wm.SVCCV(Cs=[1, 10], gammas=1, cv=2), wm.SVRCV(Cs=[1, 10], gammas=1, epsilons=1, cv=2)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["predict_proba", "predict_log_proba"])
def test_probabilities_that_are_asked_for_after_the_fit_need_another(method):
    X, y = datasets.load_iris(return_X_y=True)
    search = wm.SVCCV(Cs=2, gammas=2).fit(X, y).set_params(probability=True)
    with pytest.raises(NotFittedError, match="Fit again with probability=True"):
        getattr(search, method)(X)
