"""The flags of `widemargin train`, with the columns and labels that they name, up to the fit.

An input is a line of flags, and below it the data file. They give a valid job, or our own error.
"""

import contextlib
import io
import math
from pathlib import Path

import numpy as np
from cyclopts import CycloptsError

from checks.fuzz.scratch import command_and_file, empty_folder
from widemargin._cli.app import app, train
from widemargin._cli.console import CommandError
from widemargin._cli.files import DataFile
from widemargin._cli.flags import TrainFlags
from widemargin._cli.plan import job_of
from widemargin._cli.training_data import read_training_data
from widemargin._formats.packing import FormatError
from widemargin.io._tables.messages import TableError

TABLE = (
    "day,shop,zip,size,w,sold\n2024-01-01,a,00123,1.5,1,yes\n2024-01-02,b,00456,-999,2,no\n"
    "2024-01-03,a,00123,2.5,0,No\n2024-01-04,c,00789,NA,1,yes\n2024-01-05,b,00456,4,1,no\n"
)
SEQUENCES = "dna;y\nACGTACGTACGTACGTA;+1\nTTGTACGTACGAACGTA;-1\nacgtacgtacgtacgaa;1\n"
ROWS = "1 1:0.5 3:-2\n-1 2:1\n1 1:1 2:0.25\n"


def seeds() -> list[bytes]:
    texts = [
        f"-t sold --class-weight yes=2 --class-weight no=0.5 --sample-weight w\n{TABLE}",
        f"-t 6 --cost yes=5 --group shop --time day --categorical zip\n{TABLE}",
        f"-t sold --threshold no=0.3 --ignore day --keep zip --missing -999 --missing NA\n{TABLE}",
        f"-t size --kernel poly --degree 2 -C 10 --epsilon 0.1 --header-line 1\n{TABLE}",
        f"-t sold --task anomaly --normal no --contamination 0.1 --no-day-first\n{TABLE}",
        f"-t y --separator ; --decimal , --encoding utf-8 --threshold 0.4\n{SEQUENCES}",
        f"--class-weight +1=3 --no-scale --scoring accuracy\n{ROWS}",
    ]
    return [text.encode() for text in texts]


def check(data: bytes) -> bool:
    words, content = command_and_file(data)
    with empty_folder(), contextlib.redirect_stderr(io.StringIO()):
        Path("data").write_bytes(content)
        try:
            if (flags := parsed(words)) is None:
                return False
            found = read_training_data(DataFile("data"), flags)
            job = job_of(found, flags)
        except (CycloptsError, CommandError, FormatError, TableError):
            return False
    rows, labels = found.rows, set(found.recipe.labels.values())
    assert rows.X.shape[0] == len(rows) > 0
    assert rows.weights is None or (np.isfinite(rows.weights) & (rows.weights > 0)).all()
    assert job.task != "regression" or np.isfinite(rows.y).all()
    assert job.task != "classification" or set(rows.y.tolist()) == labels
    for label, number in (job.stated_costs or {}).items():
        assert label in labels and 0 < number < math.inf
    assert job.threshold is None or (job.threshold.label in labels and 0 < job.threshold.level < 1)
    return True


def parsed(words: list[str]) -> TrainFlags | None:
    """Return None if the words ask for the help or the version."""
    arguments = ["train", "data", *words]
    command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
    if command is not train:
        return None
    bound.apply_defaults()
    groups = ("columns", "validation", "decisions", "model", "file")
    return TrainFlags(**{name: bound.arguments[name] for name in groups})
