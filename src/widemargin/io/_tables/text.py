"""Rules about users' text that the reader and the encoder share."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from widemargin.io._tables.messages import TableError, listed, quoted

# Up to this share of words among numbers are slips; more make a column of codes, such as "3+".
SLIP_SHARE = 0.05
# More different numbers than this are measurements, whatever few words stand among them.
MOST_CODES = 20

_STRAIGHT = str.maketrans("\u2013\u2014\u2212\u2018\u2019\u201c\u201d", "---''\"\"")


def fold(text: str) -> str:
    """Return the form under which spellings that differ only by accident are equal."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_STRAIGHT)
    return re.sub(r"(?<=[^\W\d])\.$", "", " ".join(plain.split()))


def _name_key(name: str) -> str:
    return re.sub(r"[ _-]", "", fold(name))


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """Map each wanted column name to the one present, exactly or else by a unique near match."""
    names, available = list(wanted), set(present)
    found = {name: name for name in names if name in available}
    spare: dict[str, list[str]] = {}
    for name in present:
        if name not in found:
            spare.setdefault(_name_key(name), []).append(name)
    for name in names:
        if name not in found and len(spare.get(_name_key(name), ())) == 1:
            found[name] = spare.pop(_name_key(name))[0]
    return found


def find_columns(wanted: Iterable[str] | str | None, present: Sequence[str]) -> list[str]:
    """Return the columns that an option names, all of which must exist."""
    names = [wanted] if isinstance(wanted, str) else [] if wanted is None else [*map(str, wanted)]
    found = match_names(names, present)
    for name in names:
        if name not in found:
            raise TableError(
                f"There is no column {quoted(name)}. The columns are {listed(list(present), 30)}."
            )
    return [found[name] for name in names]


def are_slips(good: int, bad: int, distinct_good: int, distinct_bad: int) -> bool:
    """Tell whether the cells that fail to parse are mistakes, not a sign of categories."""
    few = bad <= max(2, SLIP_SHARE * (good + bad))
    return good >= bad and (few or (distinct_good > MOST_CODES and distinct_bad <= 5))
