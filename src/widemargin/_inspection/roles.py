"""Where rows lie against a model's band, tube or boundary. The rows may be any, seen or not."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing, column_or_1d

from widemargin._estimators import inputs
from widemargin._model.pairs import class_pairs, pairs_of_classes
from widemargin._types import Array, Floats, Indices

# The role of a row whose class was given no weight, so that the model does not know it.
LEFT_OUT = "left out"

# Scores held at a time while every pair of classes is scored.
_BATCH_SCORES = 1 << 22


class Kind(Enum):
    """What a model learns. Its value names the roles, from the safest to the worst."""

    CLASSES = ("outside", "on the margin", "inside", "misclassified")
    TUBE = ("inside the tube", "on the tube", "outside the tube")
    ONE_CLASS = ("inlier", "on the boundary", "outlier")

    @property
    def edge(self) -> float:
        """The margin below which a row has slack."""
        return float(self is Kind.CLASSES)


@dataclass(frozen=True, kw_only=True)
class Placed:
    """The rows of one problem.

    Attributes
    ----------
    targets : (n,) float
        What the score of a row on the edge would be, but for `epsilon`: -1 or +1, y, or 0.
    tolerance : float
        How near the edge a margin counts as on it.
    rivals : (n,) int, optional
        In a joint problem, the best of the other classes.
    """

    kind: Kind
    name: str
    rows: Indices
    targets: Floats
    scores: Floats
    tolerance: float
    epsilon: float = 0.0
    rivals: Indices | None = None

    @property
    def margins(self) -> Floats:
        if self.kind is Kind.TUBE:
            return self.epsilon - np.abs(self.targets - self.scores)
        return self.targets * self.scores if self.kind is Kind.CLASSES else self.scores

    @property
    def slacks(self) -> Floats:
        return np.maximum(self.kind.edge - self.margins, 0.0)

    def roles(self) -> Indices:
        """Return each row's place in `kind.value`."""
        margins, edge = self.margins, self.kind.edge
        roles = 1 + (margins < edge - self.tolerance) - (margins > edge + self.tolerance)
        return np.where((margins <= 0) & (self.kind is Kind.CLASSES), 3, roles)


def kind_of(model: Any) -> Kind:
    """Tell what a support vector machine learns, and refuse any other estimator."""
    if not (is_pairwise(model) or hasattr(model, "intercept_scaling")):
        raise TypeError(
            f"{type(model).__name__} is not a support vector machine, so it has no margin. "
            "Pass one, or a pipeline or search that ends in one."
        )
    if hasattr(model, "classes_"):
        return Kind.CLASSES
    return Kind.ONE_CLASS if hasattr(model, "offset_") else Kind.TUBE


def is_pairwise(model: Any) -> bool:
    return hasattr(model, "n_support_") or on_landmarks(model)


def on_landmarks(model: Any) -> bool:
    return hasattr(model, "multipliers_")


def is_joint(model: Any) -> bool:
    return getattr(model, "multi_class", None) == "crammer_singer"


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def class_codes(model: Any, y: Any, weights: Floats) -> Indices:
    """Return each row's place in `classes_`, or -1 if its class was left out of the fit."""
    if y is None:
        raise ValueError(f"{type(model).__name__} is a classifier, so y is needed. Pass it.")
    labels = column_or_1d(y)
    if len(labels) != len(weights):
        raise ValueError(f"X has {len(weights)} rows and y {len(labels)}. Give one label per row.")
    codes = np.full(len(labels), -1)
    for code, label in enumerate(model.classes_):
        codes[labels == label] = code
    listed = getattr(model, "class_weight", None)
    for row in np.flatnonzero((codes < 0) & (weights > 0)):
        if not (isinstance(listed, dict) and listed.get(labels[row]) == 0):
            raise ValueError(
                f"y has the label {labels.tolist()[row]!r} at row {row}, but the model's classes "
                f"are {model.classes_.tolist()}. Pass labels as they were given to fit."
            )
    return codes


def place(model: Any, X: Any, y: Any, weights: Floats) -> list[Placed]:
    """Score the rows with the model's own code, once, and sort them into its problems."""
    kind, rows, tol = kind_of(model), np.arange(len(weights)), float(model.tol)
    if kind is Kind.CLASSES:
        return list(_classes(model, X, class_codes(model, y, weights)))
    if kind is Kind.ONE_CLASS:
        tol *= min(1.0, float(np.abs(model.dual_coef_).sum()))
        targets, scores, epsilon = np.zeros(len(rows)), model.decision_function(X), 0.0
    else:
        targets, scores = inputs.targets(model, y, len(rows)), model.predict(X)
        mean = np.average(targets, weights=weights)
        tol *= min(1.0, np.sqrt(np.average((targets - mean) ** 2, weights=weights)) or 1.0)
        epsilon = _epsilon(model, np.abs(targets - scores), weights)
    scores = np.asarray(scores, np.float64)
    common: dict[str, Any] = {"kind": kind, "name": "", "rows": rows, "tolerance": tol}
    return [Placed(targets=targets, scores=scores, epsilon=epsilon, **common)]


def has_nu(model: Any) -> bool:
    # scikit-learn gives every kernel model both a C and a nu, so only its arguments tell.
    return "nu" in model.get_params(deep=False)


def pair_scores(model: Any, X: Any) -> Iterator[Floats]:
    """Yield, batch by batch, one column per pair of classes, positive for the later class."""
    by_pair = copy.copy(model)
    by_pair.decision_function_shape = "ovo"
    X, size = X.tocsr() if sp.issparse(X) else X, max(64, _BATCH_SCORES // len(model.intercept_))
    for start in range(0, count_rows(X), size):
        batch = X if count_rows(X) <= size else _safe_indexing(X, slice(start, start + size))
        yield (
            model._map_scores(batch, np.transpose)
            if on_landmarks(model)
            else -by_pair.decision_function(batch)
        )


def tightest(problems: list[Placed], n_rows: int) -> Indices:
    """Return the problem in which each row has its least margin, or -1 if it is in none."""
    least, chosen = np.full(n_rows, np.inf), np.full(n_rows, -1)
    for number, problem in enumerate(problems):
        margins = problem.margins
        lower = margins < least[problem.rows]
        least[problem.rows[lower]], chosen[problem.rows[lower]] = margins[lower], number
    return chosen


def gather(problems: list[Placed], chosen: Indices, columns: list[Array], blank: Any) -> Array:
    """Return each row's value in its chosen problem."""
    values = np.full(len(chosen), blank, columns[0].dtype)
    for number, (problem, column) in enumerate(zip(problems, columns, strict=True)):
        own = chosen[problem.rows] == number
        values[problem.rows[own]] = column[own]
    return values


def overall_roles(model: Any, X: Any, y: Any, roles: Indices) -> Indices:
    """Count a row as inside if it lost one of several problems but is still predicted rightly."""
    overall = roles.copy()
    if len(getattr(model, "classes_", ())) > 2 and len(lost := np.flatnonzero(overall == 3)):
        rows = _safe_indexing(X.tocsr() if sp.issparse(X) else X, lost)
        overall[lost[model.predict(rows) == column_or_1d(y)[lost]]] = 2
    return overall


def _epsilon(model: Any, errors: Floats, weights: Floats) -> float:
    if not has_nu(model):
        return float(model.epsilon)
    if np.isinf(model.C):
        return 0.0
    # The model does not publish its epsilon. The best one leaves a share nu of the weight outside.
    order = np.argsort(-errors)
    outside = np.searchsorted(np.cumsum(weights[order]), model.nu * weights.sum())
    return float(errors[order[outside]]) if model.nu < 1 and outside < len(order) else 0.0


def _classes(model: Any, X: Any, codes: Indices) -> Iterator[Placed]:
    names, known = [str(label) for label in model.classes_], np.flatnonzero(codes >= 0)

    def problem(name: str, rows: Indices, positive: Array, scores: Array) -> Placed:
        return Placed(
            kind=Kind.CLASSES,
            name=name,
            rows=rows,
            targets=2.0 * positive - 1,
            scores=scores.astype(np.float64),
            tolerance=float(model.tol),
        )

    if len(names) > 2 and is_pairwise(model):
        own = _own_pairs(model, X, codes)
        members = [np.flatnonzero(codes == code) for code in range(len(names))]
        for i, j in zip(*class_pairs(len(names)), strict=True):
            rows = np.sort(np.concatenate([members[i], members[j]]))
            later = codes[rows] == j
            scores = own[rows, np.where(later, i, j - 1)]
            yield problem(f"{names[i]} vs {names[j]}", rows, later, scores)
        return
    scores, codes = model.decision_function(X)[known], codes[known]
    if len(names) == 2:
        yield problem(f"{names[0]} vs {names[1]}", known, codes == 1, scores)
    elif is_joint(model):
        others = np.where(np.arange(len(names)) == codes[:, None], -np.inf, scores)
        leads = scores[np.arange(len(known)), codes] - others.max(axis=1)
        joint = problem("all classes", known, np.ones(len(known)), leads)
        yield replace(joint, rivals=others.argmax(axis=1))
    else:
        for code, name in enumerate(names):
            yield problem(f"{name} vs the rest", known, codes == code, scores[:, code])


def _own_pairs(model: Any, X: Any, codes: Indices) -> Floats:
    """Return, at [i, r], the score of row i in the pair of its class and the r-th other one."""
    table, kept, start = pairs_of_classes(len(model.classes_)), [], 0
    for scores in pair_scores(model, X):
        own = table[codes[start : (start := start + len(scores))]]
        kept.append(np.take_along_axis(scores, own, axis=1))
    return np.concatenate(kept)
