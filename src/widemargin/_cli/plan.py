"""From the flags to a job, refusing those that would have no effect."""

from dataclasses import replace

import numpy as np

from widemargin._cli import decisions
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.flags import TrainFlags, refuse
from widemargin._cli.training_data import TrainingData
from widemargin._workflow import columns
from widemargin._workflow.job import FOR_AMOUNTS, FOR_CLASSES, WITH_GAMMA, Job
from widemargin._workflow.scores import Terms


def job_of(found: TrainingData, flags: TrainFlags) -> Job:
    model, labels, rows = flags.model, found.recipe.labels, found.rows
    _check_task(flags, found.task)
    rarer = Terms.of(rows, np.unique(rows.y)).positive if labels else None
    job = Job(
        task=found.task,
        is_table=found.survey is not None,
        kept=found.kept,
        scale=flags.columns.scale,
        kernel="spectrum" if found.recipe.sequence is not None else model.kernel,
        C=model.C,
        gamma=model.gamma,
        degree=model.degree,
        epsilon=model.epsilon,
        nu=model.nu,
        contamination=flags.decisions.contamination,
        hard_margin=model.hard_margin,
        class_weight=decisions.class_weights(model.class_weight, labels),
        probability=model.probability,
        threshold=decisions.threshold(flags.decisions.threshold, labels, rarer),
        costs=decisions.costs(flags.decisions.cost, labels),
        scoring=model.scoring,
        max_time=model.max_time,
        random_state=model.random_state,
    )
    _check_settings(flags, job.kernel_name)
    _check_score(model.scoring, found)
    if found.survey is None:
        return job
    return replace(job, encoder=columns.settled(found.survey, job, found.time))


def _check_task(flags: TrainFlags, task: str) -> None:
    reason = f"{'on anomalies' if task == 'anomaly' else f'in {task}'}; see --task"
    if task != "classification":
        refuse(flags.model, ("hard_margin", "class_weight"), reason)
        refuse(flags.decisions, ("threshold", "cost"), reason)
    if task != "regression":
        refuse(flags.model, ("epsilon",), reason)
    refuse(flags.model, ("C", "scoring") if task == "anomaly" else ("nu",), reason)
    if task != "anomaly":
        refuse(flags.decisions, ("contamination", "normal"), reason)


def _check_settings(flags: TrainFlags, kernel: str) -> None:
    if flags.model.hard_margin:
        refuse(flags.model, ("C", "class_weight", "scoring"), "with --hard-margin")
    if kernel not in WITH_GAMMA:
        refuse(flags.model, ("gamma",), f"on the {kernel} kernel; see --kernel")
    if kernel != "poly":
        refuse(flags.model, ("degree",), f"on the {kernel} kernel; see --kernel")
    if flags.decisions.threshold:
        refuse(flags.decisions, ("cost",), "with --threshold, which is what it would set")
    if not flags.model.probability:
        reason = "with --no-probability, since it decides by the probability"
        refuse(flags.decisions, ("threshold", "cost"), reason)


def _check_score(score: str | None, found: TrainingData) -> None:
    choices = list(FOR_CLASSES if found.task == "classification" else FOR_AMOUNTS)
    if len(found.recipe.labels) > 2:
        choices.remove("roc_auc")
    if score not in (None, *choices):
        names = ", ".join(choices)
        raise CommandError(f"For this target, --scoring must be one of: {names}.", Exit.USAGE)
    if score == "roc_auc" and np.unique(found.rows.y, return_counts=True)[1].min() < 2:
        raise CommandError("--scoring roc_auc needs at least two rows of each class.")
