"""`widemargin train`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import widemargin
from widemargin._cli import console, files, reporting, summary
from widemargin._cli.console import CommandError, Exit, note, relay
from widemargin._cli.flags import TrainFlags
from widemargin._cli.later_files import Reader
from widemargin._cli.plan import job_of
from widemargin._cli.steps import step
from widemargin._cli.training_data import TrainingData, read_training_data
from widemargin._inspection.unwrap import unwrap
from widemargin._workflow import columns
from widemargin._workflow.examples import Examples
from widemargin._workflow.job import Job
from widemargin._workflow.reasons import background_of
from widemargin._workflow.splits import CannotSplit
from widemargin._workflow.training import Trained, train
from widemargin.io._tables.messages import Message, counted, listed

_REMEDIES = {
    "max_time": "Raise --max-time to reach the optimum.",
    "precision": "Lower --C, or leave the columns scaled.",
}
_LINES_SHOWN = 12


def run(data: str, output: Path, report: Path | None, flags: TrainFlags, *, as_json: bool) -> int:
    inputs = [name for name in (data, flags.validation.test) if name is not None]
    if inputs == ["-", "-"]:
        raise CommandError("Only one of the two files can be standard input.", Exit.USAGE)
    console.check_destination(output, *inputs)
    if report:
        reporting.check(report, *inputs, output)
    found = read_training_data(file := files.DataFile(data), flags)
    job, rows = job_of(found, flags), found.rows
    if found.recipe.first_index is not None:
        job, rows = _standardised(job, rows)
    trained = _train(job, rows, _test_rows(found, flags), in_detail=report is not None)
    if trained.useless:
        why = "would make new rows look unusual" if job.task == "anomaly" else "tells nothing"
        text = f"Set aside {listed(trained.useless)}, which {why}. To use it, pass"
        relay([Message(text, "keep", (trained.useless,))])
    _record(found, rows, trained)
    widemargin.save(trained.model, output)
    facts = summary.of_model(trained.model, found.recipe)
    console.show(facts, summary.model_lines(facts), json=as_json)
    for line in summary.caution_lines(facts["cautions"]):
        note(line)
    note(f"Saved the model to {output}.")
    if report:
        reporting.of_training(report, file.name, found.recipe, rows, trained)
    if (certificate := unwrap(trained.model)[0].certificate_).converged:
        return Exit.OK
    remedies = _REMEDIES | ({"precision": "Try another --kernel."} if job.task == "anomaly" else {})
    note(f"It is not shown to be optimal. {remedies.get(certificate.status, '')}")
    return Exit.NOT_OPTIMAL


def _standardised(job: Job, rows: Examples) -> tuple[Job, Examples]:
    if not columns.needs_scaling(rows.X, job):
        return job, rows
    if (encoder := columns.scaler_of(rows.X)) is None:
        note("This is too large to standardise. If the units differ, use widemargin-svm-scale.")
        return job, rows
    note("The columns will be standardised. To use them as they are, pass --no-scale.")
    return replace(job, encoder=encoder), replace(rows, X=rows.X.toarray())


def _test_rows(found: TrainingData, flags: TrainFlags) -> Examples | None:
    """Read and encode the --test rows before any fit, so that a fault in them is found at once."""
    if flags.validation.test is None:
        return None
    file, survey = files.DataFile(flags.validation.test), found.survey
    kinds, width = survey.kinds_ if survey else {}, found.rows.X.shape[-1]
    reader = Reader(found.recipe, flags.file, kinds, width, found.task == "anomaly")
    target = None if found.recipe.target else flags.columns.target
    test = reader.examples(file, target, flags.decisions.normal if target else ())
    note(f"Read {counted(len(test), 'test row')} from {file.name}.")
    if survey:
        relay(survey._encode(test.X).notices)
    return test


def _train(job: Job, rows: Examples, test: Examples | None, *, in_detail: bool) -> Trained:
    try:
        return train(job, rows, test, step, in_detail=in_detail)
    except CannotSplit as error:
        given = {"--group": rows.groups, "--time": rows.times}
        flags = " or ".join(flag for flag, values in given.items() if values is not None)
        raise CommandError(f"{error} Add rows, or drop {flags}.") from None
    except widemargin.NotSeparableError as error:
        lines = np.sort(error.rows).tolist()
        more = f" and {len(lines) - _LINES_SHOWN} more" if lines[_LINES_SHOWN:] else ""
        raise CommandError(
            "There is no hard margin: under this kernel, no band separates the classes of lines "
            f"{', '.join(map(str, lines[:_LINES_SHOWN]))}{more}. Drop --hard-margin to allow "
            "errors, or try another --kernel.",
            Exit.NOT_SEPARABLE,
        ) from None


def _record(found: TrainingData, rows: Examples, trained: Trained) -> None:
    recipe, assessment = found.recipe, trained.assessment
    recipe.keep(trained.terms)
    recipe.errors, recipe.background = trained.errors, background_of(trained.model, rows)
    split = {"scope": assessment and assessment.scope, "group": recipe.group, "time": found.time}
    recipe.training = {
        "rows": len(rows),
        "search": trained.tuning and summary.of_tuning(trained.tuning),
        "held_out": assessment and summary.of_assessment(assessment) | split,
        "cautions": summary.of_cautions(trained.cautions),
    }
    recipe.attach(trained.model)
