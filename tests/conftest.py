import os

import numpy as np
import pytest

from checks import devices
from widemargin import _native, _runtime
from widemargin._data import NumericRows
from widemargin._data.device import DeviceRows
from widemargin._gram.device.gram import DeviceCombined
from widemargin._gram.device.tiles import DeviceTile
from widemargin._runtime.gpu import device_of
from widemargin.kernels import Kernel

# On a desktop, matplotlib would open a window for each figure.
os.environ["MPLBACKEND"] = "Agg"


def pytest_addoption(parser):
    names = ", ".join(devices.DEVICES)
    parser.addoption("--devices", default=",".join(devices.WITHOUT_A_GPU), help=f"any of {names}")


def pytest_generate_tests(metafunc):
    names = metafunc.config.getoption("devices").split(",")
    chosen = [pytest.param(name, marks=pytest.mark.device) for name in names]
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", chosen)
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", [*_native.instruction_sets(), *chosen], indirect=True)


@pytest.fixture(params=_native.instruction_sets())
def instruction_set(request):
    _native.use_instruction_set(request.param)
    yield request.param
    _native.use_instruction_set(_runtime.INSTRUCTION_SET)


@pytest.fixture
def put(device):
    """The function that copies an array to each device in turn."""
    with devices.using(device) as put:
        yield put


@pytest.fixture
def backend(request, monkeypatch):
    """Each instruction set, and then each device, to which the rows of every Gram are moved."""
    if request.param not in devices.DEVICES:
        _native.use_instruction_set(request.param)
        yield request.param
        _native.use_instruction_set(_runtime.INSTRUCTION_SET)
        return

    def moving(method):
        def moved(self, rows):
            local = isinstance(rows, NumericRows) and rows.local
            return method(self, DeviceRows.moved(rows, place) if local else rows)

        return moved

    with devices.using(request.param) as put:
        place = device_of(put(np.zeros(1)))
        for owner, name in (Kernel, "_gram"), (DeviceTile, "against"), (DeviceCombined, "against"):
            monkeypatch.setattr(owner, name, moving(getattr(owner, name)))
        yield request.param
