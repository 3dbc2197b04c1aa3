"""What each training row means to a fitted model."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from widemargin._formulations.roles import Kind
from widemargin._inspection.display import Table, frame_of, printable
from widemargin._inspection.placement import Placement
from widemargin._inspection.unwrap import unwrap
from widemargin._lazy import public
from widemargin._runtime.gpu import on_host
from widemargin._types import Array, Floats, Indices, Mask

_NUMBERS = ("score", "margin", "distance", "slack", "alpha", "slack_multiplier", "cost")

# The role of a row whose class was given no weight, so that the model does not know it.
_LEFT_OUT = "left out"

# Lines shown of the longer tables, so that the whole fits on a screen.
_WORST_ROWS, _WORST_PROBLEMS = 5, 10


@public("widemargin")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diagnosis:
    """The role of each training row in a fit, as `diagnose` returns it.

    Each array has one entry per row. With several binary problems, that is the row's entry in the
    problem where its margin is least, and `parts` holds them all. A row that loses such a problem
    but is still predicted correctly counts as "inside".

    Attributes
    ----------
    row : int array
        The position in X.
    target : array
        y, or None for a one-class model.
    problem : str array
        The name of the binary problem, such as "setosa vs virginica".
    role : str array
        For classes: "outside", "on the margin", "inside" or "misclassified". For regression:
        "inside the tube", "on the tube" or "outside the tube". For one class: "inlier", "on the
        boundary" or "outlier". "left out" if the row's whole class had no weight.
    score : float array
        f(x), which is positive for the later class of a pair.
    margin : float array
        y f(x) for classes, epsilon - abs(y - f(x)) for regression, and f(x) for one class.
    distance : float array
        abs(f(x)) / `norm`, the distance to the boundary in the kernel's space. For regression,
        abs(y - f(x)).
    slack : float array
        How far the margin falls short of 1, for classes, and otherwise of 0.
    alpha : float array
        The multiplier of the row's margin constraint. It is never negative.
    slack_multiplier : float array
        C_i - alpha, the multiplier of slack >= 0. NaN under a squared loss, which needs none.
    cost : float array
        C_i, which is C times the row's and its class's weight. Infinite under a hard margin.
    support : bool array
        Whether the row has a multiplier above 0 in any problem.
    norm : float
        The norm of w in the kernel's space (its RKHS norm), over all problems.
    hinge_risk : float
        The mean of `slack`, under the row weights.
    objective : float
        What the fit minimised, summed over the problems.
    leave_one_out_bound : float
        The support vectors' share of the row weights. Leaving out any other row changes nothing.
    epsilon : float or None
        For regression, the half-width of the tube, which a nu model finds itself.
    counts : dict
        The number of rows in each role.
    name : str
        The estimator's class, or for a part its problem.
    parts : tuple of Diagnosis
        One per binary problem, over that problem's rows.
    """

    row: Indices
    target: Array | None
    problem: Array
    role: Array
    score: Floats
    margin: Floats
    distance: Floats
    slack: Floats
    alpha: Floats
    slack_multiplier: Floats
    cost: Floats
    support: Mask
    norm: float
    hinge_risk: float
    objective: float
    leave_one_out_bound: float
    epsilon: float | None
    counts: dict[str, int]
    name: str
    parts: tuple["Diagnosis", ...] = ()

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the arrays as a data frame, with one line per row.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, optional
            By default, the first of these that is installed.

        Returns
        -------
        data frame
        """
        names = ["row", "target", "problem", "role", *_NUMBERS, "support"]
        if not self.problem.any():
            names.remove("problem")
        arrays = {name: values for name in names if (values := getattr(self, name)) is not None}
        return frame_of(arrays, backend)

    def __repr__(self) -> str:
        return "\n\n".join([_title(self), *(table.text() for table in _tables(self))])

    def _repr_html_(self) -> str:
        tables = "".join(table.html() for table in _tables(self))
        return f"<div><p><strong>{escape(_title(self))}</strong></p>{tables}</div>"


def diagnose(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Diagnosis:
    """Return the role of each training row in a fit: its margin, slack and multiplier.

    It takes about as long as one or two predictions on X.

    Parameters
    ----------
    model : fitted estimator
        One of ours, a kernel model of `sklearn.svm`, or a pipeline or search that ends in one.
    X, y, sample_weight
        What the model was fitted to. A one-class model needs no y.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> from widemargin import SVC, diagnose
    >>> X, y = [[0.0], [1.0], [3.0], [4.0]], [0, 0, 1, 1]
    >>> diagnose(SVC(kernel="linear").fit(X, y), X, y).role.tolist()
    ['outside', 'on the margin', 'on the margin', 'outside']
    """
    estimator, X = unwrap(model, X)
    placed = Placement(estimator, X, y, sample_weight, training=True)
    roles, tasks, weights = placed.roles, placed.roles.tasks, placed.posed.weights
    target = None if roles.kind is Kind.ONE_CLASS else np.array(on_host(y)).ravel()
    names, columns = _problem_names(placed), _columns(placed)
    columns["problem"] = tasks.subsets.spread(np.array(names, object))

    def diagnosis(rows: Indices, arrays: dict[str, Any], **figures: Any) -> Diagnosis:
        codes, own = arrays.pop("role"), weights[rows]
        counts = {name: int((codes == code).sum()) for code, name in enumerate(roles.kind.value)}
        if left_out := int((codes < 0).sum()):
            counts[_LEFT_OUT] = left_out
        return Diagnosis(
            row=rows,
            target=None if target is None else target[rows],
            role=np.array([*roles.kind.value, _LEFT_OUT], object)[codes],
            hinge_risk=float(own @ np.where(codes < 0, 0, arrays["slack"]) / (own.sum() or 1)),
            leave_one_out_bound=float(own @ arrays["support"] / (own.sum() or 1)),
            epsilon=roles.epsilon,
            counts=counts,
            **arrays,
            **figures,
        )

    parts = []
    for number, name in enumerate(names):
        span, norm = tasks.subsets.span(number), float(placed.norms[number])
        arrays = {field: column[span] for field, column in columns.items()}
        objective = float(placed.objectives[number])
        parts.append(diagnosis(tasks.rows[span], arrays, norm=norm, objective=objective, name=name))
    blanks = dict.fromkeys(_NUMBERS, np.nan) | {"alpha": 0, "cost": 0, "problem": ""}
    arrays = {field: placed.by_row(columns[field], blank) for field, blank in blanks.items()}
    support = np.bincount(tasks.rows, columns["support"], len(weights)) > 0
    return diagnosis(
        np.arange(len(weights)),
        arrays | {"role": placed.row_roles(), "support": support},
        norm=float(np.linalg.norm(placed.norms)),
        objective=float(placed.objectives.sum()),
        name=type(estimator).__name__,
        parts=tuple(parts),
    )


def _problem_names(placed: Placement) -> list[str]:
    posed = placed.posed
    if posed.model.n_classes == 1:
        return [""]
    labels = [str(label) for label in posed.estimator.classes_]
    if not posed.against_the_rest:
        pairs = np.transpose(posed.pairs)[placed.numbers]
        return [f"{labels[i]} vs {labels[j]}" for i, j in pairs]
    return ["all classes"] if posed.formulation.joint else [f"{c} vs the rest" for c in labels]


def _columns(placed: Placement) -> dict[str, Array]:
    """Return the arrays of the parts, end to end."""
    roles, tasks, alpha = placed.roles, placed.roles.tasks, np.abs(placed.roles.alphas)
    lengths = tasks.subsets.spread(placed.norms) if roles.lengths is None else roles.lengths
    with np.errstate(divide="ignore", invalid="ignore"):
        away = tasks.targets - roles.scores if roles.kind is Kind.TUBE else roles.scores / lengths
    return {
        "role": placed.entry_roles,
        "score": roles.scores,
        "margin": roles.margins,
        "distance": np.abs(away),
        "slack": roles.slacks,
        "alpha": alpha,
        "slack_multiplier": np.where(roles.squared, np.nan, np.maximum(roles.costs - alpha, 0)),
        "cost": roles.costs,
        "support": alpha > 0,
    }


def _title(d: Diagnosis) -> str:
    scope = f" in {len(d.parts):,} binary problems" if len(d.parts) > 1 else ""
    return f"{printable(d.name)}: {len(d.row):,} rows{scope}, {d.support.sum():,} support vectors"


def _tables(d: Diagnosis) -> list[Table]:
    roles = [(role, f"{n:,}", f"{n / len(d.row):.1%}") for role, n in d.counts.items()]
    figures = [
        ("norm of w", f"{d.norm:.4g}"),
        *([] if d.epsilon is None else [("epsilon", f"{d.epsilon:.4g}")]),
        ("hinge risk", f"{d.hinge_risk:.4g}"),
        ("objective", f"{d.objective:.6g}"),
        ("leave-one-out bound", f"{d.leave_one_out_bound:.1%}"),
    ]
    tables = [Table("lrr", roles, ("role", "rows", "share")), Table("lr", figures)]
    if len(d.parts) > 1:
        tables.append(_problems(d))
    # The first two roles have no slack beyond the tolerance.
    violators = np.flatnonzero((d.slack > 0) & ~np.isin(d.role, list(d.counts)[:2]))
    return [*tables, _worst_rows(d, violators.tolist())] if len(violators) else tables


def _problems(d: Diagnosis) -> Table:
    shown = sorted(d.parts, key=lambda part: -part.hinge_risk)[:_WORST_PROBLEMS]
    lines = [
        (
            part.name,
            f"{part.support.sum():,}",
            f"{part.counts['misclassified']:,}",
            f"{part.norm:.4g}",
            f"{part.hinge_risk:.4g}",
        )
        for part in shown
    ]
    header = ("problem", "vectors", "misclassified", "norm", "hinge risk")
    return Table("lrrrr", lines, header, "The hardest problems")


def _worst_rows(d: Diagnosis, violators: list[int]) -> Table:
    worst = np.take(violators, np.argsort(-d.slack[violators], kind="stable")[:_WORST_ROWS])
    columns = {"row": ("r", [str(row) for row in d.row[worst]])}
    if d.target is not None:
        numeric = d.epsilon is not None and d.target.dtype.kind == "f"
        columns["target"] = "l", [f"{y:.6g}" if numeric else str(y) for y in d.target[worst]]
    if len(d.parts) > 1:
        columns["problem"] = "l", d.problem[worst].tolist()
    columns["role"] = "l", d.role[worst].tolist()
    for name in ("margin", "alpha"):
        columns[name] = "r", [f"{value:.4g}" for value in getattr(d, name)[worst]]
    sides, cells = zip(*columns.values(), strict=True)
    lines = list(zip(*cells, strict=True))
    return Table("".join(sides), lines, list(columns), "The rows with the most slack")
