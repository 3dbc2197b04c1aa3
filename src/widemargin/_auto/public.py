"""`AutoSVC` and `AutoSVR`."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from widemargin import _arguments as rules
from widemargin._auto import conformal
from widemargin._auto.base import Auto
from widemargin._auto.procedure import Procedure
from widemargin._auto.validation import Trial
from widemargin._estimators.docs import documented
from widemargin._estimators.least_squares import LSSVC, LSSVR
from widemargin._lazy import public
from widemargin._tuning.selection import ChosenScores, Selection
from widemargin._types import Floats
from widemargin.io._encoder.public import TableEncoder


@public("widemargin")
@documented
class AutoSVC(ClassifierMixin, ChosenScores, Auto):
    """A classifier for raw tables, which learns its own preparation and kernel.

    Validation chooses among a linear machine, an RBF kernel, and a kernel whose distance is learned
    from the data. Probabilities are fitted to the held-out rows.

    Parameters
    ----------
    {auto}
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows in the fits. It changes `predict`, while the
        probabilities stay calibrated.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    {auto_attributes}

    Examples
    --------
    >>> from widemargin import AutoSVC
    >>> X = [[size, "oak" if size % 2 else "elm"] for size in range(20)]
    >>> AutoSVC(random_state=0).fit(X, [size % 2 for size in range(20)]).predict([[7.5, "oak"]])
    array([1])
    """

    def __init__(
        self,
        *,
        max_time: float | None = None,
        cv: Any = 5,
        scoring: Any = None,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool | int = False,
        encoder: TableEncoder | None = None,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self.max_time = max_time
        self.cv = cv
        self.scoring = scoring
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose
        self.encoder = encoder
        self.class_weight = class_weight

    score = Selection.score

    def _estimator(self) -> LSSVC:
        return LSSVC(class_weight=self.class_weight)

    def _wants_probability(self) -> bool:
        return True


@public("widemargin")
@documented
class AutoSVR(RegressorMixin, Auto):
    """A regressor for raw tables, which learns its own preparation and kernel.

    Validation chooses among a linear machine, an RBF kernel, and a kernel whose distance is learned
    from the data.

    Parameters
    ----------
    {auto}

    Attributes
    ----------
    held_out_errors_ : ndarray of shape (n_held_out,)
        The chosen candidate's absolute errors on the held-out rows.
    {auto_attributes}

    Examples
    --------
    >>> from widemargin import AutoSVR
    >>> X = [[size, "oak" if size % 2 else "elm"] for size in range(20)]
    >>> model = AutoSVR(random_state=0).fit(X, [size + 5 * (size % 2) for size in range(20)])
    >>> model.predict([[30, "oak"]]).round(1)
    array([35.])
    """

    def __init__(
        self,
        *,
        max_time: float | None = None,
        cv: Any = 5,
        scoring: Any = None,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool | int = False,
        encoder: TableEncoder | None = None,
    ) -> None:
        self.max_time = max_time
        self.cv = cv
        self.scoring = scoring
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose
        self.encoder = encoder

    score = Selection.score

    def predict_interval(self, X: Any, *, coverage: float = 0.9) -> Floats:
        """Return a conformal interval about each prediction, from the errors on held-out rows.

        All intervals have the same width. For rows like the held-out ones, they contain about the
        share `coverage` of the targets. That holds on average, and not for every kind of row.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_samples, n_features)
        coverage : float, default=0.9

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper bounds.
        """
        rules.SHARE.check("predict_interval", "coverage", coverage)
        return conformal.intervals(self.predict(X), self.held_out_errors_, coverage)

    def _estimator(self) -> LSSVR:
        return LSSVR()

    def _adopt(self, procedure: Procedure, best: Trial, pipeline: Any) -> None:
        super()._adopt(procedure, best, pipeline)
        self.held_out_errors_ = np.sqrt(best.verdict.losses)
