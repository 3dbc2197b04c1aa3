"""`to_onnx`."""

import json
import os
from functools import partial
from typing import Any

from sklearn.base import is_classifier

from widemargin._formats.atomic import atomic_write
from widemargin._inspection.unwrap import threshold_of
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._export import chain_of


def to_onnx(model: Any, path: str | os.PathLike[str] | None = None) -> Any:
    """Export a fitted model as an ONNX graph that computes in float64.

    The input is ``X``, of shape (n_samples, n_features). A pipeline that starts with a
    `TableEncoder` has one input of shape (n_samples,) for each column that it uses.

    A classifier or one-class model gives ``label``, ``scores`` (its `decision_function`) and, if
    it was fitted with them, ``probabilities``. The metadata ``classes`` names their columns, as a
    JSON list. A regressor gives ``prediction``, and a transformer ``features``.

    Parameters
    ----------
    model : estimator, search, Pipeline or FixedThresholdClassifier
        Steps from scikit-learn are converted by skl2onnx.
    path : str or path, optional
        Where to write the graph.

    Returns
    -------
    onnx.ModelProto

    Raises
    ------
    TypeError
        If a part has no float64 form in ONNX: a Python function or a kernel on strings, say.

    Warns
    -----
    UserWarning
        If there are columns of categories, since the graph forgives fewer spellings of them.
    """
    # These need the onnx extra, which merely importing this function should not.
    from widemargin.io._onnx import steps
    from widemargin.io._onnx.estimators import relabel
    from widemargin.io._onnx.graph import Graph, refuse

    graph, chain = Graph(), chain_of(model)
    if not type(last := chain[-1]).__module__.startswith("widemargin"):
        raise refuse(type(last).__name__, "It is not widemargin's: use skl2onnx")
    if isinstance(chain[0], TableEncoder):
        X = steps.encoded_table(graph, chain[0], partial(steps.column_input, graph))
    else:
        X = steps.matrix_input(graph, chain[0])
    steps.add_chain(graph, chain, X)
    if threshold := threshold_of(model):
        relabel(graph, threshold, last.classes_)
    exported = graph.model(type(last).__name__)
    if is_classifier(last):
        classes = json.dumps(last.classes_.tolist(), default=str)
        exported.metadata_props.add(key="classes", value=classes)
    if path is not None:
        with atomic_write(path) as stream:
            stream.write(exported.SerializeToString())
    return exported
