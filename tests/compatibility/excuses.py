import pytest
import sklearn

BEFORE_1_9 = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9)


def skipping(excused):
    """Return pytest's hook that skips some tests, given as their names with the reasons."""

    def pytest_collection_modifyitems(items):
        for item in items:
            if reason := excused.get(item.name, excused.get(item.originalname)):
                item.add_marker(pytest.mark.skip(reason=reason))

    return pytest_collection_modifyitems
