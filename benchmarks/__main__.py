"""Time widemargin beside its peers, and write the tables into docs/benchmarks.md."""

import argparse
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks import _data
from benchmarks._harness import Bench, page
from benchmarks._harness.libraries import LIBRARIES
from benchmarks._harness.store import Store

HERE = Path(__file__).parent
SUITES = [module.name for module in pkgutil.iter_modules([str(HERE)]) if module.name[0] != "_"]


def parse(arguments):
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="suite", help=f"any of {', '.join(SUITES)} (default: all)")
    add("--data", type=Path, metavar="FOLDER", help="read the data here, and fetch nothing")
    add("--only", nargs="+", metavar="WORKLOAD", help="run these workloads alone")
    add("--libraries", nargs="+", choices=LIBRARIES, help="run these libraries alone")
    add("--limit", type=float, metavar="SECONDS", help="stop a peer's fit or prediction after this")
    add("--reuse", action="store_true", help="take the peers' earlier results where there are any")
    add("--results", type=Path, default=HERE.parent / "build/benchmarks.json", metavar="FILE")
    add("--docs", type=Path, default=HERE.parent / "docs", metavar="FOLDER")
    options = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in options.suites if name not in SUITES]:
        parser.error(f"there is no suite {unknown[0]!r}; choose from {', '.join(SUITES)}")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder; leave out --data to fetch the data")
    if options.limit is not None and not options.limit > 0:
        parser.error("--limit must be above 0 seconds")
    return options


def main(arguments=None):
    options = parse(arguments)
    if options.data:
        os.environ[_data.VARIABLE] = str(options.data.resolve())
    whole = not (options.only or options.libraries or options.reuse)
    failures, offered = [], set()
    for name in options.suites or SUITES:
        suite = import_module(f"benchmarks.{name}")
        bench = Bench(
            store=Store(options.results, name, options.reuse),
            limit=options.limit or getattr(suite, "LIMIT", None),
            only=options.only,
            libraries=options.libraries or list(LIBRARIES),
            docs=options.docs if whole else None,
        )
        try:
            body = suite.run(bench)
        except _data.Missing as error:
            body = bench.skip(error)
            failures.append(f"{name} did not run: {error}")
        offered |= bench.offered
        if body is None:
            continue
        if about := getattr(suite, "ABOUT", None):
            body = f"{about}\n\n{body}"
        section = page.section(name, suite.TITLE, body, bench.setting())
        print(f"\n{section}\n", flush=True)
        if whole:
            page.publish(options.docs / "benchmarks.md", name, section)
        failures += bench.failures
    for name in set(options.only or ()) - offered:
        failures.append(f"There is no workload {name!r}; choose from {', '.join(sorted(offered))}.")
    if not whole:
        print("The docs are unchanged: a published table comes from one whole run.")
    return "\n".join(failures) or 0


if __name__ == "__main__":
    sys.exit(main())
