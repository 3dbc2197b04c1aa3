"""`to_c`."""

import os
import re
from typing import Any

from widemargin._estimators.base import warn
from widemargin._estimators.modelled import Certified
from widemargin._estimators.polynomial import PolynomialRegressor
from widemargin._formats.atomic import atomic_write
from widemargin._inspection.unwrap import threshold_of
from widemargin.io._c import categories
from widemargin.io._c.answers import add_answers
from widemargin.io._c.interface import Interface
from widemargin.io._c.source import Row, Source, refuse
from widemargin.io._c.steps import transformed
from widemargin.io._c.table import Table, encoded
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._export import chain_of

# Half the stack that musl gives a thread, which is the least among desktop and server systems.
_MUCH_STACK = 1 << 16


def to_c(model: Any, path: str | os.PathLike[str], *, name: str = "model") -> None:
    """Export a fitted model as one C99 file that allocates nothing and needs only libm.

    ``double NAME_predict(const double *x)`` gives a regressor's value, the position of a
    classifier's class in ``NAME_labels``, or +1 for an inlier and -1 for an outlier.
    ``void NAME_scores(const double *x, double *out)`` fills an array with the decision function,
    and ``NAME_probabilities`` with the probabilities, if the model was fitted with them.

    ``x`` is a raw row, in the order of the training columns and with NaN for a missing value.
    For a `TableEncoder`'s column of categories, ``NAME_category(column, text)`` gives the entry.

    Parameters
    ----------
    model : estimator, search, Pipeline or FixedThresholdClassifier
        A pipeline may have a `TableEncoder`, `MercerFeatures`, and scikit-learn's usual scalers,
        imputer, projections and feature selectors.
    path : str or path
        Where to write the file.
    name : str, default="model"
        A C identifier that starts every name in the file, so that models can share a program.

    Raises
    ------
    TypeError
        If a part has no form in C: a Python function, free text or an unknown step, say.
    ValueError
        If `name` is not a C identifier.

    Warns
    -----
    UserWarning
        If a call needs over 64 KiB of stack, as it does with about 130 classes or more.
    """
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)):
        raise ValueError(
            f"name must be a C identifier, but it is {name!r}. Use only ASCII letters, digits and "
            "underscores, and do not start with a digit."
        )
    chain, interface = chain_of(model), Interface(Source())
    _require_machine(chain[-1])
    x = _prepared(interface, chain)
    scores = add_answers(interface, chain[-1], threshold_of(model), x)
    work = interface.source.work
    interface.size("WORK", "work_count", work, "Doubles that a call works in.")
    text = interface.text(name, scores)
    with atomic_write(path) as stream:
        stream.write(text.encode("ascii"))
    if 8 * work > _MUCH_STACK:
        warn(
            f"{name}_predict and the like put {8 * work:,} bytes on the stack. If a thread has no "
            f"room for that, call {name}_predict_with, which works in an array of yours."
        )


def _require_machine(last: Any) -> None:
    kind = type(last)
    if kind.__module__.partition(".")[0] != "widemargin":
        cause, remedy = "it is not one of widemargin's own estimators", "Fit one of those"
    elif hasattr(last, "transform"):
        cause, remedy = "it predicts nothing", "Export a pipeline that ends in a model"
    elif not isinstance(last, Certified | PolynomialRegressor):
        cause, remedy = "it calls Python functions", "Fit a PolynomialRegressor or an SVR"
    else:
        return
    raise refuse(kind.__name__, cause, remedy)


def _prepared(interface: Interface, chain: list[Any]) -> Row:
    """Describe the input, and return it as the last step sees it."""
    source, first = interface.source, chain[0]
    if not hasattr(first, "n_features_in_"):
        raise refuse(repr(first), "its rows are not a table of numbers", "Fit on such a table")
    table = Table.of(first) if type(first) is TableEncoder else None
    names = table.names if table else list(getattr(first, "feature_names_in_", ()))
    x = Row("x", len(names) or int(first.n_features_in_))
    interface.size("INPUTS", "input_count", x.width, "Doubles in a row x.")
    if names:
        interface.strings("names", "INPUTS", names, "The column at each place of x, in UTF-8.")
    if table is None:
        return transformed(source, chain[:-1], x)
    if table.categorical:
        interface.function(
            "double $category(int column, const char *text)",
            categories.lookup(source, table.categorical),
            'What to put in x[column] for a category, in UTF-8. NULL or "" is a missing value.',
        )
    return transformed(source, chain[1:-1], encoded(source, table, x))
