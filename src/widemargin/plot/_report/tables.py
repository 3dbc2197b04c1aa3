"""The tables of a report, cut to what can be read at a glance."""

from contextlib import suppress
from typing import Any

import numpy as np

from widemargin._auto import conformal
from widemargin._types import Floats
from widemargin._workflow.scores import Outcome

_CLASSES, _MATRIX, _CONFUSIONS = 20, 12, 15
_COVERAGES = (0.5, 0.8, 0.9, 0.95, 0.99)


def of_classes(outcome: Outcome) -> dict[str, Any]:
    """Of many classes, show those that are found least and the matrix's largest errors."""
    classes, (labels, counts) = outcome.by_class(), outcome.confusion()
    sought = next((each for each in classes if each["label"] == outcome.terms.positive), None)
    found: dict[str, Any] = {"sought": sought, "n_classes": len(classes)}
    found["matrix"] = found["confusions"] = None
    if len(classes) > _CLASSES:
        classes.sort(key=lambda each: (np.nan_to_num(each["recall"], nan=2), -each["rows"]))
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    if len(labels) <= _MATRIX:
        cells = [zip(*row, strict=True) for row in zip(counts.tolist(), shares, strict=True)]
        found["matrix"] = list(zip(labels, cells, strict=True))
    else:
        true, said = np.nonzero(counts - np.diag(counts.diagonal()))
        order = np.argsort(-counts[true, said], kind="stable")[:_CONFUSIONS]
        pairs = zip(true[order], said[order], strict=True)
        found["confusions"] = [(labels[i], labels[j], counts[i, j], shares[i, j]) for i, j in pairs]
    return found | {"classes": classes[:_CLASSES]}


def intervals(errors: Floats | None) -> list[tuple[float, float]]:
    """Return the half width for each coverage that so many errors allow."""
    found = []
    with suppress(ValueError):
        for coverage in _COVERAGES if errors is not None else ():
            found.append((coverage, conformal.half_width(np.asarray(errors), coverage)))
    return found


def candidates(search: Any) -> list[dict[str, Any]]:
    """Return the best of each family that an automatic search tried, on the most rows."""
    found = [
        each | {"is_chosen": all(each[name] == x for name, x in search.best_params_.items())}
        for each in getattr(search, "candidates_", ())
    ]
    best: dict[str, dict[str, Any]] = {}
    for each in sorted(found, key=lambda x: (not x["is_chosen"], -x["rows"], x["loss"])):
        best.setdefault(each["kernel"], each)
    return list(best.values())
