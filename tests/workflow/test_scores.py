"""Scores against scikit-learn's, and their intervals against what they promise."""

import numpy as np
import pytest
from sklearn import metrics

from widemargin._workflow.curves import Ranking
from widemargin._workflow.examples import Examples
from widemargin._workflow.scores import Outcome, Terms


def classified(truth, predicted, ranking=None, costs=None, **more):
    return Outcome(Examples(None, truth, **more), Terms(0, 1, costs), True, predicted, ranking)


@pytest.mark.parametrize("classes", [2, 5])
def test_the_scores_of_classes(classes):
    random = np.random.default_rng(0)
    (truth, predicted), weights = random.integers(classes, size=(2, 200)), random.random(200)
    ranking = (truth + random.normal(size=200)).round() if classes == 2 else None
    outcome = classified(truth, predicted, ranking, {1: 5}, weights=weights)
    given = {"y_true": truth, "sample_weight": weights}
    expected = {
        "cost": np.average((truth != predicted) * np.where(truth == 1, 5, 1), weights=weights),
        "accuracy": metrics.accuracy_score(y_pred=predicted, **given),
        "balanced_accuracy": metrics.balanced_accuracy_score(y_pred=predicted, **given),
        "f1_macro": metrics.f1_score(y_pred=predicted, average="macro", **given),
    }
    if classes == 2:
        expected["roc_auc"] = metrics.roc_auc_score(y_score=ranking, **given)
        expected["average_precision"] = metrics.average_precision_score(y_score=ranking, **given)
    assert outcome.scores == pytest.approx(expected)
    found = [[each[name] for each in outcome.by_class()] for name in ("precision", "recall")]
    oracle = metrics.precision_recall_fscore_support(y_pred=predicted, **given)
    np.testing.assert_allclose(found, oracle[:2])


def test_the_scores_of_amounts():
    truth, predicted, weights = np.random.default_rng(0).random((3, 50))
    outcome = Outcome(Examples(None, truth, weights), Terms(0.5), False, predicted)
    oracles = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error
    expected = [each(truth, predicted, sample_weight=weights) for each in oracles]
    assert list(outcome.scores.values()) == pytest.approx(expected)


def test_the_curves():
    random = np.random.default_rng(0)
    holds, weights = random.random(200) < 0.3, random.random(200)
    values = (holds + random.normal(size=200)).round(1)
    rates, recalls, precisions = Ranking(1, values, holds, weights).curve()
    roc = metrics.roc_curve(holds, values, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose([rates, recalls], np.array(roc)[:2, 1:])
    oracle = metrics.precision_recall_curve(holds, values, sample_weight=weights)[0]
    np.testing.assert_allclose(precisions, oracle[-2::-1])


@pytest.mark.parametrize("size", [1, 8])
def test_an_interval_holds_the_true_accuracy_even_if_groups_err_together(size):
    random, groups, held = np.random.default_rng(0), np.arange(60).repeat(size), 0
    for _ in range(60):
        truth, is_wrong = groups % 2, (random.random(60) < 0.2)[groups]
        low, high = classified(truth, truth ^ is_wrong, groups=groups).interval("accuracy")
        held += low <= 0.8 <= high
        assert high - low < 0.3
    assert held >= 53


def test_ten_right_answers_do_not_prove_perfection():
    truth = np.arange(10) % 2
    low, high = classified(truth, truth).interval("accuracy")
    assert 0.5 < low < 0.8 and high == 1
