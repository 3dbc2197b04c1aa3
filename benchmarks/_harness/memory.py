"""Peak memory of the present process. Only Linux can restart the count after the data is loaded."""

import ctypes
import gc
from pathlib import Path

import scipy.sparse as sp

MEGABYTE = 1 << 20


def watch():
    """Return a function that gives the megabytes by which memory has since peaked, or None."""
    gc.collect()
    try:
        # Pages freed while loading would otherwise be reused without being counted.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except (OSError, AttributeError):
        return lambda: None
    before = _status("VmRSS")
    return lambda: _status("VmHWM") - before


def megabytes(X):
    arrays = (X.data, X.indices, X.indptr) if sp.issparse(X) else (X,)
    return sum(array.nbytes for array in arrays) / MEGABYTE


def _status(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
