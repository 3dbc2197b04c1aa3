"""Model files that are damaged on the inside, for the tests and for the fuzzer."""

import contextlib
import copy
import io
import json
import zipfile

import numpy as np
from sklearn.exceptions import NotFittedError

from tests.io.store import zoo


def first(value):
    def change(array):
        array.flat[0] = value
        return array

    return change


VALUES = [
    *(None, True, 0, -1, 1, 2, 2**31, 10**400, 0.5, 1e308, 5e-324, "", "scale", "precomputed"),
    *([], [0], ["a"], [[0]], {}, {"dict": {}}, {"tuple": []}, {"float": "nan"}, {"float": "inf"}),
    *({"slice": [0, 9, 0]}, {"range": [0, 3, 1]}, {"set": [1]}, {"scalar": ["<f2", 1.5]}),
    *({"objects": [[1, 1], [None]]}, {"decimal": "1"}, {"bytes": "00"}, {"date": "2024-01-31"}),
]
ARRAY_CHANGES = [
    *(lambda a: a[1:], lambda a: a[..., 1:], lambda a: a[:0], lambda a: a[None], lambda a: a.T),
    *(lambda a: a[::-1], lambda a: np.r_[a, a], np.negative, np.zeros_like, np.bool_, np.int8),
    *(np.uint64, np.float32, lambda a: a.astype(str), np.asfortranarray, np.sum),
    *map(first, (-1, 0, 10**9, 1e308, np.nan)),
]


class File:
    """A fixture taken apart, to be altered and put together with valid checksums."""

    def __init__(self, name):
        with zipfile.ZipFile(zoo.FIXTURES / f"{name}.wm") as source:
            self.members = {member: source.read(member) for member in source.namelist()}
        self.document = json.loads(self.members.pop("model.json"))

    def places(self, node=None, skip=None):
        """Yield (container, key) for every value in the document."""
        node = self.document if node is None else node
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list) and key != skip:
                yield from self.places(node[key], skip)

    def change(self, key, function):
        """Alter the last value under a key; an array if it is one. A stream's `asked` is inert."""
        node = [node for node, found in self.places(skip="asked") if found == key][-1]
        if isinstance(node[key], dict) and "array" in node[key]:
            self.change_array(f"arrays/{node[key]['array']}.npy", function)
        else:
            node[key] = function(node[key])
        return self

    def change_array(self, member, function):
        np.save(buffer := io.BytesIO(), function(np.load(io.BytesIO(self.members[member]))))
        self.members[member] = buffer.getvalue()

    def write(self, path, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path, "w", compression) as target:
            for member, content in {
                "model.json": json.dumps(self.document),
                **self.members,
            }.items():
                target.writestr(member, content)
        return path

    def mutate(self, choose):
        """Make one change. `choose(n)` returns a number below n."""

        def pick(items):
            return items[choose(len(items))]

        way = choose(8)
        if way < 3 and self.members:
            unfit = (TypeError, ValueError, IndexError, OverflowError)
            with contextlib.suppress(*unfit), np.errstate(all="ignore"):
                self.change_array(pick(list(self.members)), pick(ARRAY_CHANGES))
            return
        places = list(self.places())
        node, key = pick(places)
        if way == 3:
            del node[key]
        elif way == 4:
            other, other_key = pick(places)
            node[key] = copy.deepcopy(other[other_key])
        else:
            node[key] = copy.deepcopy(pick(VALUES))


def predicts(model, X):
    """Tell whether a model answers for each row. It may only refuse X with a reason."""
    try:
        with np.errstate(all="ignore"):  # NumPy rightly warns of a coefficient of 1e308.
            results = zoo.outputs(model, X)
    except NotFittedError:
        return False
    except ValueError as error:
        if any(word in str(error) for word in ("overflow", "feature", "column")):
            return False
        raise
    assert all(len(result) == np.shape(X)[0] for result in results.values())
    return True
