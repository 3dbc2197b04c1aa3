"""The machine and the versions, which every table states."""

import platform
from importlib import metadata
from pathlib import Path

import widemargin
from widemargin._runtime.machine import usable_cores, usable_memory


def machine():
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    names = [line.partition(":")[2].strip() for line in text.splitlines() if "model name" in line]
    processor = names[0] if names else platform.processor() or platform.machine()
    vectors = " with AVX-512" if "avx512f" in text else " with AVX2" if "avx2" in text else ""
    return f"{usable_cores()} cores of {processor}{vectors}, {usable_memory() / 2**30:.0f} GB"


def version(distribution):
    ours = distribution == "widemargin"
    return f"{distribution} {widemargin.__version__ if ours else metadata.version(distribution)}"
