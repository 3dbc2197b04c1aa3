"""The public reader, which can be imported without polars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from widemargin._extras import require_reader
from widemargin.io._tables.records import Options

if TYPE_CHECKING:
    import polars as pl

    from widemargin._formats.packing import Source


def read_table(
    path: Source,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | int | Literal["auto"] = "auto",
    sheet: str | int | None = None,
    categorical: Sequence[str] | None = None,
    missing: Sequence[str] | None = None,
    day_first: bool | None = None,
) -> pl.DataFrame:
    """Read a table from CSV, TSV, aligned text, ARFF, Excel or Parquet, compressed or not.

    The format and every option are worked out from the content. What could be read in two ways
    raises an error that names the line, the column and the option that settles it.

    Parameters
    ----------
    path : path or open file
        Binary and text files are both accepted.
    separator : str, optional
        One character. A space stands for aligned text.
    decimal : {".", ","}, optional
        The decimal mark. The other one may then mark thousands.
    encoding : str, optional
        By default UTF-8, UTF-16 or UTF-32, or else cp1252.
    header : "auto", bool or int, default="auto"
        Whether there are column names, or the line that holds them, counting from 1. Without
        them the columns are "column_1", "column_2" and so on.
    sheet : str or int, optional
        A worksheet's name, or its position counting from 1. By default the first that has at
        least a tenth as many cells as the largest.
    categorical : list of str, optional
        Columns to keep as they were written, such as postal codes.
    missing : list of str, optional
        The markers of a missing value, in place of "NA", "?", "NULL" and the like.
    day_first : bool, optional
        Whether 01/02/2024 is in February.

    Returns
    -------
    polars.DataFrame
        Numbers, dates, times, booleans, lists of numbers and text, with null where one is missing.

    Warns
    -----
    UserWarning
        If lines with content were skipped, or something was assumed that the file did not show.
    """
    require_reader("Reading a table")
    from widemargin._estimators.base import warn
    from widemargin.io._tables.reader import load_table

    options = Options(separator, decimal, encoding, header, sheet, categorical, missing, day_first)
    table = load_table(path, options)
    for notice in table.notices:
        if notice.is_warning:
            warn(str(notice))
    return table.frame
