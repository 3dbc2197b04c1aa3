"""`save` and `load`."""

import os
import struct
import tokenize
import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np
from sklearn.exceptions import NotFittedError

from widemargin._formats.atomic import atomic_write
from widemargin._formats.packing import FormatError
from widemargin._model.codec import DamagedModelError
from widemargin.io._store.archive import Archive, write_archive
from widemargin.io._store.checks import is_fitted
from widemargin.io._store.decoding import decode
from widemargin.io._store.encoding import Encoder
from widemargin.io._store.faults import Inconsistent, Unreadable, need

# What the zip, JSON and array readers raise on bad bytes, and Python on a part of the wrong type.
_MALFORMED = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file that later versions open, and that holds no code.

    The file is either written whole or left as it was.

    Parameters
    ----------
    model : estimator or Pipeline
        One of widemargin's estimators, or a pipeline or `FixedThresholdClassifier` made only of
        them. A search is saved without its splitter and scorer, and any model without its
        callbacks.
    path : str or path
        By convention, it ends in ``.wm``.

    Raises
    ------
    TypeError
        If the model holds a Python function or a step from another library.
    """
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(
            f"path must be a file name, not a {type(path).__name__}: save(model, path)."
        )
    name, encoder = type(model).__name__, Encoder()
    try:
        encoded = encoder.encode(model, name)
    except Inconsistent as error:
        raise ValueError(f"Cannot save this {name}: {error}. Correct it, or fit again.") from None
    if not hasattr(model, "fit"):
        raise TypeError(f"save takes a fitted model, not a {name}.")
    if not is_fitted(model):
        raise NotFittedError(f"This {name} is not fitted yet. Call fit before save.")
    with atomic_write(path) as stream:
        write_archive(stream, encoded, encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `save`. No code from the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator or Pipeline
        It predicts exactly what the saved model did.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged or too large, or needs a newer widemargin.
    """
    name = os.fsdecode(path)
    advice = "Get a fresh copy, or save the model again."
    with open(name, "rb") as stream:
        try:
            return _read(stream)
        except Unreadable as error:
            raise FormatError(f"{name} {error}") from None
        except Inconsistent as error:
            raise FormatError(f"{name} is damaged: {error}. {advice}") from None
        except MemoryError:
            raise FormatError(
                f"{name} needs more memory than this process may use. Load it where there is more."
            ) from None
        except _MALFORMED as error:
            raise FormatError(f"{name} is damaged: {_cause(error)}. {advice}") from error


def _read(stream: BinaryIO) -> Any:
    archive = Archive(stream)
    with np.errstate(all="ignore"):  # The checks speak for a number that has gone wrong.
        model = decode(archive.model(), archive)
    need(is_fitted(model), "it holds no fitted model")
    return model


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the entry {error} is missing"
    detail = error.fault if isinstance(error, DamagedModelError) else str(error)[:200].rstrip(".")
    return f"a part is missing, altered or malformed ({detail or type(error).__name__})"
