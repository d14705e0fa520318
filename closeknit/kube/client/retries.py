"""The one home of retries: which failures pass by themselves, and how long to wait for that."""

import math
import random
import time
from collections.abc import Callable, Iterator
from itertools import count
from threading import Event
from typing import TypeVar

from closeknit.kube.client.errors import ApiError

Result = TypeVar("Result")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


def is_transient(error: ApiError) -> bool:
    """An outage or throttling. A spent disruption budget is a 429 too, but it is an answer."""
    return error.status in (0, 429, 500, 502, 503, 504) and "DisruptionBudget" not in error.causes


def backoff(failures: int, first: float, longest: float) -> float:
    """The pause after a failure that this many came before: doubled for each."""
    return min(math.ldexp(first, min(failures, 64)), longest)


def pauses() -> Iterator[float]:
    """Ever longer, and jittered, so that clients do not return all at once."""
    return (backoff(failures, _FIRST_PAUSE, _LONGEST_PAUSE) * random.uniform(0.5, 1) for failures in count())


def retried(call: Callable[[], Result], patience: float, closed: Event) -> Result:
    deadline, waits = time.monotonic() + patience, pauses()
    while True:
        try:
            return call()
        except ApiError as error:
            pause = next(waits) + (error.retry_after or 0)
            if not is_transient(error) or time.monotonic() + pause > deadline or closed.wait(pause):
                raise
