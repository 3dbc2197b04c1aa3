"""Numbers and users' text as C constants."""

import math
import string
from collections.abc import Sequence

# Characters that need no escape: none ends a literal, forms a trigraph or a comment, or is one of
# the placeholders $ and @.
_PLAIN = frozenset((string.ascii_letters + string.digits + " !#%&()+,-.:;<=>[]^_{|}~").encode())

# At four characters a byte, a longer literal could pass the 4,095 that C99 promises for a line.
LONGEST_LITERAL = 500


def number(value: float) -> str:
    """Return the shortest decimal that reads back as the same double."""
    if math.isfinite(value):
        return repr(float(value))
    return "(double)NAN" if math.isnan(value) else "-HUGE_VAL" if value < 0 else "HUGE_VAL"


def quoted(text: bytes) -> str:
    return '"' + "".join(map(_escaped, text)) + '"'


def characters(text: bytes) -> list[str]:
    return [f"'{_escaped(byte)}'" for byte in text + b"\0"]


def _escaped(byte: int) -> str:
    """An octal escape ends after three digits, where a hexadecimal one would run on."""
    return chr(byte) if byte in _PLAIN else f"\\{byte:03o}"


def braced(items: Sequence[str], per_line: int) -> str:
    lines = (", ".join(items[at : at + per_line]) for at in range(0, len(items), per_line))
    return "{\n    " + ",\n    ".join(lines) + "\n}"
