"""From the flags to an estimator, and to the search for what the flags leave open."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

import widemargin
from widemargin._cli import sequences, targets
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.flags import ModelFlags, refuse
from widemargin._cli.understand import Understood
from widemargin.kernels import Laplacian

# The flag's name for each score, and scikit-learn's.
_FOR_CLASSES = {name: name for name in ("accuracy", "balanced_accuracy", "f1_macro", "roc_auc")}
_FOR_AMOUNTS = {"r2": "r2", "rmse": "neg_root_mean_squared_error", "mae": "neg_mean_absolute_error"}
_WITH_GAMMA = ("rbf", "poly", "laplacian", "sigmoid")
# The estimators' default tolerance and tube, here as shares of the target's spread.
_TOL, _EPSILON = 1e-3, 0.1


@dataclass(frozen=True)
class Plan:
    flags: ModelFlags
    is_classification: bool
    kernel: str
    kernels: list[Any]
    shared: dict[str, Any]
    score: str
    spread: float

    @property
    def needs_search(self) -> bool:
        flags = self.flags
        lacks_gamma = self.kernel in _WITH_GAMMA and flags.gamma is None
        return not flags.hard_margin and (flags.C is None or lacks_gamma or len(self.kernels) > 1)

    def search(self, **control: Any) -> Any:
        given = {"Cs": self.flags.C, "gammas": self.flags.gamma, "epsilons": self.flags.epsilon}
        grid = {name: [value] for name, value in given.items() if value is not None}
        kind: Any = widemargin.SVCCV if self.is_classification else widemargin.SVRCV
        scoring = (_FOR_CLASSES | _FOR_AMOUNTS)[self.score]
        kernel = {"kernels": self.kernels} if self.kernels[1:] else {"kernel": self.kernels[0]}
        return kind(scoring=scoring, refit=False, **kernel, **grid, **self.shared, **control)

    def estimator(self, search: Any = None) -> Any:
        """Return the estimator with the flags' settings, or with the best of a search."""
        flags = self.flags
        settings = {"C": flags.C, "gamma": flags.gamma, "epsilon": flags.epsilon}
        settings = {name: value for name, value in settings.items() if value is not None}
        if search is not None:
            settings |= search.best_params_
        kernel = clone(settings.pop("kernel", self.kernels[0]), safe=False)
        if not isinstance(kernel, str) and "gamma" in settings:
            settings["kernel__gamma"] = settings.pop("gamma")
        model: Any
        if self.is_classification:
            kind = widemargin.HardMarginSVC if flags.hard_margin else widemargin.SVC
            model = kind(kernel=kernel, random_state=flags.random_state, **self.shared)
        else:
            scaled: dict[str, Any] = {"C": self.spread, "epsilon": _EPSILON * self.spread}
            model = widemargin.SVR(kernel=kernel, **scaled, **self.shared)
        return model.set_params(**settings)


def make_plan(found: Understood, flags: ModelFlags) -> Plan:
    usual = "linear" if flags.hard_margin else "rbf"
    kernel = "spectrum" if found.recipe.sequence is not None else flags.kernel or usual
    _check(flags, kernel, found)
    shared: dict[str, Any] = {}
    if kernel == "poly":
        shared |= {"degree": flags.degree or 3, "coef0": 1.0}
    if flags.class_weight:
        shared["class_weight"] = targets.class_weights(flags.class_weight, found.recipe.labels)
    spread = 1.0 if found.is_classification else float(np.std(found.data.y))
    if spread == 0:
        raise CommandError("Every row has the same target, so there is nothing to learn.")
    if spread > 1:
        shared["tol"] = _TOL * spread
    if kernel == "spectrum":
        kernels: list[Any] = sequences.candidates(found.data.X)
    else:
        kernels = [Laplacian() if kernel == "laplacian" else kernel]
    score = _score(flags, found)
    return Plan(flags, found.is_classification, kernel, kernels, shared, score, spread)


def _check(flags: ModelFlags, kernel: str, found: Understood) -> None:
    if found.is_classification:
        refuse(flags, ("epsilon",), "in classification; see --task")
    else:
        refuse(flags, ("hard_margin", "class_weight"), "in regression; see --task")
    if flags.hard_margin:
        refuse(flags, ("C", "class_weight", "scoring"), "with --hard-margin")
    if kernel not in _WITH_GAMMA:
        refuse(flags, ("gamma",), f"on the {kernel} kernel; see --kernel")
    if kernel != "poly":
        refuse(flags, ("degree",), f"on the {kernel} kernel; see --kernel")


def _score(flags: ModelFlags, found: Understood) -> str:
    choices = list(_FOR_CLASSES if found.is_classification else _FOR_AMOUNTS)
    if len(found.recipe.labels) > 2:
        choices.remove("roc_auc")
    usual = "balanced_accuracy" if flags.class_weight == ("balanced",) else choices[0]
    score = flags.scoring or usual
    if score not in choices:
        names = ", ".join(choices)
        raise CommandError(f"For this target, --scoring must be one of: {names}.", Exit.USAGE)
    if score == "roc_auc" and np.unique(found.data.y, return_counts=True)[1].min() < 2:
        raise CommandError("--scoring roc_auc needs at least two rows of each class.")
    return score
