import warnings
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import widemargin as wm
from checks.sweep.__main__ import table
from checks.sweep.claims import answer, posed
from checks.sweep.judge import Outcome, fit_and_judge, judge
from checks.sweep.problems import MODELS, Problem, draw
from tests import kernel_oracle, linear_oracle
from tests.kernel_oracle import data_for
from widemargin import _native
from widemargin._gram import cells, integers
from widemargin._solvers.ridge.inverses import LowRank
from widemargin.kernels import Matern, Tanimoto

# The seeds that `make test` runs: twelve rounds of the models.
SLICE = 12 * len(MODELS)

FORMS = [
    *(getattr(wm, name)(gamma=0.5) for name in kernel_oracle.MODELS),
    wm.SVC(kernel="linear"),
    wm.HardMarginSVC(kernel="rbf", gamma=2.0),
    wm.LinearSVC(),
    wm.LinearSVC(penalty="l1"),
    wm.LinearSVC(multi_class="crammer_singer"),
    wm.LinearSVR(penalize_intercept=False),
    wm.NystromSVC(n_components=10, gamma=0.5, random_state=0),
    wm.NystromSVR(n_components=10, gamma=0.5, random_state=0),
    wm.QuantileSVR(quantile=0.8, epsilon=0.1, gamma=0.5),
    wm.SVDD(kernel="linear"),
    wm.SVDD(kernel="poly", gamma=0.1, coef0=1.0),
    wm.LSSVR(gamma=0.5),
    wm.LSSVC(gamma=0.5, class_weight={0: 3.0}),
    *(wm.SVR(kernel=Matern(0.5, nu)) for nu in (0.5, 1.5, 2.5)),
    wm.SVC(kernel=Tanimoto()),
    wm.SVC(loss="squared_hinge", gamma=0.5, class_weight={0: 3.0}),
]


def fitted(model, classes=2):
    X, y = data_for(type(model).__name__, 24, classes=classes)
    weights = 1.0 + np.arange(24) % 3
    return Problem(model.fit(X, y, sample_weight=weights), X, y, weights)


@pytest.mark.parametrize("place", range(len(MODELS)))
def test_a_slice_of_the_sweep_has_no_fault(place):
    verdicts = {seed: fit_and_judge(draw(seed)) for seed in range(place, SLICE, len(MODELS))}
    assert not {seed: v.detail for seed, v in verdicts.items() if v.outcome is Outcome.FAULT}
    assert sum(v.outcome is Outcome.CONFIRMED for v in verdicts.values()) >= len(verdicts) / 3


@pytest.mark.parametrize(
    ("seed", "owner", "method"), [(101, cells, "_merged"), (105, integers.ByteGram, "_allowance")]
)
def test_the_sweep_reaches_the_shortcuts(seed, owner, method):
    if owner is integers.ByteGram and _native.byte_product_cost() > 1:
        pytest.skip("This processor multiplies bytes no faster than floats.")
    with mock.patch.object(owner, method, autospec=True, side_effect=getattr(owner, method)) as spy:
        assert fit_and_judge(draw(seed, "SVC")).outcome is Outcome.CONFIRMED
    assert spy.called


@pytest.mark.parametrize("name", ["LSSVR", "LSSVC"])
def test_the_slice_has_both_routes_of_least_squares(name):
    problems = [draw(seed) for seed in range(MODELS.index(name), SLICE, len(MODELS))]
    with mock.patch.object(LowRank, "approximate", side_effect=LowRank.approximate) as spy:
        iterative = 0
        for problem in problems:
            spy.reset_mock()
            with warnings.catch_warnings(action="ignore"):
                problem.model.fit(problem.X, problem.y, sample_weight=problem.weights)
            iterative += spy.called
    assert 3 <= iterative <= len(problems) - 3


@pytest.mark.parametrize("model", FORMS, ids=repr)
def test_a_planted_wrong_fit_is_caught(model):
    problem = fitted(model, classes=3)
    assert judge(problem).outcome is Outcome.CONFIRMED
    model.intercept_[0] += 0.01
    verdict = judge(problem)
    assert verdict.outcome is Outcome.FAULT and verdict.detail.startswith("Clarabel beats")


def test_a_wrong_radius_is_caught():
    problem = fitted(wm.SVDD(gamma=0.5))
    problem.model.radius_ *= 1.001
    assert judge(problem).detail.startswith("The stated radius")


def test_an_understated_gap_is_caught():
    with pytest.warns(match="max_iter"):
        problem = fitted(wm.SVC(gamma=0.5, max_iter=8))
    (true,) = problem.model.certificate_.parts
    false = replace(true, status="optimal", relative_gap=true.relative_gap / 10)
    problem.model.certificate_ = replace(false, parts=(false,))
    assert judge(problem).detail.startswith("Clarabel beats")


@pytest.mark.parametrize("model", [*FORMS[:5], *FORMS[7:9], FORMS[10]], ids=repr)
def test_the_judges_objective_is_that_of_the_oracles(model):
    problem = fitted(model)
    X, y, weights = problem.X, problem.y, problem.weights
    if problem.name in kernel_oracle.MODELS:
        K = kernel_oracle.gram(X, X, gamma=0.5)
        expected = kernel_oracle.optimum(problem.name, K, y, weights).objective
    else:
        targets = 2.0 * y - 1 if problem.name == "LinearSVC" else y
        expected = linear_oracle.optimum(model, X, targets, weights)
    (part,) = posed(problem)
    assert float(part.objective.value(*answer(problem, 0, part))) == pytest.approx(expected)


def test_the_table_adds_up():
    totals = dict.fromkeys(((name, outcome) for name in MODELS for outcome in Outcome), 100)
    assert table(totals).splitlines()[-1] == "| All | 9,800 |" + " 1,400 |" * len(Outcome)


@pytest.mark.parametrize(
    ("seed", "name", "kernel", "shape"),
    [(1040, "SVC", "poly", (32, 3)), (8258, "SVDD", "linear", (42, 5))],
)
def test_a_search_that_creeps_at_the_level_of_rounding_ends(seed, name, kernel, shape):
    problem = draw(seed, name)
    assert (problem.model.kernel, problem.X.shape) == (kernel, shape)
    assert fit_and_judge(problem).outcome is not Outcome.FAULT


def test_verify_accepts_a_positive_margin_with_a_negative_squared_norm():
    problem = draw(8854, "NuSVC")
    assert fit_and_judge(problem).outcome is Outcome.INDEFINITE
    own = problem.model.dual_coef_.toarray()[0]
    vectors, model = problem.model.support_vectors_, problem.model
    assert own @ kernel_oracle.gram(vectors, vectors, "sigmoid", model.gamma, model.coef0) @ own < 0
