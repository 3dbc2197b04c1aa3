"""`widemargin train`."""

from pathlib import Path
from typing import Any

import numpy as np

import widemargin
from widemargin._cli import console, files, fitting, reporting, summary
from widemargin._cli.console import Exit, note
from widemargin._cli.flags import ColumnFlags, FileFlags, ModelFlags
from widemargin._cli.plan import Plan, make_plan
from widemargin._cli.understand import understand
from widemargin._inspection.scores import Outcome, trivial_guess

_REMEDIES = {
    "max_time": "Raise --max-time to reach the optimum.",
    "precision": "Lower --C, or leave the columns scaled.",
}


def run(
    data: str,
    output: Path,
    report: Path | None,
    columns: ColumnFlags,
    flags: ModelFlags,
    reading: FileFlags,
    *,
    as_json: bool,
) -> int:
    console.check_destination(output, data)
    if report:
        reporting.check(report, data, output)
    file = files.DataFile(data)
    found = understand(file, columns, reading, flags.kernel)
    plan, rows, recipe = make_plan(found, flags), found.data, found.recipe
    fitted = fitting.fit(found, plan)
    recipe.guess = trivial_guess(rows.y, rows.weights, is_classification=plan.is_classification)
    recipe.training = {
        "rows": len(rows),
        "search": _search_facts(fitted, plan),
        "held_out": fitted.held_out and summary.of_outcome(fitted.held_out),
    }
    recipe.attach(fitted.model)
    widemargin.save(fitted.model, output)
    facts = summary.of_model(fitted.model, recipe)
    console.show(facts, summary.model_lines(facts), json=as_json)
    if fitted.held_out and not _beats_baseline(fitted.held_out):
        note("The model does no better than the baseline. Check the columns, or add rows.")
    note(f"Saved the model to {output}.")
    if report:
        reporting.of_training(report, file.name, found, fitted)
    certificate = fitted.model[-1].certificate_
    if certificate.converged:
        return Exit.OK
    note(f"It is not shown to be optimal. {_REMEDIES.get(certificate.status, '')}")
    return Exit.NOT_OPTIMAL


def _beats_baseline(outcome: Outcome) -> bool:
    scores = outcome.scores()
    if outcome.is_classification:
        pairs = scores["accuracy"], scores["balanced_accuracy"]
        return any(pair["model"] > pair["baseline"] for pair in pairs)
    return scores["rmse"]["model"] < scores["rmse"]["baseline"]


def _search_facts(fitted: fitting.Fitted, plan: Plan) -> dict[str, Any] | None:
    if fitted.search is None:
        return None
    best = float(fitted.search.best_score_)
    return {
        "rows": fitted.tuning_rows,
        "settings": int(np.isfinite(fitted.search.cv_results_["mean_test_score"]).sum()),
        "score": plan.score,
        "best": -best if plan.score in ("rmse", "mae") else best,
    }
