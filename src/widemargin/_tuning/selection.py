"""What the estimators that choose a model share: their folds, their metadata, and the model."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._estimators import inputs
from widemargin._estimators.base import COMMON_RULES, Estimator
from widemargin._estimators.classifier import NO_PROBABILITIES, ClassScores
from widemargin._estimators.docs import documented
from widemargin._runtime.gpu import on_host
from widemargin._tuning import routing
from widemargin._tuning.plan import Plan, Split
from widemargin._tuning.scoring import for_scorer
from widemargin._types import Array, Floats


class Selection(Estimator):
    """An estimator that answers through its `best_estimator_`."""

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **COMMON_RULES,
        "scoring": rules.NONE
        | rules.Rule("one scorer or its name", lambda v: isinstance(v, str) or callable(v)),
    }
    _model_type: ClassVar[Any]
    # With metadata routing, groups are asked for by the splitter and not by the search.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": False}

    def _estimator(self) -> Any:
        """Return an unfitted model of the kind that is chosen."""
        raise NotImplementedError

    def _scoring(self) -> Any:
        return self.scoring

    def _unsplit_plan(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, params: Mapping[str, Any]
    ) -> Plan:
        n_rows, model = X.shape[0] if hasattr(X, "shape") else len(X), self._estimator()
        classes = None
        if hasattr(model, "class_weight"):
            classes, codes = inputs.class_labels(self, y, n_rows)
            targets = codes.astype(np.float64)
        else:
            targets = inputs.targets(self, y, n_rows)
        weights = inputs.row_weights(sample_weight, n_rows)
        check_scoring(model, self.scoring)
        stated = {
            "sample_weight": None if sample_weight is None else weights,
            "groups": on_host(groups),
        }
        plan = Plan(
            model=model,
            transformer=getattr(self, "transformer", None),
            scoring=self._scoring(),
            X=X,
            classes=classes,
            targets=targets,
            weights=weights,
            weighted=sample_weight is not None,
            routed=routing.route(self, "fit", {**stated, **params}),
            splits=[],
        )
        plan.training_weights(None)
        return plan

    def _splits_of_cv(self, plan: Plan) -> list[Split]:
        y, rows, options = plan.y(slice(None)), np.arange(len(plan.targets)), plan.routed.splitter
        splitter = check_cv(self.cv, y, classifier=plan.classes is not None)
        others = {name: value for name, value in options.items() if name != "groups"}
        splits = [
            (rows[on_host(train)], rows[on_host(test)])
            for train, test in splitter.split(plan.X, y, options.get("groups"), **others)
        ]
        if not splits or not all(len(test) for _, test in splits):
            raise ValueError(
                "cv gave no folds, or one without test rows. If it is a generator, it has been "
                "used up: pass a list."
            )
        return splits

    def _best(self, X: Any = None) -> Any:
        """Return the best model, having refused an X for it that is on a device in vain."""
        if not hasattr(self, "device"):
            inputs.refuse_device(self, X)
        check_is_fitted(self, "best_params_")
        if not hasattr(self, "best_estimator_"):
            raise NotFittedError("This search kept no model. Fit it with refit=True.")
        return self.best_estimator_

    def _best_model(self) -> Any:
        best = self._best()
        return best[-1] if isinstance(best, Pipeline) else best

    @property
    def n_iter_(self) -> Any:
        """The steps that the fit of the best model took."""
        return self._best_model().n_iter_

    @property
    def certificate_(self) -> Any:
        """The certificate of the best model."""
        return self._best_model().certificate_

    @documented
    def predict(self, X: Any) -> Array:
        """Return the predictions of `best_estimator_`.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._best(X).predict(X)  # type: ignore[no-any-return]

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """Return the score of `best_estimator_` by `scoring`: by default accuracy, or R2.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
        **params
            With scikit-learn's metadata routing, whatever the scorer has requested.

        Returns
        -------
        float
        """
        best, stated = self._best(X), {"sample_weight": on_host(sample_weight), **params}
        options = routing.route(self, "score", stated).scorer
        scoring = self.scoring or ("accuracy" if is_classifier(self) else "r2")
        X, y = for_scorer(best, X, scoring), on_host(y)
        return float(check_scoring(best, scoring)(best, X, y, **options))

    def get_metadata_routing(self) -> Any:
        """Return where the search passes metadata on to: its splitter, scorer and transformer.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
        """
        return routing.router(self).add_self_request(self)


class ChosenScores(ClassScores):
    """The scores and probabilities of a `Selection` among classifiers."""

    _best: Any

    def _scores(self, X: Any) -> Floats:
        return self._best(X).decision_function(X)  # type: ignore[no-any-return]

    def _probabilities(self, X: Any, *, log: bool) -> Floats:
        best = self._best(X)
        if not hasattr(best, "predict_proba"):
            raise NotFittedError(NO_PROBABILITIES)
        return best.predict_log_proba(X) if log else best.predict_proba(X)  # type: ignore[no-any-return]
