"""From an expression to its Gram on a device."""

import operator
from collections.abc import Callable
from typing import Any

from widemargin._data import NumericRows, Rows, dense
from widemargin._data.device import DeviceRows
from widemargin._gram import expression as ex
from widemargin._gram.build import gram_of
from widemargin._gram.device import cache  # noqa: F401  (It registers itself.)
from widemargin._gram.device.gram import on_device
from widemargin._gram.device.tiles import DeviceLinear, DeviceTile
from widemargin._gram.gram import Gram
from widemargin._gram.links import Power
from widemargin._gram.mapped import origin_of, scaling
from widemargin._native import Measure


def unsupported(what: str, device: str) -> ValueError:
    return ValueError(
        f"{what} is not supported on the device {device}, which takes dense rows under the numeric "
        'kernels and their sums and products. Pass NumPy or SciPy arrays, with device="cpu".'
    )


@gram_of.register
def _gram(rows: DeviceRows, expression: ex.Expression) -> Gram:
    match expression:
        case ex.Dot():
            return DeviceLinear(ex.Tile(Measure.dot, Power(1), 1.0), rows)
        case ex.Tile():
            return DeviceTile(expression, rows)
        case ex.Call(name=name) | ex.Map(name=name):
            raise unsupported(f"The kernel {name}", rows.device.name)
    return on_device(gram_of.dispatch(Rows)(rows, expression))  # Its parts come back here.


@scaling.register
def _scaling(sources: DeviceRows, factors: Any) -> Callable[[Rows], NumericRows]:
    origin, times = origin_of(sources), operator.matmul if factors.ndim == 2 else operator.mul

    def scaled(rows: Rows) -> NumericRows:
        assert isinstance(rows, DeviceRows)
        return rows.mapped(lambda piece, at, by: times(piece - at, by), origin, dense(factors))

    return scaled
