from pathlib import Path

import pytest

from widemargin import _native

CPUINFO = Path("/proc/cpuinfo")


@pytest.mark.skipif(not CPUINFO.exists(), reason="Only Linux lists the processor's features")
def test_the_instruction_sets_are_those_that_the_system_reports():
    features = set(CPUINFO.read_text().split())
    needs = {
        "baseline": set(),
        "avx2": {"avx2", "fma"},
        "avx512": {"avx2", "fma", "avx512f", "avx512dq", "avx512bw", "avx512vl"},
    }
    assert _native.instruction_sets() == [name for name in needs if needs[name] <= features]
