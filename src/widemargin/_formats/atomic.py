"""Writing a file so that it is either complete or untouched."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary stream whose bytes replace the file at `path` once the block succeeds.

    A link keeps pointing to the file, and the file keeps its permissions. Devices, pipes and the
    process's own output cannot be replaced, so they are written directly.
    """
    name = os.fsdecode(path)
    try:
        with _open(name) as stream:
            yield stream
    except OSError as error:
        if error.errno is not None and error.filename is None:
            error.filename = name
        raise


def _open(name: str) -> AbstractContextManager[BinaryIO]:
    try:
        existing = os.stat(name)
    except FileNotFoundError:
        if not os.path.basename(name):
            raise
        return _replacing(name, None)
    for descriptor, text in ((1, sys.stdout), (2, sys.stderr)):
        if _is_open_as(descriptor, existing):
            if text is not None:
                text.flush()
            return open(descriptor, "wb", closefd=False)
    if not stat.S_ISREG(existing.st_mode):
        return open(name, "wb")
    if os.path.dirname(os.path.abspath(name)) in ("/dev/fd", "/proc/self/fd"):
        return open(name, "ab")
    if not os.access(name, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
    return _replacing(name, stat.S_IMODE(existing.st_mode))


def _is_open_as(descriptor: int, file: os.stat_result) -> bool:
    try:
        # Windows numbers every device and pipe zero, so NUL would pass for the console.
        return file.st_ino != 0 and os.path.samestat(os.fstat(descriptor), file)
    except OSError:
        return False


@contextmanager
def _replacing(name: str, mode: int | None) -> Iterator[BinaryIO]:
    target = os.path.realpath(name)
    draft = os.path.join(os.path.dirname(target), f".widemargin-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as stream:
            if mode is not None:
                with suppress(OSError):  # Some file systems have no permissions.
                    os.chmod(draft, mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == draft:
            raise OSError(error.errno, error.strerror, name) from None
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)
