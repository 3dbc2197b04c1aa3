"""Tiles in one CUDA function, whose products, link and sums never leave the processor's registers.

By the standard's functions, each step of the link is a pass through the device's memory.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from widemargin._gram.device.sides import Picked
from widemargin._gram.expression import Tile
from widemargin._gram.links import Link, traced
from widemargin._gram.traced import C_OPERATORS
from widemargin._native import Measure
from widemargin._runtime.device import Device, DeviceArray
from widemargin._types import Precision

# The rows on either side of a block's tile, and its threads, as in the CUDA files.
_SIDE, _THREADS = 128, 256

# Sources are split among blocks until there are so many, which keeps a large GPU evenly busy.
_BLOCKS = 2048

_FORMS = {
    **C_OPERATORS,
    "equal": "T({} == {})",
    "power": "power({}, int({}))",
}


def values(device: Device, f: Tile, left: Picked, right: Picked) -> DeviceArray:
    """Return the matrix between some sources and targets."""
    out = device.empty((len(left), len(right)), _precision(device, left.table))
    _launch(device, f, left, right, None, out, min(_count(len(left), _SIDE), _BLOCKS))
    return out


def sums(device: Device, f: Tile, left: Picked, right: Picked, line: DeviceArray) -> DeviceArray:
    """Return line @ `values`, for float64 coefficients of shape (1, sources)."""
    splits = _splits(len(left), _count(len(right), _SIDE))
    out = device.empty((splits, len(right)), np.float64)
    _launch(device, f, left, right, line, out, splits)
    return _total(device, out)


def combine(
    device: Device, line: DeviceArray, matrix: DeviceArray, rows: DeviceArray | None
) -> DeviceArray:
    """Return line @ matrix[rows] in float64, without a copy of the matrix."""
    splits = _splits(line.shape[1], _count(matrix.shape[1], _THREADS))
    return _total(device, _combined(device, matrix, splits, line, rows))


def _total(device: Device, parts: DeviceArray) -> DeviceArray:
    """Atomic additions would change the last digits, and CuPy's sum compiles for each shape."""
    return parts if parts.shape[0] == 1 else _combined(device, parts, 1)


def _combined(
    device: Device,
    matrix: DeviceArray,
    splits: int,
    line: DeviceArray | None = None,
    rows: DeviceArray | None = None,
) -> DeviceArray:
    count, width = (matrix if rows is None else rows).shape[0], matrix.shape[1]
    out = device.empty((splits, width), np.float64)
    form = {"PICKED": int(rows is not None), "WEIGHTED": int(line is not None)}
    source = _program("combine.cu", _real(device, matrix), **form)
    grid = _count(width, _THREADS), splits
    arrays = [out if array is None else array for array in (matrix, rows, line)]
    device.launch(source, grid, _THREADS, *arrays, np.int32(count), np.int32(width), out)
    return out


def _launch(
    device: Device,
    f: Tile,
    left: Picked,
    right: Picked,
    line: DeviceArray | None,
    out: DeviceArray,
    splits: int,
) -> None:
    dtype = _precision(device, left.table)
    source = _tile_program(_real(device, left.table), f.measure, f.link, line is not None)
    sides = [x for s in (left, right) for x in (s.table, s.norms, s.indices, np.int32(len(s)))]
    form = np.int32(left.table.shape[1]), dtype(f.scale), dtype(f.offset)
    grid = _count(len(right), _SIDE), splits
    device.launch(source, grid, _THREADS, *sides, *form, out if line is None else line, out)


@cache
def _tile_program(real: str, measure: Measure, link: Link, summed: bool) -> str:
    def call(name: str, *operands: Any) -> str:
        texts = [x if isinstance(x, str) else f"T({float(x)!r})" for x in operands]
        return _FORMS.get(name, name + "({})").format(*texts)

    formula = traced(link, call, "a", "n")
    return _program("tile.cu", real, MEASURE=measure.name, LINK=formula, SUMMED=int(summed))


@cache
def _program(name: str, real: str, **definitions: object) -> str:
    definitions["REAL"] = real
    lines = [f"#define {key} {value}\n" for key, value in definitions.items()]
    return "".join(lines) + files(__package__).joinpath(name).read_text("utf-8")


def _precision(device: Device, array: DeviceArray) -> Precision:
    return np.float32 if array.dtype == device.xp.float32 else np.float64


def _real(device: Device, array: DeviceArray) -> str:
    return "float" if _precision(device, array) is np.float32 else "double"


def _count(rows: int, size: int) -> int:
    return -(-rows // size)


def _splits(sources: int, blocks: int) -> int:
    return min(_count(sources, _SIDE), _count(_BLOCKS, blocks))
