"""A model's answers on raw rows, which are encoded once and reach the machine a batch at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.pipeline import Pipeline

from widemargin._data import is_sparse
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.progress import progress_of
from widemargin._gram.gram import slices
from widemargin._inspection.unwrap import unwrap
from widemargin._model import pairs
from widemargin._types import Array, Floats
from widemargin._workflow.examples import ANOMALY, NORMAL
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import Message

# 32 MiB, which is enough for a call's fixed cost to vanish.
_BATCH_VALUES = 1 << 22


def pipeline_of(model: Any) -> Any:
    """Return the pipeline that a search chose, if that starts with an encoder; else the model."""
    best = getattr(model, "best_estimator_", None)
    return best if encoder_of(best) else model


def encoder_of(model: Any) -> TableEncoder | None:
    first = model[0] if isinstance(model, Pipeline) else None
    return first if isinstance(first, TableEncoder) else None


def support_vectors_of(model: Any) -> Any:
    """Return a kernel model's support vectors, or None for any other model."""
    final = unwrap(model)[0]
    return final.support_vectors_ if isinstance(final, KernelModel) else None


def classes_of(model: Any) -> Array | None:
    if is_outlier_detector(final := unwrap(model)[0]):
        return np.array([ANOMALY, NORMAL])
    return np.asarray(final.classes_) if is_classifier(final) else None


class Prepared:
    """`predictor` is the model after its encoder, and `notices` are the encoder's."""

    def __init__(self, model: Any, X: Any) -> None:
        model = pipeline_of(model)
        self.encoder = encoder = encoder_of(model)
        self.predictor = model[1:] if encoder else model
        self.classes = classes_of(model)
        self.notices = list[Message]()
        self.n_rows = int(X.shape[0] if hasattr(X, "shape") else len(X))
        self._rows: Callable[[slice], Any]
        self._rows, width = (lambda _: X), 0
        if encoder and is_sparse(X):
            self._rows = lambda rows: encoder._encode(X[rows].toarray()).matrix()
            width = max(X.shape[1], len(encoder.source_columns_))
        elif encoder:
            encoded = encoder._encode(X)
            self._rows, self.notices = encoded.matrix, encoded.notices
            width = len(encoded.places) + 1 if encoded.texts else encoded.width
        elif is_sparse(X) and isinstance(support_vectors_of(model), np.ndarray):
            self._rows, width = (lambda rows: X[rows].toarray()), X.shape[1]
        outputs = 1 if self.classes is None else len(self.classes)
        self._batch = _BATCH_VALUES // max(width, outputs) if width else self.n_rows

    def whole(self) -> Any:
        return self._rows(slice(None))

    def apply(self, function: Callable[[Any], Array]) -> Array:
        """Join what a function gives for each batch of the predictor's rows."""
        found = []
        with progress_of(None) as show:
            for rows in slices(self.n_rows, self._batch):
                if show:
                    show(rows.start / self.n_rows, f"{rows.start:,} of {self.n_rows:,} rows")
                found.append(function(self._rows(rows)))
        return np.concatenate(found)

    def predictions(self) -> Array:
        found = self.apply(self.predictor.predict)
        is_one_class = is_outlier_detector(unwrap(self.predictor)[0])
        return np.where(found > 0, NORMAL, ANOMALY) if is_one_class else found

    def probabilities(self) -> Floats:
        return self.apply(self.predictor.predict_proba)

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.predictor, "predict_proba")

    def likelihoods(self, X: Any) -> Floats:
        """Return a batch's probabilities, or else its scores, with a column for each class."""
        model = self.predictor
        return model.predict_proba(X) if self.has_probabilities else class_scores(model, X)

    def top(self, count: int) -> tuple[Array, Floats]:
        """Return each row's likeliest classes, with their probabilities or else their scores."""
        assert self.classes is not None

        def leading(X: Any) -> Floats:
            values = self.likelihoods(X)
            order = np.argsort(-values, axis=1, kind="stable")[:, :count]
            return np.stack([order, np.take_along_axis(values, order, axis=1)], axis=2)

        found = self.apply(leading)
        return self.classes[found[:, :, 0].astype(np.intp)], found[:, :, 1]

    def scores(self) -> Floats:
        """Return a column for each class, which is high where a row is of that class."""
        return self.apply(lambda rows: class_scores(self.predictor, rows))

    def scores_of(self, label: Any) -> Floats:
        return self.scores()[:, np.asarray(self.classes).tolist().index(label)]


def class_scores(model: Any, X: Any) -> Floats:
    scores = model.decision_function(X)
    if scores.ndim == 1:
        return np.column_stack([-scores, scores])
    if getattr(unwrap(model)[0], "decision_function_shape", "ovr") == "ovo":
        scores = pairs.tally(scores.T, -scores.T, len(model.classes_)).T
    return np.asarray(scores)
