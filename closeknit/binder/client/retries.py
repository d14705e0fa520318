"""The one home of retries: which failures pass by themselves, and how long to wait for that."""

import random
import time
from collections.abc import Callable, Iterator
from threading import Event
from typing import TypeVar

from closeknit.binder.client.errors import ApiError

Result = TypeVar("Result")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


def passes(error: ApiError) -> bool:
    """An outage or throttling. A spent disruption budget is a 429 too, but it is an answer."""
    return error.status in (0, 429, 500, 502, 503, 504) and "DisruptionBudget" not in error.causes


def pauses() -> Iterator[float]:
    """Ever longer, and jittered, so that clients do not return all at once."""
    pause = _FIRST_PAUSE
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(2 * pause, _LONGEST_PAUSE)


def retried(call: Callable[[], Result], patience: float, closed: Event) -> Result:
    deadline, waits = time.monotonic() + patience, pauses()
    while True:
        try:
            return call()
        except ApiError as error:
            pause = next(waits) + (error.retry_after or 0)
            if not passes(error) or time.monotonic() + pause > deadline or closed.wait(pause):
                raise
