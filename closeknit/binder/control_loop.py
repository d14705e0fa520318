"""When a pass runs: after changes have settled, at its own time, or after an error. And when to stop."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from closeknit.binder.metrics import Metrics
from closeknit.binder.observed.view import ClusterView
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.retries import pauses
from closeknit.kube.election import LeaseLostError
from closeknit.kube.watches import Watches

log = logging.getLogger(__name__)

_TICK = 0.05
"""Changes have settled when none has come for so long."""
_DEBOUNCE = 1.0
"""Seconds for which a stream of changes is gathered into one round."""
_IDLE = 2.0
"""Seconds for which changes may wait that bear only on statuses."""
_LAST_WRITES = 15.0
"""Seconds after SIGTERM for the gangs that are being bound."""


class ControlLoop:
    """From its making on, SIGTERM and SIGINT only ask it to stop."""

    def __init__(self) -> None:
        self.metrics, self._stopping = Metrics(), False

        def stop(*_: object) -> None:
            self._stopping = True  # a handler must take no lock

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, stop)

    def stopping(self) -> bool:
        return self._stopping

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._stopping and time.monotonic() < deadline:
            self.metrics.beat()
            time.sleep(_TICK)

    @contextmanager
    def cutting_off(self, api: Api) -> Iterator[None]:
        """So that an outage does not hold up a stop."""
        over = Event()

        def watch() -> None:
            while not over.wait(1):
                if self._stopping and not over.wait(_LAST_WRITES):
                    api.close()

        Thread(target=watch, name="stop", daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def await_current(self, watches: Watches, check: Callable[[], None]) -> None:
        while not watches.are_current():
            check()
            if self._stopping:
                raise KeyboardInterrupt
            self.sleep(_TICK)

    def repeat(
        self,
        step: Callable[[], float],
        view: ClusterView,
        watches: Watches,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """`step` gives the time of the next. `check` raises once there must be no more."""
        due, waits = 0.0, pauses()
        while not self._stopping:
            check()
            try:
                self.metrics.ready = current = watches.are_current()
                if current and view.has_changes():
                    due = 0 if self._debounce(view) else min(due, time.time() + _IDLE)
                if current and time.time() >= due:
                    due, waits = step(), pauses()
                else:
                    self.sleep(_TICK)
            except LeaseLostError:
                raise
            except Exception as error:  # one bad round must not end the scheduling of a cluster
                self.metrics.errors.inc()
                is_unexpected = not isinstance(error, ApiError)
                log.error("a pass failed", extra={"error": str(error)}, exc_info=is_unexpected)
                due = 0
                self.sleep(next(waits))

    def _debounce(self, view: ClusterView) -> bool:
        """Whether any of the changes bears on scheduling."""
        deadline, bears = time.monotonic() + _DEBOUNCE, False
        while time.monotonic() < deadline and view.catch_up():
            bears = True
            self.sleep(_TICK)
        return bears
