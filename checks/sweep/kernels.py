"""k(a, b) along the last axis in long double, and a bound on its rounding in units of u."""

from functools import partial

import numpy as np

from widemargin.kernels import Laplacian, Matern, Tanimoto

LONG = np.longdouble


def kernel_of(model, origin):
    """Smooth functions of distance may compute it from products of the rows less `origin`."""
    match model.kernel:
        case "linear":
            return partial(_polynomial, 1.0, 0.0, 1)
        case "poly":
            return partial(_polynomial, model.gamma, model.coef0, model.degree)
        case "rbf":
            return partial(_gaussian, model.gamma, origin)
        case Laplacian(gamma=gamma):
            return partial(_laplacian, gamma)
        case Matern(gamma=gamma, nu=nu):
            return partial(_matern, gamma, nu, origin)
        case Tanimoto():
            return _tanimoto
    raise NotImplementedError(model.kernel)


def _polynomial(gamma, coef0, degree, a, b):
    inner = gamma * (a.astype(LONG) * b).sum(axis=-1) + coef0
    size = gamma * np.abs(a * b).sum(axis=-1) + abs(coef0)
    return inner**degree, degree * (_terms(a) + 1) * size**degree


def _gaussian(gamma, origin, a, b):
    values = _decay(gamma * ((a.astype(LONG) - b) ** 2).sum(axis=-1))
    return values, (values * (2 + _terms(a) * gamma * _reach(origin, a, b) ** 2)).astype(float)


def _laplacian(gamma, a, b):
    values = _decay(exponent := gamma * np.abs(a.astype(LONG) - b).sum(axis=-1))
    return values, (values * (2 + _terms(a) * exponent)).astype(float)


def _matern(gamma, nu, origin, a, b):
    rate = np.sqrt(LONG(2 * nu)) * gamma
    s = rate * np.sqrt(((a.astype(LONG) - b) ** 2).sum(axis=-1))
    values = {0.5: 1, 1.5: 1 + s, 2.5: 1 + s + s**2 / 3}[nu] * _decay(s)
    # The slope of log k is at most 1 in s, and 1/2 in s^2 unless k has a corner at 0.
    size = s + (nu > 1) * (rate * _reach(origin, a, b)) ** 2 / 2
    return values, (values * (1 + 2 * nu + _terms(a) * size)).astype(float)


def _tanimoto(a, b):
    a, b = a.astype(LONG), b.astype(LONG)
    shared, size = (a * b).sum(axis=-1), np.abs(a * b).sum(axis=-1)
    norms = (a**2).sum(axis=-1) + (b**2).sum(axis=-1)
    either = np.where(norms > 0, norms - shared, 1)
    values = np.where(norms > 0, shared / either, 1)
    return values, (_terms(a) * (size + np.abs(values) * (norms + size)) / either).astype(float)


def _terms(rows):
    return rows.shape[-1] + 3


def _reach(origin, a, b):
    return np.linalg.norm(a - origin, axis=-1) + np.linalg.norm(b - origin, axis=-1)


def _decay(exponent):
    """Past 700 a value is below 1e-304, and long double is slow to underflow."""
    return np.exp(-np.minimum(exponent, 700))
