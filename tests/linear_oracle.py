"""Linear machines as quadratic programmes for clarabel."""

import clarabel
import numpy as np
import scipy.sparse as sp


def _minimum(quadratic, linear, A, b):
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-10
    cones = [clarabel.NonnegativeConeT(len(b))]
    P = sp.diags(quadratic, format="csc")
    return clarabel.DefaultSolver(P, linear, sp.csc_matrix(A), b, cones, settings).solve().obj_val


def _columns(model, X):
    """Return X with its constant column, and which weights are penalised."""
    constant = model.fit_intercept * (model.intercept_scaling if model.penalize_intercept else 1)
    X = np.column_stack([X, np.full(len(X), constant)])
    return X, np.append(np.ones(X.shape[1] - 1), model.penalize_intercept)


def optimum(model, X, y, costs):
    """The least objective of a regressor, or of a classifier on labels -1 and +1."""
    X, penalised = _columns(model, X)
    (n, d), slack = X.shape, -np.eye(len(X))
    if hasattr(model, "epsilon"):
        A = np.block([[X, slack], [-X, slack]])
        b = np.concatenate([y, -y]) + model.epsilon
    else:
        A, b = np.hstack([-y[:, None] * X, slack]), -np.ones(n)
    A, b = np.vstack([A, np.hstack([0 * X, slack])]), np.append(b, np.zeros(n))
    squared = model.loss.startswith("squared")
    quadratic = np.append(penalised, 2 * costs * squared)
    linear = np.append(np.zeros(d), costs * (not squared))
    if getattr(model, "penalty", "l2") == "l2":
        return _minimum(quadratic, linear, A, b)
    eye, gap = np.eye(d), np.zeros((d, n))
    A = np.block([[A, np.zeros((len(A), d))], [eye, gap, -eye], [-eye, gap, -eye]])
    quadratic = np.concatenate([np.zeros(d), 2 * costs, np.zeros(d)])
    return _minimum(quadratic, np.append(linear, penalised), A, np.append(b, np.zeros(2 * d)))


def joint_optimum(model, X, codes, costs):
    """The least objective of Crammer and Singer's machine."""
    X, penalised = _columns(model, X)
    (n, d), k = X.shape, codes.max() + 1
    pairs = [(i, c) for i in range(n) for c in range(k)]
    unit, slack = np.eye(k), -np.eye(n)
    A = [np.append(np.kron(unit[c] - unit[codes[i]], X[i]), slack[i]) for i, c in pairs]
    b = np.array([-float(c != codes[i]) for i, c in pairs])
    quadratic = np.append(np.tile(penalised, k), np.zeros(n))
    return _minimum(quadratic, np.append(np.zeros(k * d), costs), np.array(A), b)
