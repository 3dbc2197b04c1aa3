"""The LIBSVM commands as whole processes, the svmlight reader, and LIBSVM's published figures."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.datasets import load_svmlight_file

from benchmarks import _data
from benchmarks._harness import KERNEL, OURS, SKLEARN
from benchmarks._harness.process import LONG, REPEATS
from benchmarks._harness.tables import Figure, ratio, seconds, table
from widemargin import io

TITLE = "LIBSVM's commands and data files"
ABOUT = (
    "The first table times the training command from its start to its end, and the second the "
    "reader of svmlight files. The third repeats the examples of LIBSVM's own guide."
)
LIMIT = 120

AS_TEXT = ("a9a", "ijcnn1")
# The cache that LIBSVM gets, in MB, as the peers do elsewhere. Its default of 100 is slower.
PEER_CACHE = 8000

# From Hsu, Chang and Lin's guide: data, whether it is scaled, flags, test rows classified right.
GUIDE = [
    ("svmguide1", False, "", 2677),
    ("svmguide1", True, "", 3846),
    ("svmguide1", True, "-c 2 -g 2", 3875),
    ("svmguide3", False, "", 1),
    ("svmguide3", True, "", 5),
    ("svmguide3", True, "-c 128 -g 0.125", 36),
]
# What LIBSVM prints for heart_scale, and how far two solvers at its tolerance may be apart.
HEART = {"obj": (-100.877288, 1e-3), "rho": (0.424462, 2e-3), "nSV": (132, 2), "nBSV": (107, 2)}
ROWS_APART = 2


def run(bench):
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        cases = bench.cases(KERNEL, AS_TEXT)
        for case in cases:
            io.write_svmlight(*case.load()[:2], work / case.name)
        parts = training(bench, cases, work), reading(bench, cases, work), published(bench, work)
        return "\n\n".join(parts)


def ours(tool):
    name = f"widemargin-{tool}"
    return shutil.which(name, path=Path(sys.executable).parent) or name


def call(work, *command, limit=None):
    options = {"cwd": work, "check": True, "text": True, "timeout": limit}
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, **options).stdout


def timed(work, *command, limit=None):
    """Return the best time of a whole process, and the objective that it printed."""
    best = float("inf")
    for _ in range(REPEATS):
        start = time.perf_counter()
        try:
            printed = call(work, *command, limit=limit)
        except subprocess.TimeoutExpired:
            return Figure(limit, at_least=True), None
        best = min(best, time.perf_counter() - start)
        if best > LONG:
            break
    return Figure(best), f"{figure_in(printed, 'obj'):,.2f}"


def figure_in(printed, name):
    return float(re.search(rf"\b{name} = ([-+.\de]+)", printed)[1])


def training(bench, cases, work):
    peer = shutil.which("svm-train")
    bench.require(peer, "LIBSVM's svm-train is not on the PATH; Debian has it in libsvm-tools.")
    jobs = {case.name: [*flags_of(case.params), case.name] for case in cases}
    if bench.wants("start-up"):
        (work / "two-rows").write_text("1 1:1\n-1 1:-1\n")
        jobs["start-up (two rows)"] = ["two-rows"]
    rows = []
    for name, arguments in jobs.items():
        mine, objective = timed(work, ours("svm-train"), *arguments)
        theirs = their_objective = None
        if peer:
            command = peer, "-m", PEER_CACHE, *arguments
            theirs, their_objective = timed(work, *command, limit=bench.limit)
        rows.append([name, mine, theirs, ratio(theirs, mine), objective, their_objective])
    times = ["`widemargin-svm-train` (s)", f"`svm-train -m {PEER_CACHE}` (s)", "Times faster"]
    return table(["Whole process", *times, "Our objective", "LIBSVM's"], rows)


def flags_of(params):
    flags = {"C": "-c", "gamma": "-g"}
    return [word for name, value in params.items() for word in (flags[name], value)]


def reading(bench, cases, work):
    rows = []
    for case in cases:
        path, times = work / case.name, []
        for library in (OURS, SKLEARN):
            wanted = library in bench.libraries
            figures = (
                bench.run(f"{case.name} | text", library, read, path, library) if wanted else {}
            )
            times.append(seconds(figures, "read"))
        rows.append([case.name, f"{path.stat().st_size / 1e6:.1f}", *times, ratio(*times[::-1])])
    readers = ["`read_svmlight` (s)", "`load_svmlight_file` (s)"]
    return table(["Reading", "Size (MB)", *readers, "Times faster"], rows)


def read(recorder, path, library):
    recorder.time("read", io.read_svmlight if library == OURS else load_svmlight_file, str(path))


def published(bench, work):
    rows = []
    for name, scaled, flags, expected in GUIDE:
        if bench.wants(name):
            train, test = (_data.path(f"text/{name}{end}") for end in ("", ".t"))
            right = rows_right(work, train, test, scaled, flags)
            setting = f"{'scaled' if scaled else 'raw'}, {f'`{flags}`' if flags else 'defaults'}"
            rows.append([f"{name}, {setting}: test rows right", right, expected, ROWS_APART])
    if bench.wants("heart_scale"):
        printed = call(work, ours("svm-train"), _data.path("text/heart_scale"), "model")
        rows += [[f"heart_scale: {k}", figure_in(printed, k), *v] for k, v in HEART.items()]
    for what, found, expected, apart in rows:
        bench.require(abs(found - expected) <= apart, f"{what} is {found}, not {expected}")
    shown = [[what, f"{found:.9g}", expected] for what, found, expected, _ in rows]
    return table(["Published figure", "Our three commands", "LIBSVM"], shown)


def rows_right(work, train, test, scaled, flags):
    if scaled:
        (work / "train").write_text(call(work, ours("svm-scale"), "-s", "range", train))
        (work / "test").write_text(call(work, ours("svm-scale"), "-r", "range", test))
        train, test = "train", "test"
    call(work, ours("svm-train"), "-q", *flags.split(), train, "model")
    printed = call(work, ours("svm-predict"), test, "model", "predictions")
    return int(re.search(r"\((\d+)/\d+\)", printed)[1])
