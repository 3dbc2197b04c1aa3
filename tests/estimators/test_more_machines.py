"""The machines beyond scikit-learn's: their primals by Clarabel, and all that any model can do."""

from functools import partial

import clarabel
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from tests.kernel_oracle import data_for, features, gram, minimise, overlapping, scores_of
from widemargin import kernels as k
from widemargin._inspection.settings import settings_of

squared_svc = partial(wm.SVC, loss="squared_hinge")
MACHINES = {name: getattr(wm, name) for name in ("QuantileSVR", "SVDD", "LSSVR", "LSSVC")}
MACHINES["squared SVC"] = squared_svc
STANDARD = {"gamma": 0.3, "coef0": 1.0}


def weights_for(n):
    return np.random.default_rng(1).uniform(0.3, 2, n)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize(("n", "quantile", "epsilon"), [(50, 0.1, 0.0), (280, 0.8, 0.2)])
def test_a_quantile_agrees_with_clarabel(kernel, n, quantile, epsilon):
    (X, _, y), s = overlapping(n), weights_for(n)
    H = features(gram(X, X, kernel, **STANDARD))
    f, r, eye = np.hstack([H, np.ones((n, 1))]), H.shape[1], np.eye(n)
    best = minimise(
        np.r_[np.ones(r), np.zeros(n + 1)],
        np.r_[np.zeros(r + 1), 3 * s],
        np.block([[quantile * f, eye], [(quantile - 1) * f, eye], [0 * f, eye]]),
        np.r_[quantile * (y - epsilon), (quantile - 1) * (y + epsilon), 0 * y],
    )
    model = wm.QuantileSVR(
        quantile=quantile, C=3, epsilon=epsilon, kernel=kernel, tol=1e-8, **STANDARD
    )
    assert model.fit(X, y, s).certificate_.primal == pytest.approx(best.obj_val, rel=1e-7)
    assert_allclose(model.predict(X), f @ best.x[: r + 1], atol=1e-4)


@pytest.mark.parametrize("quantile", [0.02, 0.5, 0.9])
def test_the_quantile_splits_the_training_weight(quantile):
    (X, _, y), s = overlapping(3000), weights_for(3000)
    residuals = y - wm.QuantileSVR(quantile=quantile).fit(X, y, s).predict(X)
    assert s[residuals < -1e-3].sum() <= quantile * s.sum() <= s[residuals < 1e-3].sum()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize(("n", "nu"), [(50, 0.3), (280, 0.1)])
def test_a_ball_agrees_with_clarabel(kernel, n, nu):
    """The variables are the centre c, R^2 - |c|^2 and the slacks."""
    X, s = overlapping(n)[0] + 1, weights_for(n)
    r = (H := features(K := gram(X, X, kernel, **STANDARD))).shape[1]
    best = minimise(
        np.r_[np.full(r, 2.0), np.zeros(n + 1)],
        np.r_[np.zeros(r), 1, s / (nu * s.sum())],
        np.block([[2 * H, np.ones((n, 1)), np.eye(n)], [np.zeros((n, r + 1)), np.eye(n)]]),
        np.r_[K.diagonal(), np.zeros(n)],
    )
    centre = np.array(best.x[:r])
    squared = best.x[r] + centre @ centre
    model = wm.SVDD(nu=nu, kernel=kernel, tol=1e-8, **STANDARD).fit(X, sample_weight=s)
    assert model.certificate_.primal == pytest.approx(best.obj_val, rel=1e-7)
    assert model.radius_**2 == pytest.approx(squared, rel=1e-5)
    room = squared - ((H - centre) ** 2).sum(axis=1)
    assert_allclose(model.decision_function(X) * 2 / (nu * s.sum()), room, atol=1e-4 * squared)
    assert s[model.predict(X) < 0].sum() <= nu * s.sum()


def test_the_smallest_circle_around_a_right_triangle():
    model = wm.SVDD(kernel="linear", nu=0.1).fit([[0, 0], [6, 0], [0, 8], [1, 1]])
    assert model.radius_ == pytest.approx(5)
    assert model.predict([[6, 8], [6.01, 8], [0, 0]]).tolist() == [1, -1, 1]
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("kernel", ["rbf", k.Matern(), k.Tanimoto()], ids=str)
@pytest.mark.parametrize("n", [60, 2500])
def test_a_ball_is_the_one_class_model_if_the_diagonal_is_constant(kernel, n):
    X = overlapping(n)[0] + 2
    ball, plane = (
        kind(kernel=kernel, nu=0.2, tol=1e-9).fit(X) for kind in (wm.SVDD, wm.OneClassSVM)
    )
    for method in "decision_function", "score_samples":
        assert_allclose(getattr(ball, method)(1.1 * X), getattr(plane, method)(1.1 * X), atol=1e-6)
    assert_allclose(ball.offset_, plane.offset_, atol=1e-6)


def test_a_ball_around_equal_rows_says_that_it_is_a_point():
    with pytest.warns(UserWarning, match="The ball is a point"):
        model = wm.SVDD(kernel="linear").fit(np.ones((5, 2)))
    assert model.predict([[1, 1], [1, 1.1]]).tolist() == [1, -1]


def test_the_importance_of_a_ball_counts_both_arguments_of_the_kernel():
    X = overlapping(50)[0]
    for kernel in "linear", "poly":
        model = wm.SVDD(kernel=kernel).fit(X)
        score, at = model.decision_function, model.support_vectors_
        slopes = [(score(at + step) - score(at - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
        assert_allclose(wm.feature_importance(model), np.sqrt(np.mean(np.square(slopes), 1)), 1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("cache_size", [None, 0.005], ids=["factorised", "iterated"])
@pytest.mark.parametrize("classes", [1, 2, 4])
def test_least_squares_agree_with_clarabel(kernel, cache_size, classes):
    (X, labels, y), s = overlapping(n := 150, classes=classes), weights_for(150)
    params = {"C": 3, "kernel": kernel, "tol": 1e-8, "cache_size": cache_size, **STANDARD}
    model, targets, costs = wm.LSSVR(**params), y[None], 3 * s
    if classes > 1:
        model, y, costs = (
            wm.LSSVC(class_weight={0: 2}, **params),
            labels,
            costs * (1 + (labels == 0)),
        )
        targets = np.where(np.arange(classes == 2, classes)[:, None] == labels, 1.0, -1.0)
    r = (H := features(gram(X, X, kernel, **STANDARD))).shape[1]
    A, curvatures = np.hstack([H, np.ones((n, 1)), np.eye(n)]), np.r_[np.ones(r), 0, costs]
    best = [minimise(curvatures, 0 * curvatures, A, t, clarabel.ZeroConeT) for t in targets]
    assert model.fit(X, y, s).certificate_.status == "optimal"
    assert hasattr(model, "loo_residuals_") == (cache_size is None)
    assert_allclose([part.primal for part in model.certificate_.parts], [b.obj_val for b in best])
    expected = targets - [b.x[r + 1 :] for b in best]
    assert_allclose(scores_of(model, X), expected.T.squeeze(), atol=1e-7)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize(("n", "C", "free"), [(50, 1e-6, 1), (50, 1e3, 1), (280, 3, 1), (90, 3, 0)])
def test_a_squared_hinge_agrees_with_clarabel(kernel, n, C, free):
    (X, labels, _), s = overlapping(n), weights_for(n)
    r = (H := features(gram(X, X, kernel, **STANDARD))).shape[1]
    f, costs = np.hstack([H, np.full((n, 1), free)]), C * s * (1 + (labels == 0))
    curvatures = np.r_[np.ones(r), 1 - free, 2 * costs] / min(C, 1)
    A = np.hstack([(2 * labels[:, None] - 1) * f, np.eye(n)])
    best = minimise(curvatures, 0 * curvatures, A, np.ones(n))
    model = squared_svc(C=C, kernel=kernel, class_weight={0: 2}, tol=1e-8, **STANDARD)
    model.set_params(fit_intercept=bool(free)).fit(X, labels, s)
    assert model.certificate_.primal == pytest.approx(best.obj_val * min(C, 1))
    assert wm.verify(model, X, labels, s).status == "optimal"
    assert_allclose(model.decision_function(X), f @ best.x[: r + 1], atol=1e-4)


def test_a_squared_hinge_estimates_probabilities_by_its_score_and_by_folds():
    rng = np.random.default_rng(0)
    chance = np.linspace(0.05, 0.6, 4).repeat(200)
    X, y = chance[:, None], rng.random(800) < chance
    model = squared_svc(C=100, probability=True, random_state=0).fit(X, y)
    shares = y.reshape(4, -1).mean(axis=1)
    assert_allclose(model.decision_function(X[::200]), 2 * shares - 1, atol=1e-3)
    assert_allclose(model.predict_proba(X[::200])[:, 1], shares, atol=0.06)
    before = model.n_iter_[0]
    assert model.set_params(warm_start=True).fit(X, y).n_iter_[0] < before


KERNELS = {
    "linear": "linear",
    "poly": "poly",
    "laplacian": k.Laplacian(),
    "matern": k.Matern(nu=0.5),
    "formula": k.RBF([1, 2, 0.5]) * k.Linear().on([0, 2]) + (k.Tanimoto() + 1) ** 2,
    "embedded": k.Embedded(lambda X: np.sin(X.toarray() if sp.issparse(X) else X)),
    "function": lambda A, B: (1 + gram(A, B, "linear")) ** 2,
}


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n", "storage"), [(70, np.asarray), (700, sp.csr_matrix)])
def test_it_is_verified_diagnosed_stored_and_exported(name, kernel, n, storage, tmp_path):
    (X, y), s = data_for(name, n, classes=3), weights_for(n) * (np.arange(n) % 7 > 0)
    model = MACHINES[name](kernel=KERNELS[kernel]).fit(storage(X), y, sample_weight=s)
    checked, diagnosis = (f(model, storage(X), y, s) for f in (wm.verify, wm.diagnose))
    assert (model.certificate_.status, checked.status) == ("optimal", "optimal")
    for objective in checked.primal, diagnosis.objective:
        assert objective == pytest.approx(model.certificate_.primal, rel=1e-6)
    assert sum(diagnosis.counts.values()) == n
    if kernel in ("embedded", "function"):
        return
    wm.save(model, tmp_path / "model.wm")
    assert_array_equal(scores_of(wm.load(tmp_path / "model.wm"), X), scores_of(model, X))
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(wm.io.to_onnx(model).SerializeToString())
    methods = [m for m in ("predict", "decision_function", "predict_proba") if hasattr(model, m)]
    for method, found in zip(methods, session.run(None, {"X": 1.1 * X}), strict=True):
        assert_allclose(found, getattr(model, method)(1.1 * X), atol=1e-8)


@pytest.mark.parametrize("name", MACHINES)
def test_verify_rejects_a_model_that_was_changed(name):
    X, y = data_for(name, 80, classes=3)
    model = MACHINES[name](kernel="poly").fit(X, y)
    model.intercept_ += 0.1
    assert wm.verify(model, X, y).status == "stopped"
    model.intercept_ -= 0.1
    model.dual_coef_[0, 0] += 0.1
    assert wm.verify(model, X, y).dual == -np.inf


@pytest.mark.parametrize("name", MACHINES)
def test_a_weight_is_so_many_copies(name):
    (X, y), counts = data_for(name, 60, classes=3), np.arange(60) % 4
    weighted = MACHINES[name](kernel="poly").fit(X, y, sample_weight=counts)
    repeated = MACHINES[name](kernel="poly").fit(X.repeat(counts, 0), y.repeat(counts))
    assert_allclose(scores_of(weighted, X), scores_of(repeated, X), atol=1e-7)


@pytest.mark.parametrize("name", MACHINES)
def test_rows_may_be_strings_beside_numbers(name):
    X, y = data_for(name, 40)
    table = pd.DataFrame(
        {"a": X[:, 0], "word": ["ab" * (n % 4) + "c" * (n % 7) for n in range(40)]}
    )
    model = MACHINES[name](kernel=k.Spectrum(2, normalize=False).on("word") + k.RBF().on("a"))
    assert wm.verify(model.fit(table, y), table, y).status == "optimal"


@pytest.mark.parametrize("name", MACHINES)
def test_an_indefinite_kernel_claims_only_stationarity(name):
    X, y = data_for(name, 500)
    model = MACHINES[name](kernel="sigmoid")
    if name == "squared SVC":
        with pytest.raises(ValueError, match="At C=1 the squared hinge has no minimum"):
            model.fit(X, y)
        model.C = 0.01
    model.fit(X, y)
    assert model.certificate_.status == wm.verify(model, X, y).status == "indefinite"


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize("limit", [{"max_time": 0}, {"max_iter": 1, "cache_size": 0.3}], ids=str)
def test_a_limit_leaves_a_model_with_a_true_certificate(name, limit):
    X, y = data_for(name, 2200, classes=3)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model = MACHINES[name](**limit).fit(X, y)
    assert model.certificate_.status in limit
    assert wm.verify(model, X, y).primal == pytest.approx(model.certificate_.primal, rel=1e-4)
    best = MACHINES[name]().fit(X, y).certificate_
    assert model.certificate_.dual <= best.primal and best.dual <= model.certificate_.primal


@pytest.mark.parametrize("name", MACHINES)
def test_pictures_are_drawn(name):
    X, y = data_for(name, 60, width=2, classes=3)
    model = MACHINES[name]().fit(X, y)
    for draw in wm.plot.boundary, wm.plot.margins:
        assert draw(model, X, y).has_data()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        *((wm.QuantileSVR(quantile=q), "'quantile' parameter") for q in (0, 1, 90, "median")),
        *(
            (getattr(wm, name)(C=np.inf), "'C' parameter")
            for name in ("QuantileSVR", "LSSVR", "LSSVC")
        ),
        (wm.SVC(loss="log"), "'loss' parameter"),
        (wm.SVDD(nu=0), "'nu' parameter"),
        (wm.SVDD(kernel="precomputed"), "precomputed kernel lacks k"),
    ],
)
def test_bad_arguments_are_refused_before_the_data_is_read(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(None, None)


def test_libsvm_files_hold_only_what_libsvm_would_predict_alike(tmp_path):
    X, labels, y = overlapping(40, classes=3)
    for model in wm.SVDD().fit(X), wm.LSSVC().fit(X, labels):
        with pytest.raises(TypeError, match=f"no form for the scores of {type(model).__name__}"):
            wm.io.write_libsvm_model(model, tmp_path / "model")
    for model in wm.QuantileSVR().fit(X, y), wm.LSSVR().fit(X, y), squared_svc().fit(X, labels):
        wm.io.write_libsvm_model(model, tmp_path / "model")
        assert_allclose(wm.io.read_libsvm_model(tmp_path / "model").predict(X), model.predict(X))


def test_the_settings_tell_the_kernels_nu_from_the_machines():
    X, y = data_for("SVR", 40)
    found = settings_of(wm.NuSVR(nu=0.3, kernel=k.Matern(1.0, 2.5)).fit(X, y))
    assert (found["nu"], found["smoothness"]) == (0.3, 2.5)
    assert settings_of(wm.QuantileSVR(quantile=0.9).fit(X, y))["quantile"] == 0.9
    assert settings_of(squared_svc().fit(X, y > 0))["loss"] == "squared_hinge"


def test_a_vanishing_weight_is_as_none_under_the_squared_hinge():
    X, y = data_for("SVC", 300)
    tiny, none = (squared_svc(tol=1e-7).fit(X, y, np.r_[w, np.ones(299)]) for w in (1e-320, 0))
    assert_allclose(scores_of(tiny, X), scores_of(none, X), atol=1e-5)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_contamination_moves_only_the_boundary(share):
    X, weights = np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) % 3 + 1.0
    plain, cut = (wm.OneClassSVM(contamination=x).fit(X, None, weights) for x in (None, share))
    rejected = np.average(cut.predict(X) < 0, weights=weights)
    assert share - 3 / weights.sum() < rejected <= share
    np.testing.assert_allclose(cut.score_samples(X), plain.score_samples(X))
    np.testing.assert_allclose(cut.decision_function(X), cut.score_samples(X) - cut.offset_)
    assert wm.verify(cut, X, None, weights).converged
