"""How fast a fit on wide dense rows gets its float32 kernel values, beside a matrix product."""

import os
from unittest import mock

import numpy as np

import widemargin as wm
from benchmarks._harness import OURS
from benchmarks._harness.tables import Figure, table
from benchmarks.breakdown import Clock
from widemargin import _native

TITLE = "Kernel values of wide rows"
LIMIT = None

ROWS, SOURCES = 15_000, 2048
WIDTHS = (128, 384, 784, 2000)
NAMES = {"avx512": "AVX-512", "avx2": "AVX2"}
METHOD = (
    f"An RBF fit of {ROWS:,} generated rows on all cores. Its rate counts two operations for "
    "each column of each float32 kernel value, though its time also includes the exponentials and "
    f"sums. BLAS multiplies {SOURCES:,} of the same rows by all of them, in float32, into an "
    "array that is already allocated."
)


def run(bench):
    sets = [name for name in NAMES if name in _native.instruction_sets()]
    rows = []
    for name in sets or ["baseline"]:
        for width in (width for width in WIDTHS if bench.wants(str(width))):
            with mock.patch.dict(os.environ, WIDEMARGIN_ISA=name):
                figures = bench.run(f"{width} columns | {name}", OURS, rates, width)
            ours, blas = (2e-9 * width * figures[key] for key in ("in a fit", "by BLAS"))
            rows.append([NAMES.get(name, name), width, *map(Figure, (ours, blas, ours / blas))])
    header = ["Instructions", "Columns", "In a fit (GFLOP/s)", "BLAS (GFLOP/s)", "Share of BLAS"]
    return f"{METHOD}\n\n{table(header, rows)}"


def rates(recorder, width):
    """Note the values a second, each at the best of three."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, width))
    y = X[:, :20].sum(axis=1) + rng.normal(size=ROWS) > 0
    recorder.note(**{"in a fit": max(rate_in_a_fit(X, y) for _ in range(3))})
    single, out, clocks = X.astype(np.float32), np.ones((SOURCES, ROWS), np.float32), []
    for _ in range(3):
        clocks.append(Clock())
        clocks[-1].timed("product", np.matmul)(single[:SOURCES], single.T, out)
    recorder.note(**{"by BLAS": out.size / min(clock.totals["product"] for clock in clocks)})


def rate_in_a_fit(X, y):
    from widemargin._gram.tiled import TiledGram

    def in_single(method, dtype_of):
        timed = clock.timed("single", method, lambda _, a, b, *rest: len(a) * len(b))
        return lambda *given: (timed if dtype_of(given) == np.float32 else method)(*given)

    clock = Clock()
    fill = in_single(TiledGram.fill, lambda given: given[3].dtype)
    apply = in_single(TiledGram.apply, lambda given: given[4] if given[4:] else np.float64)
    with mock.patch.multiple(TiledGram, fill=fill, apply=apply):
        wm.SVC(C=10).fit(X, y)
    return clock.totals["values"] / clock.totals["single"]
