"""The result of `explain`."""

from dataclasses import dataclass, replace
from html import escape
from typing import Any, Self

import numpy as np

from widemargin._inspection.display import Table, frame_of, printable
from widemargin._lazy import public
from widemargin._types import Array, Floats

_COLUMNS_SHOWN = 12


@public("widemargin")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Explanation:
    """What each column adds to the scores of some rows, as `explain` returns it.

    It prints the reasons for one row, or the columns that matter most among several. Indexing picks
    rows. ``shap.Explanation(e.values, e.base_values, e.data, feature_names=e.feature_names)`` gives
    shap's plots.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features) or (n_samples, n_features, n_outputs)
        The Shapley values. With `base_values` they add up to the score.
    base_values : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        The mean score of the background, once for each row.
    errors : ndarray
        The standard error of each value, which is 0 where that is exact.
    feature_names : list of str
    output_names : list of str
        What each score is for, such as the class that a higher one favours.
    data : ndarray of shape (n_samples, n_features)
        The rows that are explained.
    """

    values: Floats
    base_values: Floats
    errors: Floats
    feature_names: list[str]
    output_names: list[str]
    data: Array

    def __getitem__(self, rows: Any) -> Self:
        picked = np.atleast_1d(np.arange(len(self.values))[rows])
        arrays = ("values", "base_values", "errors", "data")
        return replace(self, **{name: getattr(self, name)[picked] for name in arrays})

    def to_frame(self, backend: str | None = None) -> Any:
        """Return the values as a data frame, with a column for each of `feature_names`.

        It has a line per row. With several outputs it has one per row and output, which two leading
        columns name.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}, optional
            By default, the first of these that is installed.

        Returns
        -------
        data frame
        """
        count, width = len(self.values), len(self.feature_names)
        lines = np.atleast_3d(self.values).transpose(0, 2, 1).reshape(-1, width)
        columns, keys = dict[str, Array](), list[tuple[str, Array]]()
        for name, column in zip(self.feature_names, lines.T, strict=True):
            columns[_unused(name, columns)] = column
        if self.values.ndim == 3:
            outputs = np.array(self.output_names, object)
            keys = [
                ("row", np.arange(count).repeat(len(outputs))),
                ("output", np.tile(outputs, count)),
            ]
        return frame_of({_unused(name, columns): key for name, key in keys} | columns, backend)

    def __repr__(self) -> str:
        title, table = self._one_row() if len(self.values) == 1 else self._ranking()
        return f"{title}\n\n{table.text()}"

    def _repr_html_(self) -> str:
        title, table = self._one_row() if len(self.values) == 1 else self._ranking()
        return f"<div><p><strong>{escape(title)}</strong></p>{table.html()}</div>"

    def _one_row(self) -> tuple[str, Table]:
        """Return the title and the table of a single row, for the output with the highest score."""
        values, errors = np.atleast_3d(self.values)[0], np.atleast_3d(self.errors)[0]
        bases = np.atleast_1d(self.base_values[0])
        output = int((scores := bases + values.sum(axis=0)).argmax())
        values, errors = values[:, output], errors[:, output]
        shown, rest = _largest(np.abs(values))
        lines = [
            [
                self.feature_names[j],
                _cell(self.data[0, j]),
                f"{values[j]:+z.3g}",
                f"± {errors[j]:.1g}",
            ]
            for j in shown
        ]
        if rest:
            lines.append([f"{len(rest):,} other columns", "", f"{values[rest].sum():+z.3g}", ""])
        width = 4 if errors.any() else 3
        header = ("column", "value", "effect", "error")[:width]
        title = (
            f"The score for {printable(self.output_names[output])} is {scores[output]:z.4g}: "
            f"{bases[output]:z.4g} for the background, plus these effects."
        )
        return title, Table("lrrr"[:width], [line[:width] for line in lines], header)

    def _ranking(self) -> tuple[str, Table]:
        sizes = np.abs(np.atleast_3d(self.values)).sum(axis=0).mean(axis=1) / max(
            1, len(self.values)
        )
        shown, rest = _largest(sizes)
        lines = [(self.feature_names[j], f"{sizes[j]:.3g}") for j in shown]
        if rest:
            lines.append((f"{len(rest):,} other columns", f"{sizes[rest].sum():.3g}"))
        how = (
            f"sampled, with errors up to {self.errors.max():.1g}" if self.errors.any() else "exact"
        )
        title = (
            f"Effects on the scores of {len(self.values):,} rows ({how}). Index one for its own."
        )
        return title, Table("lr", lines, ("column", "mean size of effect"))


def _largest(sizes: Floats) -> tuple[list[int], list[int]]:
    order = np.argsort(-sizes, kind="stable").tolist()
    count = len(order) if len(order) <= _COLUMNS_SHOWN + 1 else _COLUMNS_SHOWN
    return order[:count], order[count:]


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)


def _unused(name: str, taken: dict[str, Array]) -> str:
    while name in taken:
        name += "_"
    return name
