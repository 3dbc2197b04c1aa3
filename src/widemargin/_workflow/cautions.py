"""What to beware of before trusting a model's scores.

A caution says what is wrong. The remedy depends on who asks, in flags or in Python, so the command
and the report each look theirs up by its `kind`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._data import is_sparse
from widemargin._types import Array
from widemargin._workflow import suspects
from widemargin._workflow.examples import ANOMALY, Examples
from widemargin._workflow.prepared import Prepared, encoder_of, pipeline_of
from widemargin._workflow.scores import FEWEST_UNITS, TITLES, Outcome, shown_score
from widemargin.io._tables.messages import counted, listed, quoted

# One model is surely, or likely, better than another if it wins these shares of bootstrap samples.
_SURE, _LIKELY = 0.975, 0.6
# With fewer rows, rows of the positive class, or groups than these, a score is only rough.
_FEWEST_ROWS, _FEWEST_SOUGHT, _FEWEST_GROUPS = 30, 10, 10
# A recall below these gets a caution: for the positive one of two classes, and for one of many
# classes that has at least this many rows.
_LEAST_RECALL, _LEAST_OF_MANY, _ROWS_TO_TELL = 0.4, 0.2, 5
# Fewer repeated rows than this barely move a score.
_REPEATS_SHARE = 0.02


@dataclass(frozen=True)
class Caution:
    """`subject` is the class, the column or the columns that the remedy names."""

    kind: str
    text: str
    subject: Any = None


def of_scores(outcome: Outcome, linear: Outcome | None, *, is_steered: bool) -> Iterator[Caution]:
    """Yield the cautions about a model's scores.

    A model `is_steered` if it has class weights or a threshold. A low recall is then intended.
    """
    rows, name = counted(len(outcome.rows), "row"), outcome.main_score
    names = {name, "balanced_accuracy"} & outcome.scores.keys()
    lead = max(outcome.lead(outcome.trivial, each) for each in names)
    if lead < _LIKELY:
        yield Caution("useless", "The model does no better than the baseline.")
    elif lead < _SURE:
        yield Caution("useless", f"On {rows}, the model's lead over the baseline may be chance.")
    if linear is not None and linear.lead(outcome, name) >= _SURE:
        theirs, ours = (shown_score(name, each.scores[name]) for each in (linear, outcome))
        text = f"A linear model does better. {TITLES[name]}: {theirs} against {ours}."
        yield Caution("linear", text)
    classes = outcome.by_class() if outcome.is_classification else []
    sought = [each for each in classes if each["label"] == outcome.terms.positive]
    if not is_steered:
        yield from _missed(classes, sought)
    if scarcity := _scarcity(outcome, sum(each["rows"] for each in sought)):
        yield Caution("few", scarcity)


def _scarcity(outcome: Outcome, n_sought: int) -> str | None:
    rows, positive, n_groups = outcome.rows, outcome.terms.positive, outcome.rows.n_groups
    rough = "With only {} to score, the scores are rough"
    if positive is not None and not n_sought:
        return f"No row of {quoted(positive)} was scored, so the scores say nothing about it."
    if n_groups is not None and n_groups < _FEWEST_GROUPS:
        narrow = ", and more so than their intervals show" * (n_groups < FEWEST_UNITS)
        return f"{rough.format(counted(n_groups, 'group'))}{narrow}."
    if len(rows) < _FEWEST_ROWS:
        return f"{rough.format(counted(len(rows), 'row'))}."
    if positive is not None and n_sought < _FEWEST_SOUGHT:
        few = f"{counted(n_sought, 'row')} of {quoted(positive)}"
        return f"{rough.format(few)}."
    return None


def _missed(classes: list[dict[str, Any]], sought: list[dict[str, Any]]) -> Iterator[Caution]:
    for each in sought:
        if each["recall"] < _LEAST_RECALL:
            label, share = each["label"], f"only {each['recall']:.0%}" if each["recall"] else "none"
            text = f"The model finds {share} of the rows of {quoted(label)}."
            yield Caution("missed", text, label)
    usual = np.mean([each["rows"] for each in classes or [{"rows": 0}]])
    rare = [each for each in classes if _ROWS_TO_TELL <= each["rows"] < usual and not sought]
    if missed := [str(each["label"]) for each in rare if each["recall"] < _LEAST_OF_MANY]:
        text = f"The model finds under {_LEAST_OF_MANY:.0%} of the rows of {listed(missed)}."
        yield Caution("missed_of_many", text)


def of_anomalies(outcome: Outcome) -> Iterator[Caution]:
    """Yield a caution if a model flags far fewer rows than there are anomalies."""
    true, flagged = (np.mean(each == ANOMALY) for each in (outcome.rows.y, outcome.predicted))
    if flagged < _LEAST_RECALL * true and true <= 0.5:
        text = f"{true:.1%} of the rows are anomalies, but the model flags only {flagged:.1%}."
        yield Caution("unflagged", text, f"{true:.2g}")


def of_rows(
    model: Any, training: Examples, test: Examples | None, *, is_classification: bool
) -> Iterator[Caution]:
    """Yield the reasons why the scores may be too good: leaks, shared identifiers and repeats."""
    encoder = encoder_of(pipeline_of(model))
    used = list(encoder.kinds_ if encoder else getattr(training.table, "columns", ()))
    shared: list[str] = []
    if test is not None and training.groups is None and training.times is None:
        shared = suspects.shared_identifiers(training, test, is_classification=is_classification)
    used = [name for name in used if not (name in shared and suspects.is_named_as_one(name))]
    if leaks := suspects.leaks(training, used, is_classification=is_classification):
        text = (
            f"{listed(leaks)} {'gives' if len(leaks) == 1 else 'each give'} the target away. If "
            "that is not known when a prediction is needed, the score means nothing."
        )
        yield Caution("leak", text, leaks)
    for name in sorted(shared, key=suspects.is_named_as_one)[-1:]:
        text = (
            f"Rows with the same {quoted(name)} are alike, and are both trained on and scored. "
            "That flatters the score, if the model is meant for new ones."
        )
        yield Caution("shared", text, name)
    if test is not None:
        yield from _overlaps(model, training, test)


def _overlaps(model: Any, training: Examples, test: Examples) -> Iterator[Caution]:
    known, scored = (Prepared(model, rows.X).apply(_fingerprints) for rows in (training, test))
    if (repeats := int(np.isin(scored, known).sum())) > _REPEATS_SHARE * len(test):
        text = f"{repeats:,} of the scored rows repeat a training row, which may flatter the score."
        yield Caution("repeats", text)
    has_groups = training.groups is not None and test.groups is not None
    if has_groups and (count := np.isin(test.groups, training.groups).sum()):  # type: ignore[arg-type]
        text = f"{count:,} of the scored rows are of a training group, which may flatter the score."
        yield Caution("repeats", text)


def _fingerprints(X: Any) -> Array:
    """Return a number for each row, which equal rows share."""
    if is_sparse(X):
        return np.asarray(X @ np.random.default_rng(0).random(X.shape[1]))
    rows = np.asarray(X)
    if rows.dtype.kind in "OU":
        return np.array([hash(repr(row)) for row in rows.tolist()])
    return np.array([hash(row.tobytes()) for row in rows])
