"""A child process that trades pickles with its parent, over its standard input and output.

It is a fresh interpreter and not a fork, so it is safe beside threads, in a notebook, and in a script with
no `__main__` guard. This module is cheap to import, so that a child can start early.
"""

import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from threading import Event, Thread
from typing import Any


@dataclass(frozen=True)
class Exited:
    status: int


class Child:
    """The parent's end. `receive` gets each message, and at last `Exited`, on a thread of its own."""

    def __init__(self, program: str, receive: Callable[[Any], object], *, logs: bool = False) -> None:
        self._outbox = queue.SimpleQueue[Iterable[bytes] | Event | None]()
        self.process = subprocess.Popen(
            [sys.executable, "-c", f"import sys; sys.path[:] = sys.argv[1:]\n{program}", *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if logs else subprocess.DEVNULL,
            # Rust code that runs out of memory while it prints a backtrace hangs, where it should end.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        Thread(target=self._read, args=(receive,), daemon=True, name="closeknit-child").start()
        Thread(target=self._write, daemon=True, name="closeknit-child").start()

    def send(self, message: object, body: Iterable[bytes] = ()) -> None:
        """It never waits. The body follows the message as it is, so that it is not copied."""
        self._outbox.put(chain([pickle.dumps(message, pickle.HIGHEST_PROTOCOL)], body))

    def flush(self, seconds: float) -> None:
        """Wait, at most so long, until all is written. A busy caller would keep the writer from the GIL."""
        written = Event()
        self._outbox.put(written)
        written.wait(seconds)

    def close(self) -> None:
        self._outbox.put(None)
        self.process.kill()
        self.process.wait()

    def _read(self, receive: Callable[[Any], object]) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as source, suppress(Exception):
            while True:
                receive(pickle.load(source))
        self.close()
        receive(Exited(self.process.returncode))

    def _write(self) -> None:
        """A thread of its own, because a child that hangs does not empty its pipe."""
        assert self.process.stdin is not None
        with suppress(OSError), self.process.stdin as sink:
            for chunks in iter(self._outbox.get, None):
                if isinstance(chunks, Event):
                    chunks.set()
                else:
                    sink.writelines(chunks)
                    sink.flush()


class Parent:
    """The child's end. The child ends when its parent has gone."""

    def __init__(self) -> None:
        self.source, self._sink = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # solvers print

    def receive(self) -> Any:
        try:
            return pickle.load(self.source)
        except (EOFError, pickle.UnpicklingError):
            os._exit(0)

    def send(self, message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            self._sink.write(data)
            self._sink.flush()
        except (OSError, KeyboardInterrupt):  # after half a message, nothing more could be understood
            os._exit(0)
