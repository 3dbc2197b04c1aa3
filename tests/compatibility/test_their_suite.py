"""scikit-learn's own tests of `sklearn.svm`, run from its installed package on our engine."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("plugin", ["patched_svm", "accelerated_svm"])
def test_scikit_learns_svm_tests_pass(plugin, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    options = ["-q", "-c", tmp_path / "pytest.ini", "-p", f"tests.compatibility.{plugin}"]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", "sklearn.svm.tests"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 250
