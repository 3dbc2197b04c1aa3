"""Kernel machines of bounded size, for any number of rows."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.callback import with_callbacks

from widemargin._data.dataset import Dataset
from widemargin._estimators import inputs
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument
from widemargin._estimators.kernel_classifier import class_data
from widemargin._estimators.monitor import monitored
from widemargin._estimators.nystrom_base import NystromModel
from widemargin._estimators.probability import ProbabilityMixin, require_sigmoids
from widemargin._lazy import public
from widemargin._model import pairs
from widemargin._model.probabilities import probabilities
from widemargin._types import Array, Floats


@public("widemargin")
@documented
class NystromSVC(ClassifierMixin, ProbabilityMixin, NystromModel):
    """`SVC` with its functions confined to the span of a fixed number of landmark rows.

    The fit takes time linear in the rows, within a memory budget. With more than two classes there
    is one function per pair, all on the same landmarks, and a vote. Each is positive for the later
    class of its pair: (0, 1), (0, 2), ..., (1, 2), ...

    Parameters
    ----------
    C : float, default=1.0
        As in `SVC`.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.
    probability : bool, default=False
        Also fit `predict_proba`, on up to five held-out folds.
    {nystrom}

    Attributes
    ----------
    {class_attributes}
    {nystrom_attributes}

    Examples
    --------
    >>> from widemargin import NystromSVC
    >>> NystromSVC().fit([[0.0], [1.0], [3.0], [4.0]], [0, 0, 1, 1]).predict([[3.5]])
    array([1])
    """

    classes_: Array

    def __init__(
        self,
        *,
        n_components: int = 1000,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool = False,
        max_iter: int = 1000,
        max_time: float | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.class_weight = class_weight
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.max_time = max_time
        self.random_state = random_state
        self.n_threads = n_threads

    @with_callbacks
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the landmarks, and fit a function on them for each pair of classes.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that the kernel takes.
        y : array of shape (n_samples,)
            The labels.
        sample_weight : array of shape (n_samples,), optional
            Multiplies each row's loss.

        Returns
        -------
        self
        """
        with self._fitting(), monitored(self, X, y) as control:
            self.classes_, data = class_data(self, self._training_rows(X), y, sample_weight)
            self.class_weight_ = data.class_factors
            model = self._train(data, control, probability=bool(self.probability))
            with np.errstate(divide="ignore"):
                self.margin_ = 1 / np.sqrt(model.squared_norms)
            sigmoids = np.empty((0, 2)) if model.sigmoids is None else model.sigmoids
            self.probA_, self.probB_ = -sigmoids[:, 0], sigmoids[:, 1].copy()
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the scores.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that the kernel takes.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, positive for ``classes_[1]``. With more, each class's votes plus a
            tie-breaker below 1/3.
        """
        if len(getattr(self, "classes_", ())) <= 2:
            return self._map_scores(X, lambda scores: scores[0])
        return self._map_scores(X, lambda s: pairs.ranked_votes(s, len(self.classes_)))

    def predict(self, X: Any) -> Array:
        """Return the class with the highest `decision_function`.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that the kernel takes.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _probabilities(self, X: Any) -> Floats:
        require_sigmoids(self)
        sigmoids = np.column_stack([-self.probA_, self.probB_])
        return self._map_scores(X, lambda s: probabilities(s, sigmoids, len(self.classes_)))


@public("widemargin")
@documented
class NystromSVR(RegressorMixin, NystromModel):
    """`SVR` with its function confined to the span of a fixed number of landmark rows.

    The fit takes time linear in the rows, within a memory budget.

    Parameters
    ----------
    C : float, default=1.0
        As in `SVR`.
    epsilon : float, default=0.1
        Residuals up to this size cost nothing.
    {nystrom}

    Attributes
    ----------
    {nystrom_attributes}

    Examples
    --------
    >>> from widemargin import NystromSVR
    >>> model = NystromSVR(kernel="linear", C=10, epsilon=0)
    >>> model.fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]).predict([[3.0]]).round(6)
    array([7.])
    """

    def __init__(
        self,
        *,
        n_components: int = 1000,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        epsilon: float = 0.1,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool = False,
        max_iter: int = 1000,
        max_time: float | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.epsilon = epsilon
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.max_time = max_time
        self.random_state = random_state
        self.n_threads = n_threads

    @with_callbacks
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the landmarks, and fit the function on them.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that the kernel takes.
        y : array of shape (n_samples,)
            The targets.
        sample_weight : array of shape (n_samples,), optional
            Multiplies each row's loss.

        Returns
        -------
        self
        """
        with self._fitting(), monitored(self, X, y) as control:
            rows = self._training_rows(X)
            targets = inputs.targets(self, y, len(rows))
            weights = inputs.row_weights(sample_weight, len(rows))
            self._train(Dataset(rows=rows, targets=targets, weights=weights), control)
        return self

    def predict(self, X: Any) -> Floats:
        """Return f(x) for each row.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that the kernel takes.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._map_scores(X, lambda scores: scores[0])
