"""Models of `widemargin train`, which also store how to read later files."""

import contextlib
import io

from widemargin._cli.main import main

ROWS = range(24)
KINDS = ("Tit", "wren", "Owl")

# The name of each data file, its text, and the flags to train on it.
JOBS = {
    "command-table.csv": (
        "mass;seen;ring;kind;share\n"
        + "".join(
            f"{n % 3 + n % 5},{n % 4}5 kg;{n + 5}/02/2024;{'ab'[n % 2]};"
            f"{KINDS[n % 3]};{1 + n % 2}\n"
            for n in ROWS
        ),
        "--target kind --sample-weight share -C 10 --gamma 0.5",
    ),
    "command-costs.csv": (
        "size,shop,late\n" + "".join(f"{n % 2 + n % 7 / 4},s{n // 2},{n % 2}\n" for n in ROWS),
        "--target late --group shop --cost 1=3 -C 1 --gamma 0.5",
    ),
    "command-anomalies.csv": (
        "heat,load\n" + "".join(f"{n % 7 + 30 * (n == 5)},{n * n % 11}\n" for n in ROWS),
        "--task anomaly",
    ),
    "command-sequences.csv": (
        "dna,y\n" + "".join(f"{'ACGT' * 6}{'GT' * n}{'AAC' * (n % 3)},{n / 7:.2f}\n" for n in ROWS),
        "--target y --kernel spectrum -C 10",
    ),
    "command-sparse.txt": (
        "".join(f"{n % 2 * 2 - 1} 0:{n % 2 / 2 + n / 50} 4:{n % 5 / 5}\n" for n in ROWS),
        "-C 10 --gamma 0.5",
    ),
}


def run(*words):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as output:
        assert main([*map(str, words)]) == 0
    output.seek(0)
    return output.read()


def train(name, folder):
    """Write the data and its model into a folder, and return their paths."""
    text, flags = JOBS[name]
    data = folder / name
    data.write_text(text)
    run("train", data, "-o", model := data.with_suffix(".wm"), *flags.split())
    return data, model
