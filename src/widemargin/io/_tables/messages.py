"""Errors and notices whose remedy can be spelled as a keyword argument or as a flag."""

import shlex
from dataclasses import dataclass

from widemargin._formats.text import escaped


@dataclass(frozen=True)
class Message:
    """Some text, ended by the option that settles the matter, if there is one.

    Each of `values` is an alternative. A list stands for one item of a repeatable option.
    """

    text: str
    option: str | None = None
    values: tuple[object, ...] = ()
    is_warning: bool = True

    def __str__(self) -> str:
        return self._ending([f"{self.option}={value!r}" for value in self.values])

    def with_flags(self) -> str:
        """Return the wording for the command line."""
        return self._ending([self._flag(value) for value in self.values])

    def _ending(self, choices: list[str]) -> str:
        return f"{self.text} {' or '.join(choices)}." if choices else self.text

    def _flag(self, value: object) -> str:
        flag = str(self.option).replace("_", "-")
        if isinstance(value, bool):
            return f"--{flag}" if value else f"--no-{flag}"
        return f"--{flag} {shlex.quote(str(value[0] if isinstance(value, list) else value))}"


class TableError(ValueError):
    """A table that cannot be read or encoded as it stands."""

    def __init__(self, text: str, option: str | None = None, *values: object) -> None:
        super().__init__(text, option, *values)
        self.message = Message(text, option, values)

    def __str__(self) -> str:
        return str(self.message)


def quoted(text: object) -> str:
    """Return a user's text in quotation marks, shortened and without control characters."""
    shown = str(text) if len(str(text)) <= 60 else str(text)[:57] + "..."
    return f'"{escaped(shown)}"'


def listed(items: list[str], most: int = 8) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
