"""What a kernel is."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import IntEnum
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from widemargin._arguments import Rule, check_arguments
from widemargin._lazy import public
from widemargin._rows import Rows, as_rows
from widemargin._types import Floats
from widemargin.kernels._operators.operator import Operator


class Definiteness(IntEnum):
    """What is known about a kernel being positive semidefinite, from the most to the least."""

    PROVEN = 0
    ASSUMED = 1
    INDEFINITE = 2


@public("widemargin.kernels")
class Kernel(ABC):
    """The base of all kernels. Call one on two batches of rows to get their matrix of values."""

    _rules: ClassVar[Mapping[str, Rule]] = {}

    def __call__(self, A: Any, B: Any = None) -> Floats:
        """Return k(a, b) for the rows of A and B, of shape (len(A), len(B)). B defaults to A.

        A gamma of "scale" is worked out from B; a fitted model's `kernel_` holds the number.
        """
        targets = as_rows(A)
        sources = targets if B is None else as_rows(B)
        operator = self._resolved(sources, np.ones(len(sources)))._operator(sources)
        if B is not None:
            operator = operator.against(targets)
        return operator.block(np.arange(len(sources)), np.arange(len(targets))).T

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments; with `deep`, those of inner kernels too, as in ``k1__gamma``."""
        params = {name: getattr(self, name) for name in _argument_names(type(self))}
        for name, value in list(params.items()):
            if deep and isinstance(value, Kernel):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change arguments in place, by the names of `get_params`."""
        for key in sorted(params, key=lambda key: key.count("__")):
            if key not in self.get_params():
                raise ValueError(
                    f"Invalid parameter {key!r} for the kernel {self!r}. "
                    f"Valid parameters are: {sorted(self.get_params())}."
                )
            name, _, rest = key.partition("__")
            if rest:
                getattr(self, name).set_params(**{rest: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        arguments = (f"{name}={value!r}" for name, value in self.get_params(deep=False).items())
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Kernel) or type(other) is not type(self):
            return NotImplemented
        theirs = other.get_params(deep=False)
        return all(np.array_equal(v, theirs[k]) for k, v in self.get_params(deep=False).items())

    def __hash__(self) -> int:
        return hash(type(self))

    def _resolved(self, rows: Rows, weights: Floats) -> "Kernel":
        """Check the arguments, and return a copy in which none depends on the data any more."""
        check_arguments(self, self._rules)
        return type(self)(**self.get_params(deep=False))

    @abstractmethod
    def _operator(self, rows: Rows) -> Operator:
        """Return the operator of a resolved kernel over some rows."""

    @property
    def _definiteness(self) -> Definiteness:
        return Definiteness.PROVEN

    @property
    def _takes_objects(self) -> bool:
        """Whether rows may be anything other than a table of numbers."""
        return False


@cache
def _argument_names(kind: type) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)
