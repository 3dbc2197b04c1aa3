"""`partial_fit`: the exact fit on all the rows so far, started from the last one."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from widemargin import _arguments as rules
from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._data.ragged import Ragged
from widemargin._data.stacking import stacked
from widemargin._estimators import inputs, kernel_choice
from widemargin._estimators.callbacks import with_callbacks
from widemargin._estimators.kernel_model import KernelClassifier, KernelModel
from widemargin._estimators.monitor import monitored
from widemargin._estimators.stream import Stream, joined_labels
from widemargin._fit.incremental import Continued
from widemargin._model.model import Model
from widemargin._runtime.gpu import on_host
from widemargin._solvers.control import Control
from widemargin._solvers.problems import Solutions
from widemargin._types import Array, Indices
from widemargin.kernels import Kernel
from widemargin.kernels._custom import Precomputed


def _takes_batches(estimator: Any) -> bool:
    if isinstance(estimator.kernel, str) and estimator.kernel == "precomputed":
        raise AttributeError(
            'partial_fit is not available with kernel="precomputed", which has no values against '
            "later rows. Pass the rows, and a function as the kernel."
        )
    return True


class Incremental(KernelModel):
    """A kernel estimator that can take its rows in batches.

    `_stream_` is None in a model that has no rows to go on from.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **KernelModel._rules,
        "window": rules.NONE | rules.integer(1),
    }
    _stream_: Stream | None

    @available_if(_takes_batches)
    @with_callbacks
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, and fit the model on all those so far, or on the last `window` of them.

        The result is that of `fit` on those rows, at the gamma that the first call resolved. After
        `fit`, the rows so far are its support vectors.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        self
        """
        return self._take_batch(X, y, sample_weight)

    def _take_batch(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        with self._fitting(), monitored(self, X, y) as control:
            stream, places = self._extended(X, y, sample_weight, classes)
            self._fit_stream(stream, places, control)
        return self

    def _extended(self, X: Any, y: Any, weights: Any, classes: Any) -> tuple[Stream, Indices]:
        """Return the stream with a batch, and the places in it of the model's training rows."""
        kernel, (stream, places) = kernel_choice.chosen_kernel(self), self._so_far()
        rows = kernel_choice.rows_for(self, X, kernel, reset=stream is None)
        if not rows.local:
            raise ValueError(
                "partial_fit keeps its rows in the model, and so takes none that are on a device. "
                'Pass NumPy arrays, with device="cuda".'
            )
        y, weights = self._batch_targets(y, len(rows)), inputs.some_weights(weights, len(rows))
        if stream is None:
            stream = Stream(rows=rows.take(places), y=y[:0], weights=weights[:0], asked=None)
        assert stream.rows is not None
        labels = self._labels(stream.labels, y, classes)
        rows, y = stacked(stream.rows, rows), joined_labels(stream.y, y)
        weights, resolved = np.concatenate([stream.weights, weights]), stream.kernel
        if resolved is None or kernel != stream.asked:
            resolved = kernel._resolved(rows, weights if weights.any() else np.ones(len(rows)))
        dropped = max(0, len(rows) - (self.window or len(rows)))
        unchanged = resolved == stream.kernel and not kernel_choice.is_bare_function(self.kernel)
        return Stream(
            rows=rows.take(np.arange(dropped, len(rows))) if dropped else rows,
            y=y[dropped:],
            weights=inputs.row_weights(weights[dropped:], len(rows) - dropped),
            asked=_snapshot(kernel),
            kernel=resolved,
            labels=labels,
            solutions=stream.solutions if unchanged else {},
        ), np.maximum(places - dropped, -1)

    def _so_far(self) -> tuple[Stream | None, Indices]:
        if not hasattr(self, "_stream_"):
            return None, np.empty(0, np.intp)
        if (stream := self._stream_) is None:
            raise ValueError(
                f"This {type(self).__name__} was fitted to a precomputed kernel, compressed, or "
                "stored without the targets and weights of its support vectors, so partial_fit "
                "cannot go on from it. Fit it again."
            )
        if stream.rows is not None:
            return stream, np.arange(len(stream.rows))
        model, places = self._model, np.full(self.shape_fit_[0], -1)
        order = np.argsort(model.support)
        places[model.support[order]] = np.arange(len(order))
        return replace(
            stream,
            rows=model.basis.take(order),
            y=stream.y[order],
            weights=stream.weights[order],
            kernel=model.kernel,
        ), places

    def _batch_targets(self, y: Any, n_rows: int) -> Array:
        return inputs.targets(self, y, n_rows) if is_regressor(self) else np.ones(n_rows)

    def _labels(self, known: Array | None, batch: Array, classes: Any) -> Array | None:
        return None

    def _stream_data(self, rows: Rows, stream: Stream) -> Dataset | None:
        """Return None if there is no model yet."""
        return self._dataset(rows, stream.y, stream.weights)

    def _fit_stream(self, stream: Stream, places: Indices, control: Control) -> None:
        assert stream.rows is not None and stream.kernel is not None
        self._stream_, data, start = stream, self._stream_data(stream.rows, stream), None
        if hasattr(self, "_model"):
            costs = self._fitted_c, self._c
            start = Continued(self._model, stream.solutions, places, stream.rows, *costs)
        if data is not None:
            self._solve(stream.kernel, data, control, start)

    def _train(self, data: Dataset, control: Control) -> None:
        self._stream_ = None
        super()._train(data, control)

    def _remember(self, model: Model, data: Dataset) -> None:
        if self._stream_ is not None:
            self._stream_ = replace(self._stream_, solutions=model.solutions)
        if self._stream_ is not None or isinstance(model.kernel, Precomputed):
            return
        y = (
            self.classes_[data.codes[model.support]]
            if is_classifier(self)
            else data.targets[model.support]
        )
        solutions = {n: _on_support(found) for n, found in model.solutions.items()}
        weights, asked = data.weights[model.support], _snapshot(kernel_choice.chosen_kernel(self))
        self._stream_ = Stream(y=y, weights=weights, asked=asked, solutions=solutions)

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.__dict__.setdefault("_stream_", None)

    def _adopt_unsolved(self, model: Model) -> None:
        super()._adopt_unsolved(model)
        self._stream_ = None

    def _fitted_state(self) -> dict[str, Any]:
        state = super()._fitted_state()
        stream = state.pop("_stream_", None)
        return state if stream is None else state | {"stream": stream.encode()}

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore({name: value for name, value in fitted.items() if name != "stream"})
        if "stream" in fitted:
            self._stream_ = Stream.decode(fitted["stream"])


class IncrementalClassifier(KernelClassifier, Incremental):
    """Its batches, and its window, may lack any class."""

    @available_if(_takes_batches)
    @with_callbacks
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, and fit the model on all those so far, or on the last `window` of them.

        The result is that of `fit` on those rows, at the gamma that the first call resolved. After
        `fit`, the rows so far are its support vectors. A new class may come at any time.

        Parameters
        ----------
        X, y
            As for `fit`.
        classes : array of shape (n_classes,), optional
            The labels that y may hold. They stay in `classes_` even while they have no rows, so
            scores and probabilities keep their columns.
        sample_weight : array of shape (n_samples,), optional
            As for `fit`.

        Returns
        -------
        self
        """
        return self._take_batch(X, y, sample_weight, classes)

    def _batch_targets(self, y: Any, n_rows: int) -> Array:
        return inputs.checked_labels(self, y, n_rows)

    def _labels(self, known: Array | None, batch: Array, classes: Any) -> Array | None:
        """Return all the labels that `classes` has named, having held a batch to it."""
        if classes is None:
            return known
        listed = sorted(classes) if isinstance(classes, set | frozenset) else on_host(classes)
        if np.ndim(listed) != 1 or len(np.unique(listed)) < len(listed):
            raise ValueError(
                "classes must list each label once, as numpy.unique(y) does. Pass weights by name, "
                "as sample_weight=."
            )
        named = inputs.checked_labels(None, listed, len(listed))
        if len(strays := np.flatnonzero(~np.isin(batch, named))):
            raise ValueError(
                f"y has the label {batch.tolist()[strays[0]]!r} at row {strays[0]}, which is "
                f"not in classes={named.tolist()}. List every label, or leave classes out."
            )
        return np.unique(named if known is None else joined_labels(known, named))

    def _stream_data(self, rows: Rows, stream: Stream) -> Dataset | None:
        """The classes are those with weight and those named; if that is one, the earlier too."""
        named = stream.y[:0] if stream.labels is None else stream.labels
        earlier = joined_labels(named, getattr(self, "classes_", named))
        classes = np.unique(joined_labels(earlier, np.unique(stream.y)))
        codes, listed = np.searchsorted(classes, stream.y), self.class_weight
        if isinstance(listed, dict) and stream.labels is None:
            listed = {key: listed[key] for key in listed if not _may_yet_come(key, classes)}
        totals = np.bincount(codes, stream.weights, len(classes))
        factors = inputs.class_weights(listed, classes, totals, alone="")
        kept = (inputs.row_weights(totals * factors, len(classes)) > 0) | np.isin(classes, named)
        if len(classes) == 1:
            return None
        targets = codes.astype(np.float64)
        data = Dataset(rows=rows, targets=targets, weights=stream.weights, class_factors=factors)
        return self._keep_classes(data, classes, kept | (kept.sum() == 1))

    def _rows_to_predict(self, X: Any) -> Rows:
        if not hasattr(self, "_model") and hasattr(self, "_stream_"):
            raise NotFittedError(
                f"This {type(self).__name__} has seen only one class so far. Give partial_fit rows "
                "of another, or name the classes in its argument classes."
            )
        return super()._rows_to_predict(X)


def _may_yet_come(label: Any, classes: Array) -> bool:
    return label not in classes and isinstance(label, str) == isinstance(classes[0], str)


def _snapshot(kernel: Kernel) -> Kernel:
    """Return a copy that `set_params` cannot reach. A user's functions are not copied."""
    inner = {name: _snapshot(part) for name, part in kernel._inner().items()}
    return copy.copy(kernel).set_params(**inner)


def _on_support(found: Solutions) -> Solutions:
    used = found.coefficients != 0
    return replace(
        found,
        subsets=Ragged.of(found.subsets.values[used]),
        coefficients=found.coefficients[used],
        sums=found.sums[used],
        exact=None if found.exact is None else found.exact[used],
    )
