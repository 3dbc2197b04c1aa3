"""Fuzz each reader in turn. Needs the `fuzz` and `test` groups, and Clang with libFuzzer.

The corpus grows from run to run in build/fuzz/READER/corpus. Each input that breaks a reader is
left in build/fuzz/READER/findings; for a reader in Python, pass its bytes to the module's `check`.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from checks.fuzz import READERS
from widemargin.io._c.source import helpers_of

ROOT = Path(__file__).parents[2]
# The readers in C and C++ run under the sanitizers. Each borrows the seeds of a reader in Python.
COMPILED = {"scanner": "svmlight", "categories": "string_lists"}

# Inputs are a few kilobytes, so anything near these limits is a fault.
LIMITS = ("-max_len=4096", "-timeout=60", "-rss_limit_mb=2048")


def main() -> int:
    names = (*COMPILED, *READERS)
    parser = argparse.ArgumentParser(prog="python -m checks.fuzz", description=__doc__)
    parser.add_argument("readers", nargs="*", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--seconds", type=int, default=180, help="for each reader")
    arguments = parser.parse_args()
    if unknown := set(arguments.readers) - set(names):
        parser.error(f"there is no reader {min(unknown)}")
    passed = [fuzz(name, arguments.seconds) for name in arguments.readers or names]
    return 0 if all(passed) else 1


def fuzz(name: str, seconds: int) -> bool:
    folder = ROOT / "build" / "fuzz" / name
    corpus, findings, log = folder / "corpus", folder / "findings", folder / "log"
    shutil.rmtree(findings, ignore_errors=True)
    findings.mkdir(parents=True)
    sow(corpus, COMPILED.get(name, name))
    if name in COMPILED:
        program = [build(name, folder)]
    else:
        program = [sys.executable, "-m", "checks.fuzz.worker", name, findings]
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={findings}/", *LIMITS]
    before = children_seconds()
    with log.open("w") as output:
        command = [*program, corpus, *options, "-print_final_stats=1"]
        status = subprocess.run(command, cwd=ROOT, stdout=output, stderr=output).returncode
    text, found = log.read_text(errors="replace"), list(findings.iterdir())
    inputs, edges = (
        max(map(int, re.findall(rf"{label}: *(\d+)", text)), default=0)
        for label in ("number_of_executed_units", "cov")
    )
    print(
        f"{name}: {inputs:,} inputs in {children_seconds() - before:.0f} CPU seconds, "
        f"{edges:,} edges covered, {len(found)} findings",
        flush=True,
    )
    if failed := bool(status or found or not edges):
        print(f"  It failed: see {log}", flush=True)
    return not failed


def sow(corpus: Path, reader: str) -> None:
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(import_module(f"checks.fuzz.{reader}").seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)


def build(name: str, folder: Path) -> Path:
    sources = [Path(__file__).with_name(f"{name}.cpp")]
    if name == "scanner":
        sources.append(ROOT / "native" / "svmlight.cpp")
    else:
        (folder / "helpers.h").write_text("\n".join(helpers_of("@spells")).replace("@", ""))
    flags = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", "-O1", "-g"]
    program, includes = folder / name, [f"-I{ROOT / 'native'}", f"-I{folder}"]
    subprocess.run(
        ["clang++", "-std=c++17", *flags, *includes, *sources, "-o", program], check=True
    )
    return program


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    sys.exit(main())
