"""The stored form of a kernel model. The quoted names are the format; the fields' names are not."""

import math
from typing import Any

import numpy as np

from widemargin._data import ObjectRows
from widemargin._model.model import Model
from widemargin.kernels._custom import Precomputed


class DamagedModelError(ValueError):
    """`fault` is a clause, so that a caller that knows the file can say it in its own sentence."""

    def __init__(self, fault: str) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        return f"The stored model is damaged: {self.fault}."


def encode(model: Model) -> dict[str, Any]:
    """Return plain values, arrays and public objects."""
    state = {
        "kernel": "precomputed" if isinstance(model.kernel, Precomputed) else model.kernel,
        "vectors": model.basis.given,
        "support": model.support,
        "counts": model.counts,
        "coefficients": model.coefficients,
        "intercepts": model.intercepts,
        "squared_norms": model.squared_norms,
        "iterations": model.iterations,
        "certificate": model.certificate,
        "weights": model.weights,
        "sigmoids": model.sigmoids,
        "objects": isinstance(model.basis, ObjectRows),
    }
    rare = {
        "context": None if model.context is None else model.context.given,
        "rule": None if model.rule == "ovo" else model.rule,
        "diagonal_factor": model.diagonal_factor or None,
    }
    return state | {name: value for name, value in rare.items() if value is not None}


def decode(state: dict[str, Any]) -> Model:
    """Rebuild a model, refusing parts that do not fit each other."""
    kernel = Precomputed() if isinstance(state["kernel"], str) else state["kernel"]
    wrap = ObjectRows if state["objects"] else kernel._rows
    model = Model(
        kernel=kernel,
        basis=wrap(state["vectors"]),
        support=state["support"],
        n_classes=len(state["counts"]),
        counts=state["counts"],
        coefficients=state["coefficients"],
        intercepts=state["intercepts"],
        squared_norms=state["squared_norms"],
        iterations=state["iterations"],
        certificate=state["certificate"],
        weights=state["weights"],
        sigmoids=state["sigmoids"],
        context=wrap(state["context"]) if "context" in state else None,
        rule=state.get("rule", "ovo"),
        diagonal_factor=state.get("diagonal_factor", 0.0),
    )
    if not _is_consistent(model):
        raise DamagedModelError("its arrays do not fit each other")
    return model


def _is_consistent(model: Model) -> bool:
    counts, k, m = np.asarray(model.counts), model.n_classes, len(model.support)
    p = max(1, k * (k - 1) // 2) if model.by_pairs or k < 3 else k
    expected = [
        (model.support, "i", (m,)),
        (counts, "i", (max(k, 1),)),
        (model.iterations, "i", (p,)),
        (model.coefficients, "f", (max(k - 1, 1) if model.by_pairs else p, m)),
        (model.intercepts, "f", (p,)),
        (model.squared_norms, "f", (p,)),
        (model.weights, "f", (p, getattr(model.basis, "width", None))),
        (model.sigmoids, "f", (p, 2)),
    ]
    return (
        all(a is None or (a.dtype.kind, a.shape) == (kind, shape) for a, kind, shape in expected)
        and bool((counts >= 0).all() and (counts <= m).all() and counts.sum() == m)
        and model.rule in ("ovo", "ovr")
        and isinstance(model.diagonal_factor, float)
        and math.isfinite(model.diagonal_factor)
        and bool((model.support >= 0).all())
        and (isinstance(model.kernel, Precomputed) or len(model.basis) == m)
    )
