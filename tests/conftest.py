import pytest

from widemargin import _native, _runtime


@pytest.fixture(params=_native.instruction_sets())
def instruction_set(request):
    _native.use_instruction_set(request.param)
    yield request.param
    _native.use_instruction_set(_runtime.INSTRUCTION_SET)
