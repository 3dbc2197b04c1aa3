"""ROC and precision-recall curves, calibration, and the effect of other thresholds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from widemargin._inspection.unwrap import threshold_of
from widemargin._model.pairs import MANY_CLASSES
from widemargin._types import Array, Floats, Mask
from widemargin._workflow.assessment import Assessment
from widemargin._workflow.effort import affordable_rows
from widemargin._workflow.prepared import Prepared

# More curves than this cannot be told apart.
_MOST_CLASSES = 8

# The lines of the table of thresholds: probabilities of the positive class, probabilities of the
# predicted one among several, and shares of the rows flagged by a model without probabilities.
_PROBABILITIES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_CONFIDENCES = (0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_FLAGGED = (0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01)

# Calibration is shown in up to this many bins, of at least this many rows.
_BINS, _BIN_ROWS = 10, 20

# However slow a model is, at least this many rows are scored.
_FEWEST_ROWS = 100


@dataclass(frozen=True)
class Ranking:
    """Scores for a binary event. `values` should be high for the rows where `holds` is true.

    The event is that a row has the class `label` or, with no label, that its prediction is right.
    """

    label: Any
    values: Floats
    holds: Mask
    weights: Floats

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """Return the false positive rate, the recall and the precision, as the threshold falls."""
        places = np.unique(-self.values, return_inverse=True)[1]
        hits, alarms = (np.bincount(places, self.weights * x).cumsum() for x in self._sides())
        return alarms / alarms[-1], hits / hits[-1], hits / (hits + alarms)

    def calibration(self) -> tuple[Floats, Floats]:
        """Return the mean probability and the true share, in bins of equally many rows."""
        count = int(np.clip(len(self.values) // _BIN_ROWS, 1, _BINS))
        bins = np.array_split(np.argsort(self.values, kind="stable"), count)
        stated, true = (
            np.array([np.average(x[rows], weights=self.weights[rows]) for rows in bins])
            for x in (self.values, self.holds)
        )
        return stated, true

    def at(self, level: float) -> dict[str, float]:
        """Return precision, recall, and the shares of flags, misses and false alarms at a level."""
        shares, is_flagged = self.weights / self.weights.sum(), self.values >= level
        hits, alarms = (float(shares @ (is_flagged & side)) for side in self._sides())
        sought = float(shares @ self.holds)
        return {
            "level": level,
            "flagged": hits + alarms,
            "precision": hits / (hits + alarms) if hits + alarms else np.nan,
            "recall": hits / sought if sought else np.nan,
            "missed": max(0.0, sought - hits),
            "alarms": alarms,
        }

    def _sides(self) -> tuple[Mask, Mask]:
        return self.holds, ~self.holds


@dataclass(frozen=True)
class Curves:
    """`classes` ranks the rows for the positive class, or for each of the commonest classes.

    With more than two classes, `answers` ranks them by the probability of the predicted class.
    """

    assessment: Assessment
    classes: list[Ranking]
    answers: Ranking | None

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
        prepared, outcome = assessment.prepared, assessment.outcome
        model, known = prepared.predictor, np.asarray(prepared.classes)
        most = max(_FEWEST_ROWS, affordable_rows(model, with_probabilities=True))
        if len(known) > MANY_CLASSES and len(outcome.rows) > most:
            some = np.random.default_rng(0).permutation(len(outcome.rows))[:most]
            rows = outcome.rows.take(some)
            outcome = replace(outcome, rows=rows, predicted=outcome.predicted[some])
            prepared = Prepared(assessment.model, rows.X)
        y = outcome.rows.y
        labels = _shown(y, known, outcome.terms.positive)
        columns, done = [known.tolist().index(label) for label in labels], 0
        said = known.searchsorted(outcome.predicted)

        def picked(X: Any) -> Floats:
            nonlocal done
            found = prepared.likelihoods(X)
            done += len(found)
            own = found[np.arange(len(found)), said[done - len(found) : done]]
            return np.column_stack([found[:, columns], own])

        *values, own = prepared.apply(picked).T
        pairs = zip(labels, values, strict=True)
        classes = [Ranking(label, x, y == label, outcome.weights) for label, x in pairs]
        answers = Ranking(None, own, y == outcome.predicted, outcome.weights)
        has_answers = len(known) > 2 and prepared.has_probabilities
        return cls(assessment, classes, answers if has_answers else None)

    @property
    def _has_probabilities(self) -> bool:
        return self.assessment.prepared.has_probabilities

    @property
    def calibrated(self) -> Ranking | None:
        """The ranking whose calibration is shown, or None if the model has no probabilities."""
        is_of_two = self._has_probabilities and bool(self.classes)
        return self.answers or (self.classes[0] if is_of_two else None)

    def thresholds(self) -> list[dict[str, Any]]:
        """Return a line for each threshold that flags other rows than the previous one."""
        terms, own = self.assessment.outcome.terms, self._own_level()
        if self.answers:
            lines = [self.answers.at(level) for level in _CONFIDENCES]
        elif terms.positive is None or not self.classes:
            return []
        else:
            ranking, levels = self.classes[0], list(_PROBABILITIES)
            if not self._has_probabilities:
                levels = np.quantile(ranking.values, 1 - np.array(_FLAGGED)).tolist()
            lines = [ranking.at(level) for level in sorted({*levels, *own})]
        found: list[dict[str, Any]] = []
        for line in lines:
            is_new = line["flagged"] and (not found or line["flagged"] != found[-1]["flagged"])
            if (is_own := line["level"] in own) or is_new:
                found.append(line | {"is_own": is_own, "cost": self._cost(line)})
        return found

    def _own_level(self) -> list[float]:
        """Return the model's own threshold in a list, which is empty if the table cannot show it.

        Without a threshold the sign of the score decides, which matches no probability exactly.
        """
        if (threshold := threshold_of(self.assessment.model)) is None:
            return [] if self._has_probabilities else [0.0]
        is_alike = self._has_probabilities == (threshold.method == "predict_proba")
        return [threshold.level] if is_alike else []

    def _cost(self, line: dict[str, float]) -> float | None:
        terms = self.assessment.outcome.terms
        if self.answers or not terms.costs:
            return None
        other = next((x for label, x in terms.costs.items() if label != terms.positive), 1.0)
        return line["missed"] * terms.costs.get(terms.positive, 1.0) + line["alarms"] * other


def _shown(y: Array, known: Array, positive: Any) -> list[Any]:
    """Return the classes that get a curve. Each needs some rows of its own and some of others."""
    labels, sizes = np.unique(y, return_counts=True)
    order = labels[np.argsort(-sizes, kind="stable")].tolist() if len(labels) > 1 else []
    wanted = set(known.tolist()) if positive is None else {positive}
    return [label for label in order if label in wanted][:_MOST_CLASSES]
