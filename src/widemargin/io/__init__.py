"""Read and write data files and model files."""

from typing import TYPE_CHECKING

from widemargin._lazy import lazy_names

if TYPE_CHECKING:
    from widemargin.io._c.public import to_c
    from widemargin.io._encoder.public import TableEncoder
    from widemargin.io._libsvm import read_libsvm_model, write_libsvm_model
    from widemargin.io._onnx.public import to_onnx
    from widemargin.io._sklearn.public import to_sklearn
    from widemargin.io._svmlight import read_svmlight, write_svmlight
    from widemargin.io._tables.public import read_table

__all__ = [
    "TableEncoder",
    "read_libsvm_model",
    "read_svmlight",
    "read_table",
    "to_c",
    "to_onnx",
    "to_sklearn",
    "write_libsvm_model",
    "write_svmlight",
]

_HOMES = {
    "TableEncoder": "io._encoder.public",
    "read_libsvm_model": "io._libsvm",
    "read_svmlight": "io._svmlight",
    "read_table": "io._tables.public",
    "to_c": "io._c.public",
    "to_onnx": "io._onnx.public",
    "to_sklearn": "io._sklearn.public",
    "write_libsvm_model": "io._libsvm",
    "write_svmlight": "io._svmlight",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
    del TYPE_CHECKING, lazy_names
