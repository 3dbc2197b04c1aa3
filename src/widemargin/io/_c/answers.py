"""The C functions that turn a row's scores into a prediction, scores and probabilities."""

from typing import Any

from sklearn.base import is_classifier

from widemargin._estimators.polynomial import PolynomialRegressor
from widemargin._estimators.threshold import Threshold
from widemargin._model.model import Model
from widemargin._model.probabilities import CLIP
from widemargin.io._c import sums
from widemargin.io._c.interface import Interface
from widemargin.io._c.literals import number
from widemargin.io._c.source import Row, Source
from widemargin.io._export import Answers


def add_answers(interface: Interface, estimator: Any, threshold: Threshold | None, x: Row) -> Row:
    """Add the functions that answer for an estimator, and return the scores that they read."""
    if isinstance(estimator, PolynomialRegressor):
        scores = sums.polynomial(interface.source, estimator, x)
        interface.predict("scores[0]", "The predicted value.")
        _add_scores(interface, 1, "scores[j]")
    else:
        answers = Answers.of(estimator)
        scores = sums.scores(interface.source, answers.model, x)
        if is_classifier(estimator):
            _add_classes(interface, answers, threshold)
        elif answers.labels is None:
            interface.predict("scores[0]", "The predicted value.")
        else:
            interface.predict("scores[0] >= 0 ? 1 : -1", "+1 for an inlier, and -1 for an outlier.")
        _add_scores(interface, *_shown(answers))
    interface.source.require_finite(scores)
    return scores


def _add_scores(interface: Interface, count: int, entry: str) -> None:
    interface.size("SCORES", "score_count", count, "Doubles in the scores of a row.")
    statements = f"for (long j = 0; j < $SCORES; j++) out[j] = {entry};"
    meaning = "Fills out with the decision function, or with a regressor's value."
    interface.filler("scores", "SCORES", statements, meaning)


def _add_classes(interface: Interface, answers: Answers, threshold: Threshold | None) -> None:
    assert answers.labels is not None
    source, model = interface.source, answers.model
    labels = [label if isinstance(label, bytes) else str(label) for label in answers.labels]
    interface.size("CLASSES", "class_count", len(labels), "Classes, and so probabilities.")
    interface.strings("labels", "CLASSES", labels, "The label of each class, in UTF-8.")
    sigmoids = None if model.sigmoids is None else source.doubles("sigmoids", model.sigmoids)
    position = _thresholded(threshold, answers, sigmoids) if threshold else _winner(answers)
    interface.predict(position, "The position of the predicted class in $labels.")
    if sigmoids:
        statements = _probabilities(source, model, sigmoids)
        meaning = "Fills out with the probability of each class."
        interface.filler("probabilities", "CLASSES", statements, meaning)


def _winner(answers: Answers) -> str:
    model, k = answers.model, answers.model.n_classes
    if k == 2:
        return "scores[0] >= 0" if answers.by_votes else "scores[0] > 0"
    merit = "@own_score" if model.rule == "ovr" else "@votes" if answers.by_votes else "@rank"
    return f"@best(scores, {k}, {merit})"


def _thresholded(threshold: Threshold, answers: Answers, sigmoids: str | None) -> str:
    """Return an expression for the position of the class that a threshold names."""
    assert answers.labels is not None
    place = answers.labels.tolist().index(threshold.label)
    if threshold.method == "predict_proba":
        value = _one_of_two(str(sigmoids), place)
    else:
        value = "scores[0]" if place else "-scores[0]"
    return f"{value} >= {number(threshold.level)} ? {place} : {1 - place}"


def _shown(answers: Answers) -> tuple[int, str]:
    """Return the length of the decision function, and an expression for its j-th entry."""
    model = answers.model
    if answers.shown == "ranked votes":
        return model.n_classes, f"@rank(scores, {model.n_classes}, j)"
    return len(model.intercepts), "-scores[j]" if answers.shown == "pairs" else "scores[j]"


def _probabilities(source: Source, model: Model, sigmoids: str) -> str:
    """Return statements that fill `out`, and may overwrite the scores."""
    k = model.n_classes
    if k == 2:
        return "\n".join(f"out[{place}] = {_one_of_two(sigmoids, place)};" for place in (0, 1))
    if model.rule == "ovr":
        return f"@shares(scores, {sigmoids}, {k}, out);"
    return f"@couple(scores, {sigmoids}, {k}, {number(CLIP)}, {source.reserve(k)}, out);"


def _one_of_two(sigmoids: str, place: int) -> str:
    return f"exp(@log_sigmoid({'' if place else '-'}@logit(scores, {sigmoids}, 0)))"
