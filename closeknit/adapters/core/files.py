"""The only place where reading and saving touch the file system."""

import os
import sys
import tempfile
from pathlib import Path
from typing import BinaryIO

from closeknit.models.errors import InputError

STDIN = "-"
MAX_BYTES = 512 * 2**20
_CHUNK = 16 * 2**20


def load(path: str | Path) -> tuple[str, bytes]:
    """A file's name for messages, and its bytes."""
    from_stdin = str(path) == STDIN
    name = "<stdin>" if from_stdin else _printable(str(path))
    try:
        if from_stdin:
            if sys.stdin is None:
                raise InputError("is closed", file=name, code="unreadable")
            return name, _drain(sys.stdin.buffer, name)
        with Path(path).open("rb") as stream:
            _check_size(os.fstat(stream.fileno()).st_size, name)
            return name, _drain(stream, name)
    except FileNotFoundError:
        raise InputError("no such file", file=name, code="unreadable") from None
    except IsADirectoryError:
        raise InputError("is a directory. Name the files in it.", file=name, code="unreadable") from None
    except OSError as error:
        raise InputError(
            f"cannot be read: {(error.strerror or str(error)).lower()}", file=name, code="unreadable"
        ) from None


def _printable(name: str) -> str:
    return name if name and name.isprintable() else repr(name)


def _drain(stream: BinaryIO, name: str) -> bytes:
    """A pipe has no size to ask for, and may never end."""
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK):
        chunks.append(chunk)
        size += len(chunk)
        _check_size(size, name)
        if len(chunk) < _CHUNK:  # at a terminal, reading on would wait for a second Ctrl-D
            break
    return b"".join(chunks)


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES // 2**20} MiB", file=name, code="pastLimit")


def save(path: str | Path, data: bytes) -> None:
    """The file appears whole or not at all. A link is followed, and a pipe or device is written in place."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            unfinished = Path(folder) / "unfinished"
            unfinished.write_bytes(data)
            unfinished.replace(target)
    except OSError as error:
        cause = f"cannot be written: {(error.strerror or str(error)).lower()}"
        raise InputError(cause, file=_printable(str(path)), code="unreadable") from None
