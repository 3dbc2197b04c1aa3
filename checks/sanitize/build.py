"""Sanitized builds, each in its own folder under build/sanitize."""

import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILER = os.environ.get("CXX", "g++")


@dataclass(frozen=True)
class Sanitizer:
    """`runtime` is the library that has to be loaded before any other."""

    name: str
    runtime: str
    flags: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return ROOT / "build" / "sanitize" / self.name

    @property
    def all_flags(self) -> list[str]:
        return ["-O1", "-g1", "-fno-omit-frame-pointer", *self.flags]


ADDRESS = Sanitizer(
    "address",
    "libasan.so",
    (
        "-fsanitize=address,undefined,float-cast-overflow",
        "-fno-sanitize-recover=all",
        "-D_GLIBCXX_ASSERTIONS",
    ),
)
THREAD = Sanitizer("thread", "libtsan.so", ("-fsanitize=thread",))


def native_module(sanitizer: Sanitizer) -> Path:
    """Build what has changed of the extension module, and return its file."""
    import nanobind

    folder = sanitizer.folder / "module"
    settings = {
        "CMAKE_BUILD_TYPE": "Sanitize",  # A name of our own adds no flags and strips nothing.
        "CMAKE_CXX_COMPILER": COMPILER,
        "CMAKE_CXX_FLAGS": " ".join(sanitizer.all_flags),
        "Python_EXECUTABLE": sys.executable,
        "nanobind_DIR": nanobind.cmake_dir(),
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    _run("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *definitions)
    _run("cmake", "--build", folder, "--target", "_native", "--parallel", jobs)
    return next(folder.glob("_native*.so"))


def pool_driver(sanitizer: Sanitizer) -> Path:
    """Build the program that strains the thread pool, and return its file."""
    program, native = sanitizer.folder / "pool", ROOT / "native"
    program.parent.mkdir(parents=True, exist_ok=True)
    sources = [Path(__file__).with_name("pool.cpp"), native / "pool.cpp"]
    flags = ["-std=c++17", "-pthread", f"-I{native}", *sanitizer.all_flags]
    _run(COMPILER, *flags, *sources, "-o", program)
    return program


def library(name: str) -> str:
    """Return the path of one of the compiler's own libraries."""
    path = _run(COMPILER, f"-print-file-name={name}").strip()
    if not os.path.isabs(path):
        sys.exit(f"{COMPILER} has no {name}. Install GCC with its sanitizers, and set CXX to it.")
    return path


def _run(*command: str | Path) -> str:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout
