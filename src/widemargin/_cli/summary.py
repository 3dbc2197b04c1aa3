"""What the commands say about a model: as plain values for JSON, and as lines of text."""

from dataclasses import asdict
from typing import Any

from sklearn.base import is_classifier, is_outlier_detector

from widemargin._cli.console import aligned
from widemargin._cli.recipe import Recipe, encoder_of
from widemargin._inspection.model_of import support_count
from widemargin._inspection.scores import TITLES, Outcome, shown_number, shown_score
from widemargin._inspection.settings import settings_of
from widemargin._inspection.unwrap import unwrap
from widemargin._solvers.certificate import Certificate
from widemargin.io._tables.messages import counted, listed, quoted


def of_outcome(outcome: Outcome) -> dict[str, Any]:
    return {"rows": len(outcome.truth), "baseline": outcome.guess, "scores": outcome.scores()}


def of_certificate(certificate: Certificate | None) -> dict[str, Any] | None:
    if certificate is None:
        return None
    numbers = {name: value for name, value in asdict(certificate).items() if name != "parts"}
    return {"converged": certificate.converged, **numbers, "text": str(certificate)}


def of_model(model: Any, recipe: Recipe) -> dict[str, Any]:
    final, encoder = unwrap(model)[0], encoder_of(model)
    classes = final.classes_.tolist() if is_classifier(final) else None
    other = "one-class" if is_outlier_detector(final) else "regression"
    columns = dict.fromkeys(map(str, getattr(model, "feature_names_in_", ())), "number")
    if recipe.sequence is not None:
        columns = {recipe.sequence: "sequence"}
    return {
        "estimator": type(final).__name__,
        "task": other if classes is None else "classification",
        "target": recipe.target,
        "classes": classes,
        "settings": settings_of(final),
        "support_vectors": support_count(final),
        "features": getattr(final, "n_features_in_", None),
        "columns": encoder.kinds_ if encoder else columns,
        "set_aside": encoder.set_aside_ if encoder else {},
        "probabilities": hasattr(final, "predict_proba"),
        "certificate": of_certificate(getattr(final, "certificate_", None)),
        **{name: recipe.training.get(name) for name in ("rows", "search", "held_out")},
    }


def input_lines(facts: dict[str, Any]) -> list[str]:
    target = "" if facts["target"] is None else f" of {quoted(facts['target'])}"
    lines = [f"Task: {facts['task']}{target}"]
    if facts["classes"]:
        lines.append(f"Classes: {listed(facts['classes'], 30)}")
    for kind in dict.fromkeys(facts["columns"].values()):
        names = [name for name, found in facts["columns"].items() if found == kind]
        lines.append(f"Columns ({kind}): {listed(names, 30)}")
    if not facts["columns"] and facts["features"]:
        lines.append(f"Columns: {facts['features']:,}, by position")
    if facts["set_aside"]:
        lines.append(f"Set aside: {listed(list(facts['set_aside']), 30)}")
    return lines


def model_lines(facts: dict[str, Any]) -> list[str]:
    settings = [
        f"{name} {value if isinstance(value, str) else shown_number(value)}"
        for name, value in facts["settings"].items()
    ]
    lines = [f"Model: {', '.join([facts['estimator'], *settings])}"]
    if facts["support_vectors"] is not None:
        among = f" of {facts['rows']:,} rows" if facts["rows"] else ""
        lines.append(f"Support vectors: {facts['support_vectors']:,}{among}")
    if search := facts["search"]:
        lines.append(
            f"Tuned: the best of {counted(search['settings'], 'setting')} by "
            f"{search['score']}, on {search['rows']:,} rows"
        )
    if facts["certificate"]:
        lines.append(f"Certificate: {facts['certificate']['text']}")
    if held_out := facts["held_out"]:
        lines += ["", *score_lines(held_out, "held-out row")]
    return lines


def score_lines(result: dict[str, Any], noun: str) -> list[str]:
    guess = shown_number(result["baseline"]) if "mae" in result["scores"] else None
    rows = [
        [TITLES[name], *(shown_score(name, pair[side]) for side in ("model", "baseline"))]
        for name, pair in result["scores"].items()
    ]
    head = [f"On {counted(result['rows'], noun)}", "Model"]
    return aligned([[*head, f"Always {guess or quoted(result['baseline'])}"], *rows])
