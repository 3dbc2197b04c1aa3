"""The candidates of a search: their ranges, their order, and how the ranges grow."""

import itertools
import math
from dataclasses import dataclass, field, replace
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

# The time of a fit grows with C x gamma. A climb begins with the cells in which that is at most
# so many steps above the product of their units: for classes, and for slower regression.
_FIRST_CLASSES, _FIRST_REGRESSION = 2, 1

# The steps in C and gamma to a cell's neighbours. Good cells lie on a ridge of like products.
_NEIGHBOURS = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, 1), (1, -1))

# A climb does not follow a gain below this share of the scatter of the folds' scores.
_TIE = 0.01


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
    unit: float = 1.0

    @classmethod
    def of(cls, given: Any, unit: float, powers: tuple[int, int]) -> "Axis":
        """Take a list, a count, or None for unit x STEP ** (each of the range of `powers`)."""
        low, high = powers
        if given is None:
            reach = _MOST_EXTENSIONS + 0.5
            limits = unit * STEP ** (low - reach), unit * STEP ** (high + reach)
            return cls([unit * STEP**power for power in range(low, high + 1)], limits, unit)
        if isinstance(given, int | np.integer):
            spread = np.linspace(low, high, given) if given > 1 else np.zeros(1)
            given = unit * STEP**spread
        return cls(list(dict.fromkeys(map(float, given))))

    def steps(self, value: float) -> int:
        """Return how far a value is above the unit of a default axis."""
        return round(math.log(value / self.unit, STEP))

    def beside(self, value: float, steps: int) -> float | None:
        """Return the value that lies some steps from another, if the axis has it."""
        place = self.values.index(value) + steps
        return self.values[place] if 0 <= place < len(self.values) else None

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
    chosen : set, optional
        While the family climbs, the only cells that are to be scored.
    """

    kernel: Kernel
    fixed: dict[str, Any]
    Cs: Axis
    epsilons: Axis | None
    gammas: Axis | None
    gamma_name: str
    scores: dict[Cell, Floats] = field(default_factory=dict)
    seconds: dict[Cell, float] = field(default_factory=dict)
    chosen: set[Cell] | None = None

    def cells(self) -> list[Cell]:
        """Return the cells in the order of scikit-learn's `ParameterGrid`."""
        grid = itertools.product(self.Cs.values, _values(self.epsilons), _values(self.gammas))
        return [cell for cell in grid if self.chosen is None or cell in self.chosen]

    def start_climb(self) -> None:
        """If no axis was given, keep only the cells that are quick to score."""
        if any(axis and axis.limits is None for axis in (self.Cs, self.epsilons, self.gammas)):
            return
        most = _FIRST_REGRESSION if self.epsilons else _FIRST_CLASSES
        usual = self.epsilons and self.epsilons.unit
        self.chosen = {
            (C, epsilon, gamma)
            for C, epsilon, gamma in self.cells()
            if epsilon == usual
            and self.Cs.steps(C) + (self.gammas.steps(gamma or 0) if self.gammas else 0) <= most
        }

    def climb(self) -> bool:
        """Choose the best cell's neighbours, lastly in epsilon. Return whether any are new."""
        if self.chosen is None:
            return False
        C, epsilon, gamma = best = self._best_cell()
        if (self._means() == self.scores[best].mean()).all() or np.isinf(self._means()).all():
            self.chosen = None  # No cell shows the way.
            return bool(self.missing())
        near: set[tuple[float | None, ...]] = {
            (self.Cs.beside(C, up), epsilon, _beside(self.gammas, gamma, across))
            for up, across in _NEIGHBOURS
        }
        around = {(C, _beside(self.epsilons, epsilon, steps), gamma) for steps in (-1, 1)}
        unscored = set(replace(self, chosen=None).cells()) - self.chosen
        new = unscored & near or unscored & around
        self.chosen |= new
        return bool(new)

    def _means(self) -> Floats:
        means = np.array([self.scores[cell].mean() for cell in self.cells()])
        return np.where(np.isnan(means), -np.inf, means)

    def _best_cell(self) -> Cell:
        """Return the first of the best cells."""
        cells, means = self.cells(), self._means()
        tie = _TIE * np.nan_to_num(self.scores[cells[means.argmax()]].std())
        return cells[int((means >= means.max() - tie).argmax())]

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
        cells, means, grown = self.cells(), self._means(), False
        if self.chosen is not None:
            means = np.minimum(means, means[cells.index(self._best_cell())])
        for axis, place in ((self.Cs, 0), (self.gammas, 2)):
            if axis is not None:
                values = np.array([cell[place] for cell in cells])
                grown |= axis.extend(
                    np.array([means[values == v].max(initial=-np.inf) for v in axis.values])
                )
        return grown


def _beside(axis: Axis | None, value: float | None, steps: int) -> float | None:
    return None if axis is None or value is None else axis.beside(value, steps)


def _values(axis: Axis | None) -> list[Any]:
    return [None] if axis is None else axis.values


def describe(params: dict[str, Any]) -> str:
    """Return a cell as "C=4, gamma=0.25"."""
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value!r}"
        for name, value in params.items()
    )
