"""Working-set selection: which variables the next round solves for."""

import numpy as np

from widemargin._gram.gram import Gram
from widemargin._runtime.properties import cached_property
from widemargin._solvers.smo.state import State
from widemargin._types import Floats, Indices, Precision

# Variables per working set: enough to repay a round's fixed cost, and few enough for the rows of
# its matrix that SMO uses to stay in the second-level cache.
WORKING_SET_SIZE = 768

# A problem up to this size is one working set.
WHOLE_SIZE = 1280

# So is one up to this size, whose matrix takes 64 MB in float32, if this share of it is free.
LARGEST_SIZE, FREE_SHARE = 4096, 0.2

# The largest working set of the active-set method, and its room for variables that are not free.
ACTIVE_SET_SIZE, VIOLATORS = 2048, 512

# The share of a working set that may go to the last working set's free variables.
KEPT_SHARE = 0.5

# The worst violators resemble each other, so that a few moves settle them all. This share of the
# remaining room goes to violators from everywhere.
SPREAD_SHARE = 0.5

# Places beside a neighbourhood for the worst violators, which it can trade against.
OUTSIDERS = 8

# A neighbourhood is worth a working set if its 16th member's squared distance is at most this
# share of its last one's. With many columns all distances are alike, and it is not.
CLOSE_RANK, CLOSE_SHARE = 16, 0.68

# So is one that holds this share of the kernel values of its centre with the unsettled variables.
HELD_SHARE = 0.8

# A region is a larger neighbourhood that holds that share, and is solved by rounds of its own. It
# has a sixteenth of the variables, within these sizes, and leaves this share to outside violators.
SMALLEST_REGION, LARGEST_REGION, REGION_OUTSIDERS = 4096, 8192, 0.1

# Neighbourhoods are given up once this many more have been refused than taken.
REFUSALS = 4


class Neighbourhood:
    """The `members` of the unsettled variables that are nearest to the worst violator.

    What makes K ill-conditioned is rows that lie close together. Solved together, they do not undo
    each other's moves from round to round.
    """

    def __init__(
        self,
        state: State,
        gram: Gram,
        diagonal: Floats,
        kkt_slack: Floats,
        size: int,
        dtype: Precision,
    ) -> None:
        unsettled, worst = np.flatnonzero(kkt_slack <= 0), int(kkt_slack.argmin())
        self._centre, self._rows = state.rows[worst : worst + 1], state.rows[unsettled]
        self._products = gram.block(self._centre, self._rows, dtype)[0]
        # Their order is that of the distances, whose rounding would hide small products.
        self._own, ranks = float(diagonal[self._centre[0] % len(diagonal)]), -2 * self._products
        if len(diagonal) > 1:
            ranks = ranks + (diagonal[self._rows] - self._own)
        self._nearest = np.argpartition(ranks, size := min(size, len(ranks) - 1))[:size]
        self._ranks, self.members = ranks[self._nearest], unsettled[self._nearest]

    def is_close(self) -> bool:
        """Tell whether some members are much nearer to the centre than the rest."""
        distances = np.sort(self._ranks)[[CLOSE_RANK, -1]].astype(np.float64) + 2 * self._own
        return bool(distances[0] <= CLOSE_SHARE * distances[1])

    def is_apart(self) -> bool:
        """Tell whether the centre has little to do with any other variables."""
        sizes = np.abs(self._products) * (self._rows != self._centre)
        return bool(sizes[self._nearest].sum() > HELD_SHARE * sizes.sum())


class Selector:
    """Chooses the working sets of one problem.

    Attributes
    ----------
    local : bool
        Whether the last working set was a neighbourhood.
    """

    def __init__(self, gram: Gram) -> None:
        self._gram = gram
        self.working_set_size = gram.working_set_size or WORKING_SET_SIZE
        self.whole_size = gram.working_set_size or WHOLE_SIZE
        self.local = False
        self._credit = 0 if gram.remote else REFUSALS
        self._round, self._region_credit = 0, REFUSALS

    def prefers_all(self, state: State, dtype: Precision) -> bool:
        """Tell whether to try one working set of all variables, though they are more than usual.

        Many free variables take many rounds, each of which costs a good part of the whole matrix.
        Unless they lie close together, few steps on that matrix settle them.
        """
        if self._gram.working_set_size or len(state) <= WORKING_SET_SIZE:
            return False
        if self._gram.stored_square(state.rows, dtype) is not None:
            return True
        apart = self._credit < REFUSALS and WHOLE_SIZE < len(state) <= LARGEST_SIZE
        return apart and state.n_free >= FREE_SHARE * len(state)

    def region(self, state: State, dtype: Precision) -> Indices | None:
        """Return variables to solve by rounds of their own, if that pays.

        A free variable moves many times, and all the others then hear only of its net move. That
        pays where the Gram says so, or where very many are free and each has few near it.
        """
        size, self.local = self._gram.region_size, False
        if size and len(state) <= size:
            return np.arange(len(state))
        many = state.n_free >= SMALLEST_REGION and (size or len(state) >= 4 * SMALLEST_REGION)
        if not (size or (many and self._region_credit)):
            return None
        size = min(max(len(state) // 16, SMALLEST_REGION), size or LARGEST_REGION)
        middles = state.middles()
        kkt_slack = state.kkt_slack(middles, middles)
        if many and self._region_credit:
            near = self._neighbourhood(state, kkt_slack, int((1 - REGION_OUTSIDERS) * size), dtype)
            self.local = near.is_apart()
            self._region_credit += 1 if self.local else -1
            if self.local:
                return state.most_violating(size, near.members, state.violation)
        if not self._gram.region_size:
            return None
        return self._mixed(state, np.flatnonzero(state.free), kkt_slack, size)

    def for_active_set(self, state: State, last: Indices, dtype: Precision) -> Indices:
        """Return all the free variables and the worst violators, if they fit."""
        free = np.flatnonzero(state.free)
        if len(state) <= self.whole_size or len(free) + VIOLATORS > ACTIVE_SET_SIZE:
            return self.for_smo(state, last, dtype)
        self.local = False
        return state.most_violating(len(free) + VIOLATORS, free, 100 * state.violation)

    def for_smo(self, state: State, last: Indices, dtype: Precision) -> Indices:
        """Return the worst violators and their runners-up, with others to trade against."""
        self.local = False
        if len(state) <= self.whole_size:
            return np.arange(len(state))
        middles = state.middles()
        rows, kkt_slack = state.rows, state.kkt_slack(middles, middles)
        self._gram.anticipate(lambda: rows[np.argsort(kkt_slack)])
        size = self.working_set_size
        if self._credit and state.n_free > size:
            near = self._neighbourhood(state, kkt_slack, size - OUTSIDERS, dtype)
            self.local = near.is_close() or near.is_apart()
            self._credit += 1 if self.local else -1
            if self.local:
                return state.most_violating(size, near.members, state.violation)
        return self._mixed(state, last[state.free[last]], kkt_slack, size)

    def _mixed(self, state: State, free: Indices, kkt_slack: Floats, size: int) -> Indices:
        """Return the worst violators, with some `free` variables and violators from everywhere."""
        self._round += 1
        kept = self._thinned(free, KEPT_SHARE * size)
        bounded = np.flatnonzero((kkt_slack < 0) & ~state.free)
        spread = self._thinned(bounded, SPREAD_SHARE * (size - len(kept)))
        return state.most_violating(size, np.concatenate([kept, spread]), state.violation)

    def _neighbourhood(
        self, state: State, kkt_slack: Floats, size: int, dtype: Precision
    ) -> Neighbourhood:
        return Neighbourhood(state, self._gram, self._diagonal, kkt_slack, size, dtype)

    @cached_property
    def _diagonal(self) -> Floats:
        """k(x, x) for each row, or a single value if it is the same for all."""
        diagonal = self._gram.diagonal()
        return diagonal[:1] if (diagonal == diagonal[0]).all() else diagonal

    def _thinned(self, variables: Indices, room: float) -> Indices:
        """Return as many as there is room for, evenly spaced, and others in each round."""
        count = int(room)
        if len(variables) <= count:
            return variables
        places = np.arange(count) * len(variables) // count + 7919 * self._round
        return variables[places % len(variables)]
