"""The one way from `fit` to a `Model`, and from a `Model` to predictions."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._estimators import devices, inputs
from widemargin._estimators.base import Estimator
from widemargin._estimators.callbacks import CallbackSupportMixin, with_callbacks
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import chosen_kernel, training_rows
from widemargin._estimators.monitor import monitored
from widemargin._model.model import Model
from widemargin._runtime import threads
from widemargin._solvers.control import Control
from widemargin._types import Array, Floats


class Modelled(Estimator):
    """An estimator whose outputs are those of a `Model`."""

    def _functions(self) -> Model:
        """Return as much of the model as predicts."""
        raise NotImplementedError

    def _rows_to_predict(self, X: Any) -> Rows:
        raise NotImplementedError

    def _output(self, X: Any, method: Callable[[Model, Rows], Array]) -> Array:
        """Call a method of the model, and put the rows on the first axis."""
        rows = self._rows_to_predict(X)
        with threads.limit(getattr(self, "n_threads", None)):
            return np.ascontiguousarray(method(self._functions(), rows).T)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Certified(CallbackSupportMixin, Modelled):
    """An estimator that solves for its model, with a certificate."""

    certificate_: Any

    @with_callbacks
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model, and certify it.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that a kernel takes; of shape (n_samples, n_samples) if precomputed.
        y : array of shape (n_samples,)
            The labels of a classifier, or the targets of a regressor. A one-class model ignores it.
        sample_weight : array of shape (n_samples,), optional
            A weight of k counts the row's loss k times.

        Returns
        -------
        self
        """
        with self._fitting(), monitored(self, X, y) as control:
            self.__dict__.pop("compression_error_", None)
            self._train(self._dataset(self._training_rows(X), y, sample_weight), control)
        return self

    def _training_rows(self, X: Any) -> Rows:
        return training_rows(self, X, chosen_kernel(self))

    def _dataset(self, rows: Rows, y: Any, sample_weight: Any) -> Dataset:
        targets = inputs.targets(self, y, len(rows))
        weights = inputs.row_weights(sample_weight, len(rows))
        return Dataset(rows=rows, targets=targets, weights=weights)

    def _train(self, data: Dataset, control: Control) -> None:
        """Fit a model, adopt it, and warn about it."""
        raise NotImplementedError

    def _adopt(self, model: Model) -> None:
        """Set the fitted attributes."""
        raise NotImplementedError

    def _adopt_unsolved(self, model: Model) -> None:
        """Adopt a model that no fit gave, and forget what else was kept of the last fit."""
        self._adopt(model)

    def _wants_probability(self) -> bool:
        return False

    def _sigmoids(self) -> Floats | None:
        return None


class Regressor(devices.ScoredOnHost, RegressorMixin, Certified):
    """One function, whose score is the prediction."""

    @documented
    def predict(self, X: Any) -> Floats:
        """Return f(x) for each row.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return devices.answer(self, X, self._output(X, Model.decisions))
