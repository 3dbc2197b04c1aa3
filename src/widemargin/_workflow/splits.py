"""Which rows are held out: at random with each class in proportion, by group, or the latest."""

from dataclasses import dataclass

import numpy as np

from widemargin._auto.folds import strata_of
from widemargin._fit.calibration import stratified_folds
from widemargin._model.pairs import MANY_CLASSES
from widemargin._tuning.plan import Split
from widemargin._types import Array, Indices, Mask
from widemargin._workflow.examples import Examples

_TRAINING_SHARE = 0.8
_FOLDS = 5

# With times, each fold scores this share of the rows. There are this many folds, or just one from
# this many rows on.
_WINDOW, _WINDOWS, _MANY_ROWS = 0.15, 3, 7000


class CannotSplit(ValueError):
    """The groups or the times leave no rows to score, or too few to train on."""


@dataclass(frozen=True)
class Splitter:
    stratify: bool
    random: np.random.Generator

    def hold_out(self, rows: Examples) -> Split:
        """Return about four fifths of the rows, and the others."""
        if rows.times is not None:
            return self._usable(rows, [self._forward(rows, _TRAINING_SHARE, 1)])[0]
        units, strata = self._units(rows)
        inside = self._some(strata, _TRAINING_SHARE, 1)[units]
        if rows.groups is not None and inside.all():
            inside = self._some(strata, 0.5, 1)[units]
            if inside.all():
                raise CannotSplit("No group can be held out: that needs two with the same answers.")
        return np.flatnonzero(inside), np.flatnonzero(~inside)

    def sample(self, rows: Examples, most: int) -> Examples:
        """Return about `most` rows, with enough of each class for the folds.

        Each pair of classes is a problem of its own, so of very many classes some are enough.
        """
        if self.stratify and len(labels := np.unique(rows.y)) > MANY_CLASSES:
            some = self.random.choice(labels, MANY_CLASSES, replace=False)
            rows = rows.take(np.flatnonzero(np.isin(rows.y, some)))
        return rows.take(np.flatnonzero(self._some(rows.y, most / len(rows), _FOLDS)))

    def folds(self, rows: Examples) -> list[Split]:
        """Return the folds for tuning: forward in time, or else stratified.

        A class with only one row, or one group, is never held out. Rows that all have the same time
        have no order, so they get stratified folds.
        """
        if rows.times is not None and np.ptp(rows.times) > 0:
            ends = 1 - _WINDOW * np.arange(_WINDOWS if len(rows) < _MANY_ROWS else 1)
            return self._usable(rows, [self._forward(rows, end - _WINDOW, end) for end in ends])
        units, strata = self._units(rows)
        strata = strata if self.stratify else np.zeros(len(strata))
        _, codes, sizes = np.unique(strata, return_inverse=True, return_counts=True)
        is_alone, sizes = sizes[codes] == 1, sizes[sizes > 1]
        if not len(sizes):
            raise CannotSplit("No class has two groups, so none can be held out for tuning.")
        count = min(_FOLDS, max(2, int(sizes.sum()) // 2))  # R squared needs two rows.
        if len(sizes) == 2:  # Scores such as ROC AUC need both classes in every fold.
            count = min(count, int(sizes.min()))
        # Lone units are dealt last, so that the folds stay even without them.
        fold = stratified_folds(np.where(is_alone, len(codes), codes), count, self.random)
        fold[is_alone] = -1
        held = (fold[units] == number for number in range(count))
        return [(np.flatnonzero(~each), np.flatnonzero(each)) for each in held]

    def _units(self, rows: Examples) -> tuple[Indices, Array]:
        """Return each row's unit, and each unit's class: the rarest that it has."""
        if rows.groups is None:
            return np.arange(len(rows)), rows.y
        units = rows.units()
        _, codes, sizes = np.unique(rows.y, return_inverse=True, return_counts=True)
        return units, strata_of(units, codes, sizes)

    def _by_class(self, strata: Array) -> list[Indices]:
        order = self.random.permutation(len(strata))
        if not self.stratify:
            return [order]
        sizes = np.unique(strata, return_counts=True)[1]
        return np.split(order[np.argsort(strata[order], kind="stable")], np.cumsum(sizes)[:-1])

    def _some(self, strata: Array, share: float, fewest: int) -> Mask:
        chosen = np.zeros(len(strata), dtype=bool)
        for members in self._by_class(strata):
            chosen[members[: max(fewest, round(share * len(members)))]] = True
        return chosen

    def _forward(self, rows: Examples, start: float, end: float) -> Split:
        """Score the rows between two quantiles of time, and train on the earlier ones.

        Rows with the same time stay together. With groups, a scored group is removed from training.
        The scored groups are all the new ones, and enough others to make up half of the window.
        """
        assert rows.times is not None
        moments, counts = np.unique(rows.times, return_counts=True)
        edges = np.r_[0, np.cumsum(counts)] / len(rows)
        last = max(1, int(np.abs(edges - end).argmin()))
        first = min(last - 1, max(1, int(np.abs(edges - start).argmin())))
        train = rows.times < moments[first]
        test = ~train & (rows.times <= moments[last - 1])
        if rows.groups is not None:
            units = rows.units()
            order = self.random.permutation(np.unique(units[test]))
            is_old = np.isin(order, units[train])
            order = order[np.argsort(is_old, kind="stable")]
            half = np.cumsum(np.bincount(units[test])[order]).searchsorted(test.sum() / 2) + 1
            is_scored = np.isin(units, order[: max(half, np.sum(~is_old))])
            train, test = train & ~is_scored, test & is_scored
        return np.flatnonzero(train), np.flatnonzero(test)

    def _usable(self, rows: Examples, splits: list[Split]) -> list[Split]:
        if found := [(a, b) for a, b in splits if len(np.unique(rows.y[a])) > 1]:
            return found
        raise CannotSplit(
            "The earlier rows have too little to learn from: there must be several different "
            "times, and at least two different answers before the last of them."
        )
