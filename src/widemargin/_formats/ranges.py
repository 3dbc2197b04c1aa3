"""The range files in which svm-scale keeps a scaling for later data."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from widemargin._formats.atomic import atomic_write
from widemargin._formats.header import Line, print_line, words_of
from widemargin._formats.packing import FormatError, Source, name_of
from widemargin._formats.svmlight import MAX_INDEX, print_records
from widemargin._formats.text import ending_cleanly, read_blocks, read_lines
from widemargin._types import Floats, Indices

Interval = tuple[float, float]

_REMEDY = "Save the ranges again with widemargin-svm-scale -s."


@dataclass(frozen=True)
class LabelRange:
    target: Interval
    seen: Interval


@dataclass(frozen=True)
class Ranges:
    """Maps that take each feature from [least, greatest] to `target`. Indices ascend."""

    target: Interval
    indices: Indices
    least: Floats
    greatest: Floats
    labels: LabelRange | None = None


def read_ranges(source: Source) -> Ranges:
    name = name_of(source)
    lines = _lines(source, name)
    try:
        heading, labels = next(lines), None
        if heading.choice(("x", "y")) == "y":
            labels = LabelRange(_target(next(lines)), _seen(next(lines), 2))
            next(lines).choice(("x",))
        target = _target(next(lines))
    except StopIteration:
        raise FormatError(f"{name} ends before the ranges of the features. {_REMEDY}") from None
    features: dict[int, Interval] = {}
    for line in lines:
        index = line.whole(line.floats(3)[0], 0, MAX_INDEX)
        if index in features:
            raise line.fault(f"index {index} has a range already")
        features[index] = _seen(line, 3)
    indices = sorted(features)
    least, greatest = np.array([features[index] for index in indices]).reshape(-1, 2).T
    return Ranges(target, np.array(indices, np.intp), least, greatest, labels)


def write_ranges(ranges: Ranges, path: str | os.PathLike[str]) -> None:
    table = np.column_stack([ranges.indices, ranges.least, ranges.greatest])
    with atomic_write(path) as stream:
        if labels := ranges.labels:
            stream.write(b"y\n" + print_line(*labels.target) + print_line(*labels.seen))
        stream.write(b"x\n" + print_line(*ranges.target))
        stream.writelines(print_records(table, leading_digits=17))


def _lines(source: Source, name: str) -> Iterator[Line]:
    blocks = ending_cleanly(read_blocks(source), name)
    texts = (text for block in blocks for text in read_lines(block))
    for number, text in enumerate(texts, 1):
        if words := words_of(text):
            yield Line(name, number, words, _REMEDY)


def _target(line: Line) -> Interval:
    lower, upper = line.floats(2).tolist()
    if lower >= upper:
        raise line.fault("the lower limit is not below the upper one")
    return lower, upper


def _seen(line: Line, count: int) -> Interval:
    least, greatest = line.floats(count)[-2:].tolist()
    if least > greatest:
        raise line.fault("the least value is above the greatest")
    return least, greatest
