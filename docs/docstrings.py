"""Makes the API reference say what `help` says."""

import inspect
import re
from pkgutil import resolve_name

import griffe

# Outside code spans, <x, z> is an inner product and not a tag.
CODE_OR_TAG = re.compile(r"(`+).*?\1|<(?=\w)", re.DOTALL)
ENTRY = re.compile(r"^(\w+(?:, \w+)*)(?: : (.*?)(?:, default=.*|, optional)?)?$", re.MULTILINE)
LISTS = (griffe.DocstringSectionKind.parameters, griffe.DocstringSectionKind.attributes)


class AsWritten(griffe.Extension):
    def on_object(self, *, obj, **_):
        if obj.docstring is None:
            return
        text = obj.docstring.value
        if re.search(r"^\{\w+\}$", text, re.MULTILINE):
            # Its shared entries are filled in at import.
            name = obj.path.removeprefix(f"{obj.module.path}.")
            text = inspect.getdoc(resolve_name(f"{obj.module.path}:{name}"))
        obj.docstring.value = CODE_OR_TAG.sub(lambda match: match[0] if match[1] else "&lt;", text)

        # griffe reads a type as Python, and takes the first of some choices for the default.
        entries = {}
        for names, kind in ENTRY.findall(text):
            entries.setdefault(names.split(", ")[0], []).append((names, kind))
        for section in obj.docstring.parsed:
            if section.kind in LISTS:
                section.value = [
                    restored(item, *written.pop(0), obj)
                    for item in section.value
                    if (written := entries.get(item.name.split(", ")[0]))
                ]


def restored(item, names, kind, owner):
    item.name, item.annotation = names, kind or None
    if isinstance(item, griffe.DocstringParameter):
        item.value = owner.parameters[names].default if names in owner.parameters else None
    return item
