"""A bad file is refused with its cause, and native code never sees it."""

import io
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import widemargin as wm
from tests.io.store import zoo
from tests.io.store.damage import File, first, predicts
from widemargin import _native
from widemargin._formats.packing import FormatError
from widemargin.io._store import archive


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bad.wm"


@pytest.fixture
def no_native_code(monkeypatch):
    for name in ("dense_matrix", "sparse_matrix"):
        monkeypatch.setattr(_native, name, lambda *_: pytest.fail("native code saw the file"))


def boxed(value):
    """An array of one value compares equal to that value."""
    return {"objects": [[1], [value]]}


HALF = {"scalar": ["<f2", 3.0]}
CHANGES = [
    ("svc", "version", lambda _: 99, "SVC in format 99.*upgrade"),
    ("svc", "format", lambda _: "other", "does not describe a widemargin model"),
    ("svc", "model", lambda _: 3, "no fitted model"),
    ("svc", "object", lambda old: ["os.system", old[1]], "'os.system', which"),
    ("svc", "object", lambda old: ["widemargin.save", old[1]], "'widemargin.save', which"),
    ("svc", "other", lambda _: {"dict": {"predict": 1}}, "predict would replace a method"),
    ("svc", "params", lambda _: {"dict": {"speed": 1}}, "argument 'speed'.*upgrade"),
    ("svc", "classes_", lambda old: old[:2], "3 classes, not 2"),
    ("svc", "classes_", np.zeros_like, "distinct classes"),
    ("svc", "counts", first(99), "do not fit each other"),
    ("svc", "support", first(24), "support_ is out of range"),
    ("svc", "coefficients", first(np.nan), "dual_coef_ holds NaN"),
    ("svc", "coefficients", np.float16, "dual_coef_ has the type float16"),
    ("svc", "sigmoids", first(np.inf), "probA_ holds NaN or infinity"),
    ("svc", "vectors", first(np.inf), "vectors holds NaN or infinity"),
    ("svc", "vectors", lambda old: old[:, :2], r"instead of \(any, 3\)"),
    ("svc", "vectors", lambda old: old.astype(object), "values of type object"),
    ("svc", "coef0", lambda _: {"array": 0}, "is missing or used twice"),
    ("svc", "n_features_in_", lambda _: 2**40, "not a number of columns"),
    ("svc", "n_threads", lambda _: 0, "'n_threads' parameter"),
    ("svc", "n_threads", lambda _: 2**31, "threads up to 65536"),
    ("svc", "gamma", lambda _: "scale", "gamma is not a number"),
    ("svc", "gamma", lambda _: 10**400, "gamma is too large for a float"),
    ("svc-sparse", "coef0", lambda _: -(10**400), "too large"),
    ("svc", "shape_fit_", lambda _: {"range": [0, 10**15, 1]}, "a range has over"),
    ("svc", "status", lambda _: "fine", "certificate is malformed"),
    ("svc-sparse", "degree", lambda _: 2**31, "degree is above the limit"),
    ("mercer", "csr_matrix", lambda old: [[24, HALF], *old[1:]], "matrix has 3.0 columns"),
    ("svc-precomputed", "n_features_in_", lambda _: 5, "a column for each training row"),
    ("svc-precomputed", "vectors", lambda _: HALF, "damaged"),
    ("auto-svc", "transform", lambda _: "", "set_output"),
    ("svc-words", "k", lambda _: 10**9, "k is above the limit of 10,000"),
    ("svc-words", "vectors", lambda old: [1, *old[1:]], "Spectrum needs strings"),
    ("nu-svr", "columns", lambda _: [0, 3], "columns are impossible"),
    ("svr", "gamma", lambda old: old[:2], r"gamma has the shape \(2,\)"),
    ("svc", "y", lambda old: old[1:], "y has the shape"),
    ("svc-stream", "rows", lambda old: old[1:], "y has the shape"),
    ("svc-stream", "weights", first(np.nan), "weights holds NaN"),
    ("svc-stream", "asked", lambda _: 3, "kernel of its stream"),
    ("svdd", "radius_", lambda _: "wide", "radius_"),
    ("linear-svc", "coef_", lambda old: old[:2], "coef_ has the shape"),
    ("linear-svc", "probB_", lambda old: old[:1], "probB_ has the shape"),
    ("linear-svr", "intercept_", first(np.nan), "intercept_ holds NaN"),
    ("polynomial", "powers_", first(10**9), "powers_ is out of range"),
    ("mercer", "landmark_coef_", lambda old: old[1:], "landmark_coef_ has the shape"),
    ("nystrom-svc", "classes_", lambda old: old[1:], "landmark_coef_ has the shape"),
    ("nystrom-svr", "landmarks_", lambda old: old[:, 1:], "vectors has the shape"),
    ("svc-cv", "best_index_", lambda _: 2, "best_index_ is out of range"),
    ("svc-cv", "classes_", lambda old: old + 1, "differ in classes_"),
    ("svr-cv", "best_estimator_", lambda _: None, "best_estimator_ is not its model"),
    ("encoder-notes", "word", first(1e308), "idf of .* is out of range"),
    ("auto-svc", "range", lambda old: [{"decimal": "1"}, old[1]], "an end of the range"),
    ("encoder", "spread", lambda _: 0.0, "spread of 'tall'"),
    ("encoder", "source", lambda _: 3, "column is out of range"),
    ("pipeline", "steps", lambda old: [{"tuple": ["off", boxed(None)]}, *old], "not a model"),
    ("svc", "status", boxed, "certificate is malformed"),
    ("encoder", "kind", boxed, "of an unknown kind"),
    ("encoder", "name", boxed, "has two names"),
    ("pipeline", "categories", lambda old: old[1:], "source_columns_"),
]


@pytest.mark.parametrize(
    ("name", "key", "change", "message"), CHANGES, ids=[f"{c[0]}-{c[1]}" for c in CHANGES]
)
def test_an_inconsistent_file_names_its_fault(name, key, change, message, path, no_native_code):
    with pytest.raises(FormatError, match=rf"bad\.wm .*({message})"):
        wm.load(File(name).change(key, change).write(path))


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        (2, first(3), "columns of a sparse matrix is out of range"),
        (2, first(-1), "out of range"),
        (2, np.zeros_like, "columns of a sparse matrix are out of order"),
        (3, first(1), "rows of a sparse matrix are out of order"),
        (3, lambda old: old * 2, "out of range"),
    ],
)
def test_sparse_indices_are_checked(part, change, message, path, no_native_code):
    file = File("svc-sparse")
    [parts] = [node[key] for node, key in file.places() if key == "csr_matrix"]
    file.change_array(f"arrays/{parts[part]['array']}.npy", change)
    with pytest.raises(FormatError, match=message):
        wm.load(file.write(path))


def test_a_newer_file_asks_for_an_upgrade(path):
    file = File("svc")
    file.document.update(version=99, model="anything")
    with pytest.raises(FormatError, match=r"is in format 99.*Upgrade widemargin"):
        wm.load(file.write(path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "is not a widemargin model"),
        (b"svm_type c_svc\n", "read_libsvm_model"),
        (pickle.dumps([]), "looks like a pickle"),
        ((zoo.FIXTURES / "svc.npz").read_bytes(), "zip without model.json"),
    ],
    ids=range(5),
)
def test_other_files_are_recognised(content, message, path):
    path.write_bytes(content)
    with pytest.raises(FormatError, match=message):
        wm.load(path)


def test_a_file_that_was_zipped_again_loads(path):
    loaded = wm.load(File("svc").write(path, zipfile.ZIP_DEFLATED))
    zoo.assert_same_bits(loaded, wm.load(zoo.FIXTURES / "svc.wm"), zoo.data("dense")[0])


def test_truncation_is_always_noticed(path):
    content = (zoo.FIXTURES / "svc.wm").read_bytes()
    for length in [*range(2, len(content), 97), len(content) - 1]:
        path.write_bytes(content[:length])
        with pytest.raises(FormatError, match="cut short"):
            wm.load(path)


def test_a_changed_byte_is_noticed_or_has_no_effect(path):
    original, X = wm.load(zoo.FIXTURES / "svc.wm"), zoo.data("dense")[0]
    content, rng, refused = (zoo.FIXTURES / "svc.wm").read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(len(content), size=400):
        changed = bytearray(content)
        changed[place] ^= 1 << rng.integers(8)
        path.write_bytes(changed)
        try:
            zoo.assert_same_bits(wm.load(path), original, X)
        except FormatError:
            refused += 1
    assert refused > 200


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", zoo.RECIPES)
def test_a_mutated_file_is_refused_or_works(name, path):
    X, rng, refused = zoo.data(zoo.RECIPES[name][0])[0], np.random.default_rng(0), 0
    for _ in range(40):
        (file := File(name)).mutate(rng.integers)
        try:
            model = wm.load(file.write(path))
        except FormatError:
            refused += 1
            continue
        predicts(model, X)
    assert refused > 15


def test_zeros_are_not_mistaken_for_a_bomb(path):
    model = wm.load(zoo.FIXTURES / "polynomial.wm")
    model.note = np.zeros(1 << 21)
    wm.save(model, path)
    assert path.stat().st_size < 1 << 20
    assert len(wm.load(path).note) == 1 << 21


def test_the_limit_on_text_holds_both_ways(path, monkeypatch):
    model = wm.load(zoo.FIXTURES / "svc.wm")
    monkeypatch.setattr(archive, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(FormatError, match="above the limit of 100"):
        wm.load(zoo.FIXTURES / "svc.wm")
    with pytest.raises(ValueError, match="takes 100"):
        wm.save(model, path)


UNDER_A_CAP = """
import resource, sys
import widemargin
widemargin.load(sys.argv[1])
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (16 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[2:]:
    try:
        widemargin.load(path)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set through /proc")
def test_oversized_files_are_refused_under_a_cap_on_memory(tmp_path):
    bomb, boast, deep = File("svc"), File("svc"), tmp_path / "deep"
    bomb.members["arrays/0.npy"] = bytes(1 << 24)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    boast.members["arrays/0.npy"] = buffer.getvalue()
    with zipfile.ZipFile(deep, "w") as target:
        target.writestr("model.json", "[" * 100_000)
    large = wm.load(zoo.FIXTURES / "svc.wm")
    large.note = np.zeros(1 << 22)
    wm.save(large, tmp_path / "large")
    files = {
        bomb.write(tmp_path / "bomb", zipfile.ZIP_DEFLATED): "above the limit",
        boast.write(tmp_path / "boast"): "does not match its size",
        deep: "is damaged",
        tmp_path / "large": "needs more memory",
    }
    command = [sys.executable, "-c", UNDER_A_CAP, zoo.FIXTURES / "svc.wm", *files]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, message in zip(lines, files.values(), strict=True):
        assert message in line
