"""LIBSVM's three commands: each succeeds, or fails with one of its own messages.

An input is a command line, and below it the data file. A model that is trained must predict.
"""

import contextlib
import io
import sys
import traceback
from pathlib import Path
from unittest import mock

from checks.fuzz.libsvm_model import model_text
from checks.fuzz.scratch import command_and_file, empty_folder
from widemargin._libsvm_tools import predict, scale, train
from widemargin._libsvm_tools.command import Command

COMMANDS = {"train": train.main, "predict": predict.main, "scale": scale.main}

ROWS = "1 1:0.5 3:-2\n-1 2:1\n1 1:1 2:0.25\n-1 1:-1 3:1\n2 3:4\n2 2:-1 3:3\n"
KERNEL = "1 0:1 1:2 2:0 3:1\n-1 0:2 1:0 2:1 3:0\n1 0:3 1:1 2:0 3:1\n"


def seeds() -> list[bytes]:
    lines = [
        "train -s 0 -t 2 -g 0.5 -c 10 -w-1 5 -w2 0.5 -b 1 data model",
        "train -s 1 -n 0.3 -t 1 -d 2 -r 1 -e 0.01 -m 10 -h 0 -q data model",
        "train -s 2 -t 3 -b 1 - model",
        "train -s 3 -t 0 -p 0.2 -b 1 data model",
        "train -s 4 -v 3 data",
        "predict -b 1 -q data model output",
        "scale -l 0 -u 2 -y -1 1 -s saved data",
        "scale -r ranges data",
    ]
    texts = [*(f"{line}\n{ROWS}" for line in lines), f"train -t 4 data model\n{KERNEL}"]
    return [text.encode() for text in texts]


def check(data: bytes) -> bool:
    words, content = command_and_file(data)
    if not words or words[0] not in COMMANDS:
        return False
    with empty_folder():
        Path("data").write_bytes(content)
        Path("ranges").write_text("y\n0 1\n-1 2\nx\n-1 1\n1 -1 1\n3 -2 4\n")
        if words[0] == "predict":
            Path("model").write_text(model_text("c_svc", "rbf"))
        if run(words, content) is not None:
            return False
        if words[0] == "train" and words[-2:] == ["data", "model"] and Path("model").exists():
            error = run(["predict", "data", "model", "output"], content)
            assert error is None or "overflow" in error, error
    return True


def run(words: list[str], piped: bytes) -> str | None:
    """Run a command, and return its message if it fails."""
    errors, output = io.StringIO(), io.TextIOWrapper(io.BytesIO(), errors="surrogateescape")
    with (
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(piped))),
        mock.patch.object(Command, "_fail", fail_if_foreseen),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(errors),
    ):
        status = COMMANDS[words[0]](words[1:])
    return errors.getvalue() if status else None


def fail_if_foreseen(command: Command, message: str) -> int:
    """The commands print any ValueError, but only one from a `raise` of ours explains itself."""
    error = sys.exception()
    origin = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = "site-packages" not in origin.filename and origin.line.startswith("raise ")
    if not (is_ours or isinstance(error, OSError)):
        raise error
    print(message, file=sys.stderr)
    return 1
