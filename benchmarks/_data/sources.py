"""Where each data set comes from, and how it is split. docs/benchmarks.md has the credits.

A source returns a dict of arrays, a data frame, or the path of a file to keep as it is. Each
states its size, so that a changed or mistaken download is refused and not timed.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer

LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets"
GITHUB = "https://raw.githubusercontent.com"
RDATASETS = "https://vincentarelbundock.github.io/Rdatasets/csv"
NIST = "https://www.itl.nist.gov/div898/strd/lls/data/LINKS/DATA"
BANKING77 = f"{GITHUB}/PolyAI-LDN/task-specific-datasets/master/banking_data"
MOLECULES = f"{GITHUB}/molML/MoleculeACE/main/MoleculeACE/Data/benchmark_data"
INSURANCE = f"{GITHUB}/stedy/Machine-Learning-with-R-datasets/master/insurance.csv"
MIXTURE = "https://hastie.su.domains/ElemStatLearn/datasets/ESL.mixture.rda"

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TRAINING_SHARE, MOST_TABLE_ROWS = 0.8, 7500
# The grades of a diamond, in their order.
GRADES = {
    "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
    "color": list("DEFGHIJ"),
    "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
}


def download(url):
    return Path(datasets.fetch_file(url))


def sized(X, shape):
    if X.shape != shape:
        raise ValueError(f"the download has the shape {X.shape}, where {shape} was expected")
    return X


def shuffled(n_rows):
    return np.random.RandomState(0).permutation(n_rows)


def parts(train, test):
    return dict(zip(("X", "y", "X_test", "y_test"), (*train, *test), strict=True))


def split(X, y):
    """Hold out a random fifth, for data that has no test set of its own."""
    train, test = np.split(shuffled(len(y)), [int(TRAINING_SHARE * len(y))])
    return parts((X[train], y[train]), (X[test], y[test]))


def libsvm_file(name):
    return download(f"{LIBSVM}/{name}")


def svmlight(name, shape, dense=True):
    X, y = datasets.load_svmlight_file(libsvm_file(name), n_features=shape[1], zero_based=False)
    return sized(X.toarray() if dense else X, shape), y


def libsvm(train, test, n_train, n_test, width, dense=True):
    files = (train, n_train), (test, n_test)
    return parts(*(svmlight(file, (n_rows, width), dense) for file, n_rows in files))


def openml(name, shape):
    X, y = datasets.fetch_openml(name, version=1, as_frame=True, return_X_y=True)
    return sized(X, shape), y


def rdataset(name, shape, target, *unused):
    frame = pd.read_csv(download(f"{RDATASETS}/{name}.csv"), index_col=0)
    return sized(frame.drop(columns=[target, *unused]), shape), frame[target]


def mnist():
    X, y = (np.asarray(part, int) for part in openml("mnist_784", (70_000, 784)))
    return parts((X[:60_000], y[:60_000]), (X[60_000:], y[60_000:]))


def magic():
    X, y = openml("MagicTelescope", (19_020, 10))
    return X.to_numpy(), np.where(y == "g", 1, -1)


def diamonds():
    X, y = rdataset("ggplot2/diamonds", (53_940, 9), "price")
    codes = {name: X[name].map(grades.index) for name, grades in GRADES.items()}
    return split(X.assign(**codes).to_numpy(float), y.to_numpy())


def news20():
    train, test = (datasets.fetch_20newsgroups(subset=name) for name in ("train", "test"))
    words = TfidfVectorizer(dtype=np.float32)
    X = sized(words.fit_transform(train.data), (11_314, 130_107))
    return parts((X, train.target), (words.transform(test.data), test.target))


def sentences(part):
    n_rows = {"train": 10_003, "test": 3080}[part]
    return sized(pd.read_csv(download(f"{BANKING77}/{part}.csv")), (n_rows, 2))


def embeddings():
    from sentence_transformers import SentenceTransformer

    train, test, encoder = sentences("train"), sentences("test"), SentenceTransformer(ENCODER)
    classes = np.unique(train.category)

    def embedded(frame):
        X = encoder.encode(frame.text.tolist(), normalize_embeddings=True).astype(np.float16)
        return X, np.searchsorted(classes, frame.category)

    return parts(embedded(train.iloc[shuffled(len(train))]), embedded(test))


def molecules(target, n_train, n_test):
    from rdkit import Chem
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    frame = pd.read_csv(download(f"{MOLECULES}/{target}_Ki.csv"))
    morgan = GetMorganGenerator(radius=2, fpSize=1024)

    def fingerprints(part, n_rows):
        rows = frame[frame["split"] == part]
        X = np.array([morgan.GetFingerprintAsNumPy(Chem.MolFromSmiles(s)) for s in rows.smiles])
        return sized(X, (n_rows, 1024)), 9 - np.log10(rows["exp_mean [nM]"].to_numpy())

    return parts(fingerprints("train", n_train), fingerprints("test", n_test))


def mixture():
    from rdata import read_rda

    (found,) = read_rda(download(MIXTURE)).values()
    grid = {name: np.asarray(found[name]) for name in ("xnew", "prob", "marginal")}
    return {"X": sized(np.asarray(found["x"]), (200, 2)), "y": np.asarray(found["y"]), **grid}


def sequences(name, shape):
    letters, y = openml(name, shape)
    return pd.DataFrame({"class": y, "sequence": letters.astype(str).agg("".join, axis=1)})


def insurance():
    frame = pd.read_csv(download(INSURANCE))
    return sized(frame.drop(columns="charges"), (1338, 6)), frame["charges"]


def raw_table(load, as_target):
    X, y = load()
    frame = pd.DataFrame(X).assign(target=as_target(np.asarray(y)))
    return frame.iloc[shuffled(len(frame))[:MOST_TABLE_ROWS]]


def classes(y):
    """Labels are text, by which the suites tell classes from amounts."""
    return [f"class {label}" for label in y]


def amounts(y):
    return y.astype(float)


cadata = partial(svmlight, "regression/cadata", (20_640, 8))

_ARRAYS = {
    "a9a": partial(libsvm, "binary/a9a", "binary/a9a.t", 32_561, 16_281, 123, dense=False),
    "banking77": embeddings,
    "cadata": lambda: split(*cadata()),
    "chembl234": partial(molecules, "CHEMBL234", 2924, 733),
    "chembl244": partial(molecules, "CHEMBL244", 2476, 621),
    "cod-rna": lambda: split(*svmlight("binary/cod-rna", (59_535, 8))),
    "covtype": lambda: split(*svmlight("multiclass/covtype.bz2", (581_012, 54))),
    "diamonds": diamonds,
    "esl-mixture": mixture,
    "ijcnn1": partial(libsvm, "binary/ijcnn1.bz2", "binary/ijcnn1.t.bz2", 49_990, 91_701, 22),
    "letter-libsvm": partial(
        libsvm, "multiclass/letter.scale", "multiclass/letter.scale.t", 15_000, 5000, 16
    ),
    "leukemia": partial(libsvm, "binary/leu.bz2", "binary/leu.t.bz2", 38, 34, 7129),
    "magic": lambda: split(*magic()),
    "mnist": mnist,
    "news20": news20,
    "shuttle": partial(
        libsvm, "multiclass/shuttle.scale", "multiclass/shuttle.scale.t", 43_500, 14_500, 9
    ),
    "usps": partial(libsvm, "multiclass/usps.bz2", "multiclass/usps.t.bz2", 7291, 2007, 256),
    "w8a": lambda: split(*svmlight("binary/w8a", (49_749, 300), dense=False)),
}

TABLES = {
    "ames": (partial(rdataset, "modeldata/ames", (2930, 73), "Sale_Price"), np.log),
    "cells": (partial(rdataset, "modeldata/cells", (2019, 56), "class", "case"), classes),
    "churn": (partial(rdataset, "modeldata/mlc_churn", (5000, 19), "churn"), classes),
    "compactiv": (partial(openml, "cpu_act", (8192, 21)), amounts),
    "concrete": (
        partial(rdataset, "modeldata/concrete", (1030, 8), "compressive_strength"),
        amounts,
    ),
    "credit": (partial(rdataset, "modeldata/credit_data", (4454, 13), "Status"), classes),
    "email": (partial(rdataset, "openintro/email", (3921, 19), "spam", "time"), classes),
    "houses": (cadata, amounts),
    "insurance": (insurance, amounts),
    "magic": (magic, classes),
    "page-blocks": (partial(openml, "page-blocks", (5473, 10)), classes),
    "pol": (partial(openml, "pol", (15_000, 48)), amounts),
    "puma32h": (partial(openml, "puma32H", (8192, 32)), amounts),
    "segment": (partial(openml, "segment", (2310, 19)), classes),
    "wine": (partial(openml, "wine-quality-white", (4898, 11)), amounts),
}

_SVMLIGHT_FILES = ("heart_scale", "svmguide1", "svmguide1.t", "svmguide3", "svmguide3.t")
NIST_POLYNOMIALS = ("Filip", *(f"Wampler{number}" for number in range(1, 6)), "Pontius", "Norris")

SOURCES = {
    **{f"{name}.npz": source for name, source in _ARRAYS.items()},
    **{f"tables/{name}.csv.gz": partial(raw_table, *how) for name, how in TABLES.items()},
    **{f"text/{name}": partial(libsvm_file, f"binary/{name}") for name in _SVMLIGHT_FILES},
    **{f"text/nist/{n}.dat": partial(download, f"{NIST}/{n}.dat") for n in NIST_POLYNOMIALS},
    **{f"text/banking77-{part}.csv": partial(sentences, part) for part in ("train", "test")},
    "text/promoters.csv": partial(sequences, "molecular-biology_promoters", (106, 57)),
    "text/splice.csv": partial(sequences, "splice", (3190, 60)),
}
