"""Rules about users' text that the reader and the encoder share."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from widemargin.io._tables.messages import TableError, listed, quoted

MARKERS = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "<NA>", "NaT", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!"),
)
# Real categories too ("-" is a class, "Na" an element), so missing only among numbers and dates.
# The second line is for spreadsheet errors in any language, and for numbers too wide to print.
AMONG_VALUES = (
    r"(?i)^(?:--?|[\u2013\u2014.]|n/?a|n\.a\.|none|null|missing|[-+]?nan(?:\(\w*\))?"
    r"|#(?-i:[\p{Lu}¡¿][\p{Lu}\d/_. ]*)[!?]?|err:\d+|#{2,}|\*{3,}|-?1\.#(?:IND|QNAN)0*)$"
)
# Up to this share of words among numbers are typing errors. More make it a column of codes.
TYPO_SHARE = 0.05
# A column with more distinct numbers than this holds measurements, and not codes.
MOST_CODES = 20
# Up to this count or share, a second letter case is a typing error. The limits are lower for short
# codes, in which case often matters.
_TYPOS_IN_WORDS, _TYPOS_IN_CODES = (5, 0.2), (2, TYPO_SHARE)
_ANSWERS = ("yes", "no", "true", "false")

_STRAIGHT = str.maketrans("\u2013\u2014\u2212\u2018\u2019\u201c\u201d", "---''\"\"")


@lru_cache(1 << 12)  # A wide table has the same few spellings in every column.
def tidy(text: str) -> str:
    """Return the form under which spellings that differ in spaces or punctuation are equal."""
    plain = unicodedata.normalize("NFKC", text).translate(_STRAIGHT)
    return re.sub(r"(?<=[^\W\d])\.$", "", " ".join(plain.split()))


def fold(text: str) -> str:
    return tidy(unicodedata.normalize("NFKC", text).casefold())


def group_spellings(counts: Mapping[str, int]) -> list[list[str]]:
    """Group the spellings of each category, the commonest first.

    A rare letter case is a typing error. Common ones stay apart, as the genotypes AA and Aa must.
    """
    groups: dict[str, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups.setdefault(fold(text), []).append(text)
    found = []
    for key, group in sorted(groups.items()):
        cases = {case: [x for x in group if tidy(x) == case] for case in sorted(map(tidy, group))}
        sizes = sorted([0, *(sum(counts[text] for text in case) for case in cases.values())])
        count, share = _TYPOS_IN_WORDS if len(key) > 2 else _TYPOS_IN_CODES
        is_meant = sizes[-2] > max(count, share * sum(sizes)) and key not in _ANSWERS
        found += list(cases.values()) if is_meant else [group]
    return found


def find_spellings(texts: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Map each text to the name that it spells. Case counts where names differ in nothing else."""
    sharing = Counter(map(fold, names))

    def key(text: str) -> str:
        return tidy(text) if sharing[folded := fold(text)] > 1 else folded

    known = {key(name): name for name in names}
    return {text: known[found] for text in set(texts) if (found := key(text)) in known}


def alike_but_for_case(names: Iterable[str]) -> list[str]:
    sharing = Counter(map(fold, names := list(names)))
    return [name for name in names if sharing[fold(name)] > 1]


def _name_key(name: str) -> str:
    return re.sub(r"[ _-]|^#(?=.)", "", fold(name)) or name


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """Map each wanted column name to the one present, exactly or else by a unique near match."""
    names, available = list(wanted), set(present)
    found = {name: name for name in names if name in available}
    if len(found) == len(names):
        return found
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


def are_typos(good: int, bad: int, distinct_good: int, distinct_bad: int) -> bool:
    """Tell whether the cells that fail to parse are typing errors, and not a sign of categories."""
    few = bad <= max(2, TYPO_SHARE * (good + bad))
    return good >= bad and (few or (distinct_good > MOST_CODES and distinct_bad <= 5))
