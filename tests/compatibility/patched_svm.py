"""A pytest plugin that puts our classes in place of `sklearn.svm`'s, for scikit-learn's tests."""

import pytest
import sklearn.svm
import sklearn.svm._bounds

import widemargin

for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR", "l1_min_c"):
    setattr(sklearn.svm, name, getattr(widemargin, name))
sklearn.svm._bounds.l1_min_c = widemargin.l1_min_c

# Each test that cannot apply, with the reason.
EXCUSED = {}


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := EXCUSED.get(item.originalname):
            item.add_marker(pytest.mark.skip(reason=reason))
