"""The scores of a model."""

from typing import Any

from widemargin._gram.expression import Given
from widemargin._model.model import Model
from widemargin.io._c import kernels
from widemargin.io._c.formulas import mapped
from widemargin.io._c.literals import number
from widemargin.io._c.matrices import Matrix, affine, products
from widemargin.io._c.source import Row, Source


def scores(source: Source, model: Model, x: Row) -> Row:
    if model.weights is not None:
        sums = affine(source, model.weights, x, model.intercepts)
    else:
        intercepts = source.doubles("intercepts", model.intercepts)
        sums = source.each("sums", len(model.intercepts), f"{intercepts}[j]")
        _add_vectors(source, model, x, sums)
    if model.diagonal_factor:
        own = kernels.value(source, model.kernel._expression(), x, None)
        source.add(f"{sums}[0] += {number(model.diagonal_factor)} * {own};")
    return sums


def _add_vectors(source: Source, model: Model, x: Row, sums: Row) -> None:
    """Add a loop over the support vectors, which computes each kernel value once for all scores."""
    kernel = model.kernel._expression()
    if len(model.support) == 0:
        source.require_finite(x)
        return
    if isinstance(kernel, Given):
        value = f"{x}[{source.integers('support', model.support)}[j]]"
    else:
        value = kernels.value(source, kernel, x, model.basis)
    coefficients = Matrix.of(source, "coefficients", model.expansion.data)
    source.add(f"""
        for (long j = 0; j < {len(model.support)}; j++) {{
            const double value = {value};
            {coefficients.call("add", "value", sums)};
        }}
    """)


def polynomial(source: Source, model: Any, x: Row) -> Row:
    """Evaluate the Chebyshev series that `predict` uses. Plain powers would be less accurate."""
    scaled = mapped(source, x, lambda entries: (entries - model._centres_) / model._radii_)
    design = products(source, model.powers_, scaled, "@chebyshev")
    return affine(source, model._series_[None], design, [model._level_])
