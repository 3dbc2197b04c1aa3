"""Shapley values of any function, from its scores at mixtures of a row and the background.

Each background row gives one cooperative game, whose players are the source columns in which it
differs from the row. A small game is summed over all coalitions. For a larger one, random orders of
the players are drawn, each with its reverse (antithetic sampling), which is exact for interactions
between two players. Either way the values add up to the score.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._inspection.shapley.mixing import Mixer
from widemargin._types import Floats, Indices, Mask

# Pairs of orders drawn for a row, over all its games. Each game gets at least two, so that its
# standard error can be estimated.
_PAIRS = 256

# A game of up to this many players is always summed exactly.
_FEW_PLAYERS = 8

# Cells of mixed rows at a time.
_CELLS = 1 << 22


@dataclass(frozen=True)
class Players:
    """`sources` has the player of each column, and `count` is the number of players.

    With `is_rough`, each game gets a single pair of orders, which is faster and less accurate.
    """

    sources: Indices
    count: int
    is_rough: bool = False


@dataclass(frozen=True)
class _Game:
    """`ranks` has each player's place in some orders, or is None for all subsets."""

    other: int
    players: Indices
    ranks: Indices | None

    def __len__(self) -> int:
        count = len(self.players)
        return 1 << count if self.ranks is None else len(self.ranks) * (count + 1)

    def coalitions(self, numbers: Indices) -> Mask:
        count = len(self.players)
        if self.ranks is None:
            return np.asarray(numbers[:, None] >> np.arange(count) & 1, bool)
        orders, sizes = np.divmod(numbers, count + 1)
        return np.asarray(self.ranks[orders] < sizes[:, None])

    def values(self, scores: Floats) -> tuple[Floats, Floats | float]:
        """Return the players' values, and their variances, from the scores of all coalitions."""
        count = len(self.players)
        if self.ranks is None:
            inside = self.coalitions(np.arange(len(self)))
            others = inside.sum(axis=1, keepdims=True) - inside
            shares = np.array([1 / (count * math.comb(count - 1, k)) for k in range(count)])
            return (np.where(inside, 1, -1) * shares[others]).T @ (scores - scores[0]), 0.0
        gains = np.diff(scores.reshape(len(self.ranks), count + 1, -1), axis=1)
        pairs = np.mean(np.split(np.take_along_axis(gains, self.ranks[..., None], 1), 2), axis=0)
        return pairs.mean(axis=0), pairs.var(axis=0) / max(1, len(pairs) - 1)


def sampled_values(
    score: Callable[[Any], Floats], table: Any, players: Players, outputs: int
) -> Floats:
    """Return the values of a table's first row against the others, and their standard errors.

    `score` gives (rows, outputs), and each result has the shape (players, outputs).
    """
    mixer, found = Mixer(table), np.zeros((2, players.count, outputs))
    owners = players.sources[mixer.columns]
    games = list(_games(mixer.differs, owners, is_rough=players.is_rough))
    if not games:
        return found
    scores = np.concatenate([score(mixer.mixed(*batch)) for batch in _batches(games, owners)])
    for game, own in zip(games, np.split(scores, np.cumsum([*map(len, games)])[:-1]), strict=True):
        values, variances = game.values(own)
        found[0, game.players] += values
        found[1, game.players] += variances
    found[1] **= 0.5
    return found / len(mixer.differs)


def _games(differs: Mask, owners: Indices, *, is_rough: bool) -> Iterator[_Game]:
    """Yield a game for each background row that differs from the row.

    The orders are seeded, so a row's values do not depend on which other rows are explained.
    """
    rng, pairs = np.random.default_rng(0), 1 if is_rough else max(2, -(-_PAIRS // len(differs)))
    for other, own in enumerate(differs):
        if not (count := len(players := np.unique(owners[own]))):
            continue
        if (count <= _FEW_PLAYERS and not is_rough) or 2**count <= 4 * pairs * count:
            yield _Game(other, players, None)
        else:
            ranks = rng.permuted(np.tile(np.arange(count), (pairs, 1)), axis=1)
            yield _Game(other, players, np.vstack([ranks, count - 1 - ranks]))


def _batches(games: list[_Game], owners: Indices) -> Iterator[tuple[Indices, Mask]]:
    """Yield all the games' coalitions in order, as background rows and masks of columns."""
    size, others, masks = max(1, _CELLS // len(owners)), list[int](), list[Mask]()
    for game in games:
        # Where a column's source is no player the two rows agree, so any player's choice will do.
        places = np.searchsorted(game.players, owners).clip(max=len(game.players) - 1)
        for first in range(0, len(game), size):
            numbers = np.arange(first, min(first + size, len(game)))
            others += [game.other] * len(numbers)
            masks.append(game.coalitions(numbers)[:, places])
            if len(others) >= size:
                yield np.array(others), np.vstack(masks)
                others, masks = [], []
    if others:
        yield np.array(others), np.vstack(masks)
