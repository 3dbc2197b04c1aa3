"""The folder of data files, and their formats. The cache is such a folder too."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import get_data_home

from benchmarks._data.sources import SOURCES

# It names the user's own folder. Each measurement has a process of its own, which inherits it.
VARIABLE = "WIDEMARGIN_DATA"

_CSR_PARTS = ("data", "indices", "indptr", "shape")


class Missing(Exception):
    """A file that is neither here nor to be had."""


def path(name):
    """Return the place of a file such as "a9a.npz", after fetching it if need be."""
    if own := os.environ.get(VARIABLE):
        if not Path(own, name).is_file():
            raise Missing(f"{own} has no file {name}. Add it, or leave out --data to fetch it.")
        return Path(own, name)
    if not (cached := Path(get_data_home(), "widemargin", name)).is_file():
        _fetch(name, cached)
    return cached


def arrays(name):
    """Return X, y, X_test and y_test, in the types that they were stored in."""
    with np.load(path(f"{name}.npz")) as file:
        return tuple(_array(file, key) for key in ("X", "y", "X_test", "y_test"))


def table(name):
    """Return X, y, X_test and y_test of a raw table, whose last third is the test set."""
    frame = pd.read_csv(path(f"tables/{name}.csv.gz"))
    y, n_train = frame.pop("target").to_numpy(), len(frame) * 2 // 3
    return frame[:n_train], y[:n_train], frame[n_train:], y[n_train:]


def _array(file, key):
    if key in file:
        return file[key]
    *parts, shape = (file[f"{key}_{part}"] for part in _CSR_PARTS)
    return sp.csr_matrix(tuple(parts), shape=tuple(shape))


def _fetch(name, target):
    """A file enters the cache whole or not at all."""
    print(f"Fetching {name} into {target.parent}", file=sys.stderr, flush=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as work:
        try:
            _write(SOURCES[name](), Path(work, target.name))
        except ImportError as error:
            raise Missing(f"To make {name}, run: pip install --group data ({error})") from None
        except (OSError, ValueError) as error:
            raise Missing(
                f"{name} could not be fetched ({error}). Check the connection, or name a folder "
                "that holds the file with --data."
            ) from None
        Path(work, target.name).replace(target)


def _write(content, target):
    if isinstance(content, Path):
        shutil.copyfile(content, target)
    elif isinstance(content, pd.DataFrame):
        content.to_csv(target, index=False)
    else:
        np.savez_compressed(target, **dict(_stored(content)))


def _stored(content):
    for key, value in content.items():
        if sp.issparse(value):
            yield from ((f"{key}_{part}", getattr(value, part)) for part in _CSR_PARTS)
        else:
            is_whole = np.array_equal(value, np.round(value))
            yield key, np.asarray(value, np.int32 if is_whole else None)
