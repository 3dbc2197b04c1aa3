"""scikit-learn's own tests of `sklearn.svm`, run from its installed package on our classes."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_scikit_learns_svm_tests_pass(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    options = ["-q", "-c", tmp_path / "pytest.ini", "-p", "tests.compatibility.patched_svm"]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", "sklearn.svm.tests"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 250
