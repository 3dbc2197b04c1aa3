"""Slow, obvious kernels, and each formulation's primal handed to a general QP solver."""

from dataclasses import dataclass

import clarabel
import numpy as np
import scipy.sparse as sp


def gram(A, B, kernel="rbf", gamma=1.0, coef0=0.0, degree=3, nu=1.5):
    A, B = (np.asarray(M.toarray() if sp.issparse(M) else M, float) for M in (A, B))
    if kernel in ("rbf", "laplacian"):
        power = 2 if kernel == "rbf" else 1
        return np.exp(-gamma * np.array([(np.abs(a - B) ** power).sum(axis=1) for a in A]))
    if kernel.startswith("matern"):
        s = np.sqrt(2 * nu * np.array([((gamma * (a - B)) ** 2).sum(axis=1) for a in A]))
        return np.exp(-s) * {0.5: 1, 1.5: 1 + s, 2.5: 1 + s + s**2 / 3}[nu]
    if kernel == "tanimoto":
        shared, apart = A @ B.T, np.array([((a - B) ** 2).sum(axis=1) for a in A])
        return np.where(apart == 0, 1, shared / np.where(apart == 0, 1, shared + apart))
    if kernel == "linear":
        return A @ B.T
    argument = gamma * A @ B.T + coef0
    return argument**degree if kernel == "poly" else np.tanh(argument)


def overlapping(n, width=3, classes=2, seed=0, gap=1.5):
    """Return rows, labels and smooth regression targets."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    centres = rng.normal(size=(classes, width))
    X = rng.normal(size=(n, width)) + gap * (centres / np.linalg.norm(centres, axis=1)[:, None])[y]
    return X, y, np.sin(2 * X[:, 0]) + X[:, -1] + 0.2 * rng.normal(size=n)


@dataclass
class Optimum:
    objective: float
    coefficients: np.ndarray
    intercept: float
    solved: bool


def features(K):
    """Return H with H H' = K."""
    values, vectors = np.linalg.eigh(K)
    kept = values > 1e-14 * max(values.max(), 1e-300)
    return vectors[:, kept] * np.sqrt(values[kept])


def minimise(curvatures, prices, A, floors, cone=clarabel.NonnegativeConeT):
    """Minimise sum(curvatures v^2) / 2 + prices @ v, with A @ v - floors in a cone."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    P = sp.diags(curvatures, format="csc")
    return clarabel.DefaultSolver(
        P, prices, sp.csc_matrix(-A), -floors, [cone(len(A))], settings
    ).solve()


def optimum(name, K, y, weights, *, C=1.0, nu=0.5, epsilon=0.1, fit_intercept=True):
    """Solve the primal in explicit features. Variables: w, b, rho or epsilon, and the slacks."""
    n, r = (H := features(K)).shape
    one, zero, eye, total = np.ones((n, 1)), np.zeros((n, 1)), np.eye(n), weights.sum()
    f = np.hstack([H, one * (fit_intercept and name != "OneClassSVM")])
    s = (np.where(y == y.max(), 1.0, -1.0) if name.endswith("SVC") else np.ones(n))[:, None]
    # Each block of rows says: block @ variables >= floor.
    if name.endswith("SVR"):
        width, slack = (one, 0.0) if name == "NuSVR" else (zero, epsilon)
        blocks = [np.hstack([f, width, eye]), np.hstack([-f, width, eye])]
        floors, prices = [y - slack, -y - slack], [C * nu * total * (name == "NuSVR"), C * weights]
    elif name == "SVC":
        blocks, floors, prices = [np.hstack([s * f, zero, eye])], [np.ones(n)], [0, C * weights]
    else:
        blocks, floors, prices = (
            [np.hstack([s * f, -one, eye])],
            [np.zeros(n)],
            [-nu * total, weights],
        )
    A = np.vstack([*blocks, np.hstack([np.zeros((n, r + 2)), eye])])
    unused = ~A.any(axis=0)
    result = minimise(
        np.r_[np.ones(r), np.zeros(n + 2)] + unused,
        np.r_[np.zeros(r + 1), prices[0], prices[1]],
        A,
        np.concatenate([*floors, np.zeros(n)]),
    )
    z, (b, rho) = np.array(result.z), result.x[r : r + 2]
    coefficients = z[:n] - z[n : 2 * n] if name.endswith("SVR") else s[:, 0] * z[:n]
    if name == "NuSVC" and rho > 0:
        coefficients, b = coefficients / rho, b / rho
    solved = str(result.status) in ("Solved", "AlmostSolved")
    return Optimum(result.obj_val, coefficients, -rho if name == "OneClassSVM" else b, solved)


def coefficients_of(model, n):
    dual = model.dual_coef_
    full = np.zeros(n)
    full[model.support_] = (dual.toarray() if sp.issparse(dual) else dual)[0]
    return full


def scores_of(model, X):
    return getattr(model, "decision_function", model.predict)(X)


MODELS = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def data_for(name, n, **options):
    X, y, t = overlapping(n, **options)
    return X, t if name.endswith("SVR") else y
