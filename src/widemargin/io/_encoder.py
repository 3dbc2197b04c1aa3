"""Turn a table into the matrix that a support vector machine needs."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._estimators.base import Estimator, warn
from widemargin._lazy import public
from widemargin._types import Array, Floats
from widemargin.io._tables import codings
from widemargin.io._tables.codings import Coding
from widemargin.io._tables.frames import Column, Columns
from widemargin.io._tables.messages import Message, TableError, counted, listed, quoted
from widemargin.io._tables.records import TEXTS
from widemargin.io._tables.text import find_columns, match_names

# 16 GiB of float64: beyond it, a column of free text has been taken for categories.
MAX_OUTPUT_VALUES = 1 << 31


@public("widemargin.io")
class TableEncoder(TransformerMixin, Estimator):
    """Encode a table of numbers, categories, dates and booleans as a scaled matrix.

    Numbers and dates are standardised, booleans become 0 and 1, and their missing values take the
    median. Each category gets a column of its own, as does "missing"; spellings that differ only
    in spaces or letter case are one category. Empty, constant and identifier columns are set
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
        For each column used: "number", "date", "boolean" or "category".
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
        matrix, notices = self._encode(X)
        for notice in notices:
            if notice.is_warning:
                warn(str(notice))
        return matrix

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
        for index, name in enumerate(table.names):
            if name not in ignore:
                column = table.get(index, name)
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
        present = values[~np.isnan(values)]
        distinct = np.unique(present)
        if not keep and len(distinct) < 2:
            return "constant" if len(distinct) else "empty"
        suspect = may_identify and kind == "number" and not keep
        if suspect and codings.numbers_identify(column.name, distinct, len(present)):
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
        for coding in self._codings_:
            if merged := coding.get("merged"):
                text = f"In {quoted(coding['name'])}, {listed(merged[0])} are one category."
                notices.append(Message(text, is_warning=False))
        return notices + _missing_notice(self.n_missing_)

    def _locate(self, table: Columns) -> list[int]:
        """Return the position in `table` of each column used."""
        if not (table.has_names and hasattr(self, "feature_names_in_")):
            if len(table.names) != self.n_features_in_:
                raise ValueError(
                    f"X has {len(table.names)} features, but TableEncoder is expecting "
                    f"{self.n_features_in_} features as input."
                )
            return [coding["source"] for coding in self._codings_]
        found = match_names(self._names(), table.names)
        if absent := [name for name in self.kinds_ if name not in found]:
            raise TableError(
                f"The table lacks {counted(len(absent), 'column')} used in training: "
                f"{listed(absent)}. Its columns are {listed(table.names, 30)}. Rename one, or add "
                "what is lacking: empty cells are filled in."
            )
        position = {name: index for index, name in enumerate(table.names)}
        return [position[found[coding["name"]]] for coding in self._codings_]

    def _encode(self, X: Any) -> tuple[Floats, list[Message]]:
        """Return the matrix, with notices of unseen categories and missing values."""
        check_is_fitted(self)
        table = Columns(X)
        sources = self._locate(table)
        self._check_size(table.n_rows)
        matrix = np.zeros((table.n_rows, len(self.source_columns_)))
        notices, n_missing, at = [], {}, 0
        for coding, source in zip(self._codings_, sources, strict=True):
            column = table.get(source, coding["name"])
            if coding["kind"] == "category":
                spellings = column.spellings()
                found = codings.positions(coding, spellings)
                matrix[found >= 0, at + found[found >= 0]] = 1
                unseen = [name for i in np.flatnonzero(found < 0) if (name := spellings[i])]
                notices += _unseen_notice(column.name, unseen)
                n_missing[column.name] = spellings.count(None)
            else:
                values = column.numbers(coding["kind"])
                gaps = np.isnan(values)
                filled = np.where(gaps, coding["fill"], values)
                matrix[:, at] = (filled - coding["center"]) / coding["spread"]
                n_missing[column.name] = int(gaps.sum())
            at += len(codings.output_names(coding))
        return matrix, notices + _missing_notice(n_missing)

    def _check_size(self, n_rows: int) -> None:
        width = len(self.source_columns_)
        widest = max(self._codings_, key=lambda coding: len(coding.get("categories", ())))
        if n_rows * width > MAX_OUTPUT_VALUES and width > 2 * self.n_features_in_:
            raise TableError(
                f"{n_rows:,} rows of {width:,} encoded columns exceed the limit of "
                f"{MAX_OUTPUT_VALUES:,} values. Encode fewer rows at a time, or pass",
                "ignore",
                [widest["name"]],
            )


def _code_categories(column: Column, keep: bool) -> Coding | str:
    spellings = column.spellings()
    groups, n_missing = codings.group_spellings(spellings), spellings.count(None)
    if not keep and len(groups) + bool(n_missing) < 2:
        return "constant" if groups else "empty"
    if not keep and codings.text_identifies(column.name, len(groups), len(spellings) - n_missing):
        return "identifier"
    coding = codings.code_categories(column.name, groups, has_missing=n_missing > 0)
    merged = [group for group in groups.values() if len(group) > 1]
    return {**coding, "n_missing": n_missing, "merged": merged}


def _unseen_notice(name: str, unseen: list[str]) -> list[Message]:
    text = (
        f"Column {quoted(name)} has categories not seen in training, in "
        f"{counted(len(unseen), 'row')}: {listed(sorted(set(unseen)))}. They count as none of the "
        "known ones."
    )
    return [Message(text)] if unseen else []


def _missing_notice(n_missing: dict[str, int]) -> list[Message]:
    names = [name for name, count in n_missing.items() if count]
    text = f"Filled {counted(sum(n_missing.values()), 'missing value')} in {listed(names)}."
    return [Message(text, is_warning=False)] if names else []
