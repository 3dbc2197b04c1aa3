"""What each training row means to a fitted model."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from widemargin._estimators import inputs
from widemargin._inspection import display, multipliers
from widemargin._inspection.fitted import NotTrainingData
from widemargin._inspection.multipliers import Solved
from widemargin._inspection.roles import (
    LEFT_OUT,
    Kind,
    Placed,
    count_rows,
    gather,
    has_nu,
    overall_roles,
    place,
    tightest,
)
from widemargin._inspection.unwrap import unwrap
from widemargin._lazy import public
from widemargin._types import Array, Floats, Indices, Mask

_NUMBERS = ("score", "margin", "distance", "slack", "alpha", "slack_multiplier", "cost")


@public("widemargin")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diagnosis:
    """The role of each training row in a fit, as `diagnose` returns it.

    Each array has one entry per row. With several binary problems, that is the row's entry in the
    problem where its margin is least, and `parts` holds them all. A row that loses such a problem
    but is still predicted rightly counts as "inside".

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
        import narwhals

        library: Any = backend or next(filter(find_spec, ("pandas", "polars", "pyarrow")), None)
        if library is None:
            raise ImportError("A data frame needs pandas or polars: pip install pandas")
        names = ["row", "target", "problem", "role", *_NUMBERS, "support"]
        if not self.problem.any():
            names.remove("problem")
        arrays = {name: values for name in names if (values := getattr(self, name)) is not None}
        columns = {k: v.tolist() if v.dtype == object else v for k, v in arrays.items()}
        return narwhals.from_dict(columns, backend=library).to_native()

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


def diagnose(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Diagnosis:
    """Tell what each training row means to a fitted model. It costs one prediction on X.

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
    model, X = unwrap(model, X)
    weights = inputs.row_weights(sample_weight, count_rows(X))
    problems = place(model, X, y, weights)
    solved = multipliers.solve(model, X, y, weights, problems)
    kind, roles = problems[0].kind, [part.roles(_has_converged(model)) for part in solved]
    target = None if kind is Kind.ONE_CLASS else np.array(y).ravel()
    parts = tuple(_part(*each, target, weights) for each in zip(solved, roles, strict=True))
    chosen = tightest(problems, len(weights))
    blanks = dict.fromkeys(_NUMBERS, np.nan) | {"alpha": 0, "cost": 0, "problem": ""}
    columns: dict[str, Any] = {
        field: gather(problems, chosen, [getattr(part, field) for part in parts], blank)
        for field, blank in blanks.items()
    }
    overall = overall_roles(model, X, y, gather(problems, chosen, roles, -1))
    columns["role"] = np.array([*kind.value, LEFT_OUT], object)[overall]
    support = np.zeros(len(weights), bool)
    for part in parts:
        support[part.row] |= part.support
    used = np.where(chosen >= 0, weights, 0)
    return Diagnosis(
        row=np.arange(len(weights)),
        target=target,
        support=support,
        norm=float(np.linalg.norm([part.norm for part in parts])),
        objective=sum(part.objective for part in parts),
        epsilon=parts[0].epsilon,
        name=type(model).__name__,
        parts=parts,
        **columns,
        **_totals(kind, columns["role"], np.nan_to_num(columns["slack"]), support, used),
    )


def roles_of(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Placed, Floats, Indices]:
    """Return the first problem, and each row's least margin and role. The rows may be unseen."""
    weights = inputs.row_weights(sample_weight, count_rows(X))
    problems = place(model, X, y, weights)
    try:
        solved = multipliers.solve(model, X, y, weights, problems)
        roles = [part.roles(_has_converged(model)) for part in solved]
    except NotTrainingData as error:
        if problems[0].kind is Kind.TUBE and has_nu(model):
            error.add_note("The tube of a nu model can be found only from its training data.")
            raise
        roles = [problem.roles() for problem in problems]
    chosen = tightest(problems, len(weights))
    margins = gather(problems, chosen, [problem.margins for problem in problems], np.nan)
    return problems[0], margins, overall_roles(model, X, y, gather(problems, chosen, roles, -1))


def _has_converged(model: Any) -> bool:
    return not getattr(model, "fit_status_", 0) and getattr(
        getattr(model, "certificate_", None), "converged", True
    )


def _part(solved: Solved, roles: Indices, target: Array | None, weights: Floats) -> Diagnosis:
    p, alpha = solved.placed, np.abs(solved.coefficients)
    role = np.array(p.kind.value, object)[roles]
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = np.abs(
            p.targets - p.scores if p.kind is Kind.TUBE else p.scores / solved.lengths
        )
    room = np.maximum(solved.costs - alpha, 0)
    return Diagnosis(
        row=p.rows,
        target=None if target is None else target[p.rows],
        problem=np.broadcast_to(np.array(p.name, object), len(alpha)),
        role=role,
        score=p.scores,
        margin=p.margins,
        distance=distance,
        slack=p.slacks,
        alpha=alpha,
        slack_multiplier=np.full(len(alpha), np.nan) if solved.squared else room,
        cost=solved.costs,
        support=alpha > 0,
        norm=solved.norm,
        objective=solved.objective,
        epsilon=p.epsilon if p.kind is Kind.TUBE else None,
        name=p.name,
        **_totals(p.kind, role, p.slacks, alpha > 0, weights[p.rows]),
    )


def _totals(
    kind: Kind, role: Array, slack: Floats, support: Mask, weights: Floats
) -> dict[str, Any]:
    counts = {name: int((role == name).sum()) for name in kind.value}
    if left_out := len(role) - sum(counts.values()):
        counts[LEFT_OUT] = left_out
    total = weights.sum() or 1.0
    return {
        "counts": counts,
        "hinge_risk": float(weights @ slack / total),
        "leave_one_out_bound": float(weights @ support / total),
    }
