import numpy as np
import pytest

import widemargin as wm
from widemargin._solvers.tolerance import STATUSES, Measures, Tolerance


@pytest.mark.parametrize(
    ("tol", "unit", "gap", "kkt"),
    [
        (1e-3, 1, 1e-2, 1e-3),
        (1e-6, 1000, 1e-5, 1e-6),
        (1e-3, 0.01, 1e-2, 1e-5),
        (1, 1000, 1e-2, 1),
        (700, 1, 0.1, 700),
    ],
)
def test_what_tol_asks_for(tol, unit, gap, kkt):
    tolerance = Tolerance.of(tol, unit)
    assert (tolerance.gap, tolerance.kkt) == pytest.approx((gap, kkt))


def test_a_batch_is_judged_problem_by_problem():
    gap, violation, error, indefinite = np.array(
        [[0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1], [np.nan, 0, 0, 0]]
    ).T
    found = Measures(
        primal=1 + gap,
        dual=np.ones(6),
        gap=gap,
        violation=violation,
        violation_error=error,
        indefinite=indefinite > 0,
    )
    expected = ["optimal", "stopped", "stopped", "precision", "indefinite", "stopped"]
    assert [STATUSES[code] for code in Tolerance.of(1e-3).status(found)] == expected


@pytest.mark.parametrize("rows", [200, 1500])
@pytest.mark.parametrize("name", ["SVR", "NuSVR", "LinearSVR", "NystromSVR"])
def test_no_tol_makes_a_large_gap_optimal(name, rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    y = 1000 * (X[:, 0] + 0.1 * rng.normal(size=rows))
    model = getattr(wm, name)(C=1e4, tol=700).fit(X, y)
    for certificate in (model.certificate_, wm.verify(model, X, y)):
        assert certificate.status == "optimal"
        assert certificate.relative_gap <= 0.1
