"""A model's scores on some rows, beside its baselines, with what to beware of."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from sklearn.base import is_outlier_detector

from widemargin._estimators.base import quiet
from widemargin._inspection.unwrap import threshold_of, unwrap
from widemargin._workflow import cautions
from widemargin._workflow.baseline import linear_model
from widemargin._workflow.cautions import Caution
from widemargin._workflow.examples import Examples
from widemargin._workflow.prepared import Prepared
from widemargin._workflow.scores import Outcome, Terms

# Which rows are scored: the training rows, rows held out of them, a test file given to `train`, or
# rows given later to `evaluate`.
Scope: TypeAlias = Literal["training", "held out", "test", "given"]


@dataclass(frozen=True)
class Assessment:
    """`model` is the one that was scored, and `prepared` has its rows."""

    model: Any
    prepared: Prepared
    scope: Scope
    outcome: Outcome
    linear: Outcome | None
    cautions: list[Caution]

    def table(self) -> dict[str, dict[str, Any]]:
        """Return each score of the model with its interval, and those of the baselines."""
        outcome = self.outcome
        return {
            name: {"model": value, "baseline": outcome.trivial.scores[name]}
            | {"interval": outcome.interval(name)}
            | ({"linear": self.linear.scores[name]} if self.linear else {})
            for name, value in outcome.scores.items()
        }


def assess(
    model: Any,
    rows: Examples,
    terms: Terms,
    scope: Scope,
    training: Examples | None = None,
    seconds: float | None = None,
) -> Assessment:
    """Score a model on some rows.

    Given its `training` rows, also fit the linear baseline to them, in at most `seconds`.
    """
    final, prepared = unwrap(model)[0], Prepared(model, rows.X)
    outcome, linear, found = Outcome.of(prepared, rows, terms), None, list[Caution]()
    is_one_class = is_outlier_detector(final)
    if training is not None and not is_one_class:
        with quiet():  # The rows have had their warnings.
            if rival := linear_model(model, training, seconds):
                linear = Outcome.of(Prepared(rival, rows.X), rows, terms)
            test, has_classes = None if scope == "training" else rows, outcome.is_classification
            found += cautions.of_rows(model, training, test, is_classification=has_classes)
    if scope == "training":
        found.append(
            Caution("seen", "The model has seen these rows. It will do worse on new ones.")
        )
    else:
        is_steered = is_one_class or threshold_of(model) or getattr(final, "class_weight", None)
        found += cautions.of_scores(outcome, linear, is_steered=bool(is_steered))
        found += cautions.of_anomalies(outcome) if is_one_class else ()
    return Assessment(model, prepared, scope, outcome, linear, found)
