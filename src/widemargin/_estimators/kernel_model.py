"""What the kernel estimators share: from arguments to a model, and from it to attributes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import DenseRows, NumericRows, Rows, SparseRows, is_sparse
from widemargin._data.dataset import Dataset
from widemargin._estimators import devices, kernel_choice
from widemargin._estimators.base import COMMON_RULES, public_sparse, warn
from widemargin._estimators.classifier import Classifier
from widemargin._estimators.modelled import Certified
from widemargin._estimators.monitor import warn_unless_converged
from widemargin._fit.callables import train_on_callable
from widemargin._fit.fit import fit
from widemargin._fit.warm import Start, warm_start
from widemargin._formulations.formulation import Formulation
from widemargin._model import codec
from widemargin._model.model import Model
from widemargin._runtime import memory
from widemargin._solvers.control import Control, Settings
from widemargin._types import Array, Floats, Mask
from widemargin.kernels import Embedded, Kernel, Linear
from widemargin.kernels._custom import Custom, Precomputed

# Attributes that are read off the model, and so are not stored beside it.
_DERIVED = frozenset(
    [
        "support_",
        "support_vectors_",
        "n_support_",
        "dual_coef_",
        "intercept_",
        "n_iter_",
        "fit_status_",
        "certificate_",
        "kernel_",
        "margin_",
        "probA_",
        "probB_",
        "offset_",
    ]
)


class KernelModel(Certified):
    """The base of the estimators that keep their support vectors."""

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **COMMON_RULES,
        **kernel_choice.RULES,
        "C": rules.number("a number above 0", lambda value: value > 0),
        "nu": rules.number("a number in (0, 1]", lambda value: 0 < value <= 1),
        "max_iter": rules.integer(-1),
        "device": devices.DEVICE,
        "shrinking": rules.BOOLEAN,
        "break_ties": rules.BOOLEAN,
        "decision_function_shape": rules.one_of("ovr", "ovo"),
    }

    _model: Model
    _fitted_c: float

    def _formulation(self) -> Formulation:
        raise NotImplementedError

    def _functions(self) -> Model:
        return self._model

    def _train(self, data: Dataset, control: Control) -> None:
        start = None
        if self.warm_start and hasattr(self, "_model"):
            start = warm_start(self._model, len(data.rows), self._fitted_c, self._c)
        self._solve(kernel_choice.chosen_kernel(self), data, control, start)

    def _solve(self, kernel: Kernel, data: Dataset, control: Control, start: Start | None) -> None:
        data = replace(data, rows=devices.for_fit(self, data.rows, kernel))
        settings = self._settings(control)
        rng = self._generator() if self._wants_probability() else None
        run = partial(fit, self._formulation(), settings=settings, start=start, rng=rng)
        if isinstance(kernel, Custom) and kernel_choice.is_bare_function(self.kernel):
            model = train_on_callable(run, kernel, data, settings.budget)
        else:
            model = run(kernel, data)
        rows = data.rows
        self.shape_fit_ = (len(rows), rows.width) if isinstance(rows, NumericRows) else (len(rows),)
        self._fitted_c = self._c
        self._remember(model, data)
        self._adopt(replace(model, solutions={}))
        self._warn_about(model, data)

    def _settings(self, control: Control) -> Settings:
        budget, shrinking = memory.budget(self.cache_size), bool(self.shrinking)
        return Settings(tol=float(self.tol), budget=budget, control=control, shrinking=shrinking)

    @property
    def _c(self) -> float:
        return float(getattr(self, "C", 1))

    def _remember(self, model: Model, data: Dataset) -> None:
        """Keep what else is needed of a fit, while its data and solutions are at hand."""

    def _warn_about(self, model: Model, data: Dataset) -> None:
        if self._formulation().has_no_boundary(model.squared_norms):
            warn(
                f"At nu={self.nu:g} the solution is w = 0, so there is no boundary: the score is "
                "a constant. Raise nu, or use a more flexible kernel."
            )
            return
        warn_unless_converged(self, self.certificate_)
        if self.certificate_.converged and (cause := self._why_constant(model, data)):
            warn(f"This {type(self).__name__} can only predict a constant: {cause}")

    def _why_constant(self, model: Model, data: Dataset) -> str | None:
        """Return the cause and the remedy if the model ignores its input."""
        rounding = 1e-11 * (np.abs(model.intercepts) + self._score_unit(data))
        if model.score_ranges is None or (model.score_ranges > rounding).any():
            return None
        return (
            "its score is the same on every training row. Check that the columns of X vary and are "
            "scaled, and that gamma and C are not tiny."
        )

    def _score_unit(self, data: Dataset) -> float:
        return 1.0

    def _adopt(self, model: Model) -> None:
        """Set the attributes, in scikit-learn's layout. They are copies: the model predicts."""
        self._model = model
        vectors, certificate = model.basis, model.certificate
        self.support_ = model.support.astype(np.int32)
        self.n_support_ = np.asarray(model.counts, np.int32)
        self.support_vectors_ = vectors.data
        self.dual_coef_ = model.sign * model.coefficients + 0.0
        self.intercept_ = model.sign * model.intercepts + 0.0
        if isinstance(vectors, SparseRows):
            self.support_vectors_ = public_sparse(vectors.data)
            self.dual_coef_ = public_sparse(self.dual_coef_)
        elif isinstance(vectors, NumericRows):
            self.support_vectors_ = vectors.values.astype(np.float64, copy=False)
        self.n_iter_: Any = int(model.iterations[0])
        self.certificate_ = certificate
        self.fit_status_ = int(certificate is not None and not certificate.converged)
        self.kernel_ = "precomputed" if isinstance(model.kernel, Precomputed) else model.kernel

    @property
    def coef_(self) -> Any:
        """w, one row per binary problem. Only under `Linear` or `Embedded`, and read-only."""
        check_is_fitted(self)
        model = self._model
        if not isinstance(model.kernel, Linear | Embedded):
            raise AttributeError("coef_ is only available when using a linear kernel")
        if model.diagonal_factor:
            raise AttributeError("coef_ is not available, since a ball's score is not linear")
        weights, vectors = model.weights, model.basis
        if isinstance(model.kernel, Embedded):
            vectors = model.kernel._features(vectors)
        if weights is None:
            weights = model.expansion.data.T @ vectors.data
        coef = model.sign * weights
        if isinstance(vectors, SparseRows):
            coef = public_sparse(coef)
        values: Any = coef.data if is_sparse(coef) else coef
        values.flags.writeable = False
        return coef

    def _rows_to_predict(self, X: Any) -> Rows:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        kernel = self._model.kernel
        if (
            is_sparse(X)
            and not isinstance(kernel, Precomputed)
            and isinstance(self._model.basis, DenseRows)
            and not callable(self.kernel)
            and self.certificate_ is not None  # A LIBSVM file says nothing of dense or sparse.
        ):
            raise ValueError(
                f"cannot use sparse input in {type(self).__name__!r} trained on dense data. "
                "Pass X.toarray(), or fit on sparse rows."
            )
        rows = kernel_choice.rows_for(self, X, kernel, reset=False)
        return devices.for_prediction(self, rows, kernel)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        precomputed = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags = replace(tags.input_tags, pairwise=precomputed, sparse=not precomputed)
        return tags

    def _is_fitted_name(self, name: str) -> bool:
        return name in ("_model", "_fitted_c") or super()._is_fitted_name(name)

    def _fitted_state(self) -> dict[str, Any]:
        state = {k: v for k, v in super()._fitted_state().items() if k not in _DERIVED}
        if "_model" in state:
            state["machine"], state["C"] = codec.encode(state.pop("_model")), state.pop("_fitted_c")
        return state

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore({k: v for k, v in fitted.items() if k not in ("machine", "C")})
        if "machine" in fitted:
            self._fitted_c = fitted["C"]
            self._adopt(codec.decode(fitted["machine"]))


class KernelClassifier(Classifier, KernelModel):
    """A kernel classifier, whose functions belong to its classes."""

    def _keep_classes(self, data: Dataset, classes: Array, kept: Mask) -> Dataset:
        before, data = getattr(self, "classes_", ()), super()._keep_classes(data, classes, kept)
        if not np.array_equal(before, self.classes_):
            self.__dict__.pop("_model", None)  # It is no start for other classes.
        return data

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.n_iter_ = np.minimum(model.iterations, np.iinfo(np.int32).max).astype(np.int32)

    def _calibrate(self, sigmoids: Floats | None) -> None:
        super()._calibrate(sigmoids)
        self._model = replace(self._model, sigmoids=sigmoids)
