"""Run a command, and turn a user's mistake into a message and an exit code."""

import os
import sys
import warnings
from collections.abc import Sequence

from widemargin._cli.console import CommandError, Exit, complain, note
from widemargin._extras import require, require_reader


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] == "run":
        from widemargin._cli.run import run

        return run(arguments[1:])
    try:
        with warnings.catch_warnings():
            _warn_as_notes()
            code = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return complain("Interrupted.", Exit.INTERRUPTED)
    except BrokenPipeError:
        # Otherwise the interpreter fails again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.CLOSED_PIPE
    except CommandError as error:
        return complain(str(error), error.code)
    except OSError as error:
        return complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError as error:
        return complain(f"There is not enough memory. Use fewer rows or columns. {error}")
    except (ValueError, ImportError) as error:
        message = getattr(error, "message", None)
        return complain(message.with_flags() if message else str(error))
    return code


def _run(arguments: Sequence[str]) -> int:
    cyclopts = require("cyclopts", extra="cli", purpose="The widemargin command")
    from widemargin._cli.app import app

    try:
        command, bound, _ = app.parse_args(list(arguments), exit_on_error=False, print_error=False)
    except cyclopts.CycloptsError as error:
        topic = f"{arguments[0]} " if arguments and arguments[0] in app else ""
        raise CommandError(f"{error} See: widemargin {topic}--help", Exit.USAGE) from None
    if command.__module__ == "widemargin._cli.app":
        require_reader("The widemargin command")
    return int(command(*bound.args, **bound.kwargs) or Exit.OK)


def _warn_as_notes() -> None:
    seen = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            note(str(message))

    warnings.showwarning = show
