"""One reader under atheris. Arguments: its name, a folder for findings, and libFuzzer's own."""

import random
import re
import sys
import traceback
import warnings
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

import atheris

# What changes of single bytes would seldom spell.
WORDS = (
    *("0", "-1", "", "1e308", "-1.7e308", "1e999", "5e-324", "1e-200"),
    *("2147483646", "-2147483648", "9" * 20),
    *("nan", "inf", "NA", "true", "qid:", "Total", "sep=", "# ", "---", '""', "1,234", "1.234"),
    *("0000-01-01", "9999-12-31", "29/02/23", " 23:59:60", ":00+23:59", " 12:00 AM", " kg", "*"),
    *("\ufeff", "\xa0", "\u2028", "\x85", "\u2212", "\u0663", "\uff11", "²", "€", "^.*$"),
)
_WORD = re.compile(rb"[^\s,;:=]+")


def main(name: str, findings: str, *options: str) -> None:
    # An editable install has a loader of its own, whose modules atheris silently fails to trace.
    sys.meta_path.insert(0, PathFinder)
    with atheris.instrument_imports(include=["widemargin"]):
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

    atheris.Setup([name, *options, "-len_control=0"], run, custom_mutator=mutated)
    atheris.Fuzz()


def mutated(data: bytes, most: int, seed: int) -> bytes:
    """Half the time, change a whole word or repeat a line, which more often leaves a valid file."""
    rng, words = random.Random(seed), list(_WORD.finditer(data))
    if not words or rng.random() < 0.5:
        return atheris.Mutate(data, most)
    if rng.random() < 0.2:
        lines = data.splitlines(keepends=True)
        lines.insert(rng.randint(1, len(lines)), rng.choice(lines))
        return b"".join(lines)[:most]
    start, end = rng.choice(words).span()
    word = rng.choice([rng.choice(words)[0], rng.choice(WORDS).encode()])
    return (data[: rng.choice([start, start, end])] + word + data[end:])[:most]


def signature(error: BaseException) -> str:
    ours = [
        f"{Path(frame.f_code.co_filename).stem}-{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals["__name__"].startswith(("widemargin.", "checks.", "__main__"))
    ]
    return f"{type(error).__name__}-{ours[-1]}"


if __name__ == "__main__":
    main(*sys.argv[1:])
