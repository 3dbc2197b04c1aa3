"""`widemargin run`. The program keeps its own flags, warnings, errors and exit code."""

import argparse
import builtins
import multiprocessing
import os
import pkgutil
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

import widemargin
from widemargin._cli.console import RUN_SUMMARY


def parser() -> argparse.ArgumentParser:
    usage = "widemargin run [--verbose] (SCRIPT | -m MODULE) [ARGS ...]"
    found = argparse.ArgumentParser("widemargin run", usage, RUN_SUMMARY, allow_abbrev=False)
    found.add_argument("--verbose", action="store_true", help="say what was accelerated")
    found.add_argument("-m", action="store_true", help="run a module, as python -m does")
    found.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return found


def run(arguments: Sequence[str]) -> int:
    options = (flags := parser()).parse_args(arguments)
    words = options.words[1:] if options.words[:1] == ["--"] else options.words
    if not words:
        flags.error("name a script, or a module after -m.")
    if not (options.m or os.path.exists(words[0])):
        flags.error(f"there is no file {words[0]}. To run a module, put -m before its name.")
    widemargin.accelerate(verbose=options.verbose)
    # A process that `multiprocessing` spawns is sent a pickle of these settings.
    multiprocessing.current_process()._config["widemargin"] = _Inherited(options.verbose)  # type: ignore[attr-defined]
    sys.argv[:] = words
    _run_as_main(words[0], is_module=options.m)
    return 0


def _run_as_main(target: str, *, is_module: bool) -> None:
    """Run a script or a module as `python` would.

    `runpy`'s public functions would remove `__main__` before its threads and `atexit` hooks end.
    """
    sys.modules["__main__"] = main = ModuleType("__main__")
    vars(main)["__builtins__"], path = builtins, os.path.abspath(target)
    if not sys.flags.safe_path:
        del sys.path[0]  # Our own command's folder.
    if is_module:
        sys.path.insert(0, os.getcwd())
        runpy._run_module_as_main(target)  # type: ignore[attr-defined]
    elif pkgutil.get_importer(path):  # A folder or a zip.
        sys.path.insert(0, path)
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
    else:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
        loader = SourceFileLoader("__main__", path)
        main.__file__, main.__loader__ = path, loader
        exec(loader.source_to_code(loader.get_data(path), path), vars(main))


class _Inherited:
    """Accelerates the process that unpickles it."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.verbose = state["verbose"]
        widemargin.accelerate(verbose=self.verbose)
