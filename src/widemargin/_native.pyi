from enum import Enum
from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

# module.cpp

class Matrix: ...

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str, /) -> None: ...
def get_thread_limit() -> int: ...
def set_thread_limit(limit: int, /) -> None: ...
def dense_matrix(values: _Array) -> Matrix: ...
def sparse_matrix(values: _Array, columns: _Array, starts: _Array, width: int) -> Matrix: ...
def byte_matrix(values: _Array) -> Matrix: ...
def byte_product_cost() -> float: ...

# kernels.cpp

WIDEST_PANEL: int
CLOSE_SHARE: float

class Measure(Enum):
    dot = 0
    expanded_square = 1
    mended_square = 2
    square = 3
    absolute = 4

class Tiles:
    def __init__(
        self,
        measure: Measure,
        link: str,
        scale: float,
        offset: float,
        degree: int,
        shift: _Array | None,
        counted: bool,
        source_head: Matrix,
        source_tail: Matrix | None,
        source_norms: _Array,
        target_head: Matrix,
        target_tail: Matrix | None,
        target_norms: _Array,
    ) -> None: ...
    def store(
        self,
        sources: _Array | None,
        targets: _Array | None,
        out: _Array,
        places: _Array | None,
        threads: int,
    ) -> None: ...
    def sum(
        self,
        sources: _Array | None,
        targets: _Array | None,
        coefficients: _Array,
        out: _Array,
        single: bool,
        threads: int,
    ) -> None: ...
    def sum_near(
        self,
        sources: _Array | None,
        targets: _Array | None,
        coefficients: _Array,
        out: _Array,
        single: bool,
        threads: int,
        of_row: _Array,
        near: _Array,
    ) -> None: ...
    def whole(self) -> Tiling: ...
    def scatter(
        self, targets: _Array | None, coefficients: Matrix, out: _Array, single: bool, threads: int
    ) -> None: ...

def combine(
    matrix: _Array,
    rows: _Array,
    coefficients: _Array,
    columns: _Array | None,
    out: _Array,
    threads: int,
) -> None: ...
def gather(
    matrix: _Array, rows: _Array, columns: _Array, out: _Array, places: _Array | None, threads: int
) -> None: ...
def mirror(matrix: _Array, band: int, threads: int) -> None: ...
def transpose(matrix: _Array, out: _Array, threads: int) -> None: ...
def count_split(matrix: Matrix, frequent: _Array, starts: _Array, threads: int) -> None: ...
def fill_split(
    matrix: Matrix, frequent: _Array, starts: _Array, values: _Array, columns: _Array, threads: int
) -> None: ...
def shifted_copy(matrix: Matrix, shift: _Array | None, out: _Array, threads: int) -> None: ...
def to_bytes(
    matrix: Matrix,
    origin: float,
    unit: float,
    out: _Array,
    norms: _Array,
    errors: _Array,
    threads: int,
) -> None: ...
def shifted_norms(matrix: Matrix, shift: _Array | None, out: _Array, threads: int) -> None: ...

# solvers.cpp

class Variables:
    def __init__(
        self, x: _Array, gradient: _Array, lower: _Array, upper: _Array, group: _Array | None
    ) -> None: ...
    def extremes(self, unconstrained: bool, /) -> list[list[float]]: ...
    def settle(self) -> None: ...
    def add_to_gradient(self, values: _Array, spread: _Array | None) -> None: ...
    def mark_free(self, out: _Array) -> int: ...
    def kkt_slack(self, limits: list[list[float]], out: _Array, /) -> None: ...
    def select(self, extremes: list[list[float]], kept: _Array, count: int, /) -> _Array: ...

def move_lengths(
    rows: _Array, moved: _Array, moves: _Array, u: _Array, v: _Array, /
) -> tuple[float, float]: ...

class WorkingSet:
    def __init__(
        self,
        matrix: _Array,
        variables: Variables,
        chosen: _Array,
        middles: list[float],
        slack: bool,
    ) -> None: ...
    def commit(self) -> tuple[_Array, _Array]: ...
    def smo(self, goal: float, max_steps: int, /) -> tuple[int, bool, bool]: ...
    def active_set(self, goal: float, max_steps: int, /) -> tuple[int, bool, bool]: ...

# problems.cpp

FIGURES: int
TYPICAL_SHARE: float

class Tiling: ...

class KernelValues:
    def __init__(self, values: list[list[_Array]] | Tiling, by_row: _Array, /) -> None: ...
    def scratch_size(self, variables: int, /) -> int: ...

class Problems:
    def __init__(
        self,
        rows: _Array,
        starts: _Array,
        linear: _Array,
        bound: _Array,
        totals: _Array,
        lowest_level: bool,
        source_rounding: _Array,
        target_rounding: _Array,
        /,
    ) -> None: ...
    def begin(
        self,
        guess: _Array | None,
        sums: _Array | None,
        ranking: _Array | None,
        x: _Array,
        anchor: _Array,
        gradient: _Array,
    ) -> None: ...
    def measure(self, number: int, x: _Array, gradient: _Array, table: _Array) -> None: ...
    def solve_many(
        self,
        values: KernelValues,
        which: _Array,
        x: _Array,
        anchor: _Array,
        gradient: _Array,
        stale: _Array,
        goals: _Array,
        max_steps: int,
        exact_rows: int,
        recompute: bool,
        single: bool,
        single_sums: bool,
        seconds: float,
        steps: _Array,
        ends: _Array,
        negative_curvature: _Array,
        table: _Array,
        scratch: _Array,
        threads: int,
    ) -> None: ...

# svmlight.cpp

def scan_svmlight(
    text: bytes, leading_count: int, max_index: int
) -> tuple[tuple[_Array, _Array, _Array, _Array, _Array], int, str, bytes]: ...
def print_svmlight(
    leading: _Array,
    values: _Array,
    indices: _Array,
    starts: _Array,
    leading_digits: int,
    value_digits: int,
    trailing_space: bool,
) -> bytes: ...

# linear.cpp

_Design = tuple[Matrix, _Array | None, float]
_Loss = tuple[_Array, _Array, float, float, float, bool]

def row_products(design: _Design, weights: _Array, out: _Array, threads: int) -> None: ...
def row_norms(design: _Design, out: _Array, threads: int) -> None: ...
def row_sum(design: _Design, factors: _Array, squares: bool, out: _Array, threads: int) -> None: ...
def add_gram(design: _Design, factors: _Array, out: _Array, threads: int) -> None: ...
def count_entries(matrix: Matrix, out: _Array, threads: int) -> None: ...
def copy_entries(
    matrix: Matrix, starts: _Array, values: _Array, columns: _Array, threads: int
) -> None: ...
def multipliers_at(
    loss: _Loss, residuals: _Array, out: _Array, curved: _Array, threads: int
) -> None: ...
def slope_at(
    loss: _Loss, residuals: _Array, change: _Array, step: float, /
) -> tuple[float, float]: ...
def row_gaps(
    loss: _Loss, scores: _Array, multipliers: _Array, /
) -> tuple[float, float, float, float]: ...
def descend(
    design: _Design,
    loss: _Loss,
    norms: _Array,
    multipliers: _Array,
    weights: _Array,
    active: _Array,
    visits: int,
    goal: float,
    rho: float,
    slack: float,
    seed: int,
) -> int: ...
def descend_joint(
    design: _Design,
    loss: _Loss,
    norms: _Array,
    shares: _Array,
    weights: _Array,
    active: _Array,
    visits: int,
    goal: float,
    slack: float,
    seed: int,
) -> int: ...
def descend_l1(
    columns: Matrix,
    factors: _Array,
    gradient: _Array,
    penalties: _Array,
    weights: _Array,
    change: _Array,
    passes: int,
) -> None: ...

# shapley.cpp

NODE_GROUP: int

def product_shares(
    own: _Array, background: _Array, nodes: _Array, weights: _Array, out: _Array, threads: int
) -> None: ...
