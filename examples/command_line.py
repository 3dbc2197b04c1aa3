"""From a CSV file to predictions with the widemargin command: command_line.py FOLDER.

The data is the Wisconsin breast cancer set (Wolberg, Street and Mangasarian), which scikit-learn
ships.
"""

import csv
import subprocess
import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer

COMMANDS = (
    "train tumours.csv --target diagnosis -o tumours.wm --report report.html",
    "predict tumours.wm new.csv --probability --copy id",
    "verify tumours.wm tumours.csv",
)


def write_tables(folder):
    """Keep a few rows back, without their diagnosis, to predict."""
    data = load_breast_cancer()
    rows = [["id", *data.feature_names, "diagnosis"]]
    for number, (cells, label) in enumerate(zip(data.data, data.target, strict=True), 1):
        rows.append([number, *cells, data.target_names[label]])
    new = [row[:-1] for row in (rows[0], *rows[-3:])]
    for name, table in (("tumours.csv", rows[:-3]), ("new.csv", new)):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(table)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    write_tables(folder)
    for command in COMMANDS:
        print(f"\n$ widemargin {command}", flush=True)
        subprocess.run(
            [sys.executable, "-m", "widemargin", *command.split()], cwd=folder, check=True
        )
    print(f"\nOpen {folder / 'report.html'} for the report.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
