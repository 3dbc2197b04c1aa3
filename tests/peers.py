"""What an older scikit-learn cannot serve as the oracle for."""

import pytest
import sklearn

VERSION = tuple(map(int, sklearn.__version__.split(".")[:2]))


def skip_before(*version, because):
    if version > VERSION:
        pytest.skip(f"In scikit-learn {sklearn.__version__}, {because}")
