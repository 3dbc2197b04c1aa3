"""`widemargin run`. The program keeps its own flags, warnings, errors and exit code."""

import argparse
import multiprocessing
import os
import runpy
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import widemargin

SUMMARY = "Run a Python program with scikit-learn's support vector machines accelerated."


def parser() -> argparse.ArgumentParser:
    usage = "widemargin run [--verbose] (SCRIPT | -m MODULE) [ARGS ...]"
    found = argparse.ArgumentParser("widemargin run", usage, SUMMARY, allow_abbrev=False)
    found.add_argument("--verbose", action="store_true", help="say what was accelerated")
    found.add_argument("-m", action="store_true", help="run a module, as python -m does")
    found.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return found


def run(arguments: Sequence[str]) -> int:
    options = (flags := parser()).parse_args(arguments)
    if not options.words:
        flags.error("name a script, or a module after -m.")
    target = options.words[0]
    if not (options.m or os.path.exists(target)):
        flags.error(f"there is no file {target}. To run a module, put -m before its name.")
    widemargin.accelerate(verbose=options.verbose)
    # A process that `multiprocessing` spawns is sent a pickle of these settings.
    multiprocessing.current_process()._config["widemargin"] = _Inherited(options.verbose)  # type: ignore[attr-defined]
    sys.argv[:] = options.words
    folder = os.getcwd() if options.m else os.path.dirname(os.path.realpath(target))
    sys.path[: not sys.flags.safe_path] = [folder]
    if not options.m:
        runpy.run_path(target, run_name="__main__")
    elif find_spec(target.partition(".")[0]):
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        flags.error(f"there is no module {target}. To run a file, leave out -m.")
    return 0


class _Inherited:
    """Accelerates the process that unpickles it."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.verbose = state["verbose"]
        widemargin.accelerate(verbose=self.verbose)
