"""Dense rows on a device, and what is computed there from the rows alone."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from widemargin._data.design import FAR, Design, centre_of, centred, design_of
from widemargin._data.finite import first_non_finite
from widemargin._data.moments import column_means, squared_norms
from widemargin._data.storage import DenseRows, NumericRows, Rows, columns_of, constant_column
from widemargin._runtime.device import Device, DeviceArray
from widemargin._runtime.properties import cached_property
from widemargin._types import Floats, Indices


@dataclass(frozen=True, eq=False)
class DeviceRows(NumericRows):
    """A table of float32 or float64 on `device.exact`. `take` copies rows to the host."""

    local: ClassVar[bool] = False
    table: DeviceArray
    device: Device
    names: tuple[Any, ...] | None = None
    copy: DenseRows | None = None  # The same rows on the host, where they came from there.

    @classmethod
    def of(cls, array: DeviceArray, device: Device) -> Self:
        """Wrap a 2-D array of real numbers that is on the device already."""
        xp, exact = device.xp, device.exact
        with device.working():
            array = device.readable(array)
            if exact is not device:
                return cls(DenseRows(device.get(array)).values, device)
            short = array.dtype in (xp.bool, xp.int8, xp.uint8, xp.int16)
            if xp.isdtype(array.dtype, "real floating"):
                short = array.dtype != xp.float64
            return cls(device.cast(array, np.float32 if short else np.float64), device)

    @classmethod
    def moved(cls, rows: NumericRows, device: Device) -> Self:
        """Copy rows from the host."""
        here = rows if isinstance(rows, DenseRows) else DenseRows(rows.dense())
        with device.exact.working():
            return cls(device.exact.put(here.values), device, rows.names, here)

    def __len__(self) -> int:
        return int(self.table.shape[0])

    @property
    def width(self) -> int:  # type: ignore[override]
        return int(self.table.shape[1])

    @property
    def home(self) -> Hashable:
        return self.device.xp.__name__, self.device.name

    def alongside(self, rows: Rows) -> Rows:
        return self.moved(rows, self.device) if isinstance(rows, NumericRows) else rows

    def take(self, rows: Indices) -> DenseRows:  # type: ignore[override]
        if self.copy is not None:
            return self.copy.take(rows)
        exact = self.device.exact
        with exact.working():
            parts = spans(len(rows), exact.tile_values // self.width)
            tables = [exact.get(self.subset(rows[part]).table) for part in parts]
        return DenseRows(np.concatenate(tables) if len(tables) > 1 else tables[0], self.names)

    def subset(self, rows: Indices) -> Self:
        exact = self.device.exact
        with exact.working():
            table = exact.take(self.table, exact.put_indices(rows))
        return replace(self, table=table, copy=None)

    def dense(self) -> NoReturn:
        raise NotImplementedError(
            "These arguments need all the rows on the host, so they are not supported on "
            f'{self.device.name}. Pass NumPy arrays, with device="cpu".'
        )

    data = native = values = property(dense)

    def pieces(self, subset: Indices | None = None) -> Iterator[tuple[slice, DeviceArray]]:
        """Yield all the rows or a subset in float64, a tile at a time, with their places in it."""
        exact, count = self.device.exact, len(self if subset is None else subset)
        indices = None if subset is None else exact.put_indices(subset)
        for part in spans(count, exact.tile_values // self.width):
            own = self.table[part, :] if indices is None else exact.take(self.table, indices[part])
            yield part, exact.cast(own, np.float64)

    def per_row(self, function: Callable[..., DeviceArray], subset: Indices | None = None) -> Any:
        """Join what a function makes of the `pieces`. Call it while the device is `working`."""
        return self.device.exact.join([function(piece) for _, piece in self.pieces(subset)])

    def mapped(self, function: Callable[..., DeviceArray], *operands: Floats) -> Self:
        """Return the rows after `function(piece, *operands)`, which treats each of them alone."""
        exact = self.device.exact
        with exact.working():
            there = [exact.put(operand, np.float64) for operand in operands]
            table = None
            for part, piece in self.pieces():
                piece = function(piece, *there)
                if table is None:
                    table = exact.empty((len(self), piece.shape[1]), np.float64)
                table[part, :] = piece
        return type(self)(table, self.device)


def spans(count: int, size: int) -> list[slice]:
    """Cut range(count) into pieces of `size`, at least one. The standard forbids a longer slice."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, max(1, count), size)]


@squared_norms.register
def _squared_norms(rows: DeviceRows, shift: Floats | None = None) -> Floats:
    return DeviceDesign(rows=rows).squares_from(shift)


@column_means.register
def _column_means(rows: DeviceRows, weights: Floats) -> Floats:
    used = np.flatnonzero(weights)
    design = DeviceDesign(rows=rows, subset=None if len(used) == len(rows) else used)
    return design.sum(weights[used] / weights.sum())[:-1]


@first_non_finite.register
def _first_non_finite(rows: DeviceRows) -> tuple[int, int, float] | None:
    with (exact := rows.device.exact).working():
        ones = exact.put(np.ones(rows.width))
        finite = exact.get(rows.per_row(lambda piece: (0 * piece) @ ones)) == 0
    row = int(finite.argmin())
    found = None if finite[row] else first_non_finite(rows.take(np.array([row])))
    return found and (row, *found[1:])


@centred.register
def _centred(rows: DeviceRows, weights: Floats, far: float = FAR) -> tuple[NumericRows, Floats]:
    centre = centre_of(rows, weights, far)
    return rows.mapped(lambda piece, by: piece - by, centre) if centre.any() else rows, centre


@columns_of.register
def _columns(rows: DeviceRows, positions: list[int], as_given: bool) -> Rows:
    exact, names = rows.device.exact, rows.names and tuple(rows.names[p] for p in positions)
    with exact.working():
        table = exact.xp.take(rows.table, exact.put_indices(np.array(positions)), axis=1)
    return DeviceRows(table, rows.device, names)


@constant_column.register
def _constant_column(rows: DeviceRows) -> Rows:
    with rows.device.exact.working():
        return DeviceRows(rows.device.exact.zeros((len(rows), 1), np.float32) + 1, rows.device)


@dataclass(frozen=True, kw_only=True)
class DeviceDesign(Design):
    """The linear solvers' matrix, whose products are computed on the device."""

    rows: DeviceRows

    @property
    def row_length(self) -> float:
        return self.width

    def times(self, weights: Floats) -> Floats:
        return np.asarray(self.times_many(weights[None, :-1])[0] + self.bias * weights[-1])

    def times_many(self, weights: Floats) -> Floats:
        with (exact := self.rows.device.exact).working():
            columns = exact.put(weights.T, np.float64)
            return exact.get(self.rows.per_row(lambda piece: piece @ columns, self.subset)).T

    def sum(self, factors: Floats, *, squares: bool = False) -> Floats:
        sums = self._total(factors, lambda own, piece: own @ (piece * piece if squares else piece))
        return np.append(sums, factors.sum() * self.bias ** (1 + squares))

    @cached_property
    def squared_norms(self) -> Floats:
        return self.squares_from(None) + self.bias**2

    def squares_from(self, point: Floats | None) -> Floats:
        """Return each row's squared distance from a point, without the constant column."""
        with (exact := self.rows.device.exact).working():
            there = 0.0 if point is None else exact.put(point, np.float64)
            ones = exact.put(np.ones(self.rows.width))  # CuPy's sum compiles for each shape.

            def squares(piece: DeviceArray) -> DeviceArray:
                piece = piece - there
                piece *= piece
                return piece @ ones

            return exact.get(self.rows.per_row(squares, self.subset))

    def gram(self, factors: Floats) -> Floats:
        out = np.empty((self.width, self.width))
        out[:-1, :-1] = self._total(factors, lambda own, piece: (piece.T * own) @ piece)
        out[-1] = out[:, -1] = self.bias * self.sum(factors)
        return out

    def inner_products(self) -> Floats:
        with (exact := self.rows.device.exact).working():
            table = self.rows.per_row(lambda piece: piece, self.subset)
            return exact.get(table @ table.T)

    def _total(self, factors: Floats, term: Callable[..., DeviceArray]) -> Floats:
        with (exact := self.rows.device.exact).working():
            there = exact.put(factors, np.float64)
            terms = (term(there[part], piece) for part, piece in self.rows.pieces(self.subset))
            return exact.get(sum(terms, next(terms)))


@design_of.register
def _design(rows: DeviceRows, bias: float = 0.0, subset: Indices | None = None) -> Design:
    return DeviceDesign(rows=rows, bias=bias, subset=subset)
