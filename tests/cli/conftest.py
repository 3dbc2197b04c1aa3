import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from widemargin._cli.main import main


@dataclass
class Result:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more, code=0, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        found = main([*command.split(), *more])
        result = Result(*capsys.readouterr())
        assert found == code, result.err
        return result

    return run


@pytest.fixture
def write(run):
    def write(name, columns, **dialect):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, **dialect).writerows([columns, *zip(*columns.values(), strict=True)])

    return write
