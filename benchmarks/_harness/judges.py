"""Float64 figures that judge every library alike. None reads what a solver says of itself."""

import numpy as np
import scipy.sparse as sp
from sklearn import metrics


def held_out_score(estimator, predicted, y):
    """Return R^2 for regression, the share kept for one-class, and otherwise accuracy."""
    predicted = np.asarray(predicted, np.float64)
    if estimator.endswith("SVR"):
        return float(1 - np.mean((y - predicted) ** 2) / np.var(y))
    return float(np.mean(predicted == (1 if estimator == "OneClassSVM" else y)))


def are_classes(y):
    """In a raw table, labels are text and amounts are numbers."""
    return not np.issubdtype(y.dtype, np.number)


def table_error(y, answers):
    """Return the RMSE of amounts, 1 - AUC for two classes, or the Brier score for more."""
    if not are_classes(y):
        return float(metrics.root_mean_squared_error(y, answers))
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) == 2:
        return 1 - float(metrics.roc_auc_score(codes, answers[:, 1]))
    return float(np.sum((answers - np.eye(len(classes))[codes]) ** 2) / len(y))


def optimality(model, X, y):
    from widemargin import verify

    certificate = verify(model, X, y)
    return {"violation": float(certificate.kkt_violation), "gap": float(certificate.relative_gap)}


def own_certificate(model, X, y):
    """The one exception, for fits too large to verify in reasonable time."""
    return {"violation": model.certificate_.kkt_violation, "gap": model.certificate_.relative_gap}


def linear_objective(model, X, y):
    """Return the primal objective, summed over one-vs-rest problems.

    LinearSVC and LinearSVR penalise the intercept; a binary SVC(kernel="linear") leaves it free.
    """
    weights = model.coef_.toarray() if sp.issparse(model.coef_) else np.atleast_2d(model.coef_)
    weights, intercepts = weights.astype(np.float64), np.asarray(model.intercept_, np.float64)
    scores = X @ weights.T + intercepts
    if hasattr(model, "classes_"):
        positive = model.classes_[-len(weights) :]
        losses = np.maximum(0, 1 - np.where(y[:, None] == positive, scores, -scores))
    else:
        losses = np.maximum(0, np.abs(y[:, None] - scores) - model.epsilon)
    if getattr(model, "loss", "").startswith("squared"):
        losses **= 2
    penalty = np.sum(weights**2)
    if not hasattr(model, "kernel"):
        penalty += np.sum((intercepts / model.intercept_scaling) ** 2)
    return {"objective": float(penalty / 2 + model.C * losses.sum())}
