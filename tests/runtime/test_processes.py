"""The choice of instructions and threads, and the memory of a prediction."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import threadpoolctl

import widemargin as wm
from tests.kernel_oracle import data_for
from widemargin import _native
from widemargin._runtime import threads


def run(code, **env):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=120
    )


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


def test_prediction_never_holds_rows_by_support_vectors():
    model = wm.SVC().fit(*data_for("SVC", 3000, gap=0.1))
    rows = np.random.default_rng(0).normal(size=(30_000, 3))
    tracemalloc.start()
    model.predict(rows), model.decision_function(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * len(model.support_) / 10
