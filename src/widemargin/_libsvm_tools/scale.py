"""widemargin-svm-scale: map each feature linearly onto an interval."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from widemargin._data import SparseRows
from widemargin._formats.ranges import Interval, LabelRange, Ranges, read_ranges, write_ranges
from widemargin._formats.svmlight import Records, batches, print_records, read_records
from widemargin._libsvm_tools.command import (
    Command,
    CommandLine,
    UsageError,
    data_source,
    refuse_overwriting,
    warn,
)
from widemargin._types import Floats

_USAGE = """\
Scale each feature of a data file to an interval, and print the result.

  -l LOWER        where a feature's least value goes (default -1)
  -u UPPER        where its greatest value goes (default 1)
  -y LOWER UPPER  scale the labels too, to this interval
  -s FILE         save the ranges, to scale other data in the same way
  -r FILE         use saved ranges, with their -l, -u and -y"""

_FEATURES_NAMED = 5


def main(words: Sequence[str] | None = None) -> int:
    flags = {"l": 1, "u": 1, "y": 2, "s": 1, "r": 1}
    return Command("widemargin-svm-scale", _USAGE, flags, ["data_file"], _scale).run(words)


def _scale(line: CommandLine) -> None:
    target, label_target = _targets(line)
    save, restore = line.text("s"), line.text("r")
    if save is not None and restore is not None:
        raise UsageError("-s saves new ranges and -r uses old ones, so give only one.")
    saved = None if restore is None else read_ranges(restore)
    data = read_records(data_source(line.files[0]))
    ranges = _measure(data.rows, target)
    if saved is not None:
        _warn_of_dropped(ranges, saved, f"{restore}")
        ranges = saved
    if label_target and not ranges.labels:
        seen = (data.labels.min(), data.labels.max())
        ranges = replace(ranges, labels=LabelRange(label_target, seen))
    if save is not None:
        refuse_overwriting(save, line.files[0])
        write_ranges(ranges, save)
    _print_scaled(data, _varying(ranges))


def _targets(line: CommandLine) -> tuple[Interval, Interval | None]:
    target, label_target = (line.number("l", -1), line.number("u", 1)), None
    if flag := line.last("y"):
        label_target = (flag.number(flag.values[0]), flag.number(flag.values[1]))
    for lower, upper in filter(None, (target, label_target)):
        if lower >= upper:
            raise UsageError(f"the lower limit {lower:g} is not below the upper limit {upper:g}.")
    return target, label_target


def _measure(rows: SparseRows, target: Interval) -> Ranges:
    """Find each feature's range, in memory that does not grow with the largest index."""
    if rows.width <= len(rows.values):
        indices, places = np.arange(rows.width), rows.columns.astype(np.intp)
    else:
        indices, places = np.unique(rows.columns.astype(np.intp), return_inverse=True)
    has_implied_zero = np.bincount(places, minlength=len(indices)) < len(rows)
    least = np.where(has_implied_zero, 0, np.inf)
    greatest = np.where(has_implied_zero, 0, -np.inf)
    np.minimum.at(least, places, rows.values)
    np.maximum.at(greatest, places, rows.values)
    return _varying(Ranges(target, indices, least, greatest))


def _varying(ranges: Ranges) -> Ranges:
    kept = ranges.least < ranges.greatest
    indices, least, greatest = ranges.indices[kept], ranges.least[kept], ranges.greatest[kept]
    return replace(ranges, indices=indices, least=least, greatest=greatest)


def _warn_of_dropped(measured: Ranges, saved: Ranges, name: str) -> None:
    dropped = np.setdiff1d(measured.indices, saved.indices, assume_unique=True)
    if len(dropped):
        named = ", ".join(map(str, dropped[:_FEATURES_NAMED]))
        more = ", ..." if len(dropped) > _FEATURES_NAMED else ""
        warn(f"{len(dropped)} feature(s) have no range in {name} and are left out: {named}{more}")


def _print_scaled(data: Records, ranges: Ranges) -> None:
    labels = data.leading
    if ranges.labels:
        labels = _mapped(labels, *ranges.labels.seen, ranges.labels.target)
    stored = 0
    for batch, rows in _scaled_batches(data.rows, ranges):
        stored += len(rows.values)
        sys.stdout.buffer.writelines(
            print_records(
                labels[batch], rows, leading_digits=17, value_digits=6, trailing_space=True
            )
        )
    if not np.isin(ranges.indices, data.rows.columns).any():
        warn(
            f"no feature is left, since none in {data.name} has a range to scale from. Save "
            "the ranges of the training file with -s, and scale other files with -r."
        )
    if stored > len(data.rows.values):
        warn(
            f"scaling turned {len(data.rows.values)} stored values into {stored}. "
            "Sparse data without negative values stays sparse with -l 0."
        )


def _scaled_batches(rows: SparseRows, ranges: Ranges) -> Iterator[tuple[slice, SparseRows]]:
    zeros = _mapped(np.zeros(len(ranges.indices)), ranges.least, ranges.greatest, ranges.target)
    for batch in batches(rows, 1 + int(np.count_nonzero(zeros))):
        yield batch, _scaled(rows.take(np.arange(batch.start, batch.stop)), ranges, zeros)


def _scaled(rows: SparseRows, ranges: Ranges, zeros: Floats) -> SparseRows:
    """Scale the stored values, and add the implied zeros that scale to something else."""
    count = len(ranges.indices)
    places = np.searchsorted(ranges.indices, rows.columns)
    known = np.append(ranges.indices, -1)[places] == rows.columns
    places = places[known]
    stored = _mapped(
        rows.values[known], ranges.least[places], ranges.greatest[places], ranges.target
    )
    filled = np.flatnonzero(zeros)
    row_cells = np.arange(len(rows) + 1) * count
    cells = np.append(row_cells[rows.entry_rows()[known]] + places, row_cells[:-1, None] + filled)
    # Where a cell is both stored and filled, the stored value comes first and is the one kept.
    cells, chosen = np.unique(cells, return_index=True)
    values = np.append(stored, np.tile(zeros[filled], len(rows)))[chosen]
    cells, values = cells[values != 0], values[values != 0]
    columns = ranges.indices[cells % max(count, 1)]
    return SparseRows(
        values, columns, np.searchsorted(cells, row_cells), 1 + columns.max(initial=0)
    )


def _mapped(
    values: Floats, least: Floats | float, greatest: Floats | float, target: Interval
) -> Floats:
    lower, upper = target
    with np.errstate(all="ignore"):
        span = np.subtract(greatest, least)
        # This order of operations rounds as svm-scale does.
        between = lower + (upper - lower) * (values - least) / span
    result = np.where(values == least, lower, np.where(values == greatest, upper, between))
    if not (np.isfinite(result).all() and np.isfinite(span).all()):
        raise ValueError(
            "scaling gives an infinite value: the numbers are near 1e308, or the saved range of "
            "the labels is a single point. Rescale the data, or save the ranges from other rows."
        )
    return result
