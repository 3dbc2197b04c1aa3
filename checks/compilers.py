"""Build the native code with other compilers and for other platforms, with warnings as errors.

clang    Clang with libc++. The tests of the native code run on the result.
arm      GCC for Linux on 64-bit Arm. `checks.first_fits` runs on the result, under QEMU.
windows  MinGW's GCC, and zig's Clang. Under Wine, the tests of the native code run on each, and
         those of the commands and files on the second.
macos    zig's Clang, for Arm and for Intel. The module is linked, and nothing is run.

On Debian these need clang, libc++-dev, libc++abi-dev, g++-aarch64-linux-gnu, qemu-user,
g++-mingw-w64-x86-64-posix and wine. micromamba fetches each platform's Python from conda-forge.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

import nanobind
import ziglang

from checks.commands import ROOT, run

BUILD = ROOT / "build" / "compilers"
PYTHON = "{}.{}".format(*sys.version_info)
ZIG = Path(ziglang.__file__).with_name("zig")
# zig's linker for macOS cannot make a bundle, nor read nanobind's file of Python's symbols.
# It always links its own libraries in, and takes -static to ask for an archive.
ZIG_SCRIPT = """#!/bin/bash
set -- "${@/#-bundle/-shared}"
set -- "${@/#-static/-shared}"
set -- "${@/#-Wl,@*.sym/-Wl,-undefined,dynamic_lookup}"
"""

NATIVE_TESTS = [
    "tests/data",
    "tests/estimators/test_optimum.py",
    "tests/fit",
    "tests/io/test_svmlight.py",
    "tests/kernels",
    "tests/solvers",
]
# Paths, encodings and line ends differ on Windows. The tests of C need a compiler there.
FILE_TESTS = ["tests/cli", "tests/io", "tests/libsvm_tools", "--ignore", "tests/io/test_c.py"]


def build(name, compiler, flags="", suffix=".so", **settings):
    """Return a folder that holds the package, with its native module made by `compiler`."""
    folder = BUILD / name
    settings |= {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_COMPILER": compiler,
        "CMAKE_CXX_FLAGS": f"-Werror {flags}",
        "Python_EXECUTABLE": sys.executable,
        "nanobind_DIR": nanobind.cmake_dir(),
    }
    definitions = (f"-D{key}={value}" for key, value in settings.items())
    run("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "--log-level=WARNING", *definitions)
    run("cmake", "--build", folder, "--", "-k", "0", "--quiet")
    package = folder / "path" / "widemargin"
    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "src" / "widemargin", package, ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(next(folder.glob("_native.*")), package / f"_native{suffix}")
    return package.parent


def foreign_python(platform):
    """Return the folder of a Python for one of conda's platforms."""
    if not (folder := BUILD / f"python-{platform}").exists():
        options = "--yes", "--quiet", "--channel", "conda-forge", "--platform", platform
        run("micromamba", "create", *options, "--prefix", folder, f"python={PYTHON}")
    return folder


def add_dependencies(packages, platform, *more):
    target = "--target", packages, "--python-platform", platform, "--python-version", PYTHON
    run("uv", "pip", "install", "--quiet", *target, "-r", "pyproject.toml", *more)


def with_zig(target):
    """Return the settings for zig, which has each platform's C and C++ libraries built in."""
    for tool, words in {"c++": f"c++ -target {target}", "ar": "ar", "ranlib": "ranlib"}.items():
        script = BUILD / f"zig-{target}-{tool}"
        script.write_text(f'{ZIG_SCRIPT}"{ZIG}" {words} "$@"\n')
        script.chmod(0o755)
    compiler, ar, ranlib = (BUILD / f"zig-{target}-{tool}" for tool in ("c++", "ar", "ranlib"))
    return {"compiler": compiler, "CMAKE_AR": ar, "CMAKE_RANLIB": ranlib}


def check_clang():
    built = build("clang", "clang++", "-stdlib=libc++")
    # Without -S, an editable install would put its own native module first.
    path = os.pathsep.join([str(built), *sys.path])
    run(sys.executable, "-S", "-m", "pytest", "-q", *NATIVE_TESTS, PYTHONPATH=path)


def check_arm():
    python = foreign_python("linux-aarch64")
    add_dependencies(python / f"lib/python{PYTHON}/site-packages", "aarch64-manylinux_2_28")
    # Python's headers are the same on both processors, so the running Python's serve.
    built = build("arm", "aarch64-linux-gnu-g++")
    emulator = "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"
    run(*emulator, python / "bin/python", "-m", "checks.first_fits", PYTHONPATH=built)


def wine(python, built, *arguments):
    # Python cannot start there with a file as its output, so it gets a pipe.
    piped = "bash", "-o", "pipefail", "-c", 'wine "$@" < /dev/null 2>&1 | cat', "wine"
    # NumPy needs functions that only Microsoft's C library has, which comes with that Python.
    variables = {"WINEDLLOVERRIDES": "ucrtbase=n,b", "WINEDEBUG": "-all"}
    variables |= {"WINEPREFIX": BUILD / "wine", "PYTHONPATH": f"Z:{built}"}
    run(*piped, python / "python.exe", *arguments, **variables)


def add_random_numbers(python):
    """Packages that are written in Rust ask for a function of Windows that Wine 8 lacks."""
    (source := BUILD / "random.c").write_text(
        "#include <windows.h>\n#include <ntsecapi.h>\n"
        "BOOL ProcessPrng(void *data, SIZE_T size) { return RtlGenRandom(data, size); }\n"
    )
    run("x86_64-w64-mingw32-gcc-posix", "-shared", source, "-o", python / "bcryptprimitives.dll")


def check_windows():
    python = foreign_python("win-64")
    add_random_numbers(python)
    everything = "--extra", "all", "--group", "test"
    add_dependencies(python / "Lib/site-packages", "windows", *everything)
    system = {
        "CMAKE_SYSTEM_NAME": "Windows",
        "Python_INCLUDE_DIR": python / "include",
        "Python_LIBRARY": python / f"libs/python{PYTHON.replace('.', '')}.lib",
    }
    gcc = {"compiler": "x86_64-w64-mingw32-g++-posix"}
    for name, tools in {"gcc": gcc, "clang": with_zig("x86_64-windows-gnu")}.items():
        built = build(f"windows-{name}", suffix=".pyd", **tools, **system)
        wine(python, built, "-m", "checks.first_fits")
        wine(python, built, "-m", "pytest", "-q", *NATIVE_TESTS)
    wine(python, built, "-m", "pytest", "-q", *FILE_TESTS)


def check_macos():
    headers = foreign_python("osx-arm64") / f"include/python{PYTHON}"
    system = {"CMAKE_SYSTEM_NAME": "Darwin", "Python_INCLUDE_DIR": headers}
    for processor in "aarch64", "x86_64":
        build(f"macos-{processor}", **with_zig(f"{processor}-macos.11.0"), **system)


CHECKS = {"clang": check_clang, "arm": check_arm, "windows": check_windows, "macos": check_macos}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=CHECKS, action="append")
    BUILD.mkdir(parents=True, exist_ok=True)
    for name in parser.parse_args().only or CHECKS:
        CHECKS[name]()
        print(f"{name}: passed", flush=True)


if __name__ == "__main__":
    main()
