"""Turn a table into the matrix that a support vector machine needs."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._estimators.base import Estimator, warn
from widemargin._lazy import public
from widemargin._types import Array, Floats
from widemargin.io._encoder import codings
from widemargin.io._encoder.coder import Coder
from widemargin.io._encoder.codings import Coding
from widemargin.io._encoder.encoded import Encoded, missing_notice
from widemargin.io._encoder.frames import Columns
from widemargin.io._encoder.records import is_dicts
from widemargin.io._tables.messages import Message, TableError, counted, listed, quoted
from widemargin.io._tables.records import TEXTS
from widemargin.io._tables.text import (
    alike_but_for_case,
    find_columns,
    match_names,
)

# Notices about spellings are cut off here, since a table of genotypes has one for each column.
_MOST_NOTICES = 10


@public("widemargin.io")
class TableEncoder(TransformerMixin, Estimator):
    """Encode a table of numbers, categories, dates and booleans as a scaled matrix.

    Numbers and dates are standardised, booleans become 0 and 1, and their missing values take the
    median. A list of numbers, such as an embedding, gives a column for each position. Each
    category gets a column of its own, as does "missing"; spellings that differ only in spaces, or
    in a letter case that is rare, are one category. Empty, constant and identifier columns are set
    aside. Data frames and dicts are matched by column name, and arrays by position.

    Parameters
    ----------
    categorical : list of str, optional
        Columns to treat as categories whatever they hold. An array's are "x0", "x1" and so on.
    ignore : list of str, optional
        Columns to leave out.
    keep : list of str, optional
        Columns never to set aside.
    scale : bool, default=True
        Whether to give numbers and dates mean 0 and variance 1.
    text : list of str or "auto", optional
        Columns of free text. Each gives the TF-IDF of its words and pairs of words, and that of
        its runs of two to five characters, so the output is sparse. "auto" takes the columns whose
        values have several words and seldom repeat. X may then also be a plain list of strings.
    pieces : int, optional
        Cut the range of each number and date into up to this many pieces, with about equally many
        rows. Each piece gives a column that rises from 0 to 1 across it. A linear model can then
        fit any piecewise linear function, which is flat beyond the training range.
    calendar : bool, default=False
        Also give a date's month, weekday and hour, where the training dates cover that cycle twice.
        Text such as 2024-02-29 then counts as a date.
    mark_missing : bool, default=False
        Add a column of 0 and 1 for each number, date or boolean with missing training values.
    max_categories : int, optional
        Keep only this many of a column's commonest categories. The others are zero in all of its
        columns, without a warning.
    clip : list of str or "dates", optional
        Numbers or dates whose later values are held within the range of training, with a warning.
        Otherwise a date far past the last makes its row look, to a kernel, unlike any training row.

    Attributes
    ----------
    kinds_ : dict
        For each column used: "number", "date", "boolean", "vector", "category" or "text".
    set_aside_ : dict
        For each other column: "ignored", "empty", "constant" or "identifier".
    n_missing_ : dict
        For each column used, the number of missing values in the training data.
    source_columns_ : ndarray of shape (n_features_out,)
        The position of the input column behind each output column.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Defined only if the training data had column names.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "categorical": TEXTS,
        "ignore": TEXTS,
        "keep": TEXTS,
        "scale": rules.BOOLEAN,
        "text": TEXTS | rules.one_of("auto"),
        "pieces": rules.NONE | rules.integer(1),
        "calendar": rules.BOOLEAN,
        "mark_missing": rules.BOOLEAN,
        "max_categories": rules.NONE | rules.integer(1),
        "clip": TEXTS | rules.one_of("dates"),
    }

    def __init__(
        self,
        *,
        categorical: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        scale: bool = True,
        text: Sequence[str] | str | None = None,
        pieces: int | None = None,
        calendar: bool = False,
        mark_missing: bool = False,
        max_categories: int | None = None,
        clip: Sequence[str] | str | None = None,
    ) -> None:
        self.categorical = categorical
        self.ignore = ignore
        self.keep = keep
        self.scale = scale
        self.text = text
        self.pieces = pieces
        self.calendar = calendar
        self.mark_missing = mark_missing
        self.max_categories = max_categories
        self.clip = clip

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the type, the categories and the scale of each column of `X`.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_features)
        y : None
            Ignored.

        Returns
        -------
        self
        """
        with self._fitting():
            self._learn(self._table(X))
        for notice in self._notices():
            if notice.is_warning:
                warn(str(notice))
        return self

    def transform(self, X: Any) -> Any:
        """Return the encoded table.

        A category that `fit` did not see is zero in every column of its source, with a warning.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_features), dict, or list of dicts
            A dict is one row, or else has a list of values for each column.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            With free text, a sparse matrix.
        """
        encoded = self._encode(X)
        for notice in encoded.notices:
            if notice.is_warning:
                warn(str(notice))
        return encoded.matrix()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the output columns, such as "age" and "island=Dream".

        Parameters
        ----------
        input_features : list of str, optional
            The names of the input columns; by default those of the training data.

        Returns
        -------
        ndarray of shape (n_features_out,)
        """
        check_is_fitted(self)
        names = self._names() if input_features is None else list(input_features)
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        if hasattr(self, "feature_names_in_") and names != self._names():
            raise ValueError("input_features is not equal to feature_names_in_.")
        ends = [end for coding in self._codings_ for end in codings.output_names(coding)]
        pairs = zip(self.source_columns_, ends, strict=True)
        return np.array([f"{names[source]}{end}" for source, end in pairs], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _names(self) -> list[str]:
        default = (f"x{index}" for index in range(self.n_features_in_))
        return [str(name) for name in getattr(self, "feature_names_in_", default)]

    def _table(self, X: Any) -> Columns:
        lists = [name for name, kind in getattr(self, "kinds_", {}).items() if kind == "vector"]
        return Columns(X, texts=self.text is not None, lists=lists)

    def _learn(self, table: Columns, weights: Floats | None = None) -> None:
        """Fit to a table. The `weights` apply to the mean and the variance of numbers."""
        table.require_cells()
        finds_text = isinstance(self.text, str) and self.text == "auto"
        clips_dates = isinstance(self.clip, str) and self.clip == "dates"
        stated = () if finds_text else self.text, () if clips_dates else self.clip
        categorical, ignore, keep, text, clip = (
            set(find_columns(names, table.names))
            for names in (self.categorical, self.ignore, self.keep, *stated)
        )
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if table.has_names:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        self.set_aside_ = {name: "ignored" for name in table.names if name in ignore}
        self._codings_: list[Coding] = []
        coder = Coder(
            stated=dict.fromkeys(categorical, "category") | dict.fromkeys(text, "text"),
            keep=keep,
            names=table.names,
            has_names=table.has_names,
            is_alone=len(table.names) - len(ignore) == 1,
            weights=weights,
            finds_text=finds_text,
            scale=self.scale,
            pieces=self.pieces,
            calendar=self.calendar,
            mark_missing=self.mark_missing,
            max_categories=self.max_categories,
            clip=clip,
            clips_dates=clips_dates,
        )
        for index, name in enumerate(table.names):
            if name not in ignore:
                if isinstance(coding := coder.code(table.get(index, name)), str):
                    self.set_aside_[name] = coding
                else:
                    self._codings_.append({"name": name, "source": index, **coding})
        self._summarise(table.n_rows)

    def _summarise(self, n_rows: int) -> None:
        if not self._codings_:
            reasons = [f"{quoted(name)} ({why})" for name, why in self.set_aside_.items()]
            raise TableError(
                f"No column is left to learn from in {counted(n_rows, 'sample')}: "
                f"{', '.join(reasons[:8])}. To use one all the same, pass",
                "keep",
                [next(iter(self.set_aside_))],
            )
        self.kinds_ = {coding["name"]: coding["kind"] for coding in self._codings_}
        self.n_missing_ = {coding["name"]: coding["n_missing"] for coding in self._codings_}
        widths = [len(codings.output_names(coding)) for coding in self._codings_]
        self.source_columns_ = np.repeat([coding["source"] for coding in self._codings_], widths)

    def _unclipped(self) -> Self:
        """Return a fitted copy that does not clip. It encodes the training rows in the same way."""
        other: Self = copy.deepcopy(self).set_params(clip=None)
        for coding in other._codings_:
            coding.pop("clipped", None)
        return other

    def _notices(self) -> list[Message]:
        """Say what `fit` set aside, merged and filled."""
        notices = [
            Message(
                f"Set aside {quoted(name)} as an identifier. To use it, pass", "keep", ([name],)
            )
            for name, reason in self.set_aside_.items()
            if reason == "identifier"
        ]
        for reason in ("constant", "empty"):
            if names := [name for name, why in self.set_aside_.items() if why == reason]:
                notices.append(
                    Message(f"Set aside as {reason}: {listed(names)}.", is_warning=False)
                )
        spellings = []
        for coding in self._codings_:
            place = f"In {quoted(coding['name'])},"
            if merged := coding.get("merged"):
                spellings.append(f"{place} {listed(merged[0])} are one category.")
            if apart := alike_but_for_case(filter(None, coding.get("categories", ()))):
                spellings.append(f"{place} {listed(apart)} are each common, so they stay apart.")
        if len(spellings) > _MOST_NOTICES:
            spellings[_MOST_NOTICES:] = ["Further columns have such spellings too."]
        notices += [Message(text, is_warning=False) for text in spellings]
        return notices + missing_notice(self.n_missing_)

    def _locate(self, table: Columns) -> list[int]:
        """Return the position in `table` of each column used."""
        if not (table.from_dicts or (table.has_names and hasattr(self, "feature_names_in_"))):
            if len(table.names) != self.n_features_in_:
                raise ValueError(
                    f"X has {len(table.names)} features, but TableEncoder is expecting "
                    f"{self.n_features_in_} features as input."
                )
            return [coding["source"] for coding in self._codings_]
        found, position = self._matched(table.names), {n: at for at, n in enumerate(table.names)}
        return [position[found[coding["name"]]] for coding in self._codings_]

    def _matched(self, names: list[str]) -> dict[str, str]:
        """Map the name of each training column to the one among `names` that matches it."""
        found = match_names(self._names(), names)
        if absent := [name for name in self.kinds_ if name not in found]:
            raise TableError(
                f"The table lacks {counted(len(absent), 'column')} used in training: "
                f"{listed(absent)}. Its columns are {listed(names, 30)}. Rename one, or add "
                "what is lacking: empty cells are filled in."
            )
        return found

    def _dicts_as_array(self, X: Any) -> Any:
        """Return dicts as an array with the columns of training, and any other X as it is."""
        if not is_dicts(X):
            return X
        table = self._table(X)
        array = np.full((table.n_rows, self.n_features_in_), None, object)
        for coding, at in zip(self._codings_, self._locate(table), strict=True):
            array[:, coding["source"]] = table.cells(at)
        return array

    def _encode(self, X: Any) -> Encoded:
        check_is_fitted(self)
        table = self._table(X)
        pairs = zip(self._codings_, self._locate(table), strict=True)
        return Encoded.of(self._codings_, (table.get(at, coding["name"]) for coding, at in pairs))
