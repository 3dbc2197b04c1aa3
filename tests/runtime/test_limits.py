"""Limits on threads and memory hold from the first fit, wherever they were set."""

import os
import subprocess
import sys
import threading

import pytest

from widemargin._runtime import blas, machine, threads


@pytest.mark.parametrize(
    "script",
    [
        "import widemargin, threadpoolctl; threadpoolctl.threadpool_limits(1)",
        "from widemargin import io; import threadpoolctl as t; t.threadpool_limits(1)",
        "import os; os.environ['OMP_NUM_THREADS'] = '1'; import widemargin; os.environ.clear()",
    ],
)
def test_a_limit_holds_before_any_estimator_is_named(script):
    script += "; from widemargin._runtime import threads; print(threads.current())"
    env = {**os.environ, "OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env).strip() == b"1"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 1", "a/memory.max": "4096"}),
        *(
            (
                "5:cpuset:/\n4:cpu,cpuacct:/a/b\n3:memory:/a/b\n0::/",
                {
                    f"cpu/{level}/cpu.cfs_quota_us": "150000",
                    f"cpu/{level}/cpu.cfs_period_us": "100000",
                    f"memory/{level}/memory.limit_in_bytes": "4096",
                    "cpu/other/cpu.cfs_quota_us": "1",
                    "cpu/other/cpu.cfs_period_us": "100000",
                },
            )
            for level in (".", "a", "a/b")
        ),
    ],
)
def test_a_containers_limit_may_be_on_any_ancestor(membership, files, tmp_path, monkeypatch):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    assert machine._core_quota.__wrapped__() == 1.5
    assert machine._installed_memory.__wrapped__() == 4096


def test_apples_blas_is_held_in_every_thread_and_then_let_go(monkeypatch):
    class Accelerate(threading.local):
        setting = 0

        def BLASGetThreading(self):
            return self.setting

        def BLASSetThreading(self, setting):
            self.setting = setting

    library, both = Accelerate(), threading.Barrier(2)
    monkeypatch.setattr(blas, "_accelerate", lambda: library)
    with threads.limit(2), blas.single_threaded():
        seen = threads.map_jobs(lambda _: (both.wait(30), library.setting)[1], [0, 1], both.abort)
    assert seen == [1, 1] and library.setting == 0
