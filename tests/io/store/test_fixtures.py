"""Files written by earlier versions open, and predict what they did then."""

import io
import pickle

import numpy as np
import pytest
from sklearn.base import clone

import widemargin as wm
from tests.io.store import zoo
from widemargin._estimators.base import Estimator
from widemargin.io._store import checks

PUBLIC = {"widemargin": wm, "widemargin.io": wm.io, "widemargin.kernels": wm.kernels}
HOLD_CODE = {"BasisRegressor", "Custom", "Embedded"}


class Recording(pickle.Unpickler):
    def __init__(self, content):
        super().__init__(io.BytesIO(content))
        self.ours = set()

    def find_class(self, module, name):
        if module.startswith("widemargin"):
            self.ours.add((module, name))
        return super().find_class(module, name)


def classes_in(content):
    reader = Recording(content)
    reader.load()
    return reader.ours


@pytest.mark.parametrize("suffix", ["wm", "pickle"])
@pytest.mark.parametrize("name", zoo.RECIPES)
def test_a_version_1_file_predicts_as_it_did(name, suffix):
    path = zoo.FIXTURES / f"{name}.{suffix}"
    model = wm.load(path) if suffix == "wm" else pickle.loads(path.read_bytes())
    found = zoo.outputs(model, zoo.data(zoo.RECIPES[name][0])[0])
    with np.load(path.with_suffix(".npz")) as expected:
        assert list(expected)
        for method in expected:
            np.testing.assert_allclose(found[method], expected[method], rtol=1e-9, atol=1e-9)


def test_pickles_name_only_public_classes_and_every_class_has_a_fixture():
    kept = set().union(*(classes_in(path.read_bytes()) for path in zoo.FIXTURES.glob("*.pickle")))
    fresh = set().union(*(classes_in(pickle.dumps(zoo.fitted(name)[0])) for name in zoo.RECIPES))
    assert all(module in PUBLIC and name in PUBLIC[module].__all__ for module, name in kept | fresh)
    for path, package in PUBLIC.items():
        for name in set(package.__all__) - HOLD_CODE - {"Kernel"}:
            kind = getattr(package, name)
            if isinstance(kind, type) and issubclass(kind, Estimator | wm.kernels.Kernel):
                assert (path, name) in kept
            if isinstance(kind, type) and issubclass(kind, Estimator):
                assert checks._fitted.dispatch(kind) is not checks._fitted.dispatch(object)


@pytest.mark.parametrize(
    "model",
    [
        wm.BasisRegressor([np.sin]),
        wm.SVR(kernel=np.inner),
        wm.SVR(kernel=wm.kernels.Embedded(np.sin)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_pickles_that_hold_functions_name_only_public_classes(model):
    X, _, y = zoo.data("dense")
    content = pickle.dumps(model := clone(model).fit(X, y))
    assert all(name in PUBLIC[module].__all__ for module, name in classes_in(content))
    zoo.assert_same_bits(model, pickle.loads(content), X)
