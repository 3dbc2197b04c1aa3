import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import svm
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import hinge_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import (
    SVC,
    SVCCV,
    SVR,
    HardMarginSVC,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    NystromSVC,
    NystromSVR,
    OneClassSVM,
    diagnose,
    verify,
)
from widemargin._inspection import placement


def blobs(n=90, classes=2, spread=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    centres = 1.5 * np.column_stack([np.cos(y * 2.0), np.sin(y * 2.0), y % 2])
    return centres + spread * rng.normal(size=(n, 3)), y


def wave(n=90):
    X, _ = blobs(n)
    return X, np.sin(X[:, 0]) + 0.2 * X[:, 1] ** 2


WEIGHTS = np.random.default_rng(1).choice([0, 0.5, 1, 3], 90)
CLASSIFIERS = [
    SVC(C=3, class_weight={0: 2, 1: 0.5}),
    SVC(kernel="linear"),
    SVC(kernel="poly", fit_intercept=False),
    NuSVC(nu=0.3, class_weight="balanced"),
    LinearSVC(class_weight={0: 3, 1: 0.5}),
    LinearSVC(loss="hinge", intercept_scaling=3),
    LinearSVC(loss="hinge", penalize_intercept=False, class_weight="balanced"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer", class_weight={0: 3, 1: 0.5}),
]
OTHERS = [
    SVR(),
    NuSVR(nu=0.4),
    NuSVR(nu=1),
    OneClassSVM(nu=0.3),
    LinearSVR(epsilon=0.2),
    LinearSVR(epsilon=0.2, loss="squared_epsilon_insensitive"),
]
CASES = [(m, blobs(classes=k)) for m in CLASSIFIERS for k in (2, 4)] + [(m, wave()) for m in OTHERS]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
@pytest.mark.parametrize(
    ("model", "data"), CASES, ids=lambda case: str(case)[:60].split("(array")[0]
)
def test_roles_agree_with_multipliers_and_the_objective_with_the_certificate(model, data, weights):
    model = clone(model).fit(*data, sample_weight=weights)
    found = diagnose(model, *data, sample_weight=weights)
    assert found.objective == pytest.approx(model.certificate_.primal, rel=1e-3)
    assert np.array_equal(np.flatnonzero(found.support), np.sort(model.support_))
    assert sum(found.counts.values()) == len(found.row) == 90
    if "misclassified" in found.counts:
        assert np.array_equal(found.role == "misclassified", model.predict(data[0]) != data[1])
    for part in (found, *found.parts):
        safe, on, *violating = part.counts
        assert not part.alpha[part.role == safe].any()
        edge = "misclassified" in violating
        assert np.abs(part.margin[part.role == on] - edge).max(initial=0) < 0.02
        full = np.isin(part.role, violating)
        if np.isnan(part.slack_multiplier).all():
            assert part.alpha == pytest.approx(2 * part.cost * part.slack, abs=1e-2)
        else:
            assert part.alpha[full] == pytest.approx(part.cost[full], rel=1e-5)
            assert part.alpha + part.slack_multiplier == pytest.approx(part.cost)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("classes", [2, 3])
def test_under_a_hard_margin_the_least_distance_is_the_margin(kernel, classes):
    X, y = blobs(classes=classes, spread=0.3)
    model = HardMarginSVC(kernel=kernel, tol=1e-7).fit(X, y)
    found = diagnose(model, X, y)
    assert [part.distance.min() for part in found.parts] == pytest.approx(model.margin_, rel=1e-6)
    assert set(found.role) == {"outside", "on the margin"}
    assert np.isinf(found.slack_multiplier).all()
    assert found.objective == pytest.approx((model.margin_**-2).sum() / 2, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "exact", "data"),
    [(NystromSVC(), SVC(), blobs(classes=3)), (NystromSVR(), SVR(), wave())],
    ids=["classes", "tube"],
)
def test_with_every_row_as_a_landmark_it_is_the_exact_machine(model, exact, data):
    found, expected = (
        diagnose(each.set_params(tol=1e-8).fit(*data), *data) for each in (model, exact)
    )
    assert found.margin == pytest.approx(expected.margin, abs=1e-3)
    assert found.norm == pytest.approx(expected.norm, rel=1e-3)
    assert found.counts["on the tube" if found.epsilon else "on the margin"] > 0
    assert found.objective == pytest.approx(expected.objective, rel=1e-4)


def test_a_case_worked_by_hand():
    X, y = [[-3.0], [-1], [1], [3], [0.5], [-0.25]], [0, 0, 1, 1, 1, 1]
    weights = [1, 1, 1, 1, 0.001, 0.001]
    found = diagnose(SVC(kernel="linear", C=10).fit(X, y, weights), X, y, weights)
    on = "on the margin"
    assert found.role.tolist() == ["outside", on, on, "outside", "inside", "misclassified"]
    assert found.margin == pytest.approx([3, 1, 1, 3, 0.5, -0.25], abs=1e-3)
    assert found.distance == pytest.approx([3, 1, 1, 3, 0.5, 0.25], abs=1e-3)
    assert found.alpha == pytest.approx([0, 0.50875, 0.48875, 0, 0.01, 0.01], abs=1e-3)
    assert found.objective == pytest.approx(0.5 + 0.01 * 1.75, abs=1e-3)


def test_the_figures_of_the_model_match_their_definitions():
    X, y = blobs(60)
    model = SVC(gamma=0.3).fit(X, y)
    found, x = diagnose(model, X, y), model.dual_coef_[0]
    assert found.norm**2 == pytest.approx(x @ rbf_kernel(model.support_vectors_, gamma=0.3) @ x)
    assert found.hinge_risk == pytest.approx(hinge_loss(y, model.decision_function(X)))
    correct = cross_val_score(model, X, y, cv=LeaveOneOut())
    assert correct[~found.support].all()
    assert 1 - correct.mean() <= found.leave_one_out_bound == len(x) / 60


def test_each_pair_of_classes_is_its_own_binary_fit(monkeypatch):
    monkeypatch.setattr(placement, "_BATCH_SCORES", 1)
    X, y = blobs(classes=3)
    y = np.array(["a", "b", "c"])[y]
    model = SVC(gamma=0.3, tol=1e-8)
    found = diagnose(clone(model).fit(sp.csr_array(X), y), sp.coo_array(X), y)
    assert [part.name for part in found.parts] == ["a vs b", "a vs c", "b vs c"]
    least = np.full(90, np.inf)
    for part in found.parts:
        alone = diagnose(model.fit(X[part.row], y[part.row]), X[part.row], y[part.row])
        assert part.score == pytest.approx(alone.score, abs=1e-6)
        assert part.alpha == pytest.approx(alone.alpha, abs=1e-5)
        least[part.row] = np.minimum(least[part.row], alone.margin)
    assert found.margin == pytest.approx(least, abs=1e-6)


def test_the_tube_of_a_nu_model_gives_the_same_fit_as_epsilon():
    X, y = wave()
    model = NuSVR(nu=0.4, tol=1e-7).fit(X, y)
    twin = SVR(epsilon=diagnose(model, X, y).epsilon, tol=1e-7).fit(X, y)
    assert twin.predict(X) == pytest.approx(model.predict(X), abs=1e-5)


@pytest.mark.parametrize(
    "model",
    [SVC(gamma=0.2, tol=1e-8), SVC(kernel="linear", tol=1e-8), HardMarginSVC(tol=1e-8)],
    ids=str,
)
def test_rows_outside_the_band_do_not_matter(model):
    X, y = blobs(spread=0.7 if hasattr(model, "C") else 0.3)
    found = diagnose(model.fit(X, y), X, y)
    kept = clone(model).fit(X[found.support], y[found.support])
    assert kept.decision_function(X) == pytest.approx(found.score, abs=1e-5)
    far = X[found.margin.argmax()] * (10 if model.kernel == "linear" else 1.01)
    more = clone(model).fit(np.vstack([X, far]), np.append(y, y[found.margin.argmax()]))
    assert more.decision_function(X) == pytest.approx(found.score, abs=1e-5)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "OneClassSVM"])
def test_models_of_scikit_learn(name):
    X, y = blobs(classes=3)
    theirs, ours = getattr(svm, name)(tol=1e-7), globals()[name](tol=1e-7)
    found, expected = diagnose(theirs.fit(X, y), X, y), diagnose(ours.fit(X, y), X, y)
    assert found.margin == pytest.approx(expected.margin, abs=1e-4)
    assert found.objective == pytest.approx(expected.objective, rel=1e-4)


def test_a_search_over_a_pipeline_takes_raw_rows():
    X, y = blobs(classes=3)
    frame = pd.DataFrame(X * [1, 100, 0.01], columns=list("abc"))
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [2]}, cv=2)
    scaled = StandardScaler().fit_transform(X)
    expected = diagnose(SVC(C=2).fit(scaled, y), scaled, y)
    assert diagnose(search.fit(frame, y), frame, y).margin == pytest.approx(
        expected.margin, abs=1e-2
    )


def test_our_own_search_takes_raw_rows():
    X, y = blobs()
    search = SVCCV(transformer=StandardScaler(), cv=2).fit(100 * X, y)
    assert diagnose(search, 100 * X, y).score == pytest.approx(search.decision_function(100 * X))
    assert verify(search, 100 * X, y).converged


def test_a_class_without_weight_is_left_out():
    X, y = blobs(classes=3)
    found = diagnose(SVC(class_weight={0: 1, 1: 0, 2: 1}).fit(X, y), X, y)
    assert np.array_equal(found.role == "left out", y == 1)
    assert found.hinge_risk == pytest.approx(found.slack[y != 1].mean())


@pytest.mark.parametrize("model", [SVC(), LinearSVC(), SVR(), LinearSVR()], ids=str)
def test_other_data_is_refused(model):
    X, y = blobs()
    model.fit(X, y, sample_weight=np.full(90, 0.5))
    half, order = np.full(90, 0.5), np.random.default_rng(0).permutation(90)
    for data in [(X, y), (X[order], y[order], half), (X, 1 - y, half), (X[:9], y[:9], half[:9])]:
        with pytest.raises(ValueError, match=r"Pass (all three|the training rows)"):
            diagnose(model, *data)


def test_mistakes_are_named():
    X, y = blobs()
    with pytest.raises(TypeError, match="Ridge is not a support vector machine"):
        diagnose(Ridge().fit(X, y), X, y)
    with pytest.raises(ValueError, match="y is needed"):
        diagnose(SVC().fit(X, y), X)
    with pytest.raises(ValueError, match="label 2 at row 1"):
        diagnose(SVC().fit(X, y), X, y + 1)


def test_labels_stay_text_in_a_terminal_a_notebook_and_a_frame():
    X, y = blobs(classes=3)
    y = np.array(["<script>", "\x1b[31m", "[bold]"])[y]
    found = pickle.loads(pickle.dumps(diagnose(SVC().fit(X, y), X, y)))
    assert "\x1b" not in str(found) and "<script> vs [bold]" in str(found)
    assert "<script>" not in found._repr_html_() and "&lt;script&gt;" in found._repr_html_()
    for backend in (None, "polars"):
        frame = found.to_frame(backend)
        assert list(frame["target"]) == y.tolist()
        assert list(frame["role"]) == found.role.tolist()
        assert np.array_equal(frame["alpha"], found.alpha)
