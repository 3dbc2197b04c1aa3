"""Sums and matrices of a square Gram that compute k(a, b) and k(b, a) only once."""

import numpy as np

from widemargin import _native
from widemargin._gram.gram import Gram, slices
from widemargin._runtime import threads
from widemargin._types import Array, Floats, Indices

# Shared values must be stored before they are summed, which pays only when they cost this much,
# and for at least this many rows.
_LEAST_COST = 100
_FEWEST_ROWS = 256

# The most targets and sources in one stored block.
_WIDEST, _TALLEST = 512, 1024

# A matrix is computed in about eight bands. Each packs its targets anew, which a lower one does
# not repay.
_LOWEST_BAND = 256


def apply_symmetric(gram: Gram, targets: Indices, sources: Indices, coefficients: Floats) -> Floats:
    """Return what `Gram.apply` does in float64, for distinct targets and distinct sources."""
    if gram.cost < _LEAST_COST or gram.working_set_size or len(targets) < _FEWEST_ROWS:
        return gram.apply(targets, sources, coefficients)
    both, as_target, as_source = np.intersect1d(targets, sources, True, return_indices=True)
    if len(both) < _FEWEST_ROWS:
        return gram.apply(targets, sources, coefficients)
    other_targets = np.delete(np.arange(len(targets)), as_target)
    out = gram.apply(targets, np.delete(sources, as_source), np.delete(coefficients, as_source))
    out[other_targets] += gram.apply(targets[other_targets], both, coefficients[as_source])
    out[as_target] += _among(gram, both, coefficients[as_source])
    return out


def fill_symmetric(gram: Gram, rows: Indices, out: Array) -> None:
    """Do what `Gram.fill(rows, rows, out)` does."""
    band = min(_TALLEST, max(_LOWEST_BAND, gram.batch, 64 * (len(rows) // 512)))
    for part in slices(len(rows), band):
        gram.fill(rows[part], rows[part.start :], out[part, part.start :])
    _native.mirror(out, band, threads.current())


def _among(gram: Gram, rows: Indices, coefficients: Floats) -> Floats:
    out = np.zeros(len(rows))
    for part in slices(len(rows), min(_WIDEST, 64 * max(2, len(rows) // 400))):
        out[part] += gram.apply(rows[part], rows[part], coefficients[part])
        earlier = np.arange(part.start)
        for some in (earlier[piece] for piece in slices(len(earlier), _TALLEST)):
            block = gram.block(rows[some], rows[part])
            every = np.arange(len(some))
            _native.combine(block, every, coefficients[some], None, out[part], threads.current())
            out[some] += np.einsum("st,t->s", block, coefficients[part])
    return out
