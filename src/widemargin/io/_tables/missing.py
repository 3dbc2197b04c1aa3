"""The ways of writing that a value is missing."""

MARKERS = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "<NA>", "NaT", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
# Real categories too ("-" is a class, "Na" an element), so missing only among numbers and dates.
AMONG_VALUES = (
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "-nan",
    "none",
    "null",
)
