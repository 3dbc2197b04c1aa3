"""Making our classes known to skl2onnx, whichever is imported first. It is never imported here."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_LIBRARY, _CONVERTER = "skl2onnx", "widemargin.io._onnx.converter"
_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "raw_scores": [True, False],
    "output_class_labels": [True, False],
    "nocl": [False],
}

_waiting: list[type] = []


def register(kind: type) -> None:
    """Give a class its converter: now, or as soon as skl2onnx is imported."""
    if update := getattr(sys.modules.get(_LIBRARY), "update_registered_converter", None):
        update(kind, "Widemargin", _set_shapes, _convert, parser=_parse, options=_OPTIONS)
    else:
        _waiting.append(kind)


def _set_shapes(operator: Any) -> None:
    import_module(_CONVERTER).set_shapes(operator)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    import_module(_CONVERTER).convert(scope, operator, container)


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    return import_module(_CONVERTER).parse(scope, model, inputs, custom_parsers)


class _Finder:
    """Finds skl2onnx as usual, and has its loader register the classes that were waiting."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _LIBRARY else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            for _ in range(len(_waiting)):
                register(_waiting.pop(0))

        spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


sys.meta_path.insert(0, _Finder)
