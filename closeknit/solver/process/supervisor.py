"""The one owner of deadlines. Searches run in a warm child process, which can be killed."""

import atexit
import os
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from closeknit.solver.process.child import Child, Exited

PROGRAM = "import gc; gc.disable(); from closeknit.solver.process.worker import main; main()"
STARTUP = 60.0
"""Seconds that a new child may take to load the solvers, before it is taken to hang."""
UNCOUNTED = 5.0
"""Seconds of that which no time limit covers. A child that replaces a lost one gets none."""
_GRACE = (0.5, 3.0)
"""A search may run on after its solve has returned, for as long as its child took to load, within these
seconds. Then the child is killed. Waiting so long costs no more than replacing it does."""
_HANDOVER = 0.005
"""Seconds, which do for a small round. A large one is written while the parent works on."""
_DRAIN = 0.05
"""Seconds past the deadline in which results that have already come are still read."""


class SolverError(Exception):
    """The child crashed, or its search raised."""


class Supervisor:
    """Jobs are numbered from 1. The child reports job 0 done once it has loaded the solvers."""

    def __init__(self, replaces: bool = False) -> None:
        self._owner, self._born = os.getpid(), time.monotonic()
        self._counted_from = self._born + (0 if replaces else UNCOUNTED)
        self._job, self._done, self.ended = 0, -1, False
        self._grace, self._killed_for = _GRACE[0], ""
        self._progress = threading.Condition()
        self._inbox: queue.SimpleQueue[tuple[int, str, Any]] = queue.SimpleQueue()
        self._child = Child(PROGRAM, self._receive)

    @property
    def ours(self) -> bool:
        """It is not in a fork of the process that started the child."""
        return self._owner == os.getpid()

    def _receive(self, message: tuple[int, str, Any] | Exited) -> None:
        with self._progress:
            if isinstance(message, Exited):
                self.ended = True
                message = -1, "ended", self._killed_for or f"its process ended with status {message.status}"
            elif message[1] == "done":
                self._done = message[0]
                if self._done == 0:
                    self._grace = min(max(self._grace, time.monotonic() - self._born), _GRACE[1])
            self._progress.notify_all()
        self._inbox.put(message)

    def _wait(self, job: int, seconds: float) -> bool:
        with self._progress:
            return self._progress.wait_for(lambda: self.ended or self._done >= job, max(0, seconds))

    def _startup_left(self) -> float:
        return self._born + STARTUP - time.monotonic()

    def loaded(self, within: float) -> bool:
        return self._wait(0, within)

    @property
    def is_starting(self) -> bool:
        """It loads the solvers, and no time limit covers that."""
        return self._done < 0 and time.monotonic() < self._counted_from

    def await_start(self, seconds: float) -> float:
        """With so much of a time limit left. Returns the part of the wait that the limit does not cover."""
        since = time.monotonic()
        uncounted = max(0, self._counted_from - since)
        if not self.loaded(min(uncounted + seconds, self._startup_left())):
            raise SolverError("it did not start in time")
        return min(uncounted, time.monotonic() - since)

    def begin(self, job: object, seconds: float) -> None:
        self._job += 1
        self.send(job, seconds)

    def send(self, message: object, seconds: float) -> None:
        self._child.send((self._job, message, seconds))
        if message is not None:  # the search waits for it
            self._child.flush(_HANDOVER)

    def results(self, deadline: float) -> Iterator[Any]:
        """What the search has found, and finds until it ends or the deadline comes."""
        while True:
            try:
                number, kind, content = self._inbox.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                return
            if kind == "ended" or (number == self._job and kind == "failed"):
                raise SolverError(content)
            if number == self._job:
                if kind == "done":
                    return
                yield content
            if time.monotonic() > deadline + _DRAIN:
                return

    def stop(self) -> None:
        """Ask a running search to end, and kill the child if it does not do so soon."""
        job = self._job

        def reap() -> None:
            if not self._wait(0, self._startup_left()) or not self._wait(job, self._grace):
                self._killed_for = "its process was still busy with the solve before, and was stopped"
                self.close()

        if job and not self._wait(job, 0):
            self.send(None, 0)
            threading.Thread(target=reap, daemon=True, name="closeknit-supervisor").start()

    def usable(self, seconds: float) -> bool:
        """Whether it can serve another solve of so many seconds. Its last search may still be ending.

        A long solve waits to see. A short one takes its chance: a late child is ready sooner than a new one.
        """
        if self.ours and self._done >= 0:
            self._wait(self._job, seconds / 2 if seconds > 3 * self._grace else seconds / 10)
        return self.ours and not self.ended and self._child.process.poll() is None

    def close(self) -> None:
        if self.ours:
            self._child.close()


_spare: list[Supervisor] = []


def warm_up(wait: float = 0) -> None:
    """Start a child now, or replace one that has ended, so that it loads the solvers ahead of the solve."""
    lost = any(supervisor.ended for supervisor in _spare)
    _spare[:] = [supervisor for supervisor in _spare if not supervisor.ended]
    with suppress(OSError):
        if not _spare:
            _spare.append(Supervisor(replaces=lost))
        _spare[-1].loaded(wait)


def _take(seconds: float) -> Supervisor:
    with suppress(IndexError):
        supervisor = _spare.pop()
        if supervisor.usable(seconds):
            return supervisor
        supervisor.close()
        return Supervisor(replaces=supervisor.ours)
    return Supervisor()


@contextmanager
def borrowed(seconds: float) -> Iterator[Supervisor]:
    """A supervisor for one solve of so many seconds. Solves on several threads get one each."""
    try:
        supervisor = _take(seconds)
    except OSError as error:
        raise SolverError(f"its process could not start: {error}") from None
    try:
        yield supervisor
    finally:
        supervisor.stop()
        _spare.append(supervisor)


@atexit.register
def close_all() -> None:
    with suppress(IndexError):
        while True:
            _spare.pop().close()
