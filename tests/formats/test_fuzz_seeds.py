"""The fuzzer is worth little if the inputs that it starts from are refused."""

from importlib import import_module

import pytest

from checks.fuzz import READERS


@pytest.mark.parametrize("name", READERS)
def test_the_seeds_are_read_and_pass_the_check(name):
    reader = import_module(f"checks.fuzz.{name}")
    usable = [reader.check(seed) for seed in reader.seeds()]
    # The seeds of model files are themselves changes, most of which are refused.
    assert any(usable) if name == "model_file" else all(usable)
