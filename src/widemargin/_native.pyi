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
