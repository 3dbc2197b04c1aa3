"""Run the pool and the tests under the sanitizers: python -m checks.sanitize [PYTEST ARGUMENTS].

The arguments choose what runs under AddressSanitizer and UndefinedBehaviorSanitizer; by default,
the whole suite. Any report fails the check, even one from a process whose end a test ignores.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from checks.sanitize import build
from checks.sanitize.build import ADDRESS, ROOT, THREAD, Sanitizer

THREADED_TESTS = "tests/strain/test_threads.py"

_HARMLESS = re.compile(
    # A test may ask for more memory than there is, and expect a MemoryError.
    "Sanitizer failed to allocate"
    # The emulator of CUDA runs threads as coroutines, which ASan remarks on once.
    "|ASan doesn't fully support makecontext"
)


def main(arguments: list[str]) -> int:
    if sys.platform != "linux":
        sys.exit("The sanitizers run on Linux, with GCC.")
    passed = [
        check_pool(THREAD),
        check_pool(ADDRESS),
        check_tests(THREAD, ["-q", THREADED_TESTS]),
        check_tests(ADDRESS, arguments),
    ]
    return 0 if all(passed) else 1


def check_pool(sanitizer: Sanitizer) -> bool:
    print(f"== The pool, under the {sanitizer.name} sanitizer", flush=True)
    return run_watched(sanitizer, [str(build.pool_driver(sanitizer))], {})


def check_tests(sanitizer: Sanitizer, arguments: list[str]) -> bool:
    print(f"== The tests, under the {sanitizer.name} sanitizer", flush=True)
    paths = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
    environment = {
        # Python does not link the C++ library, in which the runtime must find `throw` as it starts.
        "LD_PRELOAD": f"{build.library(sanitizer.runtime)}:{build.library('libstdc++.so')}",
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "SANITIZED_MODULE": str(build.native_module(sanitizer)),
        # BLAS is not instrumented, so the way its threads wait for each other looks like a race.
        "OPENBLAS_NUM_THREADS": "1",
    }
    return run_watched(sanitizer, [sys.executable, "-m", "pytest", *arguments], environment)


def run_watched(sanitizer: Sanitizer, command: list[str], environment: dict[str, str]) -> bool:
    """Run a command, print the reports of all its processes, and tell whether all went well."""
    folder = sanitizer.folder / "reports"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    common = f"log_path='{folder / 'process'}':allocator_may_return_null=1"
    options = {
        # Python frees little as it exits; tests/strain measures growth instead.
        "ASAN_OPTIONS": f"{common}:detect_leaks=0:handle_abort=1",
        # Beside ASan, GCC's UBSan writes only to stderr; its abort has ASan file the stack.
        "UBSAN_OPTIONS": f"{common}:abort_on_error=1",
        "TSAN_OPTIONS": f"{common}:die_after_fork=0",
    }
    status = subprocess.call(command, cwd=ROOT, env=os.environ | options | environment)
    texts = [file.read_text(errors="replace") for file in sorted(folder.iterdir())]
    reports = [text for text in texts if not all(map(_HARMLESS.search, text.splitlines()))]
    print(*reports, f"Exit status {status}; {len(reports)} processes made a report.", sep="\n")
    return status == 0 and not reports


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
