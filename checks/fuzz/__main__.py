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

ROOT = Path(__file__).parents[2]
SCANNER = "scanner"  # native/svmlight.cpp on its own, under the sanitizers

# Inputs are a few kilobytes, so anything near these limits is a fault.
LIMITS = ("-max_len=4096", "-timeout=60", "-rss_limit_mb=2048")


def main() -> int:
    names = (SCANNER, *READERS)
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
    sow(corpus, "svmlight" if name == SCANNER else name)
    if name == SCANNER:
        program = [build_scanner(folder)]
    else:
        program = [sys.executable, "-m", "checks.fuzz.worker", name, findings]
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={findings}/", *LIMITS]
    before = children_seconds()
    with log.open("w") as output:
        command = [*program, corpus, *options, "-print_final_stats=1"]
        status = subprocess.run(command, cwd=ROOT, stdout=output, stderr=output).returncode
    counted = re.search(r"number_of_executed_units: *(\d+)", log.read_text(errors="replace"))
    found = list(findings.iterdir())
    print(
        f"{name}: {int(counted[1]) if counted else 0:,} inputs in "
        f"{children_seconds() - before:.0f} CPU seconds, {len(found)} findings",
        flush=True,
    )
    if status or found:
        print(f"  It failed: see {log}", flush=True)
    return not status and not found


def sow(corpus: Path, reader: str) -> None:
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(import_module(f"checks.fuzz.{reader}").seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)


def build_scanner(folder: Path) -> Path:
    sources = [Path(__file__).with_name("scanner.cpp"), ROOT / "native" / "svmlight.cpp"]
    flags = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", "-O1", "-g"]
    program = folder / SCANNER
    command = ["clang++", "-std=c++17", *flags, f"-I{ROOT / 'native'}", *sources, "-o", program]
    subprocess.run(command, check=True)
    return program


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    sys.exit(main())
