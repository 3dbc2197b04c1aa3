"""Whether the parts of a fitted `TableEncoder` fit each other."""

from itertools import pairwise
from typing import Any

from widemargin._arguments import one_of
from widemargin.io._encoder import codings
from widemargin.io._encoder.expansions import CYCLES
from widemargin.io._encoder.ngrams import ANALYSERS
from widemargin.io._store.faults import need
from widemargin.io._store.shapes import expect, expect_floats, expect_number, is_count

_COLUMN_KIND = one_of("boolean", "category", "date", "number", "text", "vector")


def check_encoder(model: Any) -> None:
    need(isinstance(model._codings_, list) and model._codings_, "the encoder has no columns")
    sources = []
    for coding in model._codings_:
        source = coding["source"]
        need(is_count(source) and source < model.n_features_in_, "a column is out of range")
        names = getattr(model, "feature_names_in_", {source: f"x{source}"})
        need(one_of(names[source]).accepts(coding["name"]), "a column has two names")
        _coding(coding)
        sources += [source] * len(codings.output_names(coding))
    expect("source_columns_", model.source_columns_, "i", (len(sources),))
    need(model.source_columns_.tolist() == sources, "source_columns_ does not match the columns")
    for summary, key in ((model.kinds_, "kind"), (model.n_missing_, "n_missing")):
        need(summary == {c["name"]: c[key] for c in model._codings_}, f"a column's {key} differs")
    need(isinstance(model.set_aside_, dict), "set_aside_ is not a dict")


def _coding(coding: codings.Coding) -> None:
    name = repr(coding["name"])
    need(_COLUMN_KIND.accepts(coding["kind"]), f"the column {name} is of an unknown kind")
    need(("categories" in coding) == (coding["kind"] == "category"), f"{name} is of two kinds")
    if "categories" in coding:
        categories = coding["categories"]
        for texts in (categories, *coding["merged"]):
            are_text = isinstance(texts, list) and all(isinstance(t, str | None) for t in texts)
            need(are_text, f"the categories of {name} are not text")
        need(len(categories) <= codings.MAX_CATEGORIES + 1, f"{name} has too many categories")
        return
    if coding["kind"] == "text":
        _ngrams(name, coding)
        return
    _expansions(name, coding)
    parts = {key: coding[key] for key in ("fill", "center", "spread")}
    if coding["kind"] != "vector":
        parts = {key: [value] for key, value in parts.items()}
    for key, values in parts.items():
        is_whole = isinstance(values, list) and 0 < len(values) == len(parts["fill"])
        need(is_whole, f"the {key} of {name} does not have a number for each position")
        for value in values:
            expect_number(f"the {key} of {name}", value)
    need(min(parts["spread"]) > 0, f"the spread of {name} is not above 0")


def _ngrams(name: str, coding: codings.Coding) -> None:
    need(list(coding["ngrams"]) == list(ANALYSERS), f"{name} has unknown n-grams")
    for analyser, ngrams in coding["ngrams"].items():
        are_text = isinstance(ngrams, list) and all(isinstance(ngram, str) for ngram in ngrams)
        need(are_text and 0 < len(ngrams) == len(set(ngrams)), f"{name} has malformed n-grams")
        # An idf is 1 plus the logarithm of a ratio of two counts of rows.
        idf = coding["idf"][analyser]
        expect_floats(f"the idf of {name}", idf, (len(ngrams),), within=(1, 100))


def _expansions(name: str, coding: codings.Coding) -> None:
    stated = coding.keys() & {"knots", "cycles", "marked", "range", "clipped"}
    need(not (stated and coding["kind"] == "vector"), f"{name} is of two kinds")
    for knot in (knots := coding.get("knots", [0.0, 1.0])):
        expect_number(f"a knot of {name}", knot)
    rise = isinstance(knots, list) and len(knots) > 1 and all(a < b for a, b in pairwise(knots))
    need(rise, f"the knots of {name} do not rise")
    need(all(cycle in CYCLES for cycle in coding.get("cycles", ())), f"{name} has an unknown cycle")
    if "range" in coding or "clipped" in coding:
        need(len(coding["range"]) == 2, f"the range of {name} does not have two ends")
        for end in coding["range"]:
            expect_number(f"an end of the range of {name}", end)
    need(coding.get("marked", True) is True, f"the mark of {name} is malformed")
