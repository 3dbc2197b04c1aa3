"""From a training column to its coding, or to the reason for setting it aside."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from widemargin._runtime.properties import cached_property
from widemargin._types import Floats
from widemargin.io._encoder import codings, ngrams
from widemargin.io._encoder.codings import Coding
from widemargin.io._encoder.expansions import CYCLES, knots_of
from widemargin.io._encoder.frames import Column
from widemargin.io._tables.messages import TableError, quoted
from widemargin.io._tables.text import group_spellings

# An unnamed column with a larger share of empty cells holds only the overflow of a few long rows.
_SPILL_SHARE = 0.9


@dataclass(frozen=True, kw_only=True)
class Coder:
    """The arguments of a `TableEncoder`, for one table.

    `stated` has the kind of each column that the arguments name, and `is_alone` tells whether the
    table has just one column to use.
    """

    stated: dict[str, str]
    keep: set[str]
    names: list[str]
    has_names: bool
    is_alone: bool
    weights: Floats | None
    finds_text: bool
    scale: bool
    pieces: int | None
    calendar: bool
    mark_missing: bool
    max_categories: int | None
    clip: set[str]
    clips_dates: bool

    def code(self, column: Column) -> Coding | str:
        """Return a column's coding, or the reason for setting it aside."""
        keep, kind = column.name in self.keep, self.stated.get(column.name)
        if not (keep or kind) and (why := self._unnamed(column)):
            return why
        kind = kind or self._kind(column)
        if kind == "text":
            spellings = column.spellings()
            coding = ngrams.code_text(spellings) if any(spellings) else "empty"
        elif kind == "category":
            coding = self._categories(column, keep)
        else:
            coding = self._numbers(column, kind, keep)
        return coding if isinstance(coding, str) else {"kind": kind, **coding}

    @cached_property
    def _without_names(self) -> tuple[set[str], set[str]]:
        return codings.unnamed_columns(self.names)

    def _unnamed(self, column: Column) -> str | None:
        """Return why to set aside a column, if it has no name."""
        unnamed, row_names = self._without_names
        if column.name not in unnamed:
            return None
        if column.spellings().count(None) > _SPILL_SHARE * len(column.values):
            return "empty"
        is_measured = column.kind == "number" and (column.values % 1 > 0).any()
        return "identifier" if column.name in row_names and not is_measured else None

    def _kind(self, column: Column) -> str:
        if (kind := column.inferred_kind()) != "category" or column.kind == "category":
            return kind
        if self.calendar and column.holds_dates_as_text():
            return "date"
        if self.finds_text and not codings.is_named_as_identifier(column.name):
            present = list(filter(None, column.spellings()))
            distinct = list(set(present))
            # A lone column is all there is to use, even if its values are single words.
            needed = self.is_alone and codings.text_identifies("", len(distinct), len(present))
            return "text" if needed or ngrams.is_free_text(distinct, len(present)) else kind
        return kind

    def _categories(self, column: Column, keep: bool) -> Coding | str:
        spellings = column.spellings()
        counts, n_missing = Counter(filter(None, spellings)), spellings.count(None)
        groups = group_spellings(counts)
        if not keep and len(groups) + bool(n_missing) < 2:
            return "constant" if groups else "empty"
        if not keep and codings.text_identifies(column.name, len(groups), counts.total()):
            return "identifier"
        capped = {}
        if self.max_categories and len(groups) > self.max_categories:
            sizes = np.array([sum(counts[text] for text in group) for group in groups])
            commonest = np.argsort(-sizes, kind="stable")[: self.max_categories]
            groups, capped = [groups[number] for number in np.sort(commonest)], {"capped": True}
        coding = codings.code_categories(column.name, groups, has_missing=n_missing > 0)
        merged = [group for group in groups if len(group) > 1]
        return {**coding, "n_missing": n_missing, "merged": merged, **capped}

    def _numbers(self, column: Column, kind: str, keep: bool) -> Coding | str:
        values = column.numbers(kind, fitting=True)
        gaps = np.isnan(values).reshape(len(values), -1).all(axis=1)
        present = values[~gaps]
        varies = bool((present != present[:1]).any())
        marked = self.mark_missing and kind != "vector" and 0 < len(present) < len(values)
        if not (keep or varies or marked):
            return "constant" if len(present) else "empty"
        # An array's columns are measurements, and a lone column is all there is to use.
        suspect = self.has_names and not self.is_alone and kind == "number" and not keep
        if suspect and codings.numbers_identify(column.name, present):
            return "identifier"
        coding = codings.code_numbers(values, self.weights, scale=self.scale and kind != "boolean")
        with np.errstate(over="ignore"):
            if np.isinf(present - coding["center"]).any():
                text = f"Column {quoted(column.name)} spans more than a 64-bit float can hold."
                raise TableError(f"{text} Rescale it, or pass", "ignore", [column.name])
        coding["n_missing"] = len(values) - len(present)
        if self.pieces and varies and kind in ("number", "date"):
            scaled = (present - coding["center"]) / coding["spread"]
            coding |= {"knots": knots} if len(knots := knots_of(scaled, self.pieces)) > 1 else {}
        if self.calendar and varies and kind == "date":
            days = np.unique(present)[:, None]
            coding["cycles"] = [name for name, cycle in CYCLES.items() if cycle.shows_in(days)]
        if len(present) and kind in ("number", "date"):
            coding["range"] = [float(present.min()), float(present.max())]
            if column.name in self.clip or (self.clips_dates and kind == "date"):
                coding["clipped"] = True
        return coding | ({"marked": True} if marked else {})
