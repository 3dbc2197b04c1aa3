"""Fitting a kernel model: one function, or one per class or pair of classes."""

from dataclasses import replace

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows
from widemargin._data.dataset import Dataset
from widemargin._data.design import FAR_FOR_PRODUCTS, centred, design_of, used_columns
from widemargin._data.ragged import Ragged
from widemargin._fit.against_the_rest import AgainstTheRest
from widemargin._fit.calibration import N_FOLDS, stratified_folds
from widemargin._fit.pairwise import Pairwise
from widemargin._fit.rough import fill_unfinished
from widemargin._fit.warm import Start
from widemargin._formulations.formulation import Formulation
from widemargin._gram.expression import Definiteness
from widemargin._model.model import Model
from widemargin._model.pairs import class_pairs, pairs_of_classes
from widemargin._runtime import blas
from widemargin._solvers.certificate import ASSUMPTION, certificate_of
from widemargin._solvers.control import Settings
from widemargin._solvers.tolerance import INDEFINITE
from widemargin._types import Floats, Mask
from widemargin.kernels import Kernel, Linear
from widemargin.kernels._custom import Precomputed

# A model keeps its w while all of them have at most this many entries, or as many as dense rows.
_KEPT_WEIGHTS = 1 << 23


def fit(
    formulation: Formulation,
    kernel: Kernel,
    data: Dataset,
    settings: Settings,
    start: Start | None = None,
    rng: np.random.Generator | None = None,
) -> Model:
    """Fit a model. `rng`, if given, draws the folds on which its sigmoids are fitted."""
    formulation.validate(data)
    rows, origin = _centred(formulation, kernel, data)
    kernel = kernel._resolved(data.rows, data.weights)
    gram = kernel._gram(rows)
    settings = replace(settings, definiteness=kernel._definiteness)
    folds = None if rng is None else stratified_folds(data.targets, N_FOLDS, rng)
    if factor := formulation.diagonal_factor(data):
        data = replace(data, targets=-factor * gram.diagonal())
    found: AgainstTheRest | Pairwise
    if formulation.against_the_rest:
        found = AgainstTheRest(formulation, data, folds)
        found.solve(gram, settings, start)
    else:
        found, contested = Pairwise(formulation, data, folds), _contested(data)
        settings.control.expect(data.n_pairs if contested is None else int(contested.sum()))
        found.solve(gram, settings, start, contested)
        if contested is not None:
            found.settle_empty(~contested)
        fill_unfinished(found, gram, settings)
    model = _assemble(kernel, data, found, factor)
    if origin is None:
        return model
    assert isinstance(rows, NumericRows)
    weights = _weights(rows, model, found.figures.weights)
    return replace(model, weights=weights, intercepts=model.intercepts - weights @ origin)


def _contested(data: Dataset) -> Mask | None:
    """Return the pairs in which both classes have rows, unless that is all of them."""
    if (has_rows := data.members.sizes > 0).all():
        return None
    earlier, later = class_pairs(data.n_classes)
    return np.asarray(has_rows[earlier] & has_rows[later])


def _assemble(
    kernel: Kernel, data: Dataset, found: AgainstTheRest | Pairwise, factor: float
) -> Model:
    """Return the model over the union of the support vectors, which are grouped by class."""
    figures, rows = found.figures, data.members.values
    in_pairs = isinstance(found, Pairwise)
    support = rows[np.asarray(found.table.any(axis=0))[rows]] if in_pairs else rows
    assumed = kernel._definiteness is Definiteness.ASSUMED and figures.status.max() != INDEFINITE
    precomputed = isinstance(kernel, Precomputed)
    return Model(
        kernel=kernel,
        basis=DenseRows(np.empty((0, 0))) if precomputed else data.rows.take(support),
        support=support,
        n_classes=data.n_classes,
        rule="ovo" if in_pairs else "ovr",
        counts=np.bincount(data.codes[support], minlength=data.n_classes),
        coefficients=found.table.take(support, axis=1) + 0.0,
        intercepts=figures.intercepts + 0.0,
        squared_norms=figures.squared_norms,
        iterations=figures.steps,
        certificate=certificate_of(figures, figures.status, ASSUMPTION if assumed else ""),
        sigmoids=None if found.folds is None else found.sigmoids,
        score_ranges=found.score_ranges,
        diagonal_factor=factor,
        solutions=found.solutions,
    )


def _centred(formulation: Formulation, kernel: Kernel, data: Dataset) -> tuple[Rows, Floats | None]:
    """Return the rows to solve on and, if the model is to keep its w, their origin."""
    rows = data.rows
    if not (isinstance(kernel, Linear) and isinstance(rows, NumericRows)):
        return rows, None
    room = max(_KEPT_WEIGHTS, rows.values.size if isinstance(rows, DenseRows) else 0)
    if rows.width * data.n_pairs > room or used_columns(rows) is not None:
        return rows, None
    if not formulation.moves_with_the_origin:
        return rows, np.zeros(rows.width)
    return centred(rows, data.weights, FAR_FOR_PRODUCTS)


def _weights(rows: NumericRows, model: Model, known: Floats | None) -> Floats:
    """Return each w: as it was solved for, or else as the sum over its support vectors."""
    if known is not None and not np.isnan(known).any():
        return known
    if len(model.intercepts) == 1 or not model.by_pairs:
        design = design_of(rows, 0.0, model.support)
        return np.array([design.sum(line)[:-1] for line in model.coefficients])
    weights = np.zeros((len(model.intercepts), rows.width))
    classes = Ragged.of(model.support, model.counts)
    with blas.single_threaded():
        for code, pairs in enumerate(pairs_of_classes(model.n_classes)):
            own = classes.span(code)
            weights[pairs] += model.coefficients[:, own] @ rows.take(model.support[own]).data
    return weights if known is None else np.where(np.isnan(known), weights, known)
