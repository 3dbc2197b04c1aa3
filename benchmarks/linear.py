"""The linear machines: their times, the objectives that they reach, and how they grow."""

from dataclasses import replace

from benchmarks._harness import LINEAR, OURS, SKLEARN, Case, judges, tables

TITLE = "Linear machines"
LIMIT = 30

LIBRARIES = (OURS, SKLEARN)
JUDGED = {"Test score": ("score", ".4f"), "Objective": ("objective", ",.2f")}
SHARES = (0.1, 0.3, 1.0)


def run(bench):
    penalised = bench.cases(LINEAR, judge=judges.linear_objective)
    free = [
        replace(case, estimator="SVC", params={"kernel": "linear", "C": case.params["C"]})
        for case in bench.cases(LINEAR, ("a9a", "magic-raw"), judge=judges.linear_objective)
    ]
    parts = [
        "`LinearSVC` and `LinearSVR`. The objective is the primal with the intercept penalised, "
        "summed over one-vs-rest problems; less is better.",
        compared(bench, penalised),
        '`SVC(kernel="linear")`, whose intercept is free.',
        compared(bench, free),
    ]
    if bench.wants("covtype-growth"):
        parts += ["From a tenth of covtype to all of it.", growth(bench, LINEAR["covtype"])]
    return "\n\n".join(parts)


def compared(bench, cases):
    results = {case.name: bench.compare(case, LIBRARIES) for case in cases}
    against = {"Fit, against scikit-learn": ("fit", (SKLEARN,))}
    summary = tables.speedups(results, against, {"all": list(results)})
    return f"{summary}\n\n{tables.comparison(results, JUDGED)}"


def growth(bench, workload):
    total = len(workload.load()[1])
    results = {}
    for share in SHARES:
        rows = round(share * total)
        name = f"{rows:,} rows"
        case = Case.of(name, replace(workload, rows=rows), judge=judges.linear_objective)
        results[name] = bench.compare(case, LIBRARIES)
    sizes = {"Data (MB)": ("data", ",.0f"), "Added memory (MB)": ("memory", ",.0f")}
    return tables.comparison(results, JUDGED | sizes)
