"""Running the other programs that a check needs."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*command, cwd=ROOT, stdout=None, **variables):
    """Run a command with more environment variables, and end the check if it fails."""
    words = [str(word) for word in command]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    try:
        result = subprocess.run(words, cwd=cwd, env=environment, stdout=stdout)
    except FileNotFoundError:
        sys.exit(f"This check needs {words[0]}, which was not found.")
    if result.returncode != 0:
        sys.exit(f"Failed with status {result.returncode}: {shlex.join(words)}")
    return result


def output(*command):
    return os.fsdecode(run(*command, stdout=subprocess.PIPE).stdout)


def environment(folder, python):
    """Make an empty virtual environment, and return its Python."""
    run("uv", "venv", "--quiet", "--clear", "--python", python, folder)
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(python, *arguments, cwd=ROOT):
    run("uv", "pip", "install", "--quiet", "--python", python, *arguments, cwd=cwd)
