"""What a kernel is."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from widemargin._arguments import Rule, check_arguments
from widemargin._data import NumericRows, Rows, as_rows, is_sparse
from widemargin._data.finite import require_finite
from widemargin._data.storage import plain, with_original
from widemargin._gram.build import gram_of
from widemargin._gram.expression import Call, Definiteness, Expression
from widemargin._gram.gradient import Gradient, gradient_of
from widemargin._gram.gram import Gram
from widemargin._lazy import public
from widemargin._runtime.device import is_on_device
from widemargin._types import Floats

# The subclasses that the operators make. Each enters itself, since it cannot be imported from here.
_MADE_BY: dict[str, Callable[..., "Kernel"]] = {}


@public("widemargin.kernels")
class Kernel:
    """The base of all kernels. Call one on two batches of rows to get their matrix of values.

    `+`, `*`, `**` and `on` give new kernels, and a number stands for a `Constant`. For a kernel of
    your own, pass a function to `Custom` or a feature map to `Embedded`; do not subclass this.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {}

    # How tightly the printed form holds together: a sum has 1, a product 2 and a power 3.
    _binding: ClassVar[int] = 4

    # Makes a NumPy number on the left leave the operation to the kernel.
    __array_ufunc__ = None

    def __init_subclass__(cls, made_by: str = "") -> None:
        super().__init_subclass__()
        if made_by:
            _MADE_BY[made_by] = cls

    def __call__(self, A: Any, B: Any = None) -> Floats:
        """Return k(a, b) for each row a of A and b of B.

        A gamma of "scale" is worked out from B; a fitted model's `kernel_` holds the number.

        Parameters
        ----------
        A : batch of rows
        B : batch of rows, optional
            By default A.

        Returns
        -------
        ndarray of shape (len(A), len(B))
        """
        targets = self._batch(A)
        sources = targets if B is None else self._batch(B)
        if len(sources) == 0:
            return np.empty((len(targets), 0))
        left, right = targets.names, sources.names
        if left and right and left != right:
            raise ValueError(f"A has the columns {left} and B has {right}. Give both the same.")
        gram = self._resolved(sources, np.ones(len(sources)))._gram(sources)
        if B is not None:
            gram = gram.against(targets)
        return gram.block(np.arange(len(sources)), np.arange(len(targets))).T

    def on(self, columns: Any) -> "Kernel":
        """Return this kernel on some columns.

        Parameters
        ----------
        columns : int, str, list of either, slice or mask
            As for `OnColumns`.

        Returns
        -------
        OnColumns
        """
        return _MADE_BY["on"](self, columns)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        return _joined("+", self, other)

    def __radd__(self, other: float) -> "Kernel":
        return _joined("+", other, self)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return _joined("*", self, other)

    def __rmul__(self, other: float) -> "Kernel":
        return _joined("*", other, self)

    def __pow__(self, exponent: int) -> "Kernel":
        power = _MADE_BY["**"](self, exponent)
        check_arguments(power, power._rules)
        return power

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments by name.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add those of inner kernels, as in ``k1__gamma``.

        Returns
        -------
        dict
        """
        kind: type = type(self)
        params = {name: getattr(self, name) for name in _argument_names(kind)}
        for name, value in list(params.items()):
            if deep and isinstance(value, Kernel):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change arguments in place.

        Parameters
        ----------
        **params
            By the names of `get_params`.

        Returns
        -------
        self
        """
        for key in sorted(params, key=lambda key: key.count("__")):
            if key not in self.get_params():
                raise ValueError(
                    f"Invalid parameter {key!r} for the kernel {self!r}. "
                    f"Valid parameters are: {sorted(self.get_params())}."
                )
            name, _, rest = key.partition("__")
            if rest:
                # The inner kernel may also stand elsewhere, in this formula or in another.
                setattr(
                    self, name, copy.copy(getattr(self, name)).set_params(**{rest: params[key]})
                )
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        params = self.get_params(deep=False)
        arguments = (f"{name}={_shown(value)}" for name, value in params.items())
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Kernel) or type(other) is not type(self):
            return NotImplemented
        ours, theirs = self.get_params(deep=False), other.get_params(deep=False)
        return all(_are_equal(value, theirs[name]) for name, value in ours.items())

    def __hash__(self) -> int:
        return hash(type(self))

    def _batch(self, X: Any) -> Rows:
        """Wrap a user's batch, refusing one string, which would be read as a batch of letters."""
        if isinstance(X, str | bytes):
            raise ValueError(f"X must be a batch of rows, not one {type(X).__name__}. Pass [X].")
        if is_on_device(X) and not self._takes_objects:
            raise TypeError(f"Calling a kernel does not work on the device {X.device}. Pass NumPy.")
        rows = self._rows(X)
        if isinstance(rows, NumericRows) and not self._takes_objects:
            require_finite(rows, rows.names)
        return rows

    def _rows(self, X: Any) -> Rows:
        return with_original(as_rows(X), X) if self._calls_function else as_rows(X)

    def _resolved(self, rows: Rows, weights: Floats) -> Self:
        """Check the arguments, and return a copy in which none depends on the data any more."""
        self._check()
        kernel = copy.copy(self)
        for name, inner in self._inner().items():
            setattr(kernel, name, inner._resolved(rows, weights))
        return kernel

    def _check(self) -> None:
        """Refuse illegal arguments, here or in an inner kernel."""
        kind = type(self)
        bare = all(
            getattr(kind, x) is getattr(Kernel, x) for x in ("_values", "_between", "_expression")
        )
        if bare or kind.__call__ is not Kernel.__call__:
            raise TypeError(
                f"{kind.__name__} cannot be used: a subclass of Kernel cannot define its own "
                "values. Pass a function of two batches to Custom, or a feature map to Embedded."
            )
        check_arguments(self, self._rules)
        for inner in self._inner().values():
            inner._check()

    def _inner(self) -> dict[str, "Kernel"]:
        """Return the arguments that are parts of this kernel."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Kernel)}

    def _expression(self) -> Expression:
        """Return what a resolved kernel computes, for the back ends and for export."""
        return Call(self._between, repr(self))

    def _values(self, A: Any, B: Any) -> Floats:
        """Return a resolved kernel's matrix without native code, so that `verify` can check it."""
        raise TypeError(f"There is no plain form of the kernel {self!r} to check it against.")

    def _between(self, left: Rows, right: Rows) -> Floats:
        """Return `_values` for rows. A kernel that needs more than their numbers overrides this."""
        return self._values(plain(left), plain(right))

    def _gram(self, rows: Rows) -> Gram:
        return gram_of(rows, self._expression())

    def _gradient(self, rows: Rows) -> Gradient:
        return gradient_of(rows, self._expression())

    def _faults(self, vectors: Rows) -> Iterator[str]:
        """Yield, as clauses, the reasons why a stored kernel cannot take its stored vectors."""
        for inner in self._inner().values():
            yield from inner._faults(vectors)

    @property
    def _definiteness(self) -> Definiteness:
        return max((k._definiteness for k in self._inner().values()), default=Definiteness.PROVEN)

    @property
    def _takes_objects(self) -> bool:
        """Whether rows may be anything other than a table of numbers."""
        return False

    @property
    def _calls_function(self) -> bool:
        """Whether a user's function is to see the rows as they were given."""
        return any(inner._calls_function for inner in self._inner().values())


def _joined(symbol: str, *operands: Any) -> Kernel:
    if not all(isinstance(operand, Kernel | Real) for operand in operands):
        return NotImplemented  # type: ignore[no-any-return]
    kernels = (k if isinstance(k, Kernel) else _MADE_BY["number"](k) for k in operands)
    return _MADE_BY[symbol](*kernels)


def _are_equal(a: Any, b: Any) -> bool:
    if is_sparse(a) or is_sparse(b):
        return np.shape(a) == np.shape(b) and not (a != b).sum()
    # NumPy 2.0 fails on a number beside a word, such as "scale".
    return isinstance(a, str) == isinstance(b, str) and np.array_equal(a, b)


def _shown(value: Any) -> str:
    if getattr(value, "ndim", 0) == 2:
        return "<{} x {} matrix>".format(*value.shape)
    if inspect.isroutine(value) or isinstance(value, np.ufunc):
        return str(getattr(value, "__name__", value))
    return repr(value.item() if isinstance(value, np.generic) else value)


@cache
def _argument_names(kind: type) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)
