"""Files written by earlier versions open, and predict what they did then."""

import io
import json
import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import widemargin as wm
from tests.io.store import commands, zoo
from widemargin._estimators import versions
from widemargin._estimators.base import Estimator
from widemargin.io._store import checks, decoding

# Their pickles hold scikit-learn's Pipeline, which warns of every change of version.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

PUBLIC = {"widemargin": wm, "widemargin.io": wm.io, "widemargin.kernels": wm.kernels}
FOLDERS = sorted(zoo.FIXTURES.parent.glob("version*"))
MODELS = [
    path
    for folder in FOLDERS
    for name in zoo.EVERY_NAME
    for path in (folder / f"{name}.wm", folder / f"{name}.pickle")
    if path.exists()
]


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


def opened(path):
    return wm.load(path) if path.suffix == ".wm" else pickle.loads(path.read_bytes())


def document(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("model.json").decode()


def names_in(value, place=""):
    """Return the path of every name that a pickle of the value holds, and of its parts."""
    if isinstance(value, list | tuple):
        return {name for item in value for name in names_in(item, place)}
    if isinstance(value, dict):
        parts = value.items()
    elif hasattr(value, "steps"):
        parts = [("steps", value.steps), ("meta", getattr(value, "widemargin_meta_", None))]
    elif type(value).__module__.startswith("widemargin"):
        parts = (value.__reduce_ex__(5)[2] or {}).items()
    else:
        parts = []
    return {place}.union(*(names_in(part, f"{place}.{name}") for name, part in parts))


def stored_names(model):
    """Arguments do not count, since a new one takes its default."""
    return {name for name in names_in(model) if ".params." not in name}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_model_predicts_and_shows_what_it_did(path):
    model, (fresh, X) = opened(path), zoo.fitted(path.stem)
    found = zoo.record(model, X)
    with np.load(path.with_suffix(".npz")) as expected:
        assert list(expected)
        for name, values in expected.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(found[name], values, rtol=1e-9, atol=1e-9)
            else:
                np.testing.assert_array_equal(found[name], values)
    assert set(vars(model)) == set(vars(fresh))


@pytest.mark.parametrize(
    "data",
    [folder / name for folder in FOLDERS for name in commands.JOBS if (folder / name).exists()],
    ids=lambda data: f"{data.parent.name}/{data.name}",
)
def test_a_model_of_the_command_answers_as_it_did(data):
    model = data.with_suffix(".wm")
    texts = commands.run("predict", model, data), data.with_suffix(".answers").read_text()
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(text)) for text in texts), rtol=1e-6)
    assert "Model:" in commands.run("inspect", model)
    assert json.loads(commands.run("inspect", model, "--json"))["rows"] == 24
    commands.run("verify", model, data)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_every_kind_of_value_keeps_its_meaning(folder):
    assert repr(wm.load(folder / "values.wm").values) == repr(zoo.VALUES)
    tags = set(re.findall(r'{"(\w+)":', document(zoo.FIXTURES / "values.wm")))
    assert tags >= set(decoding._BUILDERS) - {"random_state"}
    assert wm.load(folder / "values.wm").rng.randint(1000) == 684


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_pickled_diagnosis_and_an_unfitted_model_still_work(folder):
    diagnosis, unfitted = pickle.loads((folder / "others.pickle").read_bytes())
    fresh, _ = zoo.others()
    assert set(vars(diagnosis)) == set(vars(fresh))
    assert diagnosis.role.tolist() == fresh.role.tolist()
    X, y, _ = zoo.data("dense")
    zoo.assert_same_bits(unfitted.fit(X, y), zoo.others()[1].fit(X, y), X)


def test_pickled_importances_still_open():
    """The pickle is from the first release, and names a private path."""
    found = pickle.loads(zoo.FIXTURES.with_name("importances.pickle").read_bytes())
    np.testing.assert_allclose(found, [1.0, 0.0], atol=1e-12)


@pytest.mark.parametrize("name", zoo.EVERY_NAME)
def test_what_is_stored_changes_only_with_the_version(name):
    """If this fails, see widemargin._estimators.versions."""
    stored = opened(zoo.FIXTURES / f"{name}.pickle")
    assert stored_names(zoo.fitted(name)[0]) == stored_names(stored)


def test_what_the_command_stores_changes_only_with_the_version(tmp_path):
    _, fresh = commands.train("command-table.csv", tmp_path)
    assert stored_names(wm.load(fresh)) == stored_names(wm.load(zoo.FIXTURES / fresh.name))


def test_pickles_name_only_public_classes_and_every_class_has_a_fixture():
    kept = set().union(*(classes_in(path.read_bytes()) for path in zoo.FIXTURES.glob("*.pickle")))
    fresh = classes_in(pickle.dumps([zoo.others(), *map(zoo.fitted, zoo.EVERY_NAME)]))
    assert all(module in PUBLIC and name in PUBLIC[module].__all__ for module, name in kept | fresh)
    in_files = "".join(map(document, zoo.FIXTURES.glob("*.wm")))
    for path, package in PUBLIC.items():
        for name in set(package.__all__) - {"Kernel"}:
            kind = getattr(package, name)
            if not (isinstance(kind, type) and issubclass(kind, Estimator | wm.kernels.Kernel)):
                continue
            assert (path, name) in kept
            if name not in ("BasisRegressor", "Custom", "Embedded"):
                assert f'"{path}.{name}"' in in_files
                has_checks = checks._fitted.dispatch(kind) is not checks._fitted.dispatch(object)
                assert has_checks == issubclass(kind, Estimator)


@pytest.mark.parametrize("suffix", ["wm", "pickle"])
def test_an_older_state_goes_through_each_upgrade_once(suffix, monkeypatch):
    def step(digit):
        def upgrade(kind, state):
            note = state["other"].get("note", kind.__name__) + digit
            return state | {"other": {"note": note}}

        return upgrade

    present = versions.STATE_VERSION
    monkeypatch.setattr(versions, "STATE_VERSION", present + 2)
    monkeypatch.setattr(versions, "UPGRADES", {present: step("1"), present + 1: step("2")})
    search = opened(zoo.FIXTURES / f"svr-cv.{suffix}")
    assert (search.note, search.best_estimator_.note) == ("SVRCV12", "SVR12")


def test_a_newer_pickle_asks_for_an_upgrade(monkeypatch):
    monkeypatch.setattr(versions, "STATE_VERSION", versions.STATE_VERSION - 1)
    with pytest.raises(ValueError, match=r"SVC was stored in format .* Upgrade widemargin"):
        opened(zoo.FIXTURES / "svc.pickle")
