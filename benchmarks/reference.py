"""Published answers: NIST's certified polynomials, and the errors on the mixture example."""

import re

import numpy as np

import widemargin
from benchmarks import _data
from benchmarks._data.sources import NIST_POLYNOMIALS
from benchmarks._harness.tables import table

TITLE = "Published answers"
ABOUT = (
    "`PolynomialRegressor` is compared with the coefficients that NIST certifies to 15 digits, "
    "and `SVC` with the errors of the mixture example in The Elements of Statistical Learning."
)

DIGITS_REQUIRED, DIGITS_CERTIFIED = 7, 15

# The arguments, then the expected training and test errors.
MIXTURE = (
    ({"kernel": "linear", "C": 10_000}, 0.270, 0.288),
    ({"kernel": "linear", "C": 0.01}, 0.260, 0.300),
    ({"kernel": "rbf", "gamma": 1, "C": 1}, 0.160, 0.218),
)
ERROR_ALLOWED = 0.005


def run(bench):
    rows = [polynomial(bench, name) for name in NIST_POLYNOMIALS if bench.wants(name)]
    parts = [table(["NIST data set", "Degree", "Correct digits in the worst coefficient"], rows)]
    if bench.wants("mixture"):
        header = ["Mixture example", "Training error", "Expected", "Test error", "Expected"]
        parts.append(table(header, [mixture(bench, *example) for example in MIXTURE]))
    return "\n\n".join(parts)


def polynomial(bench, name):
    text = _data.path(f"text/nist/{name}.dat").read_text()
    certified = np.array(re.findall(r"^\s*B\d+\s+(\S+)\s+\S+\s*$", text, re.MULTILINE), float)
    y, x = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:], unpack=True)
    model = widemargin.PolynomialRegressor(len(certified) - 1).fit(x[:, None], y)
    error = np.abs(np.r_[model.intercept_, model.coef_] / certified - 1).max()
    digits = -np.log10(np.maximum(error, 10.0**-DIGITS_CERTIFIED))
    bench.require(digits >= DIGITS_REQUIRED, f"{name}: only {digits:.1f} digits are correct.")
    return [name, model.degree, f"{digits:.1f}"]


def mixture(bench, params, *expected):
    with np.load(_data.path("esl-mixture.npz")) as data:
        model = widemargin.SVC(**params).fit(data["X"], data["y"])
        training = np.mean(model.predict(data["X"]) != data["y"])
        wrong = np.where(model.predict(data["xnew"]) == 1, 1 - data["prob"], data["prob"])
        test = np.sum(data["marginal"] * wrong)
    label = ", ".join(f"{name}={value}" for name, value in params.items())
    close = np.allclose([training, test], expected, rtol=0, atol=ERROR_ALLOWED)
    bench.require(close, f"{label}: the errors are {training:.3f} and {test:.3f}, not {expected}.")
    return [label, *(f"{error:.3f}" for error in (training, expected[0], test, expected[1]))]
