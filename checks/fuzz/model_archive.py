"""The zip around a model, changed byte by byte: it loads, or is refused with our own error.

The checksums stop most changes to its contents, which `model_file` makes instead.
"""

from checks.fuzz.scratch import scratch_file
from widemargin import LinearSVR, load, save
from widemargin._formats.packing import FormatError


def seeds() -> list[bytes]:
    save(LinearSVR().fit([[0.0], [1.0], [3.0]], [0.0, 1.0, 2.0]), scratch_file())
    return [scratch_file().read_bytes()]


def check(data: bytes) -> bool:
    scratch_file().write_bytes(data)
    try:
        model = load(scratch_file())
    except FormatError:
        return False
    assert model.predict([[2.0]]).shape == (1,)
    return True
