"""Matrices reuse memory during a fit, and never while anything still looks at it."""

import numpy as np

from widemargin._runtime import memory


def matrix():
    return memory.aligned_rows(500, 500, np.float64)


def test_memory_is_lent_again_only_when_its_last_view_is_gone():
    with memory.recycling(2**30):
        corner = matrix()[:2, :2].T
        corner[:] = 7
        other = matrix()
        assert not np.shares_memory(corner, other)
        del corner
        assert matrix()[0, 0] == 7
    assert not memory._spare


def test_what_waits_is_within_a_quarter_of_the_budget():
    with memory.recycling(2**24):
        held = [matrix() for _ in range(5)]
        held.clear()
        assert sum(len(spare) for sizes in memory._spare.values() for spare in sizes) == 2**22
