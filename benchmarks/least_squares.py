"""`LSSVR` beside scikit-learn's `KernelRidge`, and at a size that no factorisation reaches."""

from dataclasses import replace

from sklearn.kernel_ridge import KernelRidge

from benchmarks._harness import KERNEL, OURS, SKLEARN, Case, judges, memory
from benchmarks._harness.tables import number, ratio, seconds, table
from widemargin import LSSVR

TITLE = "Least-squares machines"
LIMIT = 120

# A workload's rows and arguments. Its targets, or labels of -1 and +1, are regressed on.
SHARED = (("cadata", 2000), ("cadata", 10_000), ("cadata", 16_000), ("letter-large-C", 10_000))
ALONE = (("ijcnn1", 49_990), ("cod-rna", 50_000))
METHOD = (
    "Each has the C and gamma of the kernel workload of its name. `KernelRidge` has alpha = 1 / C, "
    "no intercept and no certificate. It is left out at 50,000 rows, where its matrix takes 20 GB. "
    "At 16,000 rows it can crash in OpenBLAS's threaded Cholesky factorisation, which `LSSVR` does "
    "not use."
)


def run(bench):
    rows = []
    for name, size in (job for job in SHARED + ALONE if bench.wants(job[0])):
        case = Case.of(f"{name}, {size:,} rows", replace(KERNEL[name], rows=size))
        ours = bench.measure(case, OURS, fit)
        theirs = bench.measure(case, SKLEARN, fit) if (name, size) in SHARED else {}
        times = seconds(ours), seconds(theirs)
        megabytes, scores = (
            [number(figures, *column) for figures in (ours, theirs)]
            for column in (("memory", ",.0f"), ("score", ".4f"))
        )
        rows.append(
            [case.name, ours.get("method"), *times, ratio(*times[::-1]), *megabytes, *scores]
        )
    header = ["Workload", "Method", "`LSSVR` (s)", "`KernelRidge` (s)", "Times faster"]
    judged = ["Added memory (MB)", "Theirs", "Test R^2", "Theirs"]
    return f"{METHOD}\n\n{table([*header, *judged], rows)}"


def fit(recorder, case, library):
    X, y, X_test, y_test = case.load()
    C, gamma = case.params["C"], case.params["gamma"]
    ridge = KernelRidge(alpha=1 / C, kernel="rbf", gamma=gamma)
    model, peak = LSSVR(C=C, gamma=gamma) if library == OURS else ridge, memory.watch()
    recorder.time("fit", model.fit, X, y)
    recorder.note(memory=peak(), score=judges.held_out_score("SVR", model.predict(X_test), y_test))
    if library == OURS:
        assert model.certificate_.status == "optimal", model.certificate_
        steps = int(model.n_iter_)
        recorder.note(method="factorised" if steps == 1 else f"{steps} conjugate steps")
