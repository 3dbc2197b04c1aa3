"""The candidates of a search: their ranges, their order, and how the ranges grow."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin import _arguments as rules
from widemargin._types import Floats
from widemargin.kernels import Kernel

# Neighbours on a default axis differ by this factor, as on LIBSVM's grid.
STEP = 4.0

# How often a default axis may grow at each end.
_MOST_EXTENSIONS = 5


def _are_numbers(values: Any, rule: rules.Rule) -> bool:
    listed = isinstance(values, list | tuple | range) or np.ndim(values) == 1
    return listed and len(values) > 0 and all(map(rule.accepts, values))


def values_rule(rule: rules.Rule) -> rules.Rule:
    return rules.Rule(
        f"a list in which each value is {rule.description}", lambda v: _are_numbers(v, rule)
    )


@dataclass
class Axis:
    """The values of one argument. Only a default axis has `limits`, up to which it may grow."""

    values: list[float]
    limits: tuple[float, float] | None = None

    @classmethod
    def of(cls, given: Any, unit: float, powers: tuple[int, int]) -> "Axis":
        """Take a list, a count, or None for unit x STEP ** (each of the range of `powers`)."""
        low, high = powers
        if given is None:
            reach = _MOST_EXTENSIONS + 0.5
            limits = unit * STEP ** (low - reach), unit * STEP ** (high + reach)
            return cls([unit * STEP**power for power in range(low, high + 1)], limits)
        if isinstance(given, int | np.integer):
            spread = np.linspace(low, high, given) if given > 1 else np.zeros(1)
            given = unit * STEP**spread
        return cls(list(dict.fromkeys(map(float, given))))

    def extend(self, best: Floats) -> bool:
        """Grow past an end that is strictly better than the rest, given each value's best score."""
        if self.limits is None:
            return False
        if best[0] > best[1:].max() and (value := self.values[0] / STEP) > self.limits[0]:
            self.values.insert(0, value)
            return True
        if best[-1] > best[:-1].max() and (value := self.values[-1] * STEP) < self.limits[1]:
            self.values.append(value)
            return True
        return False


# C, epsilon and gamma; None where there is no such axis.
Cell = tuple[float, float | None, float | None]


@dataclass(kw_only=True)
class Family:
    """The cells of one kernel, and their scores on each fold as they come in.

    Attributes
    ----------
    kernel : Kernel
        Resolved on all rows; a cell's gamma replaces its own.
    fixed : dict
        What all the cells' `params` share.
    gamma_name : str
        The key of gamma in `params`.
    """

    kernel: Kernel
    fixed: dict[str, Any]
    Cs: Axis
    epsilons: Axis | None
    gammas: Axis | None
    gamma_name: str
    scores: dict[Cell, Floats] = field(default_factory=dict)
    seconds: dict[Cell, float] = field(default_factory=dict)

    def cells(self) -> list[Cell]:
        """Return the cells in the order of scikit-learn's `ParameterGrid`."""
        return list(itertools.product(self.Cs.values, _values(self.epsilons), _values(self.gammas)))

    def params(self, cell: Cell) -> dict[str, Any]:
        named = zip(("C", "epsilon", self.gamma_name), cell, strict=True)
        return {name: value for name, value in named if value is not None} | self.fixed

    def kernel_at(self, gamma: float | None) -> Kernel:
        return self.kernel if gamma is None else clone(self.kernel).set_params(gamma=gamma)

    def distance(self, gamma: float | None) -> float:
        """Return how far a gamma is from the kernel's own, near which the best usually lies."""
        own = self.kernel.get_params().get("gamma")
        return 0.0 if gamma is None or own is None else abs(math.log(gamma / own))

    def missing(self) -> dict[tuple[float | None, float | None], list[float]]:
        """Return the rising values of C that have no score yet, by epsilon and gamma."""
        missing: dict[tuple[float | None, float | None], list[float]] = {}
        for cell in sorted(self.cells(), key=lambda cell: cell[0]):
            if cell not in self.scores:
                missing.setdefault(cell[1:], []).append(cell[0])
        return missing

    def extend(self) -> bool:
        """Grow the default axes of a finished family. Return whether any did."""
        means = np.array([self.scores[cell].mean() for cell in self.cells()])
        means[np.isnan(means)] = -np.inf
        means = means.reshape(len(self.Cs.values), -1, len(_values(self.gammas)))
        grown = self.Cs.extend(means.max(axis=(1, 2)))
        return (self.gammas is not None and self.gammas.extend(means.max(axis=(0, 1)))) or grown


def _values(axis: Axis | None) -> list[Any]:
    return [None] if axis is None else axis.values


def describe(params: dict[str, Any]) -> str:
    """Return a cell as "C=4, gamma=0.25"."""
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value!r}"
        for name, value in params.items()
    )
