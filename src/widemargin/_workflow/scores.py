"""How well predictions match the truth, and how far other rows could move that.

scikit-learn's scores take milliseconds to check their input, which a bootstrap would pay thousands
of times. So here each is a function of the rows' weights alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import is_outlier_detector

from widemargin._inspection.unwrap import threshold_of, unwrap
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices
from widemargin._workflow.examples import ANOMALY, NORMAL, Examples
from widemargin._workflow.prepared import Prepared, classes_of

TITLES = {
    "cost": "Cost per row",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1_macro": "Macro F1",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "r2": "R squared",
    "rmse": "Root mean square error",
    "mae": "Mean absolute error",
}
_LOSSES = ("cost", "rmse", "mae")

# The bootstrap draws about this many rows in all, in a number of samples within these bounds.
_DRAWN_ROWS, _DRAWS = 10**7, (100, 1000)

# Fewer groups cannot show how groups vary, and their rows are drawn singly instead.
FEWEST_UNITS = 5

# A sample with less of the targets' variance than this has only one value, and so no R squared.
_NO_SPREAD = 1e-12

Scorer: TypeAlias = Callable[[Floats], dict[str, float]]


@dataclass(frozen=True)
class Terms:
    """What a model is judged against. `guess` is the baseline's constant answer.

    With two classes, `positive` is the one to detect. `costs` has the cost of a miss, by class.
    """

    guess: Any
    positive: Any = None
    costs: dict[Any, float] | None = None

    @classmethod
    def of(cls, rows: Examples, classes: Array | None, costs: Any = None) -> Self:
        """Guess the mean or the commonest class. The positive class is the costlier or rarer."""
        if classes is None:
            return cls(float(np.average(rows.y, weights=rows.weights)))
        labels, codes = np.unique(rows.y, return_inverse=True)
        sizes = dict(zip(labels.tolist(), np.bincount(codes, rows.weights), strict=True))
        order = sorted(classes[::-1].tolist(), key=lambda label: sizes.get(label, 0))
        sought = max(order, key=lambda label: (costs or {}).get(label, 1))
        return cls(max(sizes, key=sizes.__getitem__), sought if len(order) == 2 else None, costs)

    @classmethod
    def for_model(cls, model: Any, rows: Examples) -> Self:
        """Take for the positive class the anomalies, or the class of the model's threshold."""
        terms, threshold = cls.of(rows, classes_of(model)), threshold_of(model)
        if is_outlier_detector(unwrap(model)[0]):
            return cls(NORMAL, ANOMALY)
        return replace(terms, positive=threshold.label) if threshold else terms

    def costs_of(self, labels: Array) -> Floats:
        return np.array([(self.costs or {}).get(label, 1.0) for label in labels.tolist()])


@dataclass(frozen=True)
class Outcome:
    """A model's answers on some rows. `ranking` is high for the positive class."""

    rows: Examples
    terms: Terms
    is_classification: bool
    predicted: Array
    ranking: Floats | None = None

    @classmethod
    def of(cls, prepared: Prepared, rows: Examples, terms: Terms) -> Self:
        classes, ranking = prepared.classes, None
        if classes is not None and len(classes) == 2 and set(rows.y) == set(classes):
            ranking = prepared.scores_of(terms.positive)
        return cls(rows, terms, classes is not None, prepared.predictions(), ranking)

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights

    @cached_property
    def trivial(self) -> "Outcome":
        flat = None if self.ranking is None else np.zeros(len(self.rows))
        return replace(self, predicted=np.full(len(self.rows), self.terms.guess), ranking=flat)

    @cached_property
    def scores(self) -> dict[str, float]:
        score, extra = self._scorer
        return score(np.r_[self.weights, np.zeros(extra)])

    @property
    def main_score(self) -> str:
        """The name of the score that best tells two models apart."""
        return next(name for name in ("cost", "roc_auc", "accuracy", "rmse") if name in self.scores)

    def interval(self, name: str) -> list[float]:
        """Return a score's 95% bootstrap interval."""
        low, high = np.nanquantile(self._draws[name], [0.025, 0.975]).tolist()
        return [min(low, self.scores[name]), max(high, self.scores[name])]

    def lead(self, other: "Outcome", name: str) -> float:
        """Return the share of the samples on which this beats another outcome on the same rows."""
        gains = self._draws[name] - other._draws[name]
        return float(np.mean((-gains if name in _LOSSES else gains)[~np.isnan(gains)] > 0))

    def confusion(self) -> tuple[Array, Array]:
        """Return the labels, and the rows counted by true label (down) and prediction (across)."""
        labels, truth, predicted = self._codes
        counts = np.zeros((len(labels), len(labels)), dtype=np.intp)
        np.add.at(counts, (truth, predicted), 1)
        return labels, counts

    def by_class(self) -> list[dict[str, Any]]:
        """Return each class's rows, precision and recall. One that is undefined is NaN."""
        labels, truth, predicted = self._codes
        hits, totals, named = _tallies(truth, predicted, self.weights, len(labels))
        with np.errstate(invalid="ignore"):
            columns = labels, np.bincount(truth, None, len(labels)), hits / named, hits / totals
        lines = zip(*(column.tolist() for column in columns), strict=True)
        return [dict(zip(("label", "rows", "precision", "recall"), x, strict=True)) for x in lines]

    @cached_property
    def _codes(self) -> tuple[Array, Indices, Indices]:
        labels = np.union1d(self.rows.y, self.predicted)
        return labels, labels.searchsorted(self.rows.y), labels.searchsorted(self.predicted)

    @cached_property
    def _draws(self) -> dict[str, Floats]:
        """The scores on Poisson bootstrap samples of whole units, the same for every outcome."""
        (score, extra), units, rng = self._scorer, self.rows.units(), np.random.default_rng(0)
        units = units if units.max() + 1 >= FEWEST_UNITS else np.arange(len(units))
        count, found = units.max() + 1, []
        # A pseudo-row weighs the geometric mean of a row and a unit, since errors within a unit
        # are partly correlated.
        weight = self.weights.sum() / np.sqrt(count * len(units))
        for _ in range(int(np.clip(_DRAWN_ROWS // len(units), *_DRAWS))):
            prior = rng.poisson(2 / max(extra, 1), extra) * weight
            found.append(score(np.r_[self.weights * rng.poisson(1, count)[units], prior]))
        return {name: np.array([each[name] for each in found]) for name in found[0]}

    @cached_property
    def _scorer(self) -> tuple[Scorer, int]:
        """The scorer, and the number of pseudo-rows whose weights it takes after the real ones.

        Each class gets a right and a wrong pseudo-row, much as in the Agresti-Coull interval.
        Without them, ten right answers in ten would have the interval 100% to 100%.
        """
        if not self.is_classification:
            return _of_amounts(self.rows.y, self.predicted), 0
        labels, truth, predicted = self._codes
        present = np.unique(truth)
        truth = np.r_[truth, present, present]
        predicted = np.r_[predicted, present, np.full(len(present), len(labels))]
        scorers = [_of_labels(truth, predicted, len(labels))]
        if self.terms.costs:
            scorers.insert(0, _of_costs(self.terms.costs_of(labels)[truth] * (truth != predicted)))
        if self.ranking is not None:
            is_sought = labels == self.terms.positive
            ends = np.where(is_sought[present], np.inf, -np.inf)
            scorers.append(_of_ranking(is_sought[truth], np.r_[self.ranking, ends, -ends]))
        return _joined(scorers), 2 * len(present)


def _joined(scorers: list[Scorer]) -> Scorer:
    @np.errstate(invalid="ignore", divide="ignore")  # A sample may lack a class, or be empty.
    def score(weights: Floats) -> dict[str, float]:
        return {name: float(x) for each in scorers for name, x in each(weights).items()}

    return score


def _of_amounts(truth: Floats, predicted: Floats) -> Scorer:
    errors, varies = np.abs(truth - predicted), np.ptp(truth) > 0
    squares, least = errors**2, _NO_SPREAD * truth.var()

    def score(weights: Floats) -> dict[str, float]:
        shares = weights / weights.sum()
        square, variance = shares @ squares, shares @ (truth - shares @ truth) ** 2
        r2 = {"r2": 1 - square / variance if variance > least else np.nan}
        return (r2 if varies else {}) | {"rmse": np.sqrt(square), "mae": shares @ errors}

    return _joined([score])


def _tallies(truth: Indices, predicted: Indices, weights: Floats, k: int) -> list[Array]:
    """Return, for each class, the weight of its true positives, its rows and its predictions."""
    parts = (truth, weights * (truth == predicted)), (truth, weights), (predicted, weights)
    return [np.bincount(codes, each, k)[:k] for codes, each in parts]


def _of_labels(truth: Indices, predicted: Indices, k: int) -> Scorer:
    def score(weights: Floats) -> dict[str, float]:
        hits, totals, named = _tallies(truth, predicted, weights, k)
        both = totals + named
        return {
            "accuracy": hits.sum() / totals.sum(),
            "balanced_accuracy": np.nansum(hits / totals) / np.float64(np.count_nonzero(totals)),
            "f1_macro": np.nansum(2 * hits / both) / np.float64(np.count_nonzero(both)),
        }

    return score


def _of_costs(costs: Floats) -> Scorer:
    return lambda weights: {"cost": weights @ costs / weights.sum()}


def _of_ranking(is_positive: Array, ranking: Floats) -> Scorer:
    places = np.unique(-ranking, return_inverse=True)[1]

    def score(weights: Floats) -> dict[str, float]:
        hits, alarms = (np.bincount(places, weights * x) for x in (is_positive, ~is_positive))
        found = np.cumsum(hits)
        precisions = np.nan_to_num(found / (found + np.cumsum(alarms)))
        return {
            "roc_auc": alarms @ (found - hits / 2) / (found[-1] * alarms.sum()),
            "average_precision": hits @ precisions / found[-1],
        }

    return score


def shown_score(name: str, value: float | list[float]) -> str:
    """Format a score, or an interval given as a list."""
    if isinstance(value, list):
        return " to ".join(shown_score(name, end) for end in value)
    if name.endswith("accuracy"):
        return f"{value:.1%}"
    return shown_number(value) if name in ("rmse", "mae") else f"{value:z.3f}"


def shown_number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
