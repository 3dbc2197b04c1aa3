"""What is to be learnt, and how: each setting that is None is left to the data."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from widemargin._estimators.threshold import Threshold
from widemargin._workflow.examples import Examples
from widemargin.io._encoder.public import TableEncoder

Task: TypeAlias = Literal["classification", "regression", "anomaly"]

# Given the title of a step of the work, it announces that step and shows its progress.
Step: TypeAlias = Callable[[str], AbstractContextManager[object]]

WITH_GAMMA = ("rbf", "poly", "laplacian", "sigmoid", "matern")

# The name of each score to tune for, and scikit-learn's.
FOR_CLASSES = {name: name for name in ("accuracy", "balanced_accuracy", "f1_macro", "roc_auc")}
FOR_AMOUNTS = {"r2": "r2", "rmse": "neg_root_mean_squared_error", "mae": "neg_mean_absolute_error"}


@dataclass(frozen=True, kw_only=True)
class Job:
    """The settings of one training run.

    `encoder` is unfitted, and makes the same choice of columns on any subset of the rows. A column
    of free text is used only if it predicts the target, or is among those `kept`. For two classes,
    `costs` has the cost of missing a row of each.
    """

    task: Task
    is_table: bool = False
    encoder: TableEncoder | None = None
    kept: tuple[str, ...] = ()
    scale: bool = True
    kernel: str | None = None
    C: float | None = None
    gamma: float | None = None
    degree: int | None = None
    epsilon: float | None = None
    nu: float | None = None
    contamination: float | None = None
    hard_margin: bool = False
    class_weight: dict[Any, float] | str | None = None
    probability: bool = True
    threshold: Threshold | None = None
    costs: dict[Any, float] | None = None
    scoring: str | None = None
    max_time: float | None = None
    random_state: int = 0

    @property
    def is_automatic(self) -> bool:
        """Whether the kernel, its settings and the scaling are left to `AutoSVC` or `AutoSVR`."""
        is_open = {self.kernel, self.C, self.gamma, self.epsilon} == {None} and not self.hard_margin
        return self.is_table and is_open and self.scale and self.task != "anomaly"

    @property
    def is_scaled(self) -> bool:
        """Whether columns are standardised. The Tanimoto kernel needs zeros to stay zeros."""
        return self.scale and self.kernel != "tanimoto"

    @property
    def kernel_name(self) -> str:
        return self.kernel or ("linear" if self.hard_margin else "rbf")

    @property
    def stated_costs(self) -> dict[Any, float] | None:
        """The cost of missing a row of each class. Class weights count as such costs."""
        return self.costs or (self.class_weight if isinstance(self.class_weight, dict) else None)

    def class_weight_for(self, rows: Examples) -> Any:
        """Return the class weights, without any class that a split has taken out of these rows."""
        if not isinstance(self.class_weight, dict):
            return self.class_weight
        present = set(np.unique(rows.y).tolist())
        return {label: x for label, x in self.class_weight.items() if label in present}

    def decision(self, positive: Any) -> Threshold | None:
        """Return the threshold. With costs, it is the other class's cost over the sum of both."""
        if not self.costs:
            return self.threshold
        return Threshold(positive, 1 - self.costs[positive] / sum(self.costs.values()))
