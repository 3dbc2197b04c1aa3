"""Platt's sigmoids, fitted to the scores of rows that were held out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from widemargin._data.ragged import Ragged
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.tasks import Tasks
from widemargin._gram.cached import with_cache
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Solutions
from widemargin._types import Array, Floats, Indices

# As in LIBSVM.
N_FOLDS = 5

# Folds are solved to this tolerance: a sigmoid cannot tell a finer one from it.
_FOLD_TOL = 0.02

# The least slope, per standard deviation of the scores. Where held-out scores say nothing or point
# the wrong way, probabilities are then all but constant and still keep the order of the scores.
_LEAST_SLOPE = 1e-3

# Only a guard against an endless loop, since steps that are halved count too.
_NEWTON_STEPS = 200

# A loss with a smaller gradient than this has no lower value that rounding would show.
_LEVEL = 1e-8

# This far below 0, a sigmoid is the exponential to the last digit.
_TAIL = 40

# Held-out rows of each class that settle a sigmoid, so that large data needs only one refit.
_ENOUGH_HELD_OUT = 5000


def stratified_folds(strata: Array, n_folds: int, rng: np.random.Generator) -> Indices:
    """Return each row's fold. Every stratum is dealt out as evenly as its size allows."""
    shuffled = rng.permutation(len(strata))
    dealt = shuffled[np.argsort(strata[shuffled], kind="stable")]
    folds = np.empty(len(strata), np.intp)
    folds[dealt] = np.arange(len(strata)) % n_folds
    return folds


def for_folds(settings: Settings) -> Settings:
    return replace(settings, tol=max(settings.tol, _FOLD_TOL), purpose="rough")


def held_out_scores(
    formulation: Formulation,
    tasks: Tasks,
    gram: Gram,
    settings: Settings,
    folds: Indices,
    whole: Solutions,
) -> Floats:
    """Score each entry by the fit without its fold, which starts from that on the `whole` task.

    A fold is the same problem with no weight on its rows, so their scores fall out of the gradient.
    A fold that leaves only one class is scored by that class's target.
    """
    cells = N_FOLDS * tasks.subsets.spread(np.arange(len(tasks))) + folds
    counts = np.bincount(2 * cells + (tasks.targets > 0), minlength=2 * N_FOLDS * len(tasks))
    held = counts.reshape(len(tasks), N_FOLDS, 2)
    left = held.sum(axis=1, keepdims=True) > held
    scores: Floats = np.diff(left.astype(float)).ravel()[cells]
    which, fold = np.nonzero(left.all(axis=2) & held.any(axis=2))
    if len(which):
        subsets, entries = tasks.subsets.take(which)
        out = folds[entries] == subsets.spread(fold)
        rest = Tasks(subsets, tasks.targets[entries], tasks.weights[entries] * ~out)
        rough = for_folds(settings)
        gram = with_cache(gram, tasks.rows, settings.budget, N_FOLDS)
        scores[entries[out]] = formulation.solve(rest, gram, rough, whole.take(which)).scores[out]
    return scores


def sigmoids_by_refitting(
    refit: Callable[[Indices], Floats], codes: Indices, weights: Floats, rng: np.random.Generator
) -> Floats:
    """Return the sigmoid of each class against the rest, or of class 1 if there is one score.

    `refit` fits without some of the rows, and returns their scores: (scores, rows).
    """
    folds, parts = stratified_folds(codes, N_FOLDS, rng), []
    for fold in np.unique(folds):
        parts.append(refit(np.flatnonzero(folds == fold)))
        if np.bincount(codes[folds <= fold], minlength=codes.max() + 1).min() >= _ENOUGH_HELD_OUT:
            break
    scores = np.hstack(parts)
    count, size = scores.shape
    held = np.argsort(folds, kind="stable")[:size]
    targets = np.where(np.arange(count)[:, None] + (count == 1) == codes[held], 1.0, -1.0)
    subsets = Ragged.of(np.tile(held, count), [size] * count)
    return fit_sigmoids(Tasks(subsets, targets.ravel(), weights[subsets.values]), scores.ravel())


def fit_sigmoids(tasks: Tasks, scores: Floats) -> Floats:
    """Return each task's slope (above 0) and offset in P(+1) = sigmoid(slope x score + offset).

    They maximise the likelihood of Platt's softened labels, given scores of held-out rows.
    """
    each, (zeros, ones) = tasks.subsets, tasks.side_weights()
    shares = tasks.weights / each.spread(zeros + ones)
    unit = np.minimum(1.0, (zeros + ones) / each.sum(tasks.weights > 0))  # Shares count as rows.
    high, low = (ones / unit + 1) / (ones / unit + 2), 1 / (zeros / unit + 2)
    labels = np.where(tasks.targets > 0, each.spread(high), each.spread(low))
    centre = each.sum(shares * scores)
    z = scores - each.spread(centre)
    spread = np.sqrt(each.sum(shares * z**2))
    spread = np.where(spread > 1e-12 * np.abs(centre), spread, np.maximum(1.0, np.abs(centre)))
    mean = each.sum(shares * labels)
    flat = np.column_stack([np.full(len(each), _LEAST_SLOPE), np.log(mean / (1 - mean))])
    z /= each.spread(spread)
    # Least squares gives the slope of two normal classes, which is most of the way.
    related = each.sum(shares * labels * z)
    slope = related / np.maximum(mean * (1 - mean) - related**2, 0.25 * mean * (1 - mean))
    found = _logistic(each, z, labels, shares, np.column_stack([slope, flat[:, 1]]))
    slope, offset = np.where(found[:, :1] >= _LEAST_SLOPE, found, flat).T
    return np.column_stack([slope / spread, offset - slope * centre / spread])


def fit_softmax(scores: Floats, codes: Indices, weights: Floats, *, with_offsets: bool) -> Floats:
    """Return the sigmoids of scores against the rest, for P = softmax(slope x scores + offsets).

    One score stands for two classes. With more, the sigmoids are taken so far down their tails
    that they are exponentials. The labels are softened as Platt's are.
    """
    from scipy.optimize import minimize

    table = np.vstack([0 * scores, scores]) if len(scores) == 1 else scores
    shares, k = weights / weights.sum(), len(table)
    spread = float(np.sqrt(table.var(axis=0) @ shares)) or 1.0
    z, doubt = (table - table.max(axis=0)) / spread, 2 / (max(weights.sum(), len(weights)) + 4)
    own, other = 1 - doubt, doubt / (k - 1)
    # The labels count only through these sums, by class and of the scores.
    totals = other + (own - other) * np.bincount(codes, shares, k)
    total = shares @ (other * z.sum(axis=0) + (own - other) * z[codes, np.arange(len(codes))])
    # An offset bends the loss in proportion to its class's share, which these units make up for.
    units = with_offsets / np.sqrt(totals)

    def loss(point: Floats) -> tuple[float, Floats]:
        offsets = units * point[1:]
        odds = point[0] * z
        odds += offsets[:, None]
        odds -= (highest := odds.max(axis=0))
        sums = np.exp(np.maximum(odds, -_TAIL, out=odds), out=odds).sum(axis=0)
        by_slope = np.einsum("kn,kn->n", odds, z) @ (shares / sums) - total
        value = shares @ (highest + np.log(sums)) - point[0] * total - offsets @ totals
        return value, np.r_[by_slope, units * (odds @ (shares / sums) - totals)]

    bounds, precise = [(_LEAST_SLOPE, None), *[(None, None)] * k], {"ftol": 0, "gtol": _LEVEL}
    point = minimize(loss, np.r_[1, np.zeros(k)], jac=True, bounds=bounds, options=precise).x
    slope, offsets = point[0] / spread, units * point[1:]
    if len(scores) == 1:
        return np.array([[slope, offsets[1] - offsets[0]]])
    highest = (slope * scores + offsets[:, None]).max()
    return np.column_stack([np.full(k, slope), offsets - highest - _TAIL])


def _logistic(each: Ragged, z: Floats, labels: Floats, shares: Floats, start: Floats) -> Floats:
    """Newton's method with step halving, on all the tasks that have not yet converged."""
    points, steps, losses = start.copy(), np.zeros(start.shape), np.full(len(each), np.inf)
    live = np.arange(len(each))
    for _ in range(_NEWTON_STEPS):
        trial = points[live] - steps[live]
        loss, step, gain = _newton_step(each, z, labels, shares, trial)
        better = loss <= losses[live]
        points[live[better]], losses[live[better]] = trial[better], loss[better]
        steps[live] = np.where(better[:, None], step, steps[live] / 2)
        going = np.where(better, gain > 1e-13 * loss, np.abs(steps[live]).max(axis=1) > 1e-12)
        if not going.any():
            break
        if not going.all():
            (each, entries), live = each.take(going), live[going]
            z, labels, shares = z[entries], labels[entries], shares[entries]
    return points


def _newton_step(
    each: Ragged, z: Floats, labels: Floats, shares: Floats, points: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the loss at some points, the step to subtract, and twice the gain that it promises."""
    logits = each.spread(points[:, 0]) * z + each.spread(points[:, 1])
    likelier = 1 / (1 + np.exp(-np.abs(logits)))
    loss = each.sum(shares * (np.maximum(logits, 0) - np.log(likelier) - labels * logits))
    error = shares * (np.copysign(likelier - 0.5, logits) + 0.5 - labels)
    bend = shares * likelier * (1 - likelier)
    by_slope, by_offset = each.sum(error * z), each.sum(error)
    a, b, c = each.sum(bend * z * z) + 1e-14, each.sum(bend * z), each.sum(bend) + 1e-14
    step = np.column_stack([c * by_slope - b * by_offset, a * by_offset - b * by_slope])
    step /= np.maximum(a * c - b * b, 1e-28)[:, None]
    return loss, step, step[:, 0] * by_slope + step[:, 1] * by_offset
