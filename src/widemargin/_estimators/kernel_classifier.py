"""What the kernel classifiers share."""

from typing import Any

import numpy as np

from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._estimators.classifier import Classifier
from widemargin._estimators.kernel_model import KernelModel
from widemargin._formulations.hard_margin import NotSeparableError
from widemargin._model.model import Model
from widemargin._solvers.control import Control
from widemargin._types import Floats, Indices


class KernelClassifier(Classifier, KernelModel):
    """One function per pair of classes, and a vote."""

    def _dataset(self, rows: Rows, y: Any, sample_weight: Any) -> Dataset:
        before, data = getattr(self, "classes_", ()), super()._dataset(rows, y, sample_weight)
        if not np.array_equal(before, self.classes_):
            self.__dict__.pop("_model", None)  # It is no start for other classes.
        return data

    def _train(self, data: Dataset, control: Control) -> None:
        try:
            super()._train(data, control)
        except NotSeparableError as error:
            raise error._named(self.classes_.tolist(), data.targets) from None

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.n_iter_ = np.minimum(model.iterations, np.iinfo(np.int32).max).astype(np.int32)

    def _decisions(self, model: Model, rows: Rows) -> Floats:
        by_pair = model.n_classes > 2 and self.decision_function_shape == "ovo"
        return np.negative(model.scores(rows), order="F") if by_pair else model.decisions(rows)

    def _winners(self, X: Any) -> Indices:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        ranked = self.break_ties and len(getattr(self, "classes_", ())) > 2
        return super()._winners(X) if ranked else self._output(X, Model.winners)
