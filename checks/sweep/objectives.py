"""One form for every primal objective, written from the definitions."""

from dataclasses import dataclass

import numpy as np

from checks.sweep.kernels import LONG

# A ball's function has the weights ROOT_2 x centre, so that its penalty is |centre|^2.
ROOT_2 = np.sqrt(LONG(2))


@dataclass(frozen=True)
class Objective:
    """penalty(f) + price level + sum_i costs[i] max(0, max_r excess[i, r]) ** power.

    Here excess[i, r] = floors[i, r] + lift level - mixes[i, r] @ f(x_i). The level is the rho or
    epsilon of a nu formulation, and the others have no lift. Without costs, no excess may be
    positive: that is the hard margin.
    """

    floors: np.ndarray
    mixes: np.ndarray
    costs: np.ndarray | None
    power: int = 1
    lift: int = 0
    nu: float = 0.0
    floor_bound: float | np.ndarray = 1.0
    is_ball: bool = False

    @property
    def price(self):
        return -self.lift * self.nu * self.costs.astype(LONG).sum()

    def value(self, f, level=None, shift=0.0):
        """Return the objective, moved by its whole rounding bound at a roundoff of `shift`.

        A negative shift gives the least that it could be. Without a level, the best is taken.
        """
        doubt = (np.abs(self.mixes) * f.score_bounds[:, None]).sum(2) + self.floor_bound
        excess = (self.floors - (self.mixes * f.scores[:, None]).sum(2) + shift * doubt).max(1)
        penalty = f.penalty + shift * f.penalty_bound
        if self.costs is None:  # Dividing f by its least margin makes it feasible.
            least = 1 - excess.max()
            return penalty / least**2 if least > 0 else LONG(np.inf)
        if level is None:
            level = self._best_level(excess) if self.lift else 0
        loss = self.costs @ np.maximum(excess + self.lift * level, 0) ** self.power
        size = abs(penalty) + abs(self.price * level) + loss
        return penalty + self.price * level + loss + shift * (len(excess) + 3) * size

    def _best_level(self, excess):
        """It leaves a share nu of the costs with a positive excess."""
        order = np.argsort(-excess)
        totals = np.cumsum(self.costs[order], dtype=LONG)
        last = min(np.searchsorted(totals, self.nu * totals[-1]), len(order) - 1)
        return -self.lift * excess[order[last]]


def margin(signs, costs, power=1):
    return Objective(np.ones((len(signs), 1)), signs[:, None, None], costs, power)


def nu_margin(signs, weights, nu):
    return Objective(np.zeros((len(signs), 1)), signs[:, None, None], weights, 1, 1, nu, 0.0)


def tube(y, costs, epsilon, power=1, nu=0.0):
    sides = np.array([1.0, -1.0])
    floors, mixes = y.astype(LONG)[:, None] * sides - epsilon, np.tile(sides, (len(y), 1))
    # Three subtractions, of a middle target, of epsilon and of the score, each up to this size.
    bound = 3 * (2 * np.abs(y).max() + epsilon)
    return Objective(floors, mixes[:, :, None], costs, power, -bool(nu), nu, bound)


def pinball(y, costs, epsilon, quantile):
    even, slopes = tube(y, costs, epsilon), np.array([quantile, 1 - LONG(quantile)])
    floors, mixes = even.floors * slopes, even.mixes * slopes[:, None]
    return Objective(floors, mixes, costs, floor_bound=even.floor_bound * slopes)


def squares(y, costs):
    return tube(y, costs / 2, 0, power=2)


def ball(diagonal, bounds, weights, nu):
    """The level is R^2 - |centre|^2, which makes d^2 - R^2 linear in the centre."""
    costs, mixes = weights / weights.sum(dtype=LONG) / nu, np.full((len(weights), 1, 1), ROOT_2)
    return Objective(diagonal[:, None], mixes, costs, 1, -1, nu, bounds[:, None], is_ball=True)


def crammer_singer(codes, costs, n_classes):
    unit = np.eye(n_classes)
    others = (codes[:, None] + np.arange(1, n_classes)) % n_classes
    return Objective(np.ones(others.shape), unit[codes][:, None] - unit[others], costs)
