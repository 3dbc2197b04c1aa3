"""A device that runs our CUDA source on the CPU, so that it is tested without a GPU."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from widemargin._runtime.device import Device

_PRELUDE = Path(__file__).with_name("emulator.hpp")
_ENTRY = (
    '\nextern "C" void launch(int x, int y, int n, void** values) { grid(run, x, y, n, values); }'
)


class Emulated(Device):
    """Its arrays are those of array-api-strict."""

    runs_cuda = True

    def launch(self, source, grid, threads, *arguments):
        cells = [np.array(x if isinstance(x, np.generic) else _address(x)) for x in arguments]
        values = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        _compiled(source).launch(*grid, threads, values)


def _address(array):
    held = np.from_dlpack(array)
    assert held.flags.c_contiguous
    return np.uintp(held.ctypes.data)


@cache
def _compiled(source):
    with tempfile.TemporaryDirectory() as folder:
        options = ["-std=c++17", "-O1", "-shared", "-fPIC", "-include", _PRELUDE, "-xc++", "-"]
        command = ["c++", *options, "-o", library := f"{folder}/program.so"]
        subprocess.run(command, input=source + _ENTRY, text=True, check=True)
        return ctypes.CDLL(library)
