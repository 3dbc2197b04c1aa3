"""What the three commands share: parsing flags as LIBSVM does, and errors without a traceback."""

import math
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from widemargin import __version__
from widemargin._arguments import FINITE, Rule
from widemargin._formats.packing import Source


class UsageError(ValueError):
    """A command line that makes no sense."""


@dataclass(frozen=True)
class Flag:
    """A flag as it was typed, such as `-w-1`, with the words that follow it."""

    word: str
    values: Sequence[str]

    @property
    def letter(self) -> str:
        return self.word[1]

    def number(self, text: str, rule: Rule = FINITE) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not rule.accepts(value):
            raise UsageError(f"{self.word} needs {rule.description}, but got {text!r}.")
        return value


@dataclass(frozen=True)
class CommandLine:
    """Flags in the order typed, and the files after them. The last of a repeated flag counts."""

    flags: Sequence[Flag]
    files: Sequence[str]

    def last(self, letter: str) -> Flag | None:
        return next((flag for flag in reversed(self.flags) if flag.letter == letter), None)

    def text(self, letter: str) -> str | None:
        flag = self.last(letter)
        return flag.values[0] if flag else None

    def number(self, letter: str, default: float, rule: Rule = FINITE) -> float:
        flag = self.last(letter)
        return flag.number(flag.values[0], rule) if flag else default

    def integer(self, letter: str, default: int, least: int, most: int = 2**31 - 1) -> int:
        span = f"of at least {least}" if most == 2**31 - 1 else f"from {least} to {most}"
        rule = Rule(f"a whole number {span}", lambda x: least <= x <= most and x % 1 == 0)
        return int(self.number(letter, default, rule))


@dataclass(frozen=True)
class Command:
    name: str
    usage: str
    value_counts: Mapping[str, int]  # by the flag's letter
    files: Sequence[str]  # optional ones in brackets
    action: Callable[[CommandLine], None]

    @property
    def help(self) -> str:
        return f"Usage: {self.name} [options] {' '.join(self.files)}\n{self.usage}"

    def parse(self, words: Sequence[str]) -> CommandLine:
        """Split the words into flags and files.

        As in LIBSVM, only the first letter after a dash names the flag, and its value is the next
        word, even if that starts with a dash.
        """
        flags, rest = [], list(words)
        while rest and rest[0].startswith("-") and rest[0] != "-":
            word = rest.pop(0)
            if word[1] not in self.value_counts:
                raise UsageError(f"{word} is not an option.")
            count = self.value_counts[word[1]]
            if len(rest) < count:
                raise UsageError(f"{word} needs {count} value(s) after it.")
            flags.append(Flag(word, rest[:count]))
            del rest[:count]
        self._check_files(rest)
        return CommandLine(flags, rest)

    def run(self, words: Sequence[str] | None) -> int:
        """Run the command and return its exit status."""
        words = sys.argv[1:] if words is None else words
        try:
            status = self._dispatch(words)
            sys.stdout.flush()
            return status
        except BrokenPipeError:
            _discard_output()
            return 141
        except KeyboardInterrupt:
            return 130
        except UsageError as error:
            return self._fail(f"{error} See {self.name} --help.")
        except MemoryError:
            return self._fail("out of memory. Use fewer rows, or a machine with more memory.")
        except OSError as error:
            return self._fail(f"{error.filename or 'output'}: {error.strerror or error}.")
        except ValueError as error:
            return self._fail(str(error))

    def _dispatch(self, words: Sequence[str]) -> int:
        if not words or "--help" in words:
            print(self.help)
            return 0 if words else 1
        if "--version" in words:
            print(self.name, __version__)
        else:
            self.action(self.parse(words))
        return 0

    def _check_files(self, files: Sequence[str]) -> None:
        for file in files:
            if file.startswith("-") and file[1:2] in self.value_counts:
                raise UsageError(f"{file} comes after a file name, but options must come first.")
        required = sum(not file.startswith("[") for file in self.files)
        if not required <= len(files) <= len(self.files):
            found = " ".join(files) or "nothing"
            raise UsageError(f"expected {' '.join(self.files)} after the options, but got {found}.")

    def _fail(self, message: str) -> int:
        print(f"{self.name}: {message}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1


def data_source(file: str) -> Source:
    return sys.stdin.buffer if file == "-" else file


def refuse_overwriting(output: str, *inputs: str) -> None:
    for file in inputs:
        if os.path.isfile(output) and os.path.isfile(file) and os.path.samefile(output, file):
            raise UsageError(f"writing {output} would destroy an input. Choose another name.")


def warn(message: str) -> None:
    print(f"WARNING: {message}", file=sys.stderr)


def _discard_output() -> None:
    """Keep the interpreter from failing again as it flushes on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
