"""Checks on the data that a user passes, with errors that give the place and the remedy."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin._estimators.base import warn
from widemargin._rows import DenseRows, NumericRows, Rows, SparseRows, as_rows, is_sparse
from widemargin._rows.remote import RemoteRows
from widemargin._types import Array, Floats, Indices


def numeric_rows(estimator: Any, X: Any, *, reset: bool) -> NumericRows:
    """Check a table of numbers; record (`reset`) or compare its width and column names."""
    if isinstance(X, RemoteRows):
        if reset:
            estimator.n_features_in_ = X.width
            vars(estimator).pop("feature_names_in_", None)
            if X.names is not None:
                estimator.feature_names_in_ = np.array(X.names, object)
        return X
    if not _is_ready(estimator, X, reset):
        if is_sparse(X) and X.ndim == 2 and X.format == "csr":
            X = SparseRows.from_scipy(X).data  # before SciPy's own loops trust its indices
        elif _is_float_table(X) and X.shape[1] != getattr(estimator, "n_features_in_", X.shape[1]):
            require_finite(DenseRows(X))  # scikit-learn reports bad values before a bad width
        X = validate_data(
            estimator,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
        )
    elif reset:
        estimator.n_features_in_ = X.shape[1]
    names = getattr(estimator, "feature_names_in_", None)
    rows = SparseRows.from_scipy(X) if is_sparse(X) else DenseRows(X, names)
    require_finite(rows)
    return rows


def any_rows(estimator: Any, X: Any, *, reset: bool) -> Rows:
    """Check a batch for a kernel that takes any objects. A table of numbers is checked as one."""
    if isinstance(X, str | bytes) or not (hasattr(X, "__len__") or hasattr(X, "__array__")):
        raise ValueError(f"X must be a batch of rows, not one {type(X).__name__}. Pass [X].")
    rows = None if is_sparse(X) else as_rows(X)
    if rows is None or isinstance(rows, NumericRows):
        return numeric_rows(estimator, X, reset=reset)
    if len(rows) == 0:
        raise ValueError("X has no rows. Pass at least one.")
    if reset:
        vars(estimator).pop("n_features_in_", None)
        vars(estimator).pop("feature_names_in_", None)
    if hasattr(X, "columns"):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    return rows


def require_finite(rows: NumericRows) -> None:
    """Refuse NaN and infinity, naming the first place that holds one."""
    values = rows.values.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()) or (finite := np.isfinite(values)).all():
            return
    first = int(finite.argmin())
    row, column = divmod(first, rows.width)
    if isinstance(rows, SparseRows):
        row, column = int(rows.entry_rows()[first]), int(rows.columns[first])
    raise ValueError(
        f"Input X contains {_name(values[first])}, first at row {row}, column {column}. "
        "Drop such rows, or fill them in with sklearn.impute.SimpleImputer."
    )


def class_labels(estimator: Any, y: Any, n_rows: int) -> tuple[Array, Indices]:
    """Return the sorted classes, and each row's index among them."""
    labels = _one_per_row(estimator, y, n_rows)
    if labels.dtype.kind == "f":
        _require_finite_targets(labels)
    elif labels.dtype.kind == "O":
        _require_one_kind(labels)
    if labels.dtype.kind not in "biuU" and not _are_whole(labels):
        check_classification_targets(labels)
    classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(
            f"The number of classes has to be greater than one; got 1 class ({classes[0]}). "
            "Add rows of another class, or use OneClassSVM."
        )
    if n_rows > 20 and 2 * len(classes) > n_rows:
        warn(
            f"y has {len(classes)} classes in {n_rows} rows, so it could represent a regression "
            "problem. If it does, use SVR or LinearSVR."
        )
    return classes, np.searchsorted(classes, labels)


def targets(estimator: Any, y: Any, n_rows: int) -> Floats:
    """Return regression targets as float64."""
    column = _one_per_row(estimator, y, n_rows)
    try:
        values = column.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers ({error}). For labels, use a classifier.") from None
    _require_finite_targets(values)
    return values


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return a new array of weights. As in scikit-learn, a negative one leaves its row out."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}. Give one per row."
        )
    if not (weights > 0).any():
        raise ValueError(
            "Invalid input - all samples have zero or negative weights. "
            "Sample weights must contain at least one non-zero number that is positive."
        )
    return np.maximum(weights, 0.0)  # type: ignore[no-any-return]


def class_weights(class_weight: Any, classes: Array, codes: Indices, weights: Floats) -> Floats:
    """Return one factor per class. "balanced" counts a row of weight k as k rows."""
    totals = np.bincount(codes, weights, len(classes))
    factors = np.ones(len(classes))
    if class_weight == "balanced":
        present = totals > 0
        factors[present] = totals.sum() / (present.sum() * totals[present])
    elif class_weight:
        factors = _listed_factors(class_weight, classes.tolist())
    if np.count_nonzero(totals * factors) < 2:
        raise ValueError(
            "Invalid input - all samples with positive weights belong to the same class, so there "
            "is no margin, and any specified nu is infeasible. Give weight to at least two classes."
        )
    return factors


def _listed_factors(class_weight: dict[Any, float], classes: list[Any]) -> Floats:
    # A fold may lack a class that the dict names, so unknown keys alone are no mistake.
    unknown = [label for label in class_weight if label not in classes]
    unweighted = [label for label in classes if label not in class_weight]
    if unknown and unweighted:
        raise ValueError(
            f"The classes, {unweighted}, are not in class_weight, which names {unknown} instead. "
            "Use the labels of y as its keys."
        )
    factors = np.array([class_weight.get(label, 1.0) for label in classes], np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must hold finite numbers of at least 0: {class_weight}.")
    return factors


def _is_float_table(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind == "f"


def _is_ready(estimator: Any, X: Any, reset: bool) -> bool:
    """Tell whether X needs none of scikit-learn's checks, which cost more than a small fit."""
    return (
        _is_float_table(X)
        and not hasattr(estimator, "feature_names_in_")
        and (reset or X.shape[1] == getattr(estimator, "n_features_in_", None))
    )


def _one_per_row(estimator: Any, y: Any, n_rows: int) -> Array:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    ready = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"
    column: Array = y if ready else column_or_1d(y, warn=True)
    if len(column) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: [{n_rows}, "
            f"{len(column)}]. Give one value of y per row of X."
        )
    return column


def _are_whole(labels: Array) -> bool:
    return labels.dtype.kind == "f" and bool((labels == np.floor(labels)).all())


def _require_finite_targets(values: Array) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        row = finite.argmin()
        raise ValueError(
            f"Input y contains {_name(values[row])}, first at row {row}. Drop such rows."
        )


def _require_one_kind(labels: Array) -> None:
    is_text = np.array([isinstance(label, str) for label in labels])
    if is_text.any() and not is_text.all():
        row = is_text.argmin()
        raise ValueError(
            f"Input y contains NaN or another label that is not text: {labels[row]!r} at row "
            f"{row}. Drop rows without a label, and make all labels text or all numbers."
        )


def _name(value: float) -> str:
    return "NaN" if np.isnan(value) else "infinity"
