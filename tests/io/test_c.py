"""Exported models are compiled, run and compared with Python. Many share one program."""

import shutil
import subprocess
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import compose, decomposition, feature_selection, impute, preprocessing, svm
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline

import widemargin as wm
from tests.io.store import zoo
from widemargin import kernels as k
from widemargin._data import dense

COMPILERS = [name for name in ("cc", "clang") if shutil.which(name)]
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
NAN = np.nan

# For each model in turn, it answers for some rows of its input. The arrays have their exact
# sizes, so that the address sanitizer sees any step past them.
HARNESS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void filler(const double *, double *);
struct model {
    long inputs, scores, classes;
    double (*predict)(const double *);
    filler *score, *probabilities;
    double (*category)(int, const char *);
    const char *const *names, *const *labels;
};

static void print_filled(filler *fill, const double *x, long count) {
    double *out = malloc(count * sizeof *out);
    fill(x, out);
    for (long j = 0; j < count; j++) printf(" %.17g", out[j]);
    free(out);
}

static void print_texts(const char *const *texts, long count) {
    for (long j = 0; texts && j < count; j++) {
        printf(" t");
        for (const char *c = texts[j]; *c; c++) printf("%02x", (unsigned char)*c);
    }
    puts("");
}

/* A cell is a number, "null", or "t" and a category in hexadecimal. */
static double read_cell(const struct model *m, int column) {
    static char cell[20000];
    if (scanf("%19999s", cell) != 1) exit(2);
    if (!strcmp(cell, "null")) return m->category(column, NULL);
    if (*cell != 't') return strtod(cell, NULL);
    size_t size = strlen(cell) / 2;
    char *text = calloc(size + 1, 1);
    for (size_t n = 0; n < size; n++) {
        char digits[] = {cell[2 * n + 1], cell[2 * n + 2], 0};
        text[n] = (char)strtol(digits, NULL, 16);
    }
    double code = m->category(column, text);
    free(text);
    return code;
}

static void answer(const struct model *m) {
    int rows;
    double *x = malloc(m->inputs * sizeof *x);
    print_texts(m->names, m->inputs);
    print_texts(m->labels, m->classes);
    if (scanf("%d", &rows) != 1) exit(2);
    while (rows--) {
        for (int j = 0; j < m->inputs; j++) x[j] = read_cell(m, j);
        printf("%.17g", m->predict(x));
        print_filled(m->score, x, m->scores);
        if (m->probabilities) print_filled(m->probabilities, x, m->classes);
        puts("");
    }
    free(x);
}

INCLUDES

int main(void) {
    static const struct model models[] = {MODELS};
    for (size_t n = 0; n < sizeof models / sizeof *models; n++) answer(models + n);
    return 0;
}
"""


@dataclass
class Case:
    """C is given the `cells`, which by default are those of X, and then the `refused` rows."""

    model: Any
    X: Any
    cells: Any = None
    refused: Any = ()

    def rows(self):
        if self.cells is not None:
            return [*self.cells, *self.refused]
        table = self.X.to_numpy(object) if isinstance(self.X, pd.DataFrame) else dense(self.X)
        return [
            *([cell for value in row for cell in spread(value)] for row in table),
            *self.refused,
        ]

    def expected(self):
        model, X = self.model, self.X
        found = [model.predict(X)]
        if is_classifier(model):
            found = [[model.classes_.tolist().index(label) for label in found[0].tolist()]]
        found.append(getattr(model, "decision_function", model.predict)(X))
        found += [model.predict_proba(X)] if hasattr(model, "predict_proba") else []
        table = np.column_stack(found)
        return np.r_[table, np.full((len(self.refused), table.shape[1]), NAN)]


def spread(value):
    if isinstance(value, pd.Timestamp):
        return [value.timestamp() / 86400]
    return value if isinstance(value, list) else [NAN if value is pd.NaT else value]


def spelled(cell):
    if isinstance(cell, str):
        return "t" + cell.encode().hex()
    return "null" if cell is None else repr(float(cell))


def from_zoo(name):
    model, X = zoo.fitted(name)
    return Case(model, X if isinstance(X, pd.DataFrame) else 0.9 * dense(X) + 0.01)


def blobs(model, classes=3, width=4, scale=1.0, offset=0.0, kept=1.0, form=np.asarray):
    """Some of the rows to predict are training rows, which lie at the corner of a kernel."""
    rng = np.random.default_rng(classes)
    labels = np.arange(size := max(60, 4 * classes)) % classes
    X = rng.normal(size=(size, width)) + rng.normal(size=(classes, width))[labels]
    y = np.sin(X).sum(axis=1) if is_regressor(model) else labels
    X = (scale * X + offset) * (rng.random(X.shape) < kept)
    return Case(clone(model).fit(form(X[:-15]), y[:-15]), X[-20:])


WHOLE = np.random.default_rng(0).integers(-2, 3, (40, 3)).astype(float)
EDGES = np.array([[0, 0, 0], [1, 1, 1], [9, -9, 0.5], [1e-200, 0, 0], [-2, 2, -2], *WHOLE[:5]])
GAPS = np.where(np.arange(120).reshape(40, 3) % 7 == 0, NAN, WHOLE) * [1, NAN, 1.1]
CLIPS = {"clip": True} if "clip" in preprocessing.MaxAbsScaler().get_params() else {}


def prepared(*steps, X=WHOLE, later=EDGES, refused=([1, 1, NAN],)):
    model = make_pipeline(*steps, wm.LSSVR(kernel=k.RBF(0.2))).fit(X, WHOLE.sum(axis=1))
    return Case(model, later, refused=refused)


def by_columns():
    step = compose.ColumnTransformer(
        [
            (
                "scaled",
                make_pipeline(preprocessing.RobustScaler(), decomposition.PCA()),
                ["c", "a"],
            ),
            ("none", preprocessing.StandardScaler(), []),
            ("bits", preprocessing.Binarizer(), compose.make_column_selector("a")),
            ("dropped", "drop", [2]),
        ],
        remainder="passthrough",
        transformer_weights={"bits": 3},
    )
    X, later = (pd.DataFrame(rows, columns=list("abc")) for rows in (WHOLE, EDGES))
    return prepared(step, X=X, later=later)


def tied(model):
    """Every score of the first row is exactly zero."""
    case = blobs(model)
    machine = case.model._functions()
    machine.intercepts[:] = 0
    return Case(case.model, np.r_[[[1e3] * 4], case.X])


def cut(method, label, level):
    model = wm.SVC(probability=True, random_state=0)
    options = {"threshold": level, "pos_label": label, "response_method": method}
    return blobs(FixedThresholdClassifier(model, **options), 2, scale=0.1)


def beside_text():
    X, labels, _ = zoo.data("mixed")
    model = wm.SVC(kernel=k.RBF().on(["b", "a"])).fit(X, labels)
    return Case(model, X, X.assign(word=NAN).to_numpy(float), [[NAN, 1, 1]])


def table():
    row = np.arange(60)
    X = pd.DataFrame(
        {
            "id": row,
            "size": np.where(row % 7, np.sin(row), NAN),
            "list": np.c_[np.cos(row), row % 4].tolist(),
            "day": np.datetime64("1969-01-01") + np.timedelta64(331, "h") * row,
            "kind": np.array(["a", "a", "b", "b", "c", None])[row % 6],
            "tall": row % 3 == 0,
            "weight": np.cos(3 * row),
            "height": np.cos(5 * row),
        }
    )
    options = {"pieces": 3, "calendar": True, "mark_missing": True, "max_categories": 2}
    encoder = wm.io.TableEncoder(clip=["day", "size"], **options)
    model = make_pipeline(encoder, preprocessing.MaxAbsScaler(), wm.LSSVR()).fit(X, np.sin(row))
    later = X.assign(id=NAN, size=2 * X["size"], day=X["day"].shift() + pd.Timedelta(days=99.3))
    good = [0, 0, 0, 0, 0, 1, 0, 0, 0]
    wrong = [(1, np.inf), (3, -np.inf), (5, 0.5), (5, 7), (5, -2), (7, "not a category")]
    return Case(model, later, refused=[[*good[:at], x, *good[at + 1 :]] for at, x in wrong])


def one_column(seen, later, cells=None):
    X = pd.DataFrame({"c": seen * 8})
    model = make_pipeline(wm.io.TableEncoder(categorical=["c"]), wm.LSSVR())
    model.fit(X, 1.5 ** (np.arange(len(X)) % len(seen)))
    return Case(model, pd.DataFrame({"c": later}), [[cell] for cell in cells or later])


def spellings():
    seen = ["New york", "New york.", "Gießen", "élan", "AA", "Aa", "aa", "a\0b", None]
    later = [" new \t YORK\n", "new york.", "newyork", "New", "New york city", "GIESSEN", "ÉLAN"]
    return one_column(seen, [*later, "AA", "Aa ", "aa", "aA", "a", "NA", "na", "", " ", None])


HOSTILE = [
    *('"; int broken; "', "back\\", "line\nbreak\r", "??/", "*/ int broken; /*", "// \\\n", "'"),
    *("é中\U0001f600\u202e", "\x017", "%s%n", "$predict @same {x}", "\\u0022", "long?" * 1000),
]


def hostile():
    texts = np.array(HOSTILE * 4, object)
    X = pd.DataFrame({name: np.sin(np.arange(len(texts)) * n) for n, name in enumerate(HOSTILE)})
    X["nul\0name"] = texts
    return Case(make_pipeline(wm.io.TableEncoder(), wm.LSSVC()).fit(X, texts), X[:13])


REFUSED = {
    "svc-words": "Spectrum.* not a table of numbers",
    "svc-mixed": "The kernel Spectrum",
    "encoder": "TableEncoder .* predicts nothing",
    "encoder-lists": "TableEncoder .* predicts nothing",
    "encoder-notes": "TableEncoder .* predicts nothing",
    "mercer": "MercerFeatures .* predicts nothing",
    "basis": "BasisRegressor .* Python functions",
    "callable": "The kernel Custom",
    "custom": "The kernel Custom",
    "embedded": "The kernel Embedded",
}
PROBABLE = {"probability": True, "random_state": 0}
ON_SPARSE = k.Matern(0.3, 0.5) + k.Laplacian(0.1) * k.RBF(np.linspace(0, 1, 12)) + k.Tanimoto()
ALL_DIAGONALS = (k.Linear().on([0]) + 1) ** 2 * k.RBF([1, 2, 0, 1]) + k.Tanimoto() + k.Linear()

CASES = {
    **{name: lambda name=name: from_zoo(name) for name in zoo.EVERY_NAME if name not in REFUSED},
    "many": lambda: blobs(wm.SVC(**PROBABLE), 12),
    "pairs": lambda: blobs(wm.SVC(kernel="linear", decision_function_shape="ovo"), 7),
    "ranked": lambda: blobs(wm.NuSVC(kernel="poly", break_ties=True), 7),
    "landmarks": lambda: blobs(wm.NystromSVC(n_components=10, **PROBABLE), 5),
    "rest-of-two": lambda: blobs(wm.LinearSVC(**PROBABLE), 2),
    "sparse-weights": lambda: blobs(wm.LinearSVC(C=0.05, penalty="l1"), width=30),
    "tied": lambda: tied(wm.SVC()),
    "tied-ranked": lambda: tied(wm.SVC(break_ties=True)),
    "search": lambda: blobs(GridSearchCV(wm.SVC(), {"C": [1, 10]}, cv=2)),
    "cut-in-search": lambda: blobs(
        GridSearchCV(FixedThresholdClassifier(wm.SVC()), {"threshold": [0.9]}, cv=2), 2, scale=0.1
    ),
    "cut-scores": lambda: cut("decision_function", 0, 0.9),
    "cut-probabilities": lambda: cut("predict_proba", 1, 0.9),
    "far": lambda: blobs(wm.SVR(kernel=k.RBF([0.3, 1, 0, 2]) + k.RBF(), C=100), offset=1e7),
    "sparse": lambda: blobs(wm.SVR(kernel=ON_SPARSE), width=12, kept=0.2, form=sp.csr_array),
    "mostly-zeros": lambda: blobs(wm.SVR(kernel=ON_SPARSE), width=12, kept=0.2),
    "dense-metric": lambda: blobs(wm.SVR(kernel=k.Matern(np.tri(4, 3), 2.5)), form=sp.csr_array),
    "diagonals": lambda: blobs(wm.SVDD(kernel=ALL_DIAGONALS)),
    "linear-ball": lambda: blobs(wm.SVDD(kernel=k.Linear())),
    "no-vectors": lambda: blobs(wm.SVR(epsilon=100)),
    "constant-kernel": lambda: blobs(wm.LSSVR(kernel=k.RBF() ** 0 * -0.01 + 2)),
    "degree-0": lambda: blobs(wm.PolynomialRegressor(0)),
    "degree-8": lambda: blobs(wm.PolynomialRegressor(8), width=1, offset=1e3),
    "overflow": lambda: Case(zoo.fitted("svc-sparse")[0], EDGES, refused=[[1e200] * 3]),
    "beside-text": beside_text,
    "rfe": lambda: blobs(feature_selection.RFE(wm.SVC(kernel="linear"), n_features_to_select=2)),
    "rfe-as-selector": lambda: prepared(feature_selection.RFE(wm.SVR(kernel="linear"))),
    "standard": lambda: prepared(preprocessing.StandardScaler(), "passthrough"),
    "uncentred": lambda: prepared(
        preprocessing.StandardScaler(with_mean=False),
        preprocessing.RobustScaler(with_scaling=False),
        preprocessing.MinMaxScaler(),
        preprocessing.RobustScaler(with_centering=False),
        preprocessing.StandardScaler(with_std=False),
    ),
    "min-max": lambda: prepared(preprocessing.MinMaxScaler((-3, 2), clip=True)),
    "max-abs": lambda: prepared(preprocessing.MaxAbsScaler(**CLIPS)),
    "binarizer": lambda: prepared(preprocessing.Binarizer(threshold=1)),
    **{n: lambda n=n: prepared(preprocessing.Normalizer(n)) for n in ("l1", "l2", "max")},
    "projections": lambda: prepared(
        preprocessing.PolynomialFeatures(3),
        feature_selection.VarianceThreshold(),
        decomposition.TruncatedSVD(6, random_state=0),
        decomposition.PCA(4, whiten=True),
        wm.MercerFeatures(n_components=5),
    ),
    "imputer": lambda: prepared(
        impute.SimpleImputer(add_indicator=True), X=np.float32(GAPS), later=GAPS, refused=()
    ),
    "imputer-keeps": lambda: prepared(
        preprocessing.MinMaxScaler(clip=True),
        impute.SimpleImputer(keep_empty_features=True),
        X=GAPS,
        later=GAPS,
        refused=(),
    ),
    "imputer-marker": lambda: prepared(impute.SimpleImputer(missing_values=-2, strategy="median")),
    "by-columns": by_columns,
    "table": table,
    "spellings": spellings,
    "positions": lambda: one_column([*"abc"], ["c", "a", "z", None], [2, 0, -1, NAN]),
    "numbers": lambda: one_column([2, -1, 10, 0.5, NAN], [2, -1, 10, 0.5, NAN, 0, 1, -2]),
    "numbers-as-text": lambda: one_column([2, -1, 10], ["2", "-1", "10", "1", ""]),
    "hostile": hostile,
}


def entry(name, text):
    """Return the model's member of the harness's table."""
    optional = ("probabilities", "category", "names", "labels")
    classes = f"{name}_CLASSES" if f"{name}_CLASSES" in text else "0"
    members = [f"{name}_INPUTS", f"{name}_SCORES", classes, f"{name}_predict", f"{name}_scores"]
    members += [f"{name}_{part}" if f" {name}_{part}" in text else "0" for part in optional]
    return "{" + ", ".join(members) + "}"


def run(*words, folder, stdin=""):
    done = subprocess.run(words, cwd=folder, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@cache
def sanitizers(compiler, folder):
    """Return no flags if the compiler lacks the runtime, or that cannot run here."""
    (folder / "empty.c").write_text("int main(void) { return 0; }\n")
    try:
        run(compiler, *SANITIZERS, "empty.c", "-o", "empty", folder=folder)
        run(folder / "empty", folder=folder)
    except AssertionError:
        return []
    return SANITIZERS


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Return a folder with each case's file and `main.c`, the cases, and Python's answers."""
    folder, entries, includes = tmp_path_factory.mktemp("c"), [], []
    with warnings.catch_warnings(action="ignore"):
        cases = {name: build() for name, build in CASES.items()}
        expected = {name: case.expected() for name, case in cases.items()}
    for name, case in cases.items():
        path = folder / f"{name.replace('-', '_')}.c"
        assert wm.io.to_c(case.model, path, name=path.stem) is None
        entries.append(entry(path.stem, path.read_text("ascii")))
        includes.append(f'#include "{path.name}"')
    main = HARNESS.replace("INCLUDES", "\n".join(includes)).replace("MODELS", ",\n".join(entries))
    (folder / "main.c").write_text(main)
    return folder, cases, expected


@pytest.fixture(scope="module", params=COMPILERS)
def printed(request, exported):
    """Return each case's lines: the names, the labels, and the answers for each row."""
    (folder, cases, _), compiler = exported, request.param
    flags = ["-std=c99", *STRICT, *sanitizers(compiler, folder)]
    run(compiler, *flags, "main.c", "-o", "main", "-lm", folder=folder)
    rows, words = {name: case.rows() for name, case in cases.items()}, []
    for own in rows.values():
        words += [str(len(own)), *(spelled(cell) for row in own for cell in row)]
    lines = iter(run(folder / "main", folder=folder, stdin=" ".join(words)).splitlines())
    return {name: [next(lines).split() for _ in range(2 + len(own))] for name, own in rows.items()}


@pytest.mark.parametrize("name", CASES)
def test_c_agrees_with_python(name, exported, printed):
    found = np.array(printed[name][2:], float)
    np.testing.assert_allclose(found, exported[2][name], rtol=0, atol=1e-9, strict=True)


def test_names_and_labels_read_back(printed):
    def texts(name, line):
        return [bytes.fromhex(word[1:]).decode() for word in printed[name][line]]

    assert texts("hostile", 0) == [*HOSTILE, "nul"]
    assert texts("hostile", 1) == sorted(HOSTILE)
    assert texts("table", 0)[:5] == ["id", "size", "list[0]", "list[1]", "day"]
    assert texts("svc", 1) == ["0", "1", "2"]


CALLER = """
#define svc_DECLARATIONS_ONLY
#include "svc.c"
#include "table.c"
#include "table.c"
#include <stdio.h>

int main() {
    static double work[svc_WORK];
    double x[svc_INPUTS] = {0.1, 0.2, 2}, out[svc_CLASSES];
    svc_probabilities_with(x, out, work);
    printf("%s %.17g ", svc_labels[(int)svc_predict_with(x, work)], out[2]);
    printf("%ld %g %g", svc_input_count, table_category(5, "b"), table_category(5, "z"));
}
"""


@pytest.mark.skipif(not (COMPILERS and shutil.which("c++")), reason="needs C and C++ compilers")
def test_a_file_compiles_alone_and_is_its_own_header_in_cpp(exported):
    folder, cases, _ = exported
    (folder / "caller.cpp").write_text(CALLER)
    for compiler in COMPILERS:
        run(compiler, "-std=c99", *STRICT, "-O2", "-c", "svc.c", folder=folder)
    run("c++", *STRICT, "caller.cpp", "svc.o", "-o", "caller", folder=folder)
    label, share, *rest = run(folder / "caller", folder=folder).split()
    model, x = cases["svc"].model, [[0.1, 0.2, 2]]
    assert int(label) == model.predict(x)[0]
    assert float(share) == pytest.approx(model.predict_proba(x)[0, 2], abs=1e-9)
    assert rest == ["3", "1", "-1"]
    with pytest.raises(AssertionError, match="without -ffast-math"):
        run(COMPILERS[0], "-ffast-math", "-c", "svc.c", folder=folder)


@pytest.mark.parametrize(("name", "message"), REFUSED.items())
def test_a_model_without_a_form_in_c_is_named(name, message, tmp_path):
    with pytest.raises(TypeError, match=f"(?s){message}"):
        wm.io.to_c(zoo.fitted(name)[0], tmp_path / "model.c")
    assert not list(tmp_path.iterdir())


class OwnScaler(preprocessing.StandardScaler):
    pass


class OwnSVR(wm.SVR):
    pass


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([svm.SVR()], "SVR .* not one of widemargin's"),
        ([OwnSVR()], "OwnSVR .* not one of widemargin's"),
        ([OwnScaler(), wm.SVR()], "The step OwnScaler"),
        ([preprocessing.FunctionTransformer(np.sin), wm.SVR()], "FunctionTransformer"),
        ([preprocessing.StandardScaler(), wm.io.TableEncoder(), wm.SVR()], "not the first step"),
        ([wm.io.TableEncoder(text=["x0"]), wm.SVR()], 'The free text in "x0"'),
    ],
)
def test_a_step_without_a_form_in_c_is_named(steps, message, tmp_path):
    (path := tmp_path / "model.c").write_text("before")
    with pytest.raises(TypeError, match=message):
        wm.io.to_c(make_pipeline(*steps).fit(WHOLE, WHOLE[:, 0]), path)
    assert path.read_text() == "before"


@pytest.mark.parametrize("name", ["", "2nd", "a-b", "é", "a\n", "a;int b", None])
def test_the_name_is_an_identifier(name, tmp_path):
    with pytest.raises(ValueError, match="name must be a C identifier"):
        wm.io.to_c(zoo.fitted("svc")[0], tmp_path / "model.c", name=name)


def test_the_model_is_fitted(tmp_path):
    with pytest.raises(NotFittedError):
        wm.io.to_c(wm.SVC(), tmp_path / "model.c")


def test_a_wide_sparse_model_stays_small_and_warns_of_its_stack(tmp_path):
    X, path = sp.eye_array(20, 50_000, format="csr"), tmp_path / "model.c"
    wm.io.to_c(wm.SVC().fit(X, np.arange(20) % 2), path)
    assert path.stat().st_size < 20_000
    assert "model_WORK doubles (8 bytes)" in path.read_text()
    model = make_pipeline(preprocessing.Normalizer(), wm.SVC()).fit(X, np.arange(20) % 2)
    with pytest.warns(UserWarning, match="400,008 bytes on the stack.*model_predict_with"):
        wm.io.to_c(model, path)
