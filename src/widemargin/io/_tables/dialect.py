"""The separator and the quotation mark. CleverCSV chooses among those that make sense."""

import re

import clevercsv

from widemargin.io._tables.grid import kinds_of

SPACES = " "
NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", SPACES: "spaces"}
# Stands for "one column", and parts fields once they are split: it does not occur in text.
NONE = "\x1f"

_SAMPLE_CHARACTERS = 1 << 20
_QUOTED = re.compile(r'(?<![^,;|\s])"(?:[^"]++|"")*+"(?![^,;|\s])')


def find_dialect(text: str, separator: str | None) -> tuple[str, str]:
    lines = _sample(text)
    offered = [separator] if separator else _candidates(lines)
    sample = "\n".join(re.sub(" +", " ", line.strip(" ")) for line in lines)
    found = clevercsv.Detector().detect(sample, offered, method="consistency")
    chosen = found.delimiter if found and found.delimiter else [*offered, NONE][0]
    # An apostrophe counts only if it encloses whole fields, and they have no other quotes.
    encloses = re.search(rf"(?m)(?:^|{re.escape(chosen)}) ?'.*'(?:$|{re.escape(chosen)})", sample)
    is_single = found and found.quotechar == "'" and encloses and not _QUOTED.search(text[:9999])
    return chosen, "'" if is_single else '"'


def _sample(text: str) -> list[str]:
    """Return lines from the top and from below any preamble, with a word for each quoted field."""
    end = text.find("\n", _SAMPLE_CHARACTERS)
    lines = _QUOTED.sub("x", text if end < 0 else text[:end]).replace("\0", "").split("\n")
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith(("#", "%"))] or lines
    count = min(30, 1 + 30_000 * len(lines) // (1 + sum(map(len, lines))))
    return lines[:count] + lines[max(count, len(lines) // 2) :][: 2 * count]


def _candidates(lines: list[str]) -> list[str]:
    counts = {mark: [line.count(mark) for line in lines] for mark in ",;\t|"}
    # A character in fewer lines than this is part of some values.
    counts = {mark: n for mark, n in counts.items() if 4 * sum(map(bool, n)) >= len(lines)}
    rows = [line.split() for line in lines]
    words = [word for row in rows for word in row[:50]]
    values = kinds_of([*words, *lines[:50]])
    is_name_alone = lines and re.fullmatch(r"[^,;|\t]+", lines[0]) and lines[0] not in values
    if is_name_alone and lines[1:] and all(line in values for line in lines[1:50]):
        return []
    gaps, share = [len(row) - 1 for row in rows], sum(word in values for word in words) / len(words)
    if counts:  # Spaces also stand between words, so only numbers speak for them.
        is_spaced = share >= 0.5 and 2 * sum(map(bool, gaps)) > len(lines)
    else:
        is_aligned = 2 * sum("  " in line.strip() for line in lines) >= len(lines)
        is_even = 2 * gaps.count(usual := max(gaps, key=gaps.count)) >= len(lines) and usual
        is_spaced = is_aligned or bool(is_even and (share or "x" in words))
    counts |= {SPACES: gaps} if is_spaced else {}
    if "\t" in counts and SPACES in counts:  # Tabs may be just some of the gaps.
        is_mixed = counts["\t"] != gaps and len(set(gaps)) == 1
        del counts["\t" if is_mixed else SPACES]
    # One that splits every line alike, names and all, needs no rival.
    return [mark for mark, n in counts.items() if len(set(n)) == 1] or list(counts)
