"""What all the jobs of a search share: the data, its folds, the model and the score."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from widemargin._data import is_sparse
from widemargin._estimators import inputs
from widemargin._runtime.device import is_on_device
from widemargin._runtime.gpu import device_of
from widemargin._tuning.routing import Routed
from widemargin._types import Array, Floats, Indices

# With more folds than this, transformed data is made again for each kernel rather than kept.
_KEPT_FOLDS = 20

Split = tuple[Indices, Indices]


@dataclass(frozen=True)
class LeftOut:
    """The splits of leave-one-out over some rows, made on demand: together they are quadratic."""

    rows: Indices

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, number: int) -> Split:
        return np.delete(self.rows, number), self.rows[number : number + 1]

    def __iter__(self) -> Iterator[Split]:
        return (self[number] for number in range(len(self)))


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A search apart from its grid.

    Attributes
    ----------
    model : SVC or SVR
        Unfitted, with every argument that is not searched.
    X : any
        As the model takes it; or as the transformer does, if there is one.
    classes : ndarray or None
        None for regression.
    targets : (n,) float
        The values, or the classes' numbers.
    weighted : bool
        Whether the caller gave `weights`.
    """

    model: Any
    transformer: Any
    scoring: Any
    X: Any
    classes: Array | None
    targets: Floats
    weights: Floats
    weighted: bool
    routed: Routed
    splits: list[Split] | LeftOut
    _kept: dict[int, tuple[Any, Any, Any]] = field(default_factory=dict)

    @property
    def on_device(self) -> bool:
        return is_on_device(self.X) or getattr(self.model, "device", "cpu") != "cpu"

    def y(self, rows: Indices | slice) -> Array:
        targets = self.targets[rows]
        return targets if self.classes is None else self.classes[targets.astype(np.intp)]

    def given_weights(self, rows: Indices | slice) -> Floats | None:
        return self.weights[rows] if self.weighted else None

    def training_weights(self, fold: int | None) -> Floats:
        """Return each row's weight, times its class's, in a fold's fit or that on all rows."""
        weights = self.weights
        if fold is not None:
            weights = weights * np.bincount(self.splits[fold][0], minlength=len(weights))
        try:
            inputs.row_weights(weights, len(weights))
            if self.classes is None:
                return weights
            codes = self.targets.astype(np.intp)
            totals = np.bincount(codes, weights, len(self.classes))
            factors = inputs.class_weights(self.model.class_weight, self.classes, totals)
        except ValueError as error:
            if fold is None:
                raise
            raise ValueError(
                f"Fold {fold} of cv cannot be trained on. {error} Or choose other folds."
            ) from None
        return weights * factors[codes]

    def prepare(self) -> None:
        """Fit the folds' transformers once for all kernels."""
        if self.transformer is not None and len(self.splits) <= _KEPT_FOLDS:
            self._kept.update({f: self.prepared(f) for f in range(len(self.splits))})

    def prepared(self, fold: int) -> tuple[Any, Any, Any]:
        """Return a fold's fitted transformer, and its training and its test rows after it."""
        if fold in self._kept:
            return self._kept[fold]
        train, test = self.splits[fold]
        transformer, trained = self.fit_transformer(train)
        return transformer, trained, transformer.transform(take(self.X, test))

    def fit_transformer(self, rows: Indices) -> tuple[Any, Any]:
        """Return the transformer fitted on some rows, and those rows after it."""
        transformer, options = clone(self.transformer), self.cut(self.routed.transformer, rows)
        with config_context(**self.routed.config):
            return transformer, transformer.fit_transform(
                take(self.X, rows), self.y(rows), **options
            )

    def cut(self, metadata: dict[str, Any], rows: Indices) -> dict[str, Any]:
        """Return the metadata of some rows. What does not have a value for each row stays whole."""

        def is_by_row(value: Any) -> bool:
            shape = getattr(value, "shape", (len(value),) if isinstance(value, list) else ())
            return tuple(shape[:1]) == self.targets.shape

        return {name: take(x, rows) if is_by_row(x) else x for name, x in metadata.items()}

    def portions(self) -> Iterator["Plan"]:
        """Yield plans without a transformer that hold the folds between them, in order."""
        if self.transformer is None:
            yield self
            return
        for fold in range(len(self.splits)):
            train, test = self.splits[fold]
            rows = np.concatenate([train, test])
            yield replace(
                self,
                transformer=None,
                X=_stacked(*self.prepared(fold)[1:]),
                targets=self.targets[rows],
                weights=self.weights[rows],
                routed=replace(self.routed, scorer=self.cut(self.routed.scorer, rows)),
                splits=[(np.arange(len(train)), np.arange(len(train), len(rows)))],
            )


def take(X: Any, rows: Indices) -> Any:
    if is_on_device(X):
        with (device := device_of(X)).working():
            return device.take(X, device.put_indices(rows))
    if hasattr(X, "columns") and not hasattr(X, "iloc"):  # Older scikit-learn knows few frames.
        return nw.from_native(X, eager_only=True)[rows].to_native()
    return X.tocsr()[rows] if is_sparse(X) else _safe_indexing(X, rows)


def _stacked(first: Any, second: Any) -> Any:
    if is_sparse(first):
        import scipy.sparse

        return scipy.sparse.vstack([first, second], format="csr")
    if isinstance(first, list | tuple):
        return [*first, *second]
    return np.concatenate([np.asarray(first), np.asarray(second)])
