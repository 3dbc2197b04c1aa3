"""Clarabel's answer to an objective. Only its point is used, never the value that it reports."""

import clarabel
import numpy as np
import scipy.sparse as sp
from scipy.linalg import qr, solve_triangular

from checks.sweep.kernels import LONG
from checks.sweep.objectives import ROOT_2

# A price of slack, in units of the optimum, beyond which a row is as good as a hard constraint.
_DEAR, _ROOM = 1e5, 1e-9


def rival(objective, space, free_intercept, size):
    """Return the function that clarabel finds, or None. `size` is the optimum's, very roughly."""
    features, function = space.features()
    n, width = features.shape
    floors, mixes = objective.floors, objective.mixes
    tube = mixes.shape[1:] == (2, 1)
    middle = np.median((floors / mixes[:, :, 0]).mean(axis=1)) if tube and free_intercept else 0
    floors, start = floors - middle * mixes[:, :, 0], 0
    if objective.is_ball:  # It moves with the rows, so their mean can be the origin.
        mean = objective.costs @ features / objective.costs.sum()
        floors = floors - (2 * features @ mean - mean @ mean)[:, None]
        features, start = features - mean, ROOT_2 * mean[:, None]
    unit = float(np.abs(floors).mean()) or (1.0 if tube else size / float(abs(objective.price)))

    # A change of variables under which scores / unit and penalty / size are both of order 1.
    table = np.column_stack([features, np.ones((n, int(free_intercept)))])
    penalised = np.eye(width, table.shape[1]) / (size if space.l1 else np.sqrt(size))
    stacked = np.vstack([table.astype(float) / unit / np.sqrt(n), penalised])
    basis = np.zeros((0, 0))
    if stacked.size:
        basis = solve_triangular(qr(stacked, mode="economic")[1], np.eye(table.shape[1]))
    scores, weights = (table @ basis / unit).astype(float), penalised @ basis

    worth = unit**objective.power / size
    found = _solve(objective, scores, weights, floors.astype(float) / unit, worth, space.l1)
    if not np.isfinite(found).all():
        return None
    solution = basis.astype(LONG) @ found.T
    return function(start + solution[:width]).plus(solution[width:].sum(axis=0) + middle)


def _solve(objective, scores, weights, floors, worth, l1):
    """The variables are those of each function, the level, the slacks and, for L1, abs(w)."""
    n, sides, k = objective.mixes.shape
    count, hard = k * scores.shape[1], objective.costs is None
    n_slacks, n_sizes, n_levels = 0 if hard else n, len(weights) * l1, abs(objective.lift)
    first_slack = count + n_levels
    total = first_slack + n_slacks + n_sizes

    # Each block says: block @ variables >= floor.
    mixed = (objective.mixes[..., None] * scores[:, None, None]).reshape(n * sides, count)
    dense = np.column_stack([mixed, np.full((n * sides, n_levels), -objective.lift)])
    row, column = np.nonzero(dense)
    blocks = [(row, column, dense[row, column])]
    height = n * sides
    if not hard:
        own = np.arange(height)
        blocks.append((own, first_slack + own // sides, np.ones(height)))
        # Slacks are not negative, and nor is the level of a tube or of a positive definite kernel,
        # or that of a ball, which holds the mean of the rows.
        bounded = np.arange(count, first_slack + n)
        blocks.append((height + bounded - count, bounded, np.ones(len(bounded))))
        height += len(bounded)
    if l1:
        between = np.zeros((n_sizes, n))
        dense = np.block([[sign * weights, between, np.eye(n_sizes)] for sign in (1, -1)])
        row, column = np.nonzero(dense)
        blocks.append((height + row, column, dense[row, column]))
        height += len(dense)
    row, column, value = map(np.concatenate, zip(*blocks, strict=True))
    limits = np.append(floors, np.zeros(height - floors.size))

    linear, diagonal = np.zeros(total), np.zeros(total)
    linear[first_slack + n_slacks :] = 1
    if not hard:
        linear[count:first_slack] = worth * objective.price
        prices = objective.costs * worth
        # A dear row is left a little room, since clarabel meets constraints only to its tolerance.
        limits[: floors.size] += np.repeat(_ROOM * (prices > _DEAR), sides)
        prices = prices if objective.lift else np.minimum(prices, _DEAR**objective.power)
        if objective.power == 2:
            diagonal[first_slack : first_slack + n] = 2 * prices
        else:
            linear[first_slack : first_slack + n] = prices
    square = np.zeros((count, count)) if l1 else np.kron(np.eye(k), weights.T @ weights)
    i, j = np.triu_indices(count)
    rest = np.arange(count, total)
    entries = np.append(square[i, j], diagonal[count:]), (np.append(i, rest), np.append(j, rest))

    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.max_iter = False, 1, 60
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    result = clarabel.DefaultSolver(
        sp.csc_matrix(entries, (total, total)),
        linear,
        sp.csc_matrix((-value, (row, column)), (height, total)),
        -limits,
        [clarabel.NonnegativeConeT(height)],
        settings,
    ).solve()
    return np.reshape(result.x[:count], (k, -1))
