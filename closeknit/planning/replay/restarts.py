"""The nodes that are held for the jobs which a failure has stopped, as the binder holds them."""

from closeknit.models import Pod, Restart
from closeknit.planning.timeline.engine import Replay


class RestartHolds:
    def __init__(self, replay: Replay, seconds: float) -> None:
        self._replay, self._seconds = replay, seconds
        self._held: dict[int, tuple[tuple[Pod, ...], float]] = {}
        """Each job's pods, and when its hold lapses."""

    def add(self, job: int, pods: tuple[Pod, ...]) -> float:
        """Gives the time at which it lapses."""
        self._held[job] = pods, self._replay.state.now + self._seconds * (len(pods) > 1)
        return self._held[job][1]

    def drop(self, job: int) -> None:
        self._held.pop(job, None)

    def jobs(self) -> list[int]:
        """Those whose hold stands."""
        state = self._replay.state
        self._held = {
            job: one for job, one in self._held.items() if job in state.waiting and state.now < one[1]
        }
        return list(self._held)

    def restarts(self) -> tuple[Restart, ...]:
        return tuple(map(self._restart, self.jobs()))

    def _restart(self, job: int) -> Restart:
        (pods, until), asks = self._held[job], self._replay.asks(job)
        left, yields_above = until - self._replay.state.now, asks.priority if asks.preemptible else None
        return Restart(gang=str(job), pods=pods, expires_in=left, yields_above=yields_above)
