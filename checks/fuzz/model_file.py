"""Our model files: one that loads predicts, and predicts the same once saved again.

Checksums would hide any change of bytes, so an input is a script: its first byte chooses a stored
model, and the rest choose the changes to make inside the archive.
"""

import numpy as np

from checks.fuzz.scratch import scratch_file
from tests.io.store import damage, zoo
from widemargin import load, save
from widemargin._formats.packing import FormatError

# With more, hardly a file would load.
MOST_CHANGES = 4


def seeds() -> list[bytes]:
    rng = np.random.default_rng(0)
    return [bytes([model]) + rng.bytes(8) for model in range(len(zoo.RECIPES))]


def check(data: bytes) -> bool:
    script = iter(data)
    name = list(zoo.RECIPES)[next(script, 0) % len(zoo.RECIPES)]
    file = damage.File(name)

    def choose(count: int) -> int:
        return (next(script, 0) + 256 * next(script, 0)) % count

    for _ in range(min(MOST_CHANGES, 1 + len(data) // 16)):
        file.mutate(choose)
    try:
        model = load(file.write(scratch_file()))
    except FormatError:
        return False
    repr(model)
    X = zoo.data(zoo.RECIPES[name][0])[0]
    if damage.predicts(model, X):
        save(model, scratch_file())
        with np.errstate(all="ignore"):
            zoo.assert_same_bits(model, load(scratch_file()), X)
    return True
