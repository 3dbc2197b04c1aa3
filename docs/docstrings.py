"""Gives the API reference the docstrings that `help` shows: some are assembled at import."""

import inspect
import re
from functools import reduce
from importlib import import_module

import griffe

# Code spans stay as they are. Elsewhere <x, z> and a * b are mathematics, not markup.
CODE_OR_MARKUP = re.compile(r"(`+).*?\1|<(?=\w)", re.DOTALL)


class AsImported(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring is None:
            return
        if obj.is_class and "{" in obj.docstring.value:
            names = obj.path.removeprefix(f"{obj.module.path}.").split(".")
            kind = reduce(getattr, names, import_module(obj.module.path))
            obj.docstring.value = inspect.cleandoc(kind.__doc__)
        obj.docstring.value = CODE_OR_MARKUP.sub(
            lambda m: m[0] if m[1] else "&lt;", obj.docstring.value
        )
