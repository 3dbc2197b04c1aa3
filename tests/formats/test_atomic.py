import os
import subprocess
import sys

import pytest

from widemargin._formats.atomic import atomic_write

WRITER = """
import sys
from widemargin._formats.atomic import atomic_write
print("before")
with atomic_write(sys.argv[1]) as stream:
    stream.write(b"x" * 5000)
print("after")
"""


def test_an_interruption_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "model") as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert not os.listdir(tmp_path)


def test_links_and_permissions_survive(tmp_path):
    link, file = tmp_path / "link", tmp_path / "file"
    link.symlink_to("file")
    file.touch(0o600)
    with atomic_write(link) as stream:
        stream.write(b"new")
    assert link.is_symlink() and file.read_text() == "new"
    assert file.stat().st_mode & 0o777 == 0o600


def test_standard_output_is_written_in_order(tmp_path):
    command, expected = (
        [sys.executable, "-c", WRITER, "/dev/stdout"],
        f"before\n{'x' * 5000}after\n",
    )
    assert subprocess.check_output(command, text=True) == expected
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run(command, stdout=stream, check=True)
    assert log.read_text() == "earlier\n" + expected


def test_a_named_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_write(pipe) as stream:
            stream.write(b"through")
        assert reader.read() == b"through"


def test_errors_name_the_users_path(tmp_path):
    path = tmp_path / "absent" / "model"
    with pytest.raises(FileNotFoundError) as caught, atomic_write(path):
        pass
    assert caught.value.filename == str(path)
