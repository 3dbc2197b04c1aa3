"""Turn a table into the matrix that a support vector machine needs."""

from collections import Counter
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
from widemargin.io._encoder.codings import Coding
from widemargin.io._encoder.encoded import Encoded, missing_notice
from widemargin.io._encoder.frames import Column, Columns
from widemargin.io._tables.messages import Message, TableError, counted, listed, quoted
from widemargin.io._tables.records import TEXTS
from widemargin.io._tables.text import (
    alike_but_for_case,
    find_columns,
    group_spellings,
    match_names,
)

# A column without a name that is emptier than this holds only what a few long rows left.
_SPILL_SHARE = 0.9
# A wide table of genotypes would have one for each column.
_MOST_NOTICES = 10


@public("widemargin.io")
class TableEncoder(TransformerMixin, Estimator):
    """Encode a table of numbers, categories, dates and booleans as a scaled matrix.

    Numbers and dates are standardised, booleans become 0 and 1, and their missing values take the
    median. A list of numbers, such as an embedding, gives a column for each position. Each
    category gets a column of its own, as does "missing"; spellings that differ only in spaces, or
    in a letter case that is rare, are one category. Empty, constant and identifier columns are set
    aside. Data frames are matched by column name, and arrays by position.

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

    Attributes
    ----------
    kinds_ : dict
        For each column used: "number", "date", "boolean", "vector" or "category".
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
    }

    def __init__(
        self,
        *,
        categorical: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        scale: bool = True,
    ) -> None:
        self.categorical = categorical
        self.ignore = ignore
        self.keep = keep
        self.scale = scale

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
            self._learn(Columns(X))
        for notice in self._notices():
            if notice.is_warning:
                warn(str(notice))
        return self

    def transform(self, X: Any) -> Floats:
        """Return the encoded table.

        A category that `fit` did not see is zero in every column of its source, with a warning.

        Parameters
        ----------
        X : data frame or array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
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

    def _learn(self, table: Columns) -> None:
        if not table.n_rows or not table.names:
            raise ValueError(
                f"Found {table.n_rows} sample(s) and {len(table.names)} feature(s) (shape="
                f"({table.n_rows}, {len(table.names)})) while a minimum of 1 is required."
            )
        categorical, ignore, keep = (
            set(find_columns(names, table.names))
            for names in (self.categorical, self.ignore, self.keep)
        )
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if table.has_names:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        self.set_aside_ = {name: "ignored" for name in table.names if name in ignore}
        self._codings_: list[Coding] = []
        unnamed, row_names = codings.unnamed_columns(table.names)
        for index, name in enumerate(table.names):
            if name not in ignore:
                column = table.get(index, name)
                is_stated = name in keep or name in categorical
                if (
                    name in unnamed
                    and not is_stated
                    and (why := _unnamed(column, name in row_names))
                ):
                    self.set_aside_[name] = why
                    continue
                kind = "category" if name in categorical else column.inferred_kind()
                # An array's columns are measurements, and a lone column is all there is to use.
                may_identify = table.has_names and len(table.names) - len(ignore) > 1
                coding = self._code(column, kind, name in keep, may_identify)
                if isinstance(coding, str):
                    self.set_aside_[name] = coding
                else:
                    self._codings_.append({"name": name, "source": index, "kind": kind, **coding})
        self._summarise(table.n_rows)

    def _code(self, column: Column, kind: str, keep: bool, may_identify: bool) -> Coding | str:
        """Return a column's coding, or the reason to set it aside."""
        if kind == "category":
            return _code_categories(column, keep)
        values = column.numbers(kind, fitting=True)
        gaps = np.isnan(values).reshape(len(values), -1).all(axis=1)
        present = values[~gaps]
        if not keep and not (present != present[:1]).any():
            return "constant" if len(present) else "empty"
        suspect = may_identify and kind == "number" and not keep
        if suspect and codings.numbers_identify(column.name, present):
            return "identifier"
        coding = codings.code_numbers(values, scale=self.scale and kind != "boolean")
        return {**coding, "n_missing": len(values) - len(present)}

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
        if not (table.has_names and hasattr(self, "feature_names_in_")):
            if len(table.names) != self.n_features_in_:
                raise ValueError(
                    f"X has {len(table.names)} features, but TableEncoder is expecting "
                    f"{self.n_features_in_} features as input."
                )
            return [coding["source"] for coding in self._codings_]
        found, position = self._matched(table.names), {n: at for at, n in enumerate(table.names)}
        return [position[found[coding["name"]]] for coding in self._codings_]

    def _matched(self, names: list[str]) -> dict[str, str]:
        """Return the name, among these, of each training column that is there."""
        found = match_names(self._names(), names)
        if absent := [name for name in self.kinds_ if name not in found]:
            raise TableError(
                f"The table lacks {counted(len(absent), 'column')} used in training: "
                f"{listed(absent)}. Its columns are {listed(names, 30)}. Rename one, or add "
                "what is lacking: empty cells are filled in."
            )
        return found

    def _encode(self, X: Any) -> Encoded:
        check_is_fitted(self)
        table = Columns(X)
        pairs = zip(self._codings_, self._locate(table), strict=True)
        return Encoded.of(self._codings_, (table.get(at, coding["name"]) for coding, at in pairs))


def _unnamed(column: Column, leads: bool) -> str | None:
    """Return why to set aside a column without a name, which `leads` the others or does not."""
    if column.spellings().count(None) > _SPILL_SHARE * len(column.values):
        return "empty"
    is_measured = column.kind == "number" and (column.values % 1 > 0).any()
    return "identifier" if leads and not is_measured else None


def _code_categories(column: Column, keep: bool) -> Coding | str:
    spellings = column.spellings()
    groups, n_missing = group_spellings(Counter(filter(None, spellings))), spellings.count(None)
    if not keep and len(groups) + bool(n_missing) < 2:
        return "constant" if groups else "empty"
    if not keep and codings.text_identifies(column.name, len(groups), len(spellings) - n_missing):
        return "identifier"
    coding = codings.code_categories(column.name, groups, has_missing=n_missing > 0)
    merged = [group for group in groups if len(group) > 1]
    return {**coding, "n_missing": n_missing, "merged": merged}
