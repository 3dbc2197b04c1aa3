"""Split lines into fields, and tell the quotation marks that enclose a value from stray ones."""

import csv
import re
from collections import Counter
from collections.abc import Callable

from widemargin.io._tables.dialect import NONE
from widemargin.io._tables.grid import kinds_of
from widemargin.io._tables.messages import counted
from widemargin.io._tables.records import Reading

_SAMPLE_LINES = 200
_VALUE = re.compile(r" *[-+.\d][-+.,:/\deE ]*")


def split_fields(text: str, separator: str, reading: Reading) -> list[str]:
    """Return each line with NONE between its fields. A line that continues a value is empty."""
    quote, limit = reading.found.quote, csv.field_size_limit(2**31 - 1)
    try:
        rows, stray, long = _split(text, separator, quote)
        if stray and f"\\{quote}" in text:  # As Spark, R and Weka write a quote within quotes.
            doubled = re.sub(rf"\\(\\)|\\({quote})", r"\1\2\2", text)
            if len((other := _split(doubled, separator, quote))[1]) < len(stray):
                rows, stray, long = other
                reading.inform("Quotation marks within values are escaped with a backslash.")
    finally:
        csv.field_size_limit(limit)
    if len(rows) in stray and rows[-1].count(quote) % 2:
        text = "a quotation mark opens a value and never closes it. Was the file cut short?"
        raise reading.error(text, line=len(rows))
    if stray:
        lines = counted(len(stray), "line")
        reading.note(f"Took stray quotation marks for text in {lines}, from line {stray[0]}.")
    if long:
        rest = f"{counted(len(long), 'row')}, from line {long[0]}"
        reading.inform(f"Values in quotation marks run over several lines in {rest}.")
    return rows


def _split(text: str, separator: str, quote: str) -> tuple[list[str], list[int], list[int]]:
    """Return the rows, the lines with stray quotes, and those that start a row of several lines."""
    lines, stray, long, end = text.split("\n"), list[int](), list[int](), 0
    width, are_rows = _row_test(lines, separator, quote)
    style = csv.reader([], delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    for at, line in enumerate(lines):
        if at < end:
            lines[at] = ""
        elif quote not in line:
            lines[at] = line.replace(separator, NONE)
        else:
            reader = csv.reader((f"{lines[i]}\n" for i in range(at, len(lines))), style.dialect)
            try:
                fields, end = next(reader), at + reader.line_num
            except csv.Error:
                fields, end = [], at + 1
            # Two ditto marks, one below or beside the other, look like one quoted value.
            swallows = (end > at + 1 or len(fields) < width) and are_rows(lines[at:end])
            if swallows or not fields:
                fields, end = _loosely(line, separator, quote, width), at + 1
                stray += [at + 1] * any(quote in field for field in fields)
            long += [at + 1] * (end > at + 1)
            lines[at] = NONE.join(fields)
    return lines, stray, long


def _loosely(line: str, separator: str, quote: str, width: int) -> list[str]:
    """Split a line that breaks the rules. Quotes count only around a whole field."""
    mark = re.escape(separator)
    is_even = line.count(separator) + 1 == width
    inner = rf"[^{mark}]*" if is_even else rf"(?:[^{quote}]|{quote * 2})*"
    found = re.findall(rf" *{quote}({inner}){quote} *{mark}|([^{mark}]*){mark}", line + separator)
    return [quoted.replace(2 * quote, quote) or bare for quoted, bare in found]


def _row_test(lines: list[str], separator: str, quote: str) -> tuple[int, Callable[..., bool]]:
    """Return the usual number of fields, and a test of whether some lines are each a row."""
    whole = [line for line in lines[: 10 * _SAMPLE_LINES] if line and line.count(quote) % 2 == 0]
    inside = re.compile(f"{quote}[^{quote}]*{quote}")
    rows = [inside.sub("", line).split(separator) for line in whole[:_SAMPLE_LINES]] or [[""]]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = list(zip(*[row[:50] for row in rows if len(row) == width][1:], strict=True))
    values = kinds_of(cell.strip() for column in columns for cell in column)
    numeric = [j for j, c in enumerate(columns) if 2 * sum(x.strip() in values for x in c) > len(c)]
    labels = {j: set(c) - {""} for j, c in enumerate(columns) if 2 * len(set(c)) <= len(c)}

    def are_rows(some: list[str]) -> bool:
        split = [line.split(separator) for line in some if line.strip()]
        rows, most = [row for row in split if len(row) == width > 1], 0.75 * len(split)
        hits = [sum(row[j] in known for row in rows) for j, known in labels.items() if known]
        hits += [sum(bool(_VALUE.fullmatch(row[j])) for row in rows) for j in numeric]
        # With no column to go by, even lines must do: text holds commas, but seldom so evenly.
        return max(hits, default=len(rows) * (len(rows) > 3 or separator == "\t")) > most

    return width, are_rows
