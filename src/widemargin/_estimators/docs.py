"""Docstring entries that several estimators share."""

import re
import textwrap
from typing import TypeVar

T = TypeVar("T")

_SLOT = re.compile(r"^( *)\{(\w+)\}$", re.MULTILINE)

_ENTRIES = {
    "kernel": """\
kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"}, Kernel or callable
    A callable maps two batches of rows, which may be any objects, to their matrix of values.
degree : int, default=3
    The degree of the "poly" kernel.
gamma : float, "scale" or "auto", default="scale"
    The coefficient of the "rbf", "poly" and "sigmoid" kernels. "scale" is 1 / (columns x the
    weighted variance of all entries of X), and "auto" is 1 / columns.
coef0 : float, default=0.0
    The constant term of the "poly" and "sigmoid" kernels.""",
    "solver": """\
tol : float, default=1e-3
    The largest violation of the KKT conditions that the solution may have. The fit also goes on
    until its relative duality gap is within 10 x tol, and at most 0.1. Regression and one-class
    models adjust both limits to the scale of their scores.
shrinking : bool, default=True
    Whether to set aside rows that are far from the margin. It changes only the time.
cache_size : float, optional
    A cap in MB on stored kernel values. By default a share of the memory, touched only as needed.
max_iter : int, default=-1
    The most SMO or active-set steps for each binary problem, or -1 for no limit. A fit that ends
    here has not reached the optimum, and warns. The count is not comparable with LIBSVM's.
warm_start : bool, default=False
    Start from the last fit, matching rows by position. It changes only the time.
{control}
{device}""",
    "device": """\
device : "cpu", "cuda" or "cuda:N", default="cpu"
    Where kernel values are computed: "cuda" copies dense rows to a GPU through CuPy. Arrays that
    are on a device already are used there, whatever this says, and predictions come back on it.""",
    "window": """\
window : int, optional
    `partial_fit` keeps only this many of the latest rows. `fit` takes all that it is given.""",
    "least_squares": """\
tol : float, default=1e-3
    The KKT violation to reach. A factorised system is solved to the last digits.
cache_size : float, optional
    A cap in MB. The system is factorised if 4 x rows^2 bytes fit, and is otherwise solved by
    conjugate gradients. By default a share of the memory, and at most 2,048.
max_iter : int, default=-1
    A cap on the steps, of which a factorisation is one; -1 for none.
warm_start : bool, default=False
    Start conjugate gradients from the last fit, matching rows by position.
{control}
{device}""",
    "control": """\
verbose : bool, default=False
    Show progress on stderr.
max_time : float, optional
    Seconds after which the fit ends. The model is usable, and its certificate says how good.
n_threads : int, optional
    By default, the cores that the process may use. -1 is all of them, and -2 all but one.""",
    "linear": """\
tol : float, default=1e-4
    The relative duality gap to reach.
dual : "auto" or bool, default="auto"
    Checked as in scikit-learn. The method is chosen from the shape of the data.
fit_intercept : bool, default=True
    Whether there is an intercept.
intercept_scaling : float, default=1
    A penalised intercept is the weight of a constant feature of this value.
penalize_intercept : bool, default=True
    False leaves the intercept out of the penalty, as `SVC` and `SVR` do.
max_iter : int, default=1000
    The most rounds of the solver for each problem.
warm_start : bool, default=False
    Start from the last fit. It changes only the time.
{control}""",
    "nystrom": """\
n_components : int, default=1000
    The most landmarks: training rows at which the model evaluates the kernel. A prediction costs
    one kernel value for each.
kernel : {"rbf", "linear", "poly"}, Kernel or callable, default="rbf"
    Any positive semidefinite kernel, on any objects that it takes.
degree, gamma, coef0
    As in `SVC`.
tol : float, default=1e-3
    The relative duality gap to reach, in the approximated problem.
cache_size : float, optional
    A cap in MB on stored features; by default at most 2,048. It changes only the time.
max_iter : int, default=1000
    The most rounds of the solver for each problem; -1 for no cap.
random_state : int or RandomState, optional
    Draws the landmarks, and so changes the model.
{control}""",
    "nystrom_attributes": """\
certificate_ : Certificate
    How close the fit is to the best model on these landmarks, which is not the exact kernel model.
kernel_ : Kernel
    The kernel, with its gamma as a number.
landmarks_ : batch of n_landmarks rows
    Fewer than `n_components` if they already span the kernel on X.
landmark_indices_ : ndarray of shape (n_landmarks,)
    Their rows in X.
landmark_coef_ : ndarray of shape (n_problems, n_landmarks)
intercept_ : ndarray of shape (n_problems,)
    The scores are ``kernel_(X, landmarks_) @ landmark_coef_.T + intercept_``.
multipliers_ : sparse matrix of shape (n_problems, n_samples)
    The training rows' signed multipliers, from which `verify` works.
n_iter_ : int
    The most rounds that any problem took. A round scores every row once.
{columns}""",
    "new_rows": """\
Parameters
----------
X : array, sparse matrix or data frame of shape (n_samples, n_features)
    Like that of `fit`. For a precomputed kernel, one column per training row.""",
    "columns": """\
n_features_in_ : int
    Only when X is a table.
feature_names_in_ : ndarray of shape (n_features,)
    Only when its columns have text names.""",
    "classes": """\
probability : bool, default=False
    Also fit `predict_proba`, on five held-out folds.
class_weight : dict or "balanced", optional
    Multiplies the weights of each class's rows.
decision_function_shape : {"ovr", "ovo"}, default="ovr"
    With more than two classes: one column per class, or one per pair.
break_ties : bool, default=False
    Break tied votes by the summed scores rather than by the order of the classes.
random_state : int or RandomState, optional
    Draws the folds for `probability`.""",
    "search": """\
gammas : list of float or int, optional
    By default 1/64 to 16 times the gamma of "scale" (1/16 to 1 for "poly" and "sigmoid"), and
    further like `Cs`. A kernel object takes part if its gamma is "scale" or "auto".
kernels : list, optional
    Kernels to choose among, in place of `kernel`: names, objects or callables.
cv : int, "loo", splitter or list of splits, default=5
    A number means unshuffled folds, stratified for classes. "loo" is exact leave-one-out.
scoring : str or callable, optional
    Any one scikit-learn scorer. By default accuracy or R2; for regression under "loo", minus the
    squared error.
refit : bool, default=True
    Whether to fit the best cell of the grid (one combination of values) on all rows.
transformer : transformer, optional
    Preparation of X that is fitted anew on the training rows of each fold.
cache_size : float, optional
    A cap in MB on what the whole search stores.
verbose : bool, default=False
    Show progress and the best cell so far on stderr.
max_time : float, optional
    Seconds after which the best finished cell is chosen. The refit may take as long again.""",
    "auto": """\
max_time : float, optional
    Seconds for the whole fit. The search ends early enough to fit the best candidate so far. If
    even that would take too long, the model is the one that was fitted to a fold, with a warning.
cv : int, splitter or list of splits, default=5
    A number means shuffled folds, stratified for classes and whole in `groups`, of which only as
    many are used as hold out 1,000 rows. Of a splitter, every split is used.
scoring : str or callable, optional
    Any one scikit-learn scorer, to choose by. By default the choice is by log loss or squared
    error, and the score that is reported is accuracy or R2.
random_state : int or RandomState, optional
    Draws the folds and the batches. Without `max_time`, a fixed one gives the same model.
n_threads : int, optional
    By default all that are allowed.
verbose : bool, default=False
    Show progress on stderr.
encoder : TableEncoder, optional
    Its `categorical`, `ignore`, `keep`, `text` and `clip` overrule the guesses about columns.""",
    "auto_attributes": """\
best_estimator_ : Pipeline
    A `TableEncoder` named "encoder", unless X was sparse, and a machine named "model".
best_score_ : float
    The chosen candidate's score on held-out rows, which had no part in learning its metric.
best_params_ : dict
    Its "kernel" ("linear", "rbf" or "learned"), its "C" under the squared loss, and the
    "gamma_factor" by which validation changed the kernel's first gamma.
feature_importances_ : ndarray of shape (n_features_in_,)
    The weight of each column of X in the learned distance; or in the linear machine, if that won
    or no distance was learned. They add up to 1.
candidates_ : list of dict
    All that were scored: the keys of `best_params_`, the training "rows", "loss" and "score".
certificate_ : Certificate
    The certificate of the chosen machine.
n_iter_ : int or ndarray
    The steps that its fit took.
n_splits_ : int
{columns}""",
    "search_attributes": """\
cv_results_ : dict
    With the keys of `GridSearchCV`. "mean_fit_time" is a cell's even share of its kernel's time,
    scoring included; the other times are zero.
best_params_ : dict
    The first of the cells with the highest mean score.
best_score_ : float
    Its score, which is optimistic because it was chosen for being high.
best_index_ : int
best_estimator_ : estimator
    Only with `refit`. With a transformer, a pipeline of "transformer" and "model".
certificate_ : Certificate
    The certificate of the best model.
n_splits_ : int
n_iter_ : int or ndarray
    The steps that its fit took.
{columns}""",
    "attributes": """\
certificate_ : Certificate
    How close the fit is to the optimum.
kernel_ : Kernel or "precomputed"
    The kernel, with its gamma as a number.
support_ : ndarray of shape (n_SV,)
    The support vectors' rows in X.
support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
n_support_ : ndarray of shape (n_classes,) or (1,)
dual_coef_ : ndarray or sparse matrix of shape (max(n_classes - 1, 1), n_SV)
    The signed dual variables, in scikit-learn's layout. `LSSVC` has a row for each problem.
intercept_ : ndarray of shape (n_problems,)
coef_ : ndarray or sparse matrix of shape (n_problems, n_features)
    Only under a linear kernel, and not in `SVDD`.
n_iter_ : int, or for classifiers ndarray of shape (n_problems,)
fit_status_ : int
    0 if the fit converged, otherwise 1.
shape_fit_ : tuple of int
{columns}""",
    "class_attributes": """\
classes_ : ndarray of shape (n_classes,)
    The labels that have any weight.
class_weight_ : ndarray of shape (n_classes,)
margin_ : ndarray of shape (n_problems,)
    1 / norm(w), the half-width of the band, for each pair of classes.
probA_, probB_ : ndarray of shape (n_problems,) or (0,)
    The earlier class of a pair has probability 1 / (1 + exp(probA_ f + probB_)), where f is the
    score in its favour.""",
}


def documented(definition: T) -> T:
    """Replace each docstring line of the form ``{name}`` by the shared entries of that name."""
    definition.__doc__ = _filled(definition.__doc__ or "")
    return definition


def _filled(text: str) -> str:
    return _SLOT.sub(lambda slot: textwrap.indent(_filled(_ENTRIES[slot[2]]), slot[1]), text)
