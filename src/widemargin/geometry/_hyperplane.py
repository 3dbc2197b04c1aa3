"""Hyperplanes."""

from typing import Any, Self

import numpy as np

from widemargin import _arguments as rules
from widemargin._lazy import public
from widemargin._types import Floats
from widemargin.geometry._models import linear_function
from widemargin.geometry._vectors import as_vectors, dense


@public("widemargin.geometry")
class Hyperplane:
    """The points x with ``<w, x> + b = 0``. Its positive side is the one that w points to.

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
        self.w: Floats = dense(as_vectors(w, "w")).copy()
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

        Returns
        -------
        Hyperplane
        """
        return cls(*linear_function(model, index))

    def signed_distance(self, X: Any) -> Any:
        """Return ``(<w, x> + b) / norm(w)``, which is positive on the side that w points to.

        Parameters
        ----------
        X : array-like of shape (n_features,) or (n_samples, n_features)

        Returns
        -------
        float, or ndarray of shape (n_samples,)
        """
        normal, offset = self._unit()
        return as_vectors(X, "X", len(normal)) @ normal + offset

    def project(self, X: Any) -> Floats:
        """Return the nearest point of the hyperplane to each point.

        Parameters
        ----------
        X : array-like of shape (n_features,) or (n_samples, n_features)

        Returns
        -------
        ndarray of the shape of X
        """
        points = dense(as_vectors(X, "X", len(self.w)))
        nearest: Floats = points - np.multiply.outer(self.signed_distance(points), self._unit()[0])
        return nearest

    def margin(self, X: Any, y: Any) -> float:
        """Return the least distance of a row on its own side; negative if one is on the wrong side.

        Parameters
        ----------
        X : array-like of shape (n_features,) or (n_samples, n_features)
        y : array-like of shape (n_samples,)
            -1 and +1, or any two labels, of which the greater belongs on the positive side.

        Returns
        -------
        float
        """
        distances, labels = np.atleast_1d(self.signed_distance(X)), np.atleast_1d(y)
        if labels.shape != distances.shape:
            raise ValueError(
                f"y has shape {labels.shape} for {len(distances)} rows. Give one label per row."
            )
        return float(np.min(_sides(labels) * distances))

    def homogeneous(self) -> Self:
        """Return the hyperplane through the origin with normal (w, b), for the points (x, 1).

        Returns
        -------
        Hyperplane
            In one more dimension.
        """
        return type(self)(np.append(self.w, self.b))

    def __repr__(self) -> str:
        return f"Hyperplane(w={np.array2string(self.w, separator=', ')}, b={self.b:.8g})"

    def _unit(self) -> tuple[Floats, float]:
        size = np.abs(self.w).max()  # keeps the squares from overflowing
        length = float(size * np.linalg.norm(self.w / size))
        return self.w / length, self.b / length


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
