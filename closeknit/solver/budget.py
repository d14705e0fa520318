"""How much a search may still do: in seconds, or in counted work so that one input gives one plan."""

import math
import time


class Budget:
    """A unit of effort is roughly a millisecond of one core."""

    def __init__(self, seconds: float = math.inf, effort: int | None = None) -> None:
        self.counted = effort is not None
        self._spent = 0.0
        self._start = self.now()
        self._end = self._start + (seconds if effort is None else effort / 1000)

    def now(self) -> float:
        return self._spent if self.counted else time.monotonic()

    def spend(self, effort: float) -> None:
        self._spent += effort / 1000

    def end_in(self, seconds: float) -> None:
        self._end = self.now() + seconds

    @property
    def left(self) -> float:
        """In seconds, real or counted."""
        return max(0.0, self._end - self.now())

    @property
    def used(self) -> float:
        return self.now() - self._start
