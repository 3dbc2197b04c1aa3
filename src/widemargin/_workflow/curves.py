"""What other thresholds would do on the scored rows, and whether probabilities come true."""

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

_PROBABILITIES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_CONFIDENCES = (0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_FLAGGED = (0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01)

# Calibration is shown in up to so many bins, of at least so many rows.
_BINS, _BIN_ROWS = 10, 20

# However slow a model is, so many rows are looked at.
_FEWEST_ROWS = 100


@dataclass(frozen=True)
class Evidence:
    """`values` are high for the rows that hold the class `label`, or the right answer."""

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
        """Return the shares of all rows that are flagged, missed and flagged in vain, and more."""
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
    """`classes` has the positive class, or the commonest of several.

    Among several, the `answers` are each row's predicted class with its probability.
    """

    assessment: Assessment
    classes: list[Evidence]
    answers: Evidence | None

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
        classes = [Evidence(label, x, y == label, outcome.weights) for label, x in pairs]
        answers = Evidence(None, own, y == outcome.predicted, outcome.weights)
        has_answers = len(known) > 2 and prepared.has_probabilities
        return cls(assessment, classes, answers if has_answers else None)

    @property
    def _has_probabilities(self) -> bool:
        return self.assessment.prepared.has_probabilities

    @property
    def calibrated(self) -> Evidence | None:
        """That whose values are probabilities to check."""
        is_of_two = self._has_probabilities and bool(self.classes)
        return self.answers or (self.classes[0] if is_of_two else None)

    def thresholds(self) -> list[dict[str, Any]]:
        """Return a line for each of some thresholds that flags other rows than the one before."""
        terms, own = self.assessment.outcome.terms, self._own_level()
        if self.answers:
            lines = [self.answers.at(level) for level in _CONFIDENCES]
        elif terms.positive is None or not self.classes:
            return []
        else:
            evidence, levels = self.classes[0], list(_PROBABILITIES)
            if not self._has_probabilities:
                levels = np.quantile(evidence.values, 1 - np.array(_FLAGGED)).tolist()
            lines = [evidence.at(level) for level in sorted({*levels, *own})]
        found: list[dict[str, Any]] = []
        for line in lines:
            is_new = line["flagged"] and (not found or line["flagged"] != found[-1]["flagged"])
            if (is_own := line["level"] in own) or is_new:
                found.append(line | {"is_own": is_own, "cost": self._cost(line)})
        return found

    def _own_level(self) -> list[float]:
        """Without a threshold the boundary decides, which no probability marks exactly."""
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
    """A curve needs rows of its class, and others."""
    labels, sizes = np.unique(y, return_counts=True)
    order = labels[np.argsort(-sizes, kind="stable")].tolist() if len(labels) > 1 else []
    wanted = set(known.tolist()) if positive is None else {positive}
    return [label for label in order if label in wanted][:_MOST_CLASSES]
