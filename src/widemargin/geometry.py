"""The geometry behind a linear machine: orthogonal decomposition and hyperplanes."""

from typing import Any, Self

import numpy as np
from sklearn import preprocessing
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._rows import is_sparse
from widemargin._types import Floats

__all__ = ["Hyperplane", "decompose"]


def decompose(x: Any, u: Any) -> tuple[Floats, Floats]:
    """Split x into a part along u and a part orthogonal to it.

    Parameters
    ----------
    x : array-like of shape (n_features,) or (n_samples, n_features)
        One vector, or one in each row.
    u : array-like of shape (n_features,) or (n_vectors, n_features)
        A direction, or rows that span a subspace. They need not be orthogonal or independent.

    Returns
    -------
    along, orthogonal : ndarray of the shape of x
        Their sum is x. For one direction, ``along = u <u, x> / <u, u>``.
    """
    spanning = np.atleast_2d(_dense(_vectors(u, "u")))
    points = _dense(_vectors(x, "x", spanning.shape[1]))
    sizes = np.abs(spanning).max(axis=1, keepdims=True)
    if not sizes.any():
        raise ValueError("u is zero, so it has no direction. Give a vector that is not.")
    # Scaled alike, a short vector is not mistaken for the rounding error of a long one.
    _, values, axes = np.linalg.svd(spanning / np.where(sizes, sizes, 1), full_matrices=False)
    axes = axes[values > values[0] * max(spanning.shape) * np.finfo(np.float64).eps]
    along = points @ axes.T @ axes
    return along, points - along


class Hyperplane:
    """The points x with ``<w, x> + b = 0``. Its positive side is the one that w points to.

    The methods take one point of shape (n_features,) or rows of shape (n_samples, n_features).

    Parameters
    ----------
    w : array-like of shape (n_features,)
        The normal, of any length but zero.
    b : float, default=0
        The intercept.

    Attributes
    ----------
    w : ndarray of shape (n_features,)
    b : float
    """

    def __init__(self, w: Any, b: float = 0.0) -> None:
        rules.FINITE.check("Hyperplane", "b", b)
        self.w: Floats = _dense(_vectors(w, "w")).copy()
        self.b = float(b)
        if self.w.ndim != 1:
            raise ValueError(
                f"w must be one vector, but has shape {self.w.shape}. "
                "For a fitted model, use Hyperplane.from_model(model)."
            )
        if not self.w.any():
            raise ValueError("w is zero, so it defines no hyperplane. Give a normal that is not.")

    @classmethod
    def from_model(cls, model: Any, *, index: int | None = None) -> Self:
        """Return the hyperplane on which a fitted linear model's decision function is zero.

        Parameters
        ----------
        model : estimator
            Anything with `coef_` and `intercept_`, or a search or pipeline that ends in one.
            A pipeline's scalers are folded in, so that the hyperplane applies to raw rows.
        index : int, optional
            The row of `coef_` to take, when there are several.
        """
        scalers, final = _steps(model)
        w, b = _coefficients(final, index)
        for scaler in reversed(scalers):
            factor, shift = _affine_map(scaler)
            w, b = w * factor, b + np.sum(w * shift)
        return cls(w, b)

    def signed_distance(self, X: Any) -> Any:
        """Return ``(<w, x> + b) / norm(w)``: a float for a point, an array for rows."""
        normal, offset = self._unit()
        return _vectors(X, "X", len(normal)) @ normal + offset

    def project(self, X: Any) -> Floats:
        """Return the nearest point of the hyperplane to each point."""
        points = _dense(_vectors(X, "X", len(self.w)))
        nearest: Floats = points - np.multiply.outer(self.signed_distance(points), self._unit()[0])
        return nearest

    def margin(self, X: Any, y: Any) -> float:
        """Return the least distance of a row on its own side; negative if one is on the wrong side.

        y holds -1 and +1, or any two labels, of which the greater belongs on the positive side.
        """
        distances, labels = np.atleast_1d(self.signed_distance(X)), np.atleast_1d(y)
        if labels.shape != distances.shape:
            raise ValueError(
                f"y has shape {labels.shape} for {len(distances)} rows. Give one label per row."
            )
        return float(np.min(_sides(labels) * distances))

    def homogeneous(self) -> Self:
        """Return the hyperplane through the origin with normal (w, b), for the points (x, 1)."""
        return type(self)(np.append(self.w, self.b))

    def __repr__(self) -> str:
        return f"Hyperplane(w={np.array2string(self.w, separator=', ')}, b={self.b:.8g})"

    def _unit(self) -> tuple[Floats, float]:
        size = np.abs(self.w).max()  # keeps the squares from overflowing
        length = float(size * np.linalg.norm(self.w / size))
        return self.w / length, self.b / length


def _vectors(values: Any, name: str, width: int | None = None) -> Any:
    vectors = check_array(
        values, accept_sparse="csr", dtype=np.float64, ensure_2d=False, input_name=name
    )
    if width is not None and vectors.shape[-1] != width:
        raise ValueError(
            f"{name} has {vectors.shape[-1]} coordinates, but the space has {width}. "
            "Give one point, or one point in each row."
        )
    return vectors


def _dense(values: Any) -> Floats:
    return np.asarray(values.toarray() if is_sparse(values) else values, np.float64)


def _sides(labels: Any) -> Any:
    if (labels != labels).any():
        raise ValueError(f"y contains NaN, first at row {np.argmax(labels != labels)}. Drop it.")
    classes = np.unique(labels)
    if len(classes) == 2:
        return np.where(labels == classes[1], 1, -1)
    if classes.tolist() in ([-1], [1]):
        return labels
    raise ValueError(
        f"A hyperplane has two sides, but y has {len(classes)} distinct labels. "
        "Pass -1 or +1 for each row."
    )


def _steps(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers and the final model inside any searches and pipelines."""
    if hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [], model
    nested = [_steps(step) for _, step in model.steps if step not in (None, "passthrough")]
    *transformers, final = (step for before, last in nested for step in (*before, last))
    return transformers, final


def _coefficients(model: Any, index: int | None) -> tuple[Floats, float]:
    if hasattr(model, "fit") and not hasattr(model, "coef_"):
        check_is_fitted(model)
    if not (hasattr(model, "coef_") and hasattr(model, "intercept_")):
        raise ValueError(
            f"This {type(model).__name__} has no coef_ and intercept_, so it defines no "
            'hyperplane. Fit a linear model, such as SVC(kernel="linear").'
        )
    normals = np.atleast_2d(_dense(model.coef_))
    count = len(normals)
    if index is None and count == 1:
        index = 0
    if not isinstance(index, int | np.integer) or not -count <= index < count:
        raise ValueError(
            f"This {type(model).__name__} has {count} hyperplanes, one per row of coef_. "
            f"Choose one with an index from 0 to {count - 1}; got index={index!r}."
        )
    return normals[index], float(np.broadcast_to(model.intercept_, count)[index])


def _affine_map(scaler: Any) -> tuple[Any, Any]:
    """Return the factor and shift with which a scaler maps x to ``factor * x + shift``."""
    if not getattr(scaler, "clip", False):
        match scaler:
            case preprocessing.MinMaxScaler():
                return scaler.scale_, scaler.min_
            case preprocessing.MaxAbsScaler():
                return 1 / scaler.scale_, 0.0
            case preprocessing.StandardScaler():
                factor = 1 / scaler.scale_ if scaler.with_std else 1.0
                return factor, -factor * scaler.mean_ if scaler.with_mean else 0.0
            case preprocessing.RobustScaler():
                factor = 1 / scaler.scale_ if scaler.with_scaling else 1.0
                return factor, -factor * scaler.center_ if scaler.with_centering else 0.0
    raise ValueError(
        f"The pipeline's {scaler!r} is not a plain scaler, so the boundary may not be flat in the "
        "raw columns. Use Hyperplane.from_model(pipeline[-1]) on pipeline[:-1].transform(X)."
    )
