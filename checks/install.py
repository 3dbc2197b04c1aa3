"""Install the project as a user would, outside the checkout, and do the first jobs with it.

The sdist, the wheel built from it and a git URL of the last commit are each installed with no
extras and then with all.
"""

import argparse
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from checks.commands import ROOT, environment, install, output, run

SOURCES = ("wheel", "sdist", "git")
BUILD_FILES = ("CMakeLists.txt", "LICENSE", "README.md", "native", "pyproject.toml", "src")


def tracked(*paths):
    return set(output("git", "ls-files", "-z", *paths).split("\0")[:-1])


def require_empty(names, fault):
    if names:
        sys.exit(f"{fault}: {', '.join(sorted(names))}")


def check_sdist(path):
    with tarfile.open(path) as archive:
        names = {member.name.partition("/")[2] for member in archive if member.isfile()}
    require_empty(tracked(*BUILD_FILES) - names, "The sdist lacks")
    require_empty(names - tracked() - {"PKG-INFO"}, "The sdist holds files that git does not")


def check_wheel(path):
    """It holds exactly the package's files, such as py.typed, and one native module."""
    with zipfile.ZipFile(path) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    metadata = {name for name in names if ".dist-info/" in name}
    (module,) = (name for name in names if name.endswith((".so", ".pyd")))
    expected = {name.removeprefix("src/") for name in tracked("src")}
    require_empty(expected - names, "The wheel lacks")
    require_empty(names - expected - metadata - {module}, "The wheel holds stray files")
    if not any(name.endswith("/LICENSE") for name in metadata):
        sys.exit("The wheel lacks the licence.")


def build(folder, python):
    """Return the sdist, and the wheel built from it."""
    run("uv", "build", "--quiet", "--python", python, "--out-dir", folder)
    (sdist,), (wheel,) = folder.glob("*.tar.gz"), folder.glob("*.whl")
    check_sdist(sdist)
    check_wheel(wheel)
    return sdist, wheel


def try_source(url, folder, base):
    python = environment(folder, base)
    for extras, name in [("none", "widemargin"), ("all", "widemargin[all]")]:
        install(python, f"{name} @ {url}", cwd=folder)
        run(python, "-I", ROOT / "checks" / "first_fits.py", "--extras", extras, cwd=folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SOURCES, action="append")
    parser.add_argument("--python", default=sys.executable, help="the Python to install into")
    options = parser.parse_args()
    sources = options.only or SOURCES
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        urls = {"git": f"git+{ROOT.as_uri()}"}
        if set(sources) != {"git"}:
            sdist, wheel = build(folder / "dist", options.python)
            urls |= {"sdist": sdist.as_uri(), "wheel": wheel.as_uri()}
        for source in sources:
            try_source(urls[source], folder / source, options.python)
            print(f"{source}: passed", flush=True)


if __name__ == "__main__":
    main()
