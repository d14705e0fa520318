"""The requests in hand, and how long a shutdown waits for them."""

import asyncio
import time
from dataclasses import dataclass, field

_GRACE = 5.0
"""Seconds for the bodies that are still coming."""


@dataclass
class InFlight:
    longest_time_limit: float
    requests: int = 0
    uploads: set[asyncio.Timeout] = field(default_factory=set)
    _signalled: float | None = None

    @property
    def draining(self) -> bool:
        return self._signalled is not None

    @property
    def takes_bodies(self) -> bool:
        return self._signalled is None or time.monotonic() < self._signalled + _GRACE

    def drain(self) -> None:
        self._signalled = self._signalled or time.monotonic()

    def is_drained(self) -> bool:
        if self._signalled is None:
            return False
        return not self.requests or time.monotonic() > self._signalled + _GRACE + self.longest_time_limit

    def end_late_uploads(self) -> None:
        if not self.takes_bodies:
            for upload in self.uploads:
                if not upload.expired():
                    upload.reschedule(0)
