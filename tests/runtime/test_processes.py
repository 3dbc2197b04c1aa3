"""Threads, forks, signals and the choice of instructions."""

import os
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import widemargin as wm
from tests.kernel_oracle import data_for
from widemargin import _native
from widemargin._runtime import threads

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

PRELUDE = """
import os, numpy as np, widemargin as wm
rng = np.random.default_rng(0)
X, y = rng.normal(size=(2000, 4)), rng.integers(2, size=2000)
"""


def run(code, **env):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=120
    )


@posix
def test_a_forked_child_fits_on_threads():
    done = run(
        PRELUDE
        + """
fit = lambda: wm.SVC(n_threads=2).fit(X, y).dual_coef_.tobytes()
first = fit()
if os.fork() == 0:
    os._exit(7 if fit() == first else 1)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    )
    assert done.stdout.strip() == "7", done.stderr


@posix
@pytest.mark.parametrize("classes", [2, 4])
def test_ctrl_c_ends_a_fit_that_would_run_for_hours(classes):
    code = f"""{PRELUDE}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
class Announce:
    def write(self, text): print("running", flush=True)
    flush = isatty = lambda self: False
import sys; sys.stderr = Announce()
try:
    wm.SVC(C=1e9, verbose=True).fit(rng.normal(size=(200000, 4)), np.arange(200000) % {classes})
except KeyboardInterrupt:
    sys.exit(42)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=60) == 42
        finally:
            child.kill()


def test_the_environment_chooses_instructions_and_threads():
    code = "from widemargin._runtime import *; from widemargin._runtime import threads as t;"
    code += "print(INSTRUCTION_SET, t.current())"
    for name in _native.instruction_sets():
        assert run(code, WIDEMARGIN_ISA=name, OMP_NUM_THREADS="1").stdout.split() == [name, "1"]
    assert "choose one of: baseline" in run(code, WIDEMARGIN_ISA="mmx").stderr


def test_threadpoolctl_limits_the_pool():
    before = threads.current()
    with threadpoolctl.threadpool_limits(1):
        assert threads.current() == 1
    assert threads.current() == before


def test_concurrent_fits_give_the_same_bits():
    X, y = data_for("SVC", 1500, classes=3)

    def fit(_):
        return wm.SVC(n_threads=2).fit(X, y).dual_coef_.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fit, range(8))) == {fit(0)}


def test_prediction_never_holds_rows_by_support_vectors():
    model = wm.SVC().fit(*data_for("SVC", 3000, gap=0.1))
    rows = np.random.default_rng(0).normal(size=(30_000, 3))
    tracemalloc.start()
    model.predict(rows), model.decision_function(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * len(model.support_) / 10
