"""The main reasons for each row's prediction: its columns by Shapley value, and its words."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import narwhals as nw
import numpy as np

from widemargin._estimators.base import quiet
from widemargin._estimators.progress import progress_of
from widemargin._gram.gram import slices
from widemargin._inspection.shapley.public import shapley_values
from widemargin._inspection.shapley.sampled import Players
from widemargin._inspection.unwrap import steps
from widemargin._tuning.plan import take
from widemargin._types import Array, Floats
from widemargin._workflow.examples import Examples
from widemargin._workflow.prepared import (
    Prepared,
    classes_of,
    encoder_of,
    pipeline_of,
    support_vectors_of,
)
from widemargin.io._encoder.frames import Columns

REASONS = 3

# Background rows, each used with one order of the columns and its reverse. That ranks the leading
# reasons nearly as `explain` does, in a tenth of its time.
_BACKGROUND = 32

# Rows at a time, and Shapley values at a time.
_ROWS, _VALUES = 64, 1 << 22

# Only the first this many distinct words of a text are tried.
_MOST_WORDS = 100


@dataclass(frozen=True)
class Reason:
    """A column, by its place in training, moves the score by `effect`: in text, by a `word`."""

    source: int
    effect: float
    word: str | None = None


def background_of(model: Any, rows: Examples) -> Any:
    """Return some usual rows as the machine sees them, or None if they have no columns."""
    shares = None if rows.weights is None else rows.weights / rows.weights.sum()
    some = np.random.default_rng(0).choice(len(rows), min(_BACKGROUND, len(rows)), False, shares)
    matrix = Prepared(model, take(rows.X, some)).whole()
    return matrix if len(matrix.shape) == 2 else None


def reasons(model: Any, X: Any, predicted: Array, background: Any) -> list[list[Reason]]:
    """Return the columns that most favour each row's predicted class, or most move its amount."""
    encoder, classes = encoder_of(pipeline_of(model)), classes_of(model)
    width = encoder.n_features_in_ if encoder else X.shape[1]
    outputs, found = 1 if classes is None else len(classes), list[list[Reason]]()
    if background is None and support_vectors_of(model) is None:
        background = background_of(model, Examples(X, predicted))
    with quiet(), progress_of(None) as show:
        for some in slices(len(predicted), min(_ROWS, _VALUES // (width * outputs))):
            if show:
                show(len(found) / len(predicted), f"{len(found):,} of {len(predicted):,} rows")
            rows = np.arange(len(predicted))[some]
            found += _Batch(model, take(X, rows), predicted[rows]).reasons(background, width)
    return found


class _Batch:
    def __init__(self, model: Any, X: Any, predicted: Array) -> None:
        self.model, self.X, self.prepared = model, X, Prepared(model, X)
        classes = self.prepared.classes
        self.outputs = None if classes is None else classes.searchsorted(predicted)

    def reasons(self, background: Any, width: int) -> list[list[Reason]]:
        encoder = self.prepared.encoder
        texts = [x for x in encoder._codings_ if x["kind"] == "text"] if encoder else []
        words = {coding["source"]: self._words(coding) for coding in texts}
        if encoder and len(encoder.kinds_) == len(texts):
            return [self._leading(chain(*each)) for each in zip(*words.values(), strict=True)]
        sources = encoder.source_columns_ if encoder else np.arange(width)
        found = []
        for row, effects in enumerate(self._effects(background, sources, width)):
            sizes = np.abs(effects) if self.outputs is None else effects
            leading = [Reason(int(at), float(effects[at])) for at in np.argsort(-sizes)[:REASONS]]
            found.append(self._leading([_worded(each, words, row) for each in leading]))
        return found

    def _leading(self, candidates: Iterable[Reason]) -> list[Reason]:
        def size(reason: Reason) -> float:
            return abs(reason.effect) if self.outputs is None else reason.effect

        return sorted((x for x in candidates if size(x) > 0), key=size, reverse=True)[:REASONS]

    def _effects(self, background: Any, sources: Array, width: int) -> Floats:
        predictor, matrix = self.prepared.predictor, self.prepared.whole()
        players = Players(sources, width, is_rough=True)
        values = shapley_values(*steps(predictor), matrix, background, players)[0]
        if self.outputs is None:
            return values[:, :, 0]
        if values.shape[2] == 1:
            return np.asarray(values[:, :, 0] * (2 * self.outputs[:, None] - 1))
        return values[np.arange(len(values)), :, self.outputs]

    def _words(self, coding: dict[str, Any]) -> list[list[Reason]]:
        """Return how far each row's score falls without each of its words."""
        assert self.prepared.encoder is not None
        table = Columns(self.X)
        place = self.prepared.encoder._matched(table.names)[coding["name"]]
        cells = table.get(table.names.index(place), place).spellings()
        texts = [(text or "").split() for text in cells]
        tried = [["", *list(dict.fromkeys(text))[:_MOST_WORDS]] for text in texts]
        rows = np.arange(len(texts)).repeat([len(words) for words in tried])
        pairs = zip(texts, tried, strict=True)
        shorter = [" ".join(x for x in text if x != word) for text, each in pairs for word in each]
        scores = self._scores(_with_column(take(self.X, rows), place, shorter), rows)
        parts = np.split(scores, np.flatnonzero(np.diff(rows)) + 1)
        return [
            [Reason(coding["source"], own[0] - x, word) for word, x in zip(words, own, strict=True)]
            for words, own in zip(tried, (part.tolist() for part in parts), strict=True)
        ]

    def _scores(self, X: Any, rows: Array) -> Floats:
        prepared = Prepared(self.model, X)
        if self.outputs is None:
            return prepared.predictions()
        return np.asarray(prepared.scores()[np.arange(len(rows)), self.outputs[rows]])


def _worded(reason: Reason, words: dict[int, list[list[Reason]]], row: int) -> Reason:
    if reason.source not in words:
        return reason
    best = max(words[reason.source][row], key=lambda each: each.effect * reason.effect)
    return Reason(reason.source, reason.effect, best.word or None)


def _with_column(X: Any, name: str, texts: list[str]) -> Any:
    frame = nw.from_native(X, eager_only=True)
    column = nw.new_series(name, texts, nw.String, backend=frame.implementation)
    return frame.with_columns(column).to_native()
