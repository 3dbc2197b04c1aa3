"""A training run as the flags describe it: on all rows, or fold by fold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._fit.calibration import stratified_folds
from widemargin._fit.fit import fit
from widemargin._formats.libsvm_model import CLASSIFIERS
from widemargin._formulations.c_svc import CSvc
from widemargin._formulations.epsilon_svr import EpsilonSvr
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.nu_svc import InfeasibleNuError, NuSvc
from widemargin._formulations.nu_svr import NuSvr
from widemargin._formulations.one_class import OneClass
from widemargin._model.model import Model
from widemargin._solvers.control import Settings
from widemargin._types import Floats, Indices, Mask
from widemargin.kernels import Kernel

# Folds are the same on every run, so that a search compares its candidates on equal terms.
_SEED = 0


class _CappedNu(NuSvc):
    """A nu-SVC that lowers nu on a fold that cannot reach it. LIBSVM checks only the whole file."""

    def validate(self, data: Dataset) -> None:
        pass


@dataclass(frozen=True, kw_only=True)
class Run:
    svm_type: str
    kernel: Kernel
    C: float
    nu: float
    epsilon: float
    class_weights: Mapping[float, float]
    probability: bool
    settings: Settings
    rows: Rows
    labels: Floats

    @property
    def classifies(self) -> bool:
        return self.svm_type in CLASSIFIERS

    @property
    def regresses(self) -> bool:
        return self.svm_type.endswith("svr")

    @property
    def formulation(self) -> Formulation:
        formulations: dict[str, Formulation] = {
            "c_svc": CSvc(self.C),
            "nu_svc": NuSvc(self.nu),
            "one_class": OneClass(self.nu),
            "epsilon_svr": EpsilonSvr(self.C, self.epsilon),
            "nu_svr": NuSvr(self.C, self.nu),
        }
        return formulations[self.svm_type]

    def dataset(self, used: Mask) -> tuple[Dataset, Indices | None]:
        """Return the training data of some rows, and their classes if there are any."""
        data = Dataset(rows=self.rows, targets=self.labels, weights=used.astype(float))
        if not self.classifies:
            return data, None
        classes = listed_classes(self.labels[used])
        codes = np.zeros(len(used))
        order = np.argsort(classes)
        codes[used] = order[np.searchsorted(classes[order], self.labels[used])]
        factors = np.array([self.class_weights.get(label, 1.0) for label in classes.tolist()])
        return replace(data, targets=codes, class_factors=factors), classes

    def check(self) -> None:
        try:
            self.formulation.validate(self.dataset(np.ones(len(self.labels), bool))[0])
        except InfeasibleNuError as error:
            raise ValueError(
                f"specified nu is infeasible: -n {error.nu:g} is above {error.most:.6g}, twice the "
                "smaller class's share of the rows in a pair of classes. Lower -n."
            ) from None

    def fit(self, data: Dataset) -> Model:
        rng = np.random.default_rng(_SEED) if self.probability and self.classifies else None
        formulation = _CappedNu(self.nu) if self.svm_type == "nu_svc" else self.formulation
        return fit(formulation, self.kernel, data, self.settings, rng=rng)

    def cross_validate(self, n_folds: int) -> tuple[Floats, list[Model]]:
        """Predict each row from the other folds. Also return the fits that did not converge."""
        strata = self.labels if self.classifies else np.zeros(len(self.labels))
        folds = stratified_folds(strata, n_folds, np.random.default_rng(_SEED))
        predicted, doubtful = np.empty(len(folds)), []
        for fold in range(min(n_folds, len(folds))):
            data, classes = self.dataset(folds != fold)
            held = np.flatnonzero(folds == fold)
            if classes is not None and len(classes) == 1:
                predicted[held] = classes[0]
                continue
            model = self.fit(data)
            predicted[held] = self._predict(model, self.rows.take(held), classes)
            if not (model.certificate and model.certificate.converged):
                doubtful.append(model)
        return predicted, doubtful

    def _predict(self, model: Model, rows: Rows, classes: Indices | None) -> Floats | Indices:
        if classes is None:
            scores = model.scores(rows).ravel()
            return scores if self.regresses else np.where(scores > 0, 1.0, -1.0)
        winners = model.probabilities(rows).argmax(0) if self.probability else model.winners(rows)
        return classes.take(winners)


def listed_classes(labels: Floats) -> Indices:
    """Return the classes as LIBSVM lists them: as they first appear, but always 1 before -1."""
    classes, firsts = np.unique(labels.astype(np.intp), return_index=True)
    return classes[::-1] if classes.tolist() == [-1, 1] else classes[np.argsort(firsts)]
