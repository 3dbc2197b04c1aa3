"""Build the native code with other compilers and for other platforms, with warnings as errors.

clang    Clang with libc++, as on macOS. Some of the tests run on the result.
arm      GCC for 64-bit Arm. With --arm-python, `checks.first_fits` runs on the result.
windows  Clang for 64-bit Windows. All but the bindings is parsed, and nothing is built.

On Debian these need clang, libc++-dev, libc++abi-dev, g++-aarch64-linux-gnu, qemu-user and
g++-mingw-w64-x86-64-posix.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

import nanobind

from checks.commands import ROOT, output, run

BUILD = ROOT / "build" / "compilers"

# Between them they call every native function, on each instruction set.
NATIVE_TESTS = [
    "tests/estimators/test_optimum.py",
    "tests/io/test_svmlight.py",
    "tests/kernels/test_grams.py",
    "tests/rows/test_design.py",
    "tests/solvers/test_linear_solvers.py",
]


def build(name, compiler, *settings, flags=""):
    """Return a folder that holds the package, with its native module made by `compiler`."""
    folder = BUILD / name
    run(
        *("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "--log-level=WARNING", *settings),
        "-DCMAKE_BUILD_TYPE=Release",
        f"-DCMAKE_CXX_COMPILER={compiler}",
        f"-DCMAKE_CXX_FLAGS=-Werror {flags}",
        f"-DPython_EXECUTABLE={sys.executable}",
        f"-Dnanobind_DIR={nanobind.cmake_dir()}",
    )
    run("cmake", "--build", folder, "--", "-k", "0", "--quiet")
    package = folder / "path" / "widemargin"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "src" / "widemargin", package, ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(next(folder.glob("_native*.so")), package / "_native.so")
    return package.parent


def check_clang(_):
    built = build("clang", "clang++", flags="-stdlib=libc++")
    # Without -S, an editable install would put its own native module first.
    path = os.pathsep.join([str(built), *sys.path])
    run(sys.executable, "-S", "-m", "pytest", "-q", *NATIVE_TESTS, PYTHONPATH=path)


def check_arm(options):
    # Python's headers are the same on both processors, so the running Python's serve.
    built = build("arm", "aarch64-linux-gnu-g++")
    if options.arm_python:
        emulator = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
        run(*emulator, options.arm_python, "-m", "checks.first_fits", PYTHONPATH=built)


def check_windows(_):
    target, native = "x86_64-w64-mingw32", ROOT / "native"
    # Clang does not find MinGW's C++ headers by itself.
    headers = output(f"{target}-g++", "-print-file-name=include/c++").strip()
    run(
        *("clang++", f"--target={target}", "-isystem", headers, "-isystem", f"{headers}/{target}"),
        *("-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{native}"),
        *("-DWM_X86", "-DWM_ISA=avx512", "-march=skylake-avx512"),
        *native.glob("*.cpp"),
        *native.glob("simd/*.cpp"),
    )


CHECKS = {"windows": check_windows, "arm": check_arm, "clang": check_clang}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=CHECKS, action="append")
    parser.add_argument(
        "--arm-python",
        type=Path,
        help="a Python for Arm, of this one's version, with widemargin's dependencies",
    )
    options = parser.parse_args()
    for name in options.only or CHECKS:
        CHECKS[name](options)
        print(f"{name}: passed", flush=True)


if __name__ == "__main__":
    main()
