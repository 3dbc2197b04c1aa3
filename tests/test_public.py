"""Whatever is public keeps working for ever, so it is written down in public.txt, and documented.

After a deliberate addition, rewrite the record with `python -m tests.test_public`.
"""

import contextlib
import dataclasses
import difflib
import doctest
import importlib
import inspect
import io
import pickle
import pkgutil
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import widemargin as wm
from widemargin._cli import run
from widemargin._cli.app import app

RECORD = Path(__file__).with_name("public.txt")
SUBPACKAGES = ["dask", "geometry", "io", "kernels", "plot"]
MODULES = [wm, *(importlib.import_module(f"widemargin.{name}") for name in SUBPACKAGES)]
DEFINITIONS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in sorted(module.__all__)
    if name != "__version__"
}

# What it takes to make each class that cannot be made without arguments.
ARGUMENTS = {
    "BasisRegressor": {"basis": np.sin},
    "Hyperplane": {"w": [1.0]},
    "NotSeparableError": {"message": ""},
    "SVCCV": {"Cs": 1, "gammas": 1, "cv": 2},
    "SVRCV": {"Cs": 1, "gammas": 1, "epsilons": 1, "cv": 2},
}


def is_public(name):
    return not name.startswith("_")


def members(kind):
    """Return the methods and properties that are ours, and not scikit-learn's or Python's."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("widemargin")]
    names = {name for base in ours for name in vars(base) if is_public(name) or name == "__call__"}
    routing = {name for name in names if re.fullmatch(r"set_\w+_request", name)}
    return {name: getattr(kind, name) for name in sorted(names - routing)}


def methods(kind):
    return {name: member for name, member in members(kind).items() if callable(member)}


@cache
def attributes(kind):
    """Return the attributes of an instance, fitted if it can be, other than its arguments."""
    names = set(members(kind)) - set(methods(kind))
    if dataclasses.is_dataclass(kind):
        return names | {field.name for field in dataclasses.fields(kind)}
    if issubclass(kind, wm.kernels.Kernel):
        return names
    instance = kind(**ARGUMENTS.get(kind.__name__, {}))
    if hasattr(instance, "fit"):
        X = pd.DataFrame({"a": np.arange(12.0), "b": np.arange(12.0) % 3})
        instance.fit(X, np.arange(12) // 6)
        return names | set(filter(is_public, vars(instance))) - set(arguments(kind))
    return names | set(filter(is_public, vars(instance)))


def arguments(function):
    return {k: v for k, v in inspect.signature(function).parameters.items() if k != "self"}


def signature(function):
    plain = [
        argument.replace(annotation=argument.empty) for argument in arguments(function).values()
    ]
    return str(inspect.Signature(plain))


def describe_python():
    for path, definition in DEFINITIONS.items():
        yield path + signature(definition)
        if inspect.isclass(definition):
            yield from (f"    .{name}{signature(f)}" for name, f in methods(definition).items())
            yield from (f"    .{name}" for name in sorted(attributes(definition)))


def describe_commands():
    for command in sorted(name for name in app if not name.startswith("-")):
        yield f"widemargin {command}"
        if command == "run":
            yield "    " + " ".join(re.findall(r"^ +(-[\w-]+)", run.parser().format_help(), re.M))
            continue
        for flag in app[command].assemble_argument_collection():
            if not flag.children:
                choices = flag.get_choices()
                yield "".join(
                    [
                        "    " + " ".join(flag.names),
                        f" {{{','.join(choices)}}}" if choices else "",
                        "" if flag.required else f" = {shown(flag.field_info.default)}",
                    ]
                )
    for tool in ("predict", "scale", "train"):
        yield f"widemargin-svm-{tool}"
        with contextlib.redirect_stdout(io.StringIO()) as usage:
            importlib.import_module(f"widemargin._libsvm_tools.{tool}").main([])
        yield "    " + " ".join(re.findall(r"^ +(-\w+)", usage.getvalue(), re.MULTILINE))


def shown(value):
    return repr(str(value) if isinstance(value, Path) else value)


def surface():
    return [*describe_python(), *describe_commands()]


def test_the_surface_is_the_recorded_one():
    recorded = RECORD.read_text(encoding="utf-8").splitlines()
    changes = list(difflib.unified_diff(recorded, surface(), RECORD.name, "the code", lineterm=""))
    if changes:
        advice = (
            "The public surface has changed. Users rely on each line marked -, so restore it. Each "
            "line marked + becomes a promise: start its name with an underscore, or if it is meant "
            "(a new argument must be keyword-only, and its default must change nothing), record it "
            "with `python -m tests.test_public`."
        )
        pytest.fail("\n".join([advice, *changes]), pytrace=False)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_nothing_else_is_public(module):
    inner = SUBPACKAGES if module is wm else []
    found = [info.name for info in pkgutil.iter_modules(module.__path__)]
    assert list(filter(is_public, found)) == inner
    assert set(filter(is_public, dir(module))) == set(filter(is_public, module.__all__ + inner))


def test_pickles_hold_public_paths():
    for path, definition in DEFINITIONS.items():
        assert f"{definition.__module__}.{definition.__qualname__}" == path
        assert pickle.loads(pickle.dumps(definition)) is definition


def sections(definition):
    """Return {title: {name: type}} for the entries of a numpydoc docstring."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.getdoc(definition) or "", flags=re.M)
    return {
        title: {
            name: kind
            for names, kind in re.findall(r"^(\S.*?)(?: : (.*))?$", body, re.MULTILINE)
            for name in names.lstrip("*").split(", ")
        }
        for title, body in zip(parts[::2], parts[1::2], strict=True)
    }


def docstring_faults(definition):
    text, found = inspect.getdoc(definition) or "", sections(definition)
    if not text.partition("\n")[0].endswith("."):
        yield "the first line is not a sentence"
    if re.search(r"^\{\w+\}$", text, re.MULTILINE):
        yield "a shared entry is not filled in"
    is_class = inspect.isclass(definition)
    # Records and errors are made by the library, so their fields are described as attributes.
    is_result = dataclasses.is_dataclass(definition) or definition is wm.NotSeparableError
    expected, listed = {} if is_result else arguments(definition), found.get("Parameters", {})
    if unmatched := expected.keys() ^ listed.keys():
        yield f"Parameters and the signature differ in {sorted(unmatched)}"
    for name in expected.keys() & listed.keys():
        default, stated = expected[name].default, re.search("default=(.*)", listed[name])
        if stated and eval(stated[1]) != default:
            yield f"the default of {name} is {default!r}, not {stated[1]}"
    if is_class and (unmatched := attributes(definition) ^ found.get("Attributes", {}).keys()):
        yield f"Attributes and an instance differ in {sorted(unmatched)}"
    returns = not is_class and inspect.signature(definition).return_annotation not in (None, "None")
    if returns and "Returns" not in found:
        yield "Returns is missing"


def test_docstrings_match_the_code():
    documented = dict(DEFINITIONS)
    for path, kind in DEFINITIONS.items():
        if inspect.isclass(kind):
            documented |= {f"{path}.{name}": method for name, method in methods(kind).items()}
    faults = [f"{path}: {fault}" for path, d in documented.items() for fault in docstring_faults(d)]
    assert not faults, "\n".join(faults)


def test_the_examples_in_docstrings_run():
    runner, parser = doctest.DocTestRunner(), doctest.DocTestParser()
    for path, definition in DEFINITIONS.items():
        runner.run(parser.get_doctest(inspect.getdoc(definition), {}, path, None, None))
    assert runner.tries > 0
    assert runner.failures == 0


if __name__ == "__main__":
    RECORD.write_text("\n".join(surface()) + "\n", encoding="utf-8")
