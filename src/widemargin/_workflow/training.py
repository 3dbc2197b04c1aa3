"""Tune on some rows, score on others, and then fit on all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from widemargin._estimators.base import quiet
from widemargin._inspection.unwrap import unwrap
from widemargin._types import Floats
from widemargin._workflow.assessment import Assessment, Scope, assess
from widemargin._workflow.cautions import Caution
from widemargin._workflow.columns import without_useless
from widemargin._workflow.examples import ANOMALY, Examples
from widemargin._workflow.grid import GridLearner
from widemargin._workflow.job import Job, Step
from widemargin._workflow.learners import AnomalyLearner, AutoLearner, Learner, Tuning
from widemargin._workflow.prepared import encoder_of
from widemargin._workflow.scores import Terms
from widemargin._workflow.splits import Splitter
from widemargin.io._tables.messages import counted, listed

# With fewer rows, neither a held-out score nor a search means anything.
_FEWEST_ROWS = 10

# This many errors fix an interval's coverage to about one percentage point. With fewer, those of
# the tuning folds are added, although their models had fewer rows and so err a little more.
_ENOUGH_ERRORS = 1000

# The linear baseline gets this share of `max_time` on top, and at least a second.
_BASELINE_TIME = 0.1


@dataclass(frozen=True)
class Trained:
    """`model` is fitted to all the rows. `useless` names the columns that were found useless."""

    model: Pipeline
    terms: Terms
    tuning: Tuning | None
    assessment: Assessment | None
    cautions: list[Caution]
    useless: list[str]

    @property
    def errors(self) -> Floats | None:
        """The absolute errors of a regression on rows that were held out, for its intervals."""
        if self.assessment is None or (outcome := self.assessment.outcome).is_classification:
            return None
        errors = np.abs(outcome.rows.y - outcome.predicted)
        if len(errors) >= _ENOUGH_ERRORS or self.assessment.scope == "test" or not self.tuning:
            return np.asarray(errors)
        return np.asarray(np.r_[errors, getattr(self.tuning.search, "held_out_errors_", [])])


def train(
    job: Job, rows: Examples, test: Examples | None, step: Step, *, in_detail: bool
) -> Trained:
    """Tune, score and fit a model.

    Without `test` rows, some are held out. With `in_detail`, the scored model has probabilities
    too.
    """
    splitter = Splitter(job.task != "regression", np.random.default_rng(job.random_state))
    scope: Scope = "held out" if test is None else "test"
    training, test = (rows, test) if test is not None else _held_out(job, rows, splitter)
    terms, useless = _terms(job, rows), list[str]()
    threshold = job.decision(terms.positive)
    is_tuned = test is not None and len(rows) >= _FEWEST_ROWS
    with quiet():  # The cautions and the certificate say it, and with other remedies.
        if is_tuned or job.task == "anomaly":
            encoder, useless = without_useless(job, training)
            job = replace(job, encoder=encoder)
        learner = _learner(job, rows, splitter, step, is_tuned, in_detail or bool(threshold))
        trial = (
            learner.first(training, is_last=training is rows) if is_tuned else learner.last(rows)
        )
        model = trial if training is rows else learner.last(rows)
    if threshold:
        trial, model = threshold.around(trial), threshold.around(model)
    assessment, found = None, list[Caution]()
    if test is not None:
        seconds = job.max_time and max(1.0, _BASELINE_TIME * job.max_time)
        own = replace(terms, guess=_terms(job, training).guess)
        with step(f"Scoring on {len(test):,} {'held-out' if scope == 'held out' else 'test'} rows"):
            assessment = assess(trial, test, own, scope, training, seconds)
        found = [*assessment.cautions, *_of_training(assessment, model, learner.tuning)]
    elif job.task != "anomaly":
        text = "There are too few rows to hold any out, so the model is neither tuned nor scored."
        found = [Caution("few", text)]
    return Trained(model, terms, learner.tuning, assessment, found, useless)


def _held_out(job: Job, rows: Examples, splitter: Splitter) -> tuple[Examples, Examples | None]:
    if len(rows) < _FEWEST_ROWS or (job.task == "anomaly" and ANOMALY not in rows.y):
        return rows, None
    inside, outside = splitter.hold_out(rows)
    return (rows.take(inside), rows.take(outside)) if len(outside) else (rows, None)


def _terms(job: Job, rows: Examples) -> Terms:
    classes = None if job.task == "regression" else np.unique(rows.y)
    terms = Terms.of(rows, classes, job.stated_costs)
    if job.task == "anomaly":
        return replace(terms, positive=ANOMALY)
    if job.costs:  # The trivial answer is then the one that costs least.
        weights = terms.costs_of(rows.y) * (1 if rows.weights is None else rows.weights)
        return replace(terms, guess=Terms.of(replace(rows, weights=weights), classes).guess)
    return replace(terms, positive=job.threshold.label) if job.threshold else terms


def _learner(
    job: Job, rows: Examples, splitter: Splitter, step: Step, is_tuned: bool, is_detailed: bool
) -> Learner:
    if job.task == "anomaly":
        return AnomalyLearner(job, splitter, step, is_detailed)
    if job.is_automatic and is_tuned:
        return AutoLearner(job, splitter, step, is_detailed)
    return GridLearner(job, splitter, step, is_detailed).survey(rows)


def _of_training(assessment: Assessment, model: Any, tuning: Tuning | None) -> Iterator[Caution]:
    encoder: Any = encoder_of(assessment.model)
    dates = [name for name, kind in getattr(encoder, "kinds_", {}).items() if kind == "date"]
    if dates and assessment.scope == "held out" and assessment.outcome.rows.times is None:
        text = (
            f"The scored rows lie among the training rows in {listed(dates)}. If the model is "
            "meant for later ones, it may do worse."
        )
        yield Caution("dated", text, dates[0])
    if tuning and tuning.ran_out:
        yield Caution(
            "hurried", f"The time ended the search after {counted(tuning.settings, 'setting')}."
        )
    if assessment.scope != "held out":
        return
    scored, saved = (unwrap(each)[0].certificate_ for each in (assessment.model, model))
    if saved.status == "max_time":
        text = "The time ended the last fit, so the saved model may do far worse than these scores."
        yield Caution("stopped", text)
    elif not scored.converged:
        text = "The fit that was scored stopped early, so the saved model may do better."
        yield Caution("stopped", text)
