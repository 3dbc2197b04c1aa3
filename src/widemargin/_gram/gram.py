"""A kernel over some rows: its Gram matrix, which is computed as it is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from widemargin import _native
from widemargin._data import NumericRows, Rows, SparseRows
from widemargin._runtime import threads
from widemargin._types import Array, Floats, Indices, Precision

# Values per block where a Gram must form blocks: they then stay in the processor's cache.
BLOCK_VALUES = 1 << 19


class Gram(ABC):
    """The values k(source, target), which are never all in memory unless they were given so.

    A Gram starts square, with its rows as both sources and targets; `against` swaps in other
    targets. A new one needs only `fill` and `diagonal`, and `against` to predict.

    Attributes
    ----------
    n_sources, n_targets : int
    cost : float
        Roughly the multiply-adds that one value takes.
    fastest : type
        float32 if values in that type are cheaper and within its range, otherwise float64.
    batch : int
        The fewest sources that repay the fixed cost of a call.
    working_set_size : int, optional
        Variables in the solver's working set, where a call costs too much for the usual number.
    remote : bool
        Whether a call crosses a network, so that none is to be spared for a look at some values.
    region_size : int, optional
        Where calls cost still more, the rows to solve for at a time, on a `restricted` Gram.
    """

    n_sources: int
    n_targets: int
    cost: float
    fastest: Precision = np.float64
    working_set_size: int | None = None
    region_size: int | None = None
    remote = False
    batch = 1

    @abstractmethod
    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        """Write k(sources[i], targets[j]) to out[places[i], j], in the precision of `out`."""

    @abstractmethod
    def diagonal(self) -> Floats:
        """Return k(x, x) for each source."""

    def against(self, rows: Rows) -> "Gram":
        """Return the Gram from the same sources to other rows."""
        raise TypeError(f"A {type(self).__name__} says nothing about other rows.")

    @property
    def native(self) -> _native.KernelValues | None:
        """The values for the solver of small problems, if all are stored or each is cheap."""
        return None

    @property
    def features(self) -> NumericRows | None:
        """Under the linear kernel, the sources in the form that is fastest to solve for w on."""
        return None

    def from_sources(self, rows: Rows) -> "Gram | None":
        """Return the Gram from other rows to the same targets, if their rounding holds."""
        return None

    def restricted(self, rows: Indices, budget: int) -> "Gram | None":
        """Return the square Gram of only some rows, if many calls are faster on it.

        Its values must keep this one's precision and rounding. It may store `budget` bytes of them.
        """
        return None

    def source_rounding(self) -> Floats:
        """Return u such that the error in k(s, t) is within epsilon x u[s] x v[t]."""
        return np.sqrt(np.abs(self.diagonal()))

    def target_rounding(self) -> Floats:
        """Return the v of `source_rounding`. By default, for a square Gram's given values."""
        return 8 * self.source_rounding()

    def target_magnitude(self) -> Floats:
        """Return m such that abs(k(s, t)) <= u[s] x m[t], for the u of `source_rounding`."""
        return self.target_rounding() / 8

    def block(self, sources: Indices, targets: Indices, dtype: Precision = np.float64) -> Array:
        """Return the matrix of k(sources[i], targets[j])."""
        out = np.empty((len(sources), len(targets)), dtype)
        self.fill(sources, targets, out)
        return out

    def anticipate(self, likely: Callable[[], Indices]) -> None:
        """Take a hint of the sources that will be asked for next, the likeliest first."""
        return

    def stored_square(self, rows: Indices, dtype: Precision) -> Array | None:
        """Return the matrix among some rows as a `bordered_square`, if `fill` would copy it."""
        return None

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        """Return the sum over i of coefficients[i] k(sources[i], t), for each target t."""
        out = np.zeros(len(targets))
        for some, part in self._blocks(len(sources), len(targets)):
            values = self.block(sources[some], targets[part], dtype)
            rows = np.arange(len(values))
            _native.combine(values, rows, coefficients[some], None, out[part], threads.current())
        return out

    def apply_many(
        self, targets: Indices, coefficients: SparseRows, dtype: Precision = np.float64
    ) -> Floats:
        """Like `apply` over all sources, for each column of coefficients: (columns, targets)."""
        out = np.zeros((coefficients.width, len(targets)))
        sources = np.arange(self.n_sources)
        for some, part in self._blocks(len(sources), len(targets)):
            values = self.block(sources[some], targets[part], dtype)
            out[:, part] += coefficients.data[some].T @ values
        return out

    def expand(
        self, targets: Indices, sources: Indices, lines: Floats, dtype: Precision = np.float64
    ) -> Floats:
        """Like `apply` for each of some dense lines of coefficients: (lines, targets)."""
        out, columns = np.zeros((len(targets), len(lines))), lines.astype(dtype, copy=False).T
        for some, part in self._blocks(len(sources), len(targets)):
            values = self.block(sources[some], targets[part], dtype).T
            if some.start:
                out[part] += values @ columns[some]
            else:
                np.matmul(values, columns[some], out=out[part])
        return out.T

    def _blocks(self, sources: int, targets: int) -> Iterator[tuple[slice, slice]]:
        width = max(1, min(targets, max(1024, BLOCK_VALUES // max(1, sources))))
        for part in slices(targets, width):
            for some in slices(sources, BLOCK_VALUES // width):
                yield some, part


class Wrapper(Gram):
    """A Gram whose values have the sizes and the rounding of another's."""

    def __init__(self, inner: Gram) -> None:
        self._inner, self.cost, self.fastest = inner, inner.cost, inner.fastest
        self.n_sources, self.n_targets = inner.n_sources, inner.n_targets

    def diagonal(self) -> Floats:
        return self._inner.diagonal()

    def source_rounding(self) -> Floats:
        return self._inner.source_rounding()

    def target_rounding(self) -> Floats:
        return self._inner.target_rounding()


class InDouble(Wrapper):
    """Computes in float64, whichever precision is asked for."""

    def __init__(self, inner: Gram) -> None:
        super().__init__(inner)
        self.fastest = np.float64

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        if out.dtype == np.float64:
            return self._inner.fill(sources, targets, out, places)
        return put_rows(self._inner.block(sources, targets), out, places)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        return self._inner.apply(targets, sources, coefficients)


def slices(count: int, size: int) -> list[slice]:
    """Cut range(count) into pieces of `size`."""
    size = max(1, size)
    return [slice(start, start + size) for start in range(0, count, size)]


def put_rows(values: Array, out: Array, places: Indices | None) -> None:
    """Finish a `fill` with values that were computed elsewhere."""
    out[slice(None) if places is None else places, : values.shape[1]] = values
