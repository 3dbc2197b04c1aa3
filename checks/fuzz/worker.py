"""One reader under atheris. Arguments: its name, a folder for findings, and libFuzzer's own."""

import sys
import traceback
import warnings
from importlib import import_module
from pathlib import Path

import atheris

TRACED = ("widemargin._formats", "widemargin.io")


def main(name: str, findings: str, *options: str) -> None:
    with atheris.instrument_imports(include=TRACED):
        check = import_module(f"checks.fuzz.{name}").check
    # Readers warn about odd files by design, but a warning from NumPy is a number gone wrong.
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)

    def run(data: bytes) -> None:
        """Keep the first input for each place of failure, and go on to find the others."""
        try:
            check(data)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in polars is not an Exception.
            if not (path := Path(findings, signature(error))).exists():
                path.write_bytes(data)
                print(f"\nFinding {path.name}", file=sys.stderr)
                traceback.print_exception(error)

    atheris.Setup([name, *options], run)
    atheris.Fuzz()


def signature(error: BaseException) -> str:
    ours = [
        f"{Path(frame.f_code.co_filename).stem}-{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals["__name__"].startswith(("widemargin.", "checks.", "__main__"))
    ]
    return f"{type(error).__name__}-{ours[-1]}"


if __name__ == "__main__":
    main(*sys.argv[1:])
