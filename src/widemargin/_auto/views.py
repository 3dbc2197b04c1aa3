"""The two ways in which a table is encoded: plainly, and in pieces for a learned metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from widemargin._auto.notices import reworded, warnings_of
from widemargin._data import is_sparse
from widemargin._estimators.base import warn
from widemargin._tuning.plan import take
from widemargin._types import Floats, Indices
from widemargin.io._encoder import codings
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import TableError

# Each category takes a dense column. One source column may fill this many values (128 MiB), which
# sets its number of categories within these bounds.
_VALUES, _CATEGORIES = 1 << 24, (256, 1000)

# A number is cut into as many pieces as keep the total within `_COLUMNS`, between these bounds. If
# that would be fewer, numbers are not cut.
_FEWEST_PIECES, _MOST_PIECES, _COLUMNS = 4, 12, 1024


def _plain_encoder(stated: TableEncoder | None, n_rows: int) -> TableEncoder:
    """Return the encoder for `n_rows` rows, with the kinds of columns that a `stated` one gives."""
    most = int(np.clip(_VALUES // n_rows, *_CATEGORIES))
    encoder = TableEncoder(
        text="auto", calendar=True, mark_missing=True, max_categories=most, clip="dates"
    )
    for name in ("categorical", "ignore", "keep", "text", "clip"):
        if (value := getattr(stated, name, None)) is not None:
            setattr(encoder, name, value)
    encoder.set_output(transform="default")
    return encoder


@dataclass(frozen=True)
class View:
    """All the rows as a `matrix`, and the `encoder` that made it. Sparse input has none."""

    encoder: TableEncoder | None
    matrix: Any

    @classmethod
    def plain(cls, owner: Any, X: Any, weights: Floats) -> "View":
        """Record the columns of X on the `owner`, and warn of those that are set aside."""
        if is_sparse(X):
            return cls(None, X)
        encoder = _plain_encoder(owner.encoder, len(weights))
        try:
            view = cls._encoded(encoder, X, weights)
        except TableError as error:
            raise TableError(reworded(error.message)) from None
        for text in warnings_of(encoder, X):
            warn(text)
        owner.n_features_in_ = encoder.n_features_in_
        vars(owner).pop("feature_names_in_", None)
        if hasattr(encoder, "feature_names_in_"):
            owner.feature_names_in_ = encoder.feature_names_in_
        return view

    def of(self, X: Any) -> "View":
        """Return other rows in the same encoding."""
        return View(self.encoder, X if self.encoder is None else self.encoder._encode(X).matrix())

    def in_pieces(self, X: Any, weights: Floats) -> "View":
        if self.encoder is None:
            return self
        count = sum(kind in ("number", "date") for kind in self.encoder.kinds_.values())
        if not count or (pieces := min(_MOST_PIECES, _COLUMNS // count)) < _FEWEST_PIECES:
            return self
        return self._encoded(clone(self.encoder).set_params(pieces=pieces), X, weights)

    @classmethod
    def _encoded(cls, encoder: TableEncoder, X: Any, weights: Floats) -> "View":
        used = np.flatnonzero(weights)
        some = X if len(used) == len(weights) else take(X, used)
        try:
            encoder._learn(encoder._table(some), weights[used])
        except TableError:
            encoder._learn(encoder._table(X))  # Its error has the row's number among all.
            raise
        return cls(encoder, encoder._encode(X).matrix())

    @property
    def blocks(self) -> list[tuple[str, int]]:
        """The kind and the width of each run of columns that belong together."""
        if self.encoder is None:
            return [("numbers", 1)] * int(self.matrix.shape[1])
        found = (block for coding in self.encoder._codings_ for block in codings.blocks(coding))
        return [(block.kind, len(block.names)) for block in found]

    @property
    def sources(self) -> Indices:
        """The column of X behind each of the matrix."""
        encoder = self.encoder
        return np.arange(self.matrix.shape[1]) if encoder is None else encoder.source_columns_

    def before(self, machine: Any) -> Pipeline:
        steps = [] if self.encoder is None else [("encoder", self.encoder)]
        return Pipeline([*steps, ("model", machine)])
