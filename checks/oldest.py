"""Build with, and run the tests on, exactly the oldest versions that pyproject.toml admits.

The arguments go to pytest.
"""

import sys
import tomllib

from packaging.requirements import Requirement

from checks.commands import ROOT, environment, install, run

VENV = ROOT / ".venv-oldest"


def write_floors(path, requirements):
    """Write a file of constraints that holds each requirement at its lower bound."""
    pins = [
        f"{requirement.name}=={bound.version}\n"
        for requirement in map(Requirement, requirements)
        for bound in requirement.specifier
        if bound.operator == ">="
    ]
    path.write_text("".join(pins))
    return path


def main():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    optional = [line for extra in project["optional-dependencies"].values() for line in extra]
    python = environment(VENV, project["requires-python"].removeprefix(">="))
    to_build = write_floors(VENV / "build.txt", settings["build-system"]["requires"])
    to_run = write_floors(VENV / "run.txt", project["dependencies"] + optional)
    install(
        python,
        *("--build-constraints", to_build, "--constraints", to_run),
        *("--config-settings-package", "widemargin:build-dir=build/oldest"),
        *("--reinstall-package", "widemargin", "--group", "test", ".[all]"),
    )
    run(python, "-m", "pytest", *sys.argv[1:])


if __name__ == "__main__":
    main()
