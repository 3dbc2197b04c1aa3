"""`widemargin inspect` and `verify`."""

from pathlib import Path

from sklearn.base import is_outlier_detector

import widemargin
from widemargin._cli import console, summary
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.files import DataFile
from widemargin._cli.flags import FileFlags
from widemargin._cli.later_files import Reader
from widemargin._cli.recipe import open_model
from widemargin._cli.steps import watching
from widemargin._inspection.model_of import is_svm, model_of
from widemargin._inspection.unwrap import unwrap
from widemargin._workflow.prepared import Prepared


def inspect(path: Path, *, as_json: bool) -> None:
    facts = summary.of_model(*open_model(path))
    lines = summary.input_lines(facts) + summary.model_lines(facts)
    console.show(facts, lines + summary.caution_lines(facts["cautions"]), json=as_json)


def verify(path: Path, data: str, target: str | None, flags: FileFlags, *, as_json: bool) -> int:
    (model, recipe), file = open_model(path), DataFile(data)
    final, reader = unwrap(model)[0], Reader.of(model, recipe, flags)
    if hasattr(final, "compression_error_"):
        raise CommandError(f"{path} is compressed, so it is not an optimum. Verify the original.")
    if not is_svm(final) or model_of(final).certificate is None:
        raise CommandError(
            f"{path} does not record the problem that it solves, which verify needs. "
            "Use evaluate to score it."
        )
    if is_outlier_detector(final):
        rows, y = reader.unlabelled(file), None
    else:
        y = (rows := reader.examples(file, target)).y
    if (expected := recipe.training.get("rows", len(rows))) != len(rows):
        raise CommandError(
            f"{file.name} has {len(rows):,} usable rows, but the model learnt from "
            f"{expected:,}. Give verify the training file, and other rows to evaluate."
        )
    prepared = Prepared(model, rows.X)
    console.relay(prepared.notices)
    with watching("Verifying"):
        certificate = widemargin.verify(prepared.predictor, prepared.whole(), y, rows.weights)
    console.show(summary.of_certificate(certificate), [str(certificate)], json=as_json)
    if certificate.converged:
        return Exit.OK
    if final.certificate_.converged:
        console.note("The fit was optimal when saved. Is this the training file, unchanged?")
    return Exit.NOT_OPTIMAL
