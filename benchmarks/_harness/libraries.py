"""The libraries under test: ours with its defaults, each peer with its best settings."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

OURS, SKLEARN, INTEL, SHAP = "widemargin", "scikit-learn", "intel", "shap"
LIGHTGBM = "lightgbm"

# Megabytes: enough that no workload is short of cache.
PEER_CACHE = 8000


@dataclass(frozen=True)
class Library:
    label: str
    module: str
    distribution: str
    dtype: str = "float64"
    estimators: tuple[str, ...] | None = None  # None for all

    @property
    def is_installed(self):
        return find_spec(self.module.partition(".")[0]) is not None

    def offers(self, estimator):
        return self.is_installed and (self.estimators is None or estimator in self.estimators)


LIBRARIES = {
    OURS: Library("widemargin", "widemargin", "widemargin"),
    SKLEARN: Library("scikit-learn", "sklearn.svm", "scikit-learn"),
    INTEL: Library(
        "Intel",
        "sklearnex.svm",
        "scikit-learn-intelex",
        dtype="float32",
        estimators=("SVC", "NuSVC", "SVR", "NuSVR"),
    ),
    SHAP: Library("shap", "shap", "shap", estimators=()),
    LIGHTGBM: Library("LightGBM", "lightgbm", "lightgbm", estimators=()),
}


def build(library, estimator, params):
    """Return an unfitted estimator of one library."""
    model = getattr(import_module(LIBRARIES[library].module), estimator)(**params)
    if library != OURS and "cache_size" in model.get_params() and "cache_size" not in params:
        model.set_params(cache_size=PEER_CACHE)
    return model
