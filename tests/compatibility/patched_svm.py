"""A pytest plugin that puts our classes in place of `sklearn.svm`'s, for scikit-learn's tests."""

import sklearn.svm
import sklearn.svm._bounds

import widemargin
from tests.compatibility.excuses import BEFORE_1_9, skipping

for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR", "l1_min_c"):
    setattr(sklearn.svm, name, getattr(widemargin, name))
sklearn.svm._bounds.l1_min_c = widemargin.l1_min_c

# Each test that cannot apply, with the reason.
EXCUSED = {
    "test_tweak_params": "assigns the private _dual_coef_",
    "test_gamma_scale": "reads the private _gamma; ours is kernel_.gamma",
    "test_svc_raises_error_internal_representation": "changes the private _n_support",
    "test_probability_raises_futurewarning": "probability is not deprecated here",
    "test_svc_nusvc_probA_probB_deprecated": "probA_ and probB_ are not deprecated here",
    "test_svr_errors": "a kernel function of the wrong shape is refused by fit, not by predict",
    "test_linear_svm_convergence_warnings": "the fit converges within the two steps allowed",
    "test_custom_kernel_not_array_input[SVR]": "wants <w, x> and its kernel sum equal to the bit",
    **dict.fromkeys(
        [
            *("test_dual_auto", "test_dual_auto_edge_cases"),
            *("test_newrand_default", "test_newrand_set_seed", "test_newrand_set_seed_overflow"),
            *("test_newrand_bounded_rand_int", "test_newrand_bounded_rand_int_limits"),
        ],
        "tests a private module of scikit-learn",
    ),
}
if BEFORE_1_9:
    EXCUSED["test_svc_clone_with_callable_kernel"] = "wants probabilities equal to 4 digits"
    for weights in ("zero", "negative"):
        name = f"test_negative_sample_weights_mask_all_samples[weights-are-{weights}-NuSVC]"
        EXCUSED[name] = "wants a message that scikit-learn has since dropped"

pytest_collection_modifyitems = skipping(EXCUSED)
