"""Run the sweep, and print its totals as a Markdown table."""

import argparse
import faulthandler
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from threadpoolctl import threadpool_limits

from checks.devices import DEVICES
from checks.sweep.judge import Outcome, fit_and_judge
from checks.sweep.problems import MODELS, PATIENCE, draw


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m checks.sweep", description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="problems to fit")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, help="processes (default: one per core)")
    parser.add_argument(
        "--verbose", action="store_true", help="describe every fit, not just faults"
    )
    parser.add_argument("--device", choices=DEVICES, help="fit the kernel models there")
    options = parser.parse_args(arguments)
    seeds, totals = range(options.first, options.first + options.count), Counter()
    run = partial(_run, options.device)
    with ProcessPoolExecutor(options.jobs, initializer=_start_worker) as pool:
        for name, verdict, description in pool.map(run, seeds, chunksize=10):
            totals[name, verdict.outcome] += 1
            if options.verbose or verdict.outcome is Outcome.FAULT:
                print(f"{verdict.outcome.value}: {description} {verdict.detail}", file=sys.stderr)
    print(table(totals))
    return int(any(outcome is Outcome.FAULT for _, outcome in totals))


def table(totals):
    """`totals` counts pairs of a model's name and an outcome."""
    counts = {f"`{name}`": [totals[name, outcome] for outcome in Outcome] for name in MODELS}
    counts["All"] = [sum(column) for column in zip(*counts.values(), strict=True)]
    lines = [["Model", "Problems", *(outcome.value for outcome in Outcome)]]
    lines.append(["---", *["--:"] * (1 + len(Outcome))])
    lines += [[name, *(f"{n:,}" for n in (sum(row), *row))] for name, row in counts.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _start_worker():
    faulthandler.enable()
    threadpool_limits(1)


def _run(device, seed):
    # A fit that ignores max_time as well ends the run, with the place where it was stuck.
    faulthandler.dump_traceback_later(5 * PATIENCE, exit=True)
    problem = draw(seed)
    verdict = fit_and_judge(problem, device)
    faulthandler.cancel_dump_traceback_later()
    model = " ".join(repr(problem.model).split())
    form = f"{type(problem.X).__name__} {problem.X.shape}"
    return problem.name, verdict, f"seed {seed}, {model} on {form}."


if __name__ == "__main__":
    sys.exit(main())
