"""`compress`. The oracle is the kernel in plain NumPy, on the models' public attributes."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from tests.io.store import zoo
from tests.kernel_oracle import gram, overlapping
from widemargin import kernels as k
from widemargin._data import dense
from widemargin._fit.pursuit import pursuit
from widemargin._inspection.unwrap import unwrap

KERNELS = {
    "rbf": (k.RBF, {"gamma": 0.4}),
    "linear": (k.Linear, {}),
    "poly": (k.Polynomial, {"gamma": 0.5, "coef0": 1, "degree": 2}),
    "laplacian": (k.Laplacian, {"gamma": 0.3}),
}
MODELS = [
    wm.SVC(C=5, decision_function_shape="ovo"),
    wm.LSSVC(probability=False),
    wm.SVR(),
    wm.OneClassSVM(contamination=0.2),
    wm.SVDD(),
]


def scores(model, X):
    found = model.predict(X) if is_regressor(model) else model.decision_function(X)
    return found.reshape(len(found), -1)


def over_all_rows(model, n):
    """Return a line of coefficients for each score, with a place for each training row."""
    table, count = dense(model.dual_coef_), len(getattr(model, "classes_", ()))
    lines = np.zeros((len(model.intercept_), n))
    if count < 3 or isinstance(model, wm.LSSVC):
        lines[:, model.support_] = table
        return lines
    owners = np.repeat(np.arange(count), model.n_support_)
    for line, i, j in zip(lines, *np.triu_indices(count, 1), strict=True):
        line[model.support_] = table[j - 1] * (owners == i) + table[i] * (owners == j)
    return lines


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    model=st.sampled_from(MODELS),
    kernel=st.sampled_from(list(KERNELS)),
    classes=st.integers(2, 4),
    size=st.one_of(
        st.integers(1, 70).map(lambda n: {"n_vectors": n}),
        st.floats(0, 3).map(lambda t: {"tolerance": t}),
    ),
    form=st.sampled_from([np.asarray, sp.csr_array, np.float32]),
    seed=st.integers(0, 1000),
)
@pytest.mark.filterwarnings("ignore:At nu=", "ignore:The compressed model rejects")
def test_the_error_is_the_norm_of_the_change_and_bounds_every_score(
    model, kernel, classes, size, form, seed
):
    X, y, *_ = overlapping(60, classes=classes, seed=seed)
    X = np.vstack([X, X[:8]]).astype(np.float32).astype(float)  # Twins, some in other classes.
    y, (kind, shape) = np.append(y, y[1:9]), KERNELS[kernel]
    model = clone(model).set_params(kernel=kind(**shape)).fit(form(X), y)
    small = wm.compress(model, form(X[::2]), **size)
    assert len(small.support_) <= size.get("n_vectors", len(model.support_))
    assert set(small.support_) <= set(model.support_)
    assert small.compression_error_ <= size.get("tolerance", np.inf)
    change = over_all_rows(small, len(X)) - over_all_rows(model, len(X))
    squares = np.vecdot(change, change @ gram(X, X, kernel, **shape))
    assert small.compression_error_**2 == pytest.approx(squares.max(), rel=1e-6, abs=1e-6)
    new = np.vstack([X, np.random.default_rng(seed).normal(size=(200, 3)) * [[0.3], [5]][seed % 2]])
    reach = np.sqrt(gram(new, new, kernel, **shape).diagonal())[:, None]
    difference = np.abs(scores(small, new) - scores(model, new))
    assert (difference <= small.compression_error_ * reach + 1e-9).all()


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.5 * rng.normal(size=3000)
    return wm.SVR(C=3, gamma=0.5).fit(X[:1500], y[:1500]), X[:1500], y[:1500], X[1500:], y[1500:]


def test_a_fifth_of_the_vectors_keeps_the_accuracy(noisy):
    model, X, _, new, truth = noisy
    for rows in X, None:
        small = wm.compress(model, rows, n_vectors=0.2)
        assert len(small.support_) == round(len(model.support_) / 5)
        assert small.score(new, truth) > model.score(new, truth) - 0.002


def test_scores_come_closest_on_the_rows_that_are_given(noisy):
    model, X, *_ = noisy
    corner = np.random.default_rng(1).normal(1.5, 0.3, (3000, 3))
    near, far = (wm.compress(model, rows, n_vectors=60) for rows in (corner, X))
    misses = [np.abs(small.predict(corner) - model.predict(corner)).mean() for small in (near, far)]
    assert misses[0] < misses[1] / 2


def test_a_tolerance_gets_few_vectors_and_a_count_prevails(noisy):
    model, X, *_ = noisy
    errors = [wm.compress(model, X, n_vectors=n).compression_error_ for n in (5, 40, 160, 320)]
    assert errors == sorted(errors, reverse=True)
    assert 100 < len(wm.compress(model, X, tolerance=errors[2]).support_) <= 160
    with pytest.warns(UserWarning, match="above tolerance=0.001"):
        assert len(wm.compress(model, X, n_vectors=9, tolerance=1e-3).support_) == 9
    whole = wm.compress(model, X, tolerance=0)
    assert whole.compression_error_ == 0
    np.testing.assert_array_equal(whole.predict(X), model.predict(X))


@pytest.mark.parametrize("budget", [2**30, 0])
def test_each_gain_is_what_its_vector_takes_from_the_squared_norm(budget):
    X, _, *_ = overlapping(400)
    lines, K = np.random.default_rng(0).normal(size=(2, 400)), gram(X, X, "laplacian", 0.3)
    kernel = k.Laplacian(0.3)
    found = list(pursuit(kernel._gram(kernel._rows(X)), np.arange(400), lines, budget))
    gains, order = map(np.array, zip(*found, strict=True))
    assert len(set(order)) == len(order) == (400 if budget else 48)
    values = lines @ K
    shares = np.linalg.solve(np.linalg.cholesky(K[np.ix_(order, order)]), values[:, order].T)
    np.testing.assert_allclose(gains, (shares**2).sum(axis=1), rtol=1e-6)
    assert order[0] == (values**2).sum(axis=0).argmax()


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_without_rows_the_scores_are_fitted_on_the_vectors(form):
    X, y, *_ = overlapping(120)
    model = wm.SVC().fit(form(X), y)
    alone, given = (
        wm.compress(model, rows, n_vectors=8) for rows in (None, model.support_vectors_)
    )
    np.testing.assert_allclose(dense(alone.dual_coef_), dense(given.dual_coef_), rtol=1e-7)
    three = wm.SVC().fit(form(X), np.arange(120) % 3)
    assert len(wm.compress(three, None, n_vectors=9).support_) == 9


def test_a_pipeline_that_is_fitted_again_is_not_saved_as_compressed(tmp_path):
    X, y, *_ = overlapping(60)
    small = wm.compress(make_pipeline(wm.io.TableEncoder(), wm.SVC()).fit(X, y), X, n_vectors=8)
    wm.save(small.fit(X, y), tmp_path / "again.wm")
    assert not hasattr(wm.load(tmp_path / "again.wm"), "compression_error_")


def test_a_second_compression_adds_to_the_first(noisy):
    model, X, *_ = noisy
    first = wm.compress(model, X, n_vectors=40)
    assert wm.compress(first, X, n_vectors=40).compression_error_ == first.compression_error_
    second = wm.compress(first, X, tolerance=first.compression_error_ + 5)
    assert len(second.support_) < 40
    assert 0 < second.compression_error_ - first.compression_error_ <= 5


def test_a_one_class_model_warns_if_it_rejects_another_share(noisy, recwarn):
    model = wm.OneClassSVM(nu=0.1).fit(X := noisy[1])
    wm.compress(model, X, n_vectors=0.8)
    assert not recwarn
    with pytest.warns(UserWarning, match="rejects .*% of the rows, where the original"):
        wm.compress(model, X, n_vectors=4)


@pytest.mark.filterwarnings("ignore:The compressed model rejects")
@pytest.mark.parametrize("name", zoo.EVERY_NAME)
def test_every_kind_of_model_is_compressed_or_refused(name, tmp_path):
    model, X = zoo.fitted(name)
    before, final = zoo.outputs(model, X), unwrap(model)[0]
    refused = {"svc-precomputed": "precomputed", "callable": "Custom", "nu-svc": "semidefinite"}
    if name in refused or not (hasattr(final, "kernel_") and hasattr(final, "predict")):
        with pytest.raises((TypeError, ValueError), match=refused.get(name, "sums over support")):
            wm.compress(model, X, n_vectors=4)
        return
    small = wm.compress(model, X, n_vectors=4)
    last = unwrap(small)[0]
    assert type(last) is type(final) and last.certificate_ is None
    assert len(last.landmark_indices_ if "nystrom" in name else last.support_) <= 4
    zoo.assert_same_bits(small, pickle.loads(pickle.dumps(small)), X)
    if name not in zoo.WITH_CODE:
        wm.save(small, tmp_path / "small.wm")
        zoo.assert_same_bits(small, loaded := wm.load(tmp_path / "small.wm"), X)
        assert loaded.compression_error_ == last.compression_error_
    for method, values in zoo.outputs(model, X).items():
        np.testing.assert_array_equal(values, before[method])
        assert getattr(small, method)(X).shape == values.shape


def test_it_explains_and_exports_but_claims_no_optimum(tmp_path):
    X, y, *_ = overlapping(120)
    search = GridSearchCV(make_pipeline(StandardScaler(), wm.SVC()), {"svc__C": [1]}, cv=2)
    small = wm.compress(search.fit(X, y), X, n_vectors=8)
    expected, found = small.decision_function(X), wm.explain(small, X)
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base_values, expected, atol=1e-9)
    np.testing.assert_allclose(wm.io.to_sklearn(small).decision_function(X), expected, atol=1e-9)
    wm.io.write_libsvm_model(small[-1], tmp_path / "m")
    read = wm.io.read_libsvm_model(tmp_path / "m").decision_function(small[0].transform(X))
    np.testing.assert_allclose(read, expected, atol=1e-9)
    for claim in wm.verify, wm.diagnose:
        with pytest.raises(ValueError, match="is compressed"):
            claim(small, X, y)
    with pytest.raises(ValueError, match="compressed"):
        small[-1].partial_fit(X, y)
    small.set_params(svc__warm_start=True)[-1].fit(X, y)
    assert wm.verify(small[-1], X, y).converged and not hasattr(small[-1], "compression_error_")


@pytest.mark.parametrize(
    "arguments", [{}, {"n_vectors": 0}, {"n_vectors": 2.5}, {"tolerance": -1}, {"n_vectors": "a"}]
)
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=r"n_vectors|tolerance"):
        wm.compress(*zoo.fitted("svc"), **arguments)


def test_scikit_learns_own_model_is_refused():
    X, y, *_ = overlapping(20)
    with pytest.raises(TypeError, match="sklearn's SVC"):
        wm.compress(svm.SVC().fit(X, y), X, n_vectors=3)
