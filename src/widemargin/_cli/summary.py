"""What the commands say about a model: as plain values for JSON, and as lines of text."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from sklearn.base import is_classifier, is_outlier_detector

from widemargin._cli.console import aligned
from widemargin._cli.recipe import Recipe
from widemargin._inspection.model_of import support_count
from widemargin._inspection.settings import settings_of
from widemargin._inspection.unwrap import threshold_of, unwrap
from widemargin._solvers.certificate import Certificate
from widemargin._workflow.assessment import Assessment
from widemargin._workflow.cautions import Caution
from widemargin._workflow.prepared import encoder_of
from widemargin._workflow.scores import TITLES, shown_number, shown_score
from widemargin.io._tables.messages import counted, listed, quoted

if TYPE_CHECKING:
    from widemargin._workflow.learners import Tuning

# By the kind of a caution. {} is its subject.
_REMEDIES = {
    "useless": "Check the columns, or add rows.",
    "linear": "Try --kernel linear.",
    "missed": "To find more, at the price of false alarms, train with --class-weight balanced, or "
    "with probabilities and the cost of a miss: --cost {}=5.",
    "missed_of_many": "To find more, train with --class-weight balanced.",
    "unflagged": "To flag more, train with --contamination {}.",
    "leak": "To leave it out, pass --ignore {}.",
    "shared": "To score on new ones, pass --group {}.",
    "dated": "To score on the latest rows, pass --time {}.",
    "hurried": "Raise --max-time to try all.",
}


def of_assessment(assessment: Assessment) -> dict[str, Any]:
    rows, terms = assessment.outcome.rows, assessment.outcome.terms
    found = {"rows": len(rows), "baseline": terms.guess, "scores": assessment.table()}
    return found | {"positive": terms.positive}


def of_cautions(cautions: list[Caution]) -> list[dict[str, str]]:
    return [{"kind": x.kind, "text": f"{x.text} {_remedy(x)}".strip()} for x in cautions]


def _remedy(caution: Caution) -> str:
    subjects = caution.subject if caution.kind == "leak" else [caution.subject]
    words = " --ignore ".join(shlex.quote(str(each)) for each in subjects)
    return _REMEDIES.get(caution.kind, "").format(words)


def of_tuning(tuning: "Tuning") -> dict[str, Any]:
    best = float(-tuning.best if tuning.score in ("rmse", "mae") else tuning.best)
    found = {"rows": tuning.rows, "settings": tuning.settings, "score": tuning.score}
    return found | {"best": best, "by": tuning.by}


def of_certificate(certificate: Certificate | None) -> dict[str, Any] | None:
    if certificate is None:
        return None
    numbers = {name: value for name, value in certificate._state().items() if name != "parts"}
    return {"converged": certificate.converged, **numbers, "text": str(certificate)}


def of_model(model: Any, recipe: Recipe) -> dict[str, Any]:
    final, encoder = unwrap(model)[0], encoder_of(model)
    classes = final.classes_.tolist() if is_classifier(final) else None
    other = "one-class" if is_outlier_detector(final) else "regression"
    other = other if recipe.normal is None else "anomaly"
    threshold = threshold_of(model)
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
        "threshold": threshold and asdict(threshold),
        "costs": [{"label": label, "cost": cost} for label, cost in recipe.costs or ()],
        "certificate": of_certificate(getattr(final, "certificate_", None)),
        "compression_error": getattr(final, "compression_error_", None),
        **{name: recipe.training.get(name) for name in ("rows", "search", "held_out")},
        "cautions": recipe.training.get("cautions", []),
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
            f"{search.get('by', search['score'])}, on {search['rows']:,} rows"
        )
    if facts["certificate"]:
        lines.append(f"Certificate: {facts['certificate']['text']}")
    if (error := facts["compression_error"]) is not None:
        lines.append(f"Compressed: the function changed by {error:.3g} in the kernel's norm")
    if rule := facts["threshold"]:
        what = "probability" if rule["method"] == "predict_proba" else "score"
        lines.append(f"Decision: {quoted(rule['label'])} from a {what} of {rule['level']:.3g} on")
    if held_out := facts["held_out"]:
        noun = "test row" if held_out.get("scope") == "test" else "held-out row"
        lines += [*_split_lines(held_out), "", *score_lines(held_out, noun)]
    return lines


def _split_lines(held_out: dict[str, Any]) -> list[str]:
    ways = {"time": "the latest by", "group": "whole groups of"}
    found = [f"{way} {quoted(held_out[key])}" for key, way in ways.items() if held_out.get(key)]
    start = "Held out for tuning" if held_out.get("scope") == "test" else "Held out"
    return [f"{start}: {', and '.join(found)}"] if found else []


def score_lines(result: dict[str, Any], noun: str) -> list[str]:
    guess = shown_number(result["baseline"]) if "mae" in result["scores"] else None
    heads = {"model": "Model", "interval": "95% interval", "linear": "Linear"}
    heads["baseline"] = f"Always {guess or quoted(result['baseline'])}"
    shown = [key for key in heads if all(key in each for each in result["scores"].values())]
    rows = [
        [TITLES[name], *(shown_score(name, found[key]) for key in shown)]
        for name, found in result["scores"].items()
    ]
    return aligned([[f"On {counted(result['rows'], noun)}", *map(heads.__getitem__, shown)], *rows])


def caution_lines(cautions: list[dict[str, str]]) -> list[str]:
    return [""] * bool(cautions) + [f"Beware: {each['text']}" for each in cautions]
