"""Many threads at once. `make sanitize` also runs this file under ThreadSanitizer."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest

from tests.strain.families import (
    FAMILIES,
    answer,
    blas_threads,
    calm_answer,
    data,
    estimator,
    scores,
)


def test_fits_on_shared_data_give_the_bits_of_a_lone_fit():
    before, families = blas_threads(), FAMILIES * 2
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(answer, families)) == list(map(calm_answer, families))
    assert blas_threads() == before


@pytest.mark.parametrize("family", FAMILIES)
def test_threads_share_a_model_from_its_first_prediction_on(family):
    model = pickle.loads(pickle.dumps(estimator(family).fit(*data(family))))
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(scores, [model] * 24, [family] * 24)) == {calm_answer(family)}


def test_fits_on_joblibs_threads():
    found = joblib.Parallel(3, backend="threading")(map(joblib.delayed(answer), FAMILIES))
    assert found == list(map(calm_answer, FAMILIES))
