"""Rules for arguments, with errors that say what would be accepted."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


class ArgumentError(ValueError, TypeError):
    """An illegal argument. Like scikit-learn's, it can be caught as either of its bases.

    One from a `Rule` has the argument's `name`, what is `accepted`, and the `given` value's repr.
    """

    name = given = ""
    accepted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    """A set of legal values. `a | b` accepts what either accepts."""

    description: str
    accepts: Callable[[Any], bool]
    parts: tuple[str, ...] = ()

    @property
    def alternatives(self) -> tuple[str, ...]:
        """The descriptions of the rules that were joined into this one."""
        return self.parts or (self.description,)

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
            self.alternatives + other.alternatives,
        )

    def check(self, owner: str, name: str, value: Any) -> None:
        if not self.accepts(value):
            error = ArgumentError(
                f"The {name!r} parameter of {owner} must be {self.description}. "
                f"Got {value!r} instead."
            )
            error.name, error.accepted, error.given = name, self.alternatives, repr(value)
            raise error


def number(description: str, holds: Callable[[Any], bool]) -> Rule:
    kinds = (int, float, np.integer, np.floating)
    return Rule(description, lambda value: isinstance(value, kinds) and holds(value))


def integer(least: int) -> Rule:
    return Rule(
        f"an integer of at least {least}",
        lambda value: isinstance(value, int | np.integer) and bool(value >= least),
    )


def one_of(*words: str) -> Rule:
    return Rule(" or ".join(map(repr, words)), lambda v: isinstance(v, str) and v in words)


def instance(description: str, *kinds: type) -> Rule:
    return Rule(description, lambda value: isinstance(value, kinds))


def check_arguments(owner: object, rules: Mapping[str, Rule]) -> None:
    """Check each attribute of `owner` that has a rule."""
    for name, value in vars(owner).items():
        if name in rules:
            rules[name].check(type(owner).__name__, name, value)


NONE = Rule("None", lambda value: value is None)
BOOLEAN = instance("True or False", bool, np.bool_)
FINITE = number("a finite number", math.isfinite)
POSITIVE = number("a finite number above 0", lambda value: 0 < value < math.inf)
NON_NEGATIVE = number("a finite number of at least 0", lambda value: 0 <= value < math.inf)
SHARE = number("a number between 0 and 1", lambda value: 0 < value < 1)
