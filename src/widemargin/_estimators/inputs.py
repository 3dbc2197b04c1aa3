"""Checks on the data that a user passes, with errors that give the place and the remedy."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import sklearn
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin._data import (
    DenseRows,
    NumericRows,
    ObjectRows,
    Rows,
    SparseRows,
    as_rows,
    is_sparse,
)
from widemargin._data.device import DeviceRows
from widemargin._data.finite import first_non_finite, require_finite, require_finite_vector
from widemargin._data.storage import float_type, names_of
from widemargin._estimators.base import warn
from widemargin._estimators.non_numbers import naming_the_cell, refuse_masked
from widemargin._runtime.device import is_on_device
from widemargin._runtime.gpu import is_batch_of_objects, on_host
from widemargin._types import Array, Floats, Indices

_BEFORE_NARWHALS = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9)


def numeric_rows(estimator: Any, X: Any, *, reset: bool) -> NumericRows:
    """Check a table of numbers; record (`reset`) or compare its width and column names."""
    if isinstance(X, NumericRows) and not X.local:
        if reset:
            estimator.n_features_in_ = X.width
            vars(estimator).pop("feature_names_in_", None)
            if X.names is not None:
                estimator.feature_names_in_ = np.array(X.names, object)
        elif X.width != (expected := getattr(estimator, "n_features_in_", X.width)):
            raise ValueError(
                f"X has {X.width} features, but {type(estimator).__name__} is expecting "
                f"{expected} features as input."
            )
        if isinstance(X, DeviceRows):
            require_finite(X, X.names)
        return X
    if not _is_ready(estimator, X, reset):
        refuse_device(estimator, X)
        if is_sparse(X) and X.ndim == 2 and X.format == "csr":
            X = SparseRows.from_scipy(X).data  # before SciPy's own loops trust its indices
        elif _is_float_table(X) and X.shape[1] != getattr(estimator, "n_features_in_", X.shape[1]):
            require_finite(DenseRows(X))  # scikit-learn reports bad values before a bad width
        refuse_masked(X, "X")
        convert = partial(validate_data, estimator, reset=reset)
        if hasattr(X, "columns"):  # A fault in the names is no cell's.
            check_names(estimator, X, reset=reset)
            convert = partial(check_array, estimator=estimator, input_name="X")
        with naming_the_cell(X):
            kinds = [float_type(X), np.float32]
            X = convert(X, accept_sparse="csr", dtype=kinds, ensure_all_finite=False)
    elif reset:
        estimator.n_features_in_ = X.shape[1]
    names = getattr(estimator, "feature_names_in_", None)
    rows = SparseRows.from_scipy(X) if is_sparse(X) else DenseRows(X, names)
    require_finite(rows, names)
    return rows


def refuse_device(estimator: Any, X: Any) -> None:
    """Refuse an array on a device, rather than move it in silence."""
    if is_on_device(X):
        raise TypeError(
            f"{type(estimator).__name__} does not work on the device {X.device}. Copy X to a NumPy "
            "array, or use one of the estimators that have the argument device, such as SVC."
        )
    if hasattr(X, "__array_namespace__") and "cpu" not in str(getattr(X, "device", "cpu")).lower():
        warn(f"X is copied from {X.device} to the host. To work on a GPU, pass it as CuPy's array.")


def any_rows(estimator: Any, X: Any, *, reset: bool, gaps: bool = False) -> Rows:
    """Check a batch for a kernel that takes any objects.

    A table of numbers is checked as one, unless it has `gaps` for the kernel to deal with.
    """
    if not is_batch_of_objects(X):
        refuse_device(estimator, X)
    if isinstance(X, str | bytes) or not (hasattr(X, "__len__") or hasattr(X, "__array__")):
        raise ValueError(f"X must be a batch of rows, not one {type(X).__name__}. Pass [X].")
    rows = None if is_sparse(X) else as_rows(X)
    if gaps and isinstance(rows, DenseRows) and first_non_finite(rows):
        rows = ObjectRows(X)
    if rows is None or isinstance(rows, NumericRows):
        return numeric_rows(estimator, X, reset=reset)
    if len(rows) == 0:
        raise ValueError("X has no rows. Pass at least one.")
    if reset:
        vars(estimator).pop("n_features_in_", None)
        vars(estimator).pop("feature_names_in_", None)
    if hasattr(X, "columns"):
        check_names(estimator, X, reset=reset)
    return rows


def check_names(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record (`reset`) or compare the width and the column names."""
    is_unknown = _BEFORE_NARWHALS and hasattr(X, "columns") and not hasattr(X, "iloc")
    validate_data(estimator, _Names(X) if is_unknown else X, reset=reset, skip_check_array=True)


class _Names:
    """A frame's names, in the one form that older scikit-learn reads and polars 2 lacks."""

    def __init__(self, frame: Any) -> None:
        self._names, self.shape = names_of(frame), frame.shape

    def __dataframe__(self) -> "_Names":
        return self

    def __len__(self) -> int:
        return int(self.shape[0])

    def column_names(self) -> Any:
        return self._names


def checked_labels(estimator: Any, y: Any, n_rows: int) -> Array:
    labels = one_per_row(estimator, y, n_rows)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and "nan" in labels:
        labels = np.array(y, object).ravel()  # Among text, NumPy has turned any NaN into "nan".
    if labels.dtype.kind == "O":
        labels = _of_one_kind(labels)
    if labels.dtype.kind == "f":
        require_finite_vector(labels, "y")
    if labels.dtype.kind not in "biuU" and not _are_whole(labels):
        check_classification_targets(labels)
    return labels


def class_labels(estimator: Any, y: Any, n_rows: int) -> tuple[Array, Indices]:
    """Return the sorted classes, and each row's index among them."""
    classes = np.unique(labels := checked_labels(estimator, y, n_rows))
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
    column = one_per_row(estimator, y, n_rows)
    try:
        values = column.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers ({error}). For labels, use a classifier.") from None
    require_finite_vector(values, "y")
    return values


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return a new array of weights. As in scikit-learn, a negative one leaves its row out."""
    if not (weights := some_weights(sample_weight, n_rows)).any():
        raise ValueError(
            "Invalid input - all samples have zero or negative weights. "
            "Sample weights must contain at least one non-zero number that is positive."
        )
    return weights


def some_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Like `row_weights` for a part of the rows, which may all be left out."""
    if sample_weight is None:
        return np.ones(n_rows)
    refuse_masked(sample_weight := on_host(sample_weight), "sample_weight")
    try:
        if np.asarray(sample_weight).dtype.kind == "c":
            raise TypeError("they are complex")
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"sample_weight must hold a number for each row ({error}). "
            "To weigh classes, use class_weight."
        ) from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}. Give one per row."
        )
    require_finite_vector(weights, "sample_weight")
    weights = np.maximum(weights, 0.0)
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("The sum of sample_weight overflows float64. Scale the weights down.")
    return weights


def class_weights(
    class_weight: Any, classes: Array, totals: Array, alone: str = "there is no margin"
) -> Floats:
    """Return one factor per class, given their total weights. `alone` says why one won't do."""
    factors = np.ones(len(classes))
    if class_weight == "balanced":
        present = totals > 0
        factors[present] = totals.sum() / (present.sum() * totals[present])
    elif class_weight:
        factors = _listed_factors(class_weight, classes.tolist())
    if alone and np.count_nonzero(totals * factors) < 2:
        raise ValueError(
            "Invalid input - all samples with positive weights belong to the same class, so "
            f"{alone}. Give weight to at least two classes."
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
    factors = [class_weight.get(label, 1.0) for label in classes]
    if not all(isinstance(factor, Real) and 0 <= float(factor) < np.inf for factor in factors):
        raise ValueError(f"class_weight must hold finite numbers of at least 0: {class_weight}.")
    return np.array(factors, np.float64)


def _is_float_table(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind == "f"


def _is_ready(estimator: Any, X: Any, reset: bool) -> bool:
    """Tell whether X needs none of scikit-learn's checks, which cost more than a small fit."""
    return (
        _is_float_table(X)
        and not hasattr(estimator, "feature_names_in_")
        and (reset or X.shape[1] == getattr(estimator, "n_features_in_", None))
    )


def one_per_row(estimator: Any, y: Any, n_rows: int) -> Array:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    refuse_masked(y := on_host(y), "y")
    if getattr(getattr(y, "dtype", None), "kind", "O") in "biu" and not is_sparse(y):
        y = np.asarray(y)  # scikit-learn would turn pandas' nullable types into floats.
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


def _of_one_kind(labels: Array) -> Array:
    """Return labels that are held as objects: text as it is, and numbers as numbers."""
    is_text = np.array([isinstance(label, str) for label in labels])
    if is_text.all():
        return labels
    usable = is_text if is_text.any() else [isinstance(x, Real | np.bool_) for x in labels]
    if all(usable):
        return np.array(labels.tolist())
    row = np.argmin(usable)
    raise ValueError(
        f"Input y contains NaN or a label of another kind than the rest: {labels[row]!r} at row "
        f"{row}. Drop rows without a label, and make all labels text or all numbers."
    )
