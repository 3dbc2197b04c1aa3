"""The devices on which tests and checks can run the array API back end."""

import shutil
import sys
from contextlib import ExitStack, contextmanager
from importlib import import_module
from unittest import mock

import numpy as np

from checks.devices.emulator import Emulated
from widemargin._runtime import device, gpu

# Each name's library and place. "torch-plain" goes without our CUDA, as if CuPy were absent.
DEVICES = {
    "strict": ("array_api_strict", "device1"),
    "float32": ("array_api_strict", "no_float64"),
    "emulated": ("array_api_strict", "device2"),
    "torch-cpu": ("torch", "cpu"),
    "cupy": ("cupy", None),
    "torch": ("torch", "cuda"),
    "torch-plain": ("torch", "cuda"),
}

_CAN_EMULATE = sys.platform == "linux" and shutil.which("c++")
WITHOUT_A_GPU = ["strict", "float32", *(["emulated"] if _CAN_EMULATE else [])]


@contextmanager
def using(name):
    """Yield the function that copies an array to a device, in the nearest type that it has."""
    library, place = DEVICES[name]
    xp = import_module(library)

    def put(array):
        array = np.array(array, order="K")
        if name == "float32" and array.dtype == np.float64:
            array = array.astype(np.float32)
        if place is None:
            return xp.asarray(array)
        return xp.asarray(array, device=xp.Device(place) if hasattr(xp, "Device") else place)

    with ExitStack() as patches:
        if name == "emulated":
            patches.enter_context(mock.patch.object(gpu, "Device", Emulated))
        if name == "torch-plain":
            patches.enter_context(mock.patch.object(gpu, "_has_cupy", bool))
        if name == "torch-cpu":  # Left to themselves, these tensors take the native path.
            patches.enter_context(mock.patch.object(device, "_is_on_host", _is_no_tensor))
        yield put


def _is_no_tensor(X):
    return not isinstance(X, sys.modules["torch"].Tensor)
