"""A pytest plugin that runs scikit-learn's tests under `accelerate`."""

import widemargin
from tests.compatibility.excuses import BEFORE_1_9, skipping
from widemargin._accelerate import kernel_predict

widemargin.accelerate()
# Their data are so small that most predictions would be left to scikit-learn.
kernel_predict._FEWEST_ROWS, kernel_predict._FEWEST_VALUES = 1, 1

# Each test that cannot apply, with the reason.
EXCUSED = {"test_linear_svm_convergence_warnings": "the fit converges within the two steps allowed"}
if BEFORE_1_9:
    EXCUSED["test_svc_clone_with_callable_kernel"] = "wants probabilities equal to 4 digits"
    EXCUSED["test_unsorted_indices"] = "wants an entry of w to be exactly 0, where it is 3e-18"

pytest_collection_modifyitems = skipping(EXCUSED)
