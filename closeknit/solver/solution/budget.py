"""How much a search may still do: in seconds, or in counted work so that one input gives one plan."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """A unit of effort is roughly a millisecond of one core."""

    def __init__(self, seconds: float = math.inf, effort: int | None = None) -> None:
        self.counted = effort is not None
        self._spent = self._kept = 0.0
        self.lull = self._gives_up = math.inf
        self._end = self.now() + (seconds if effort is None else effort / 1000)

    def now(self) -> float:
        return self._spent if self.counted else time.monotonic()

    def spend(self, effort: float) -> None:
        self._spent += effort / 1000

    def end_in(self, seconds: float) -> None:
        self._end = self.now() + seconds

    def give_up_after(self, lull: float) -> None:
        """From now, in CPU seconds, so that a busy machine makes the search no shallower."""
        self.lull, self._gives_up = lull, time.process_time() + lull

    def note_gain(self) -> None:
        """Where there was one gain, there may be more."""
        self.give_up_after(2 * self.lull)

    @contextmanager
    def keeping(self, seconds: float) -> Iterator[None]:
        """Keep some time back for what must follow, a quarter at most. Counted work is never late."""
        self._kept = 0 if self.counted else min(seconds, self.left / 4)
        try:
            yield
        finally:
            self._kept = 0

    @property
    def left(self) -> float:
        """In seconds, real or counted."""
        left = self._end - self.now()
        if self.lull < math.inf:
            left = min(left, self._gives_up - time.process_time())
        return max(0.0, left - self._kept)
