"""Risky work in a forked child, which costs less than a new interpreter."""

import os
import pickle
import signal
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and resource limits")

# Seconds after which a child counts as hung.
PATIENCE = 120


def in_child(function, *arguments):
    """Return function(*arguments) from a fork, or a text that tells how the child failed."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(PATIENCE)
            try:
                result = function(*arguments)
            except BaseException:
                result = traceback.format_exc()
            with open(writer, "wb") as stream:
                pickle.dump(result, stream)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as stream:
        reply = stream.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return pickle.loads(reply) if reply and not status else f"The child ended with {status}."


def in_new_process(function):
    """Return function() from an interpreter that has done nothing else."""
    code = f"import pickle, sys, {function.__module__} as home\n"
    code += f"pickle.dump(home.{function.__name__}(), sys.stdout.buffer)"
    command, root = [sys.executable, "-c", code], Path(__file__).parents[2]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Its threads spin after each fork.
    return pickle.loads(subprocess.check_output(command, cwd=root, env=environment))
