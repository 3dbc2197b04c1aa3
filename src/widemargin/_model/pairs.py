"""One against one: the order of class pairs, and what their scores add up to."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from widemargin._data.ragged import Ragged
from widemargin._gram.gram import slices
from widemargin._types import Array, Floats, Indices, Mask

# Kernel values held at a time.
_BLOCK_VALUES = 1 << 20

# A class that wins all its pairs is nearly always found within so many tries.
_MOST_TRIES = 12

# A smaller lead could be rounding, where the margin is 1.
_CLEAR = 1e-6

# Beyond so many classes, scoring every pair is the main cost of a prediction.
MANY_CLASSES = 200


@lru_cache(maxsize=8)
def class_pairs(n_classes: int) -> tuple[Indices, Indices]:
    """Return the earlier and later class of the pairs (0, 1), (0, 2), ..., (1, 2), ..."""
    earlier, later = np.triu_indices(n_classes, 1)
    return earlier, later


def pairs_of_classes(n_classes: int) -> Indices:
    """Return, at [c, r], the pair of class c with the r-th of the other classes."""
    earlier, later = class_pairs(n_classes)
    table = np.empty((n_classes, n_classes - 1), np.intp)
    table[earlier, later - 1] = table[later, earlier] = np.arange(len(earlier))
    return table


def own_sums(
    values: Callable[[Indices, Indices], Floats], table: Floats, members: Ragged
) -> Floats:
    """Score each row in the pairs of its own class only, from one kernel value per support vector.

    `table` has at [r, row] the row's coefficient against the r-th other class. The result has the
    sum of coefficients x `values(sources, targets)` in that pair at the same place.
    """
    sums, codes = np.zeros(table.shape), members.spread(np.arange(len(members)))
    for code in range(len(members)):
        own = members.values[members.span(code)]
        if not len(sources := own[table[:, own].any(axis=0)]):
            continue
        coefficients = table[:, sources]
        for part in slices(len(codes), _BLOCK_VALUES // len(sources)):
            rows, rivals = members.values[part], codes[part]
            block, inside = values(sources, rows), rivals == code
            sums[:, rows[inside]] += coefficients @ block[:, inside]
            against = coefficients[np.maximum(rivals - (rivals >= code), 0)]
            place = np.maximum(code - (code >= rivals), 0), rows
            sums[place] += np.einsum("ts,st->t", against, block) * ~inside
    return sums


def sums_of_class(values: Floats, table: Floats, counts: Indices, code: int) -> Floats:
    """Score rows in the pairs of one class only, in one pass over the vectors: (rows, k - 1).

    `values` are the kernel's, (rows, vectors), and `table` is as in `own_sums`.
    """
    owners = np.arange(k := len(counts)).repeat(counts)
    against = table[np.minimum(code - (code > owners), k - 2), np.arange(len(owners))]
    sums = np.array([np.bincount(owners, row * against, k) for row in values])
    own = np.flatnonzero(owners == code)
    return np.asarray(np.delete(sums, code, axis=1) + values[:, own] @ table[:, own].T)


def condorcet_winners(scores: Callable[[int, Indices], Floats], n_rows: int) -> Indices:
    """Return the class that wins all its pairs, and so the vote, or -1 where none is found.

    `scores` gives those of some rows in the pairs of a class. One that loses any gives way to its
    strongest rival.
    """
    candidates, found = np.zeros(n_rows, np.intp), np.full(n_rows, -1)
    for _ in range(_MOST_TRIES):
        for code in np.unique(candidates[found < 0]).tolist():
            if len(rows := np.flatnonzero((candidates == code) & (found < 0))):
                leads = scores(code, rows)
                leads[:, code:] *= -1
                found[rows[leads.min(axis=1) > _CLEAR]] = code
                candidates[rows] = (rivals := leads.argmin(axis=1)) + (rivals >= code)
    return found


def tally(for_earlier: Array, for_later: Array, n_classes: int) -> Array:
    """Add up what each pair gives to its two classes: (pairs, rows) to (classes, rows)."""
    if for_later.dtype == bool:  # Small integers: a search counts hundreds of millions of votes.
        for_earlier, for_later = for_earlier.view(np.uint8), for_later.view(np.uint8)
    kind = np.promote_types(for_later.dtype, np.min_scalar_type(n_classes))
    totals, first = np.zeros((n_classes, for_later.shape[1]), kind), 0
    for earlier in range(n_classes - 1):
        own = slice(first, first := first + n_classes - 1 - earlier)
        totals[earlier] += for_earlier[own].sum(axis=0, dtype=kind)
        totals[earlier + 1 :] += for_later[own]
    return totals


def votes(scores: Floats, n_classes: int) -> Floats:
    """Return each class's wins. A score of zero counts for the later class, as in LIBSVM."""
    wins = scores >= 0
    return tally(~wins, wins, n_classes)


def ranked_votes(scores: Floats, n_classes: int) -> Floats:
    """Return the votes, with ties broken by the summed scores, squashed to below a third.

    Here a score of zero counts for the earlier class, as in scikit-learn.
    """
    summed, wins = tally(-scores, scores, n_classes), scores > 0
    return tally(~wins, wins, n_classes) + summed / (3 * (np.abs(summed) + 1))  # type: ignore[no-any-return]


def sure_winners(scores: Floats, bound: Floats, n_classes: int) -> tuple[Indices, Mask]:
    """Return the winners by vote, and whether each stands if every score is off by `bound`."""
    later, earlier = scores > bound, scores < -bound
    least, most = tally(earlier, later, n_classes), tally(~later, ~earlier, n_classes)
    winners, columns = least.argmax(axis=0), np.arange(scores.shape[1])
    most[winners, columns] = 0
    return winners, least[winners, columns] > most.max(axis=0)
