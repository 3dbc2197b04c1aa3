"""The cores and memory that this process may use, container limits included."""

import math
import os
import sys
from functools import cache
from pathlib import Path

_CGROUP, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

# For systems that do not say how much memory they have.
_ASSUMED_MEMORY = 4 << 30


def usable_cores() -> int:
    """Return the number of cores left by the process's affinity and its container's quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, math.ceil(min(cores, _core_quota())))


def usable_memory() -> int:
    """Return the bytes that the machine, its container and the process's limits all allow."""
    return int(min(_installed_memory(), room_under_limits()))


def room_under_limits() -> float:
    """Return the bytes that `ulimit -v` and `-d` still allow. They count untouched memory too."""
    room = math.inf
    if sys.platform == "linux":
        import resource

        for kind, field in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                pages = _numbers(Path("/proc/self/statm"))
                room = min(room, limit - (pages[field] * resource.getpagesize() if pages else 0))
    return max(0, room)


@cache
def _installed_memory() -> int:
    limits = [_numbers(folder / "memory.max") for folder in _control_groups("")]
    limits += [_numbers(folder / "memory.limit_in_bytes") for folder in _control_groups("memory")]
    return min([_physical_memory(), *(limit[0] for limit in limits if limit)])


def _physical_memory() -> int:
    if sys.platform == "win32":
        import ctypes

        # Eight words, of which the first holds their size. Virtual machines answer this call too.
        status = (ctypes.c_uint64 * 8)(64)
        return status[1] if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else _ASSUMED_MEMORY
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (ValueError, OSError):
        return _ASSUMED_MEMORY


@cache
def _core_quota() -> float:
    quotas = [_numbers(folder / "cpu.max") for folder in _control_groups("")]
    for folder in _control_groups("cpu"):
        quotas.append(_numbers(folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"))
    return min((q[0] / q[1] for q in quotas if len(q) == 2), default=math.inf)


def _control_groups(controller: str) -> list[Path]:
    """Return the process's control group and those above it, any of which may hold the limit.

    Version 1 has a tree for each controller, and version 2 has one, under the empty name.
    """
    entries = (line.split(":", 2) for line in _text(_MEMBERSHIP).splitlines())
    own = next((path for _, names, path in entries if controller in names.split(",")), "")
    group = Path(own.lstrip("/"))
    return [_CGROUP / controller / folder for folder in (group, *group.parents)]


def _numbers(*files: Path) -> list[int]:
    """Return the numbers in some files. "max" and -1, which mean no limit, are left out."""
    return [int(word) for file in files for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
