"""How long gangs have run by the time that they leave their nodes. Forecasts learn from it."""

from closeknit.adapters.kubernetes import Translation
from closeknit.models import FinishedGang, Gang
from closeknit.models.limits import MAX_SECONDS
from closeknit.state.forecast import GrowingHistory, gpus_of


class Departures:
    def __init__(self, history: tuple[FinishedGang, ...]) -> None:
        self.run_times = GrowingHistory(history)
        self._running: dict[str, tuple[float, Gang]] = {}
        """When each started, and what it was when first seen."""

    def follow(self, cluster: Translation, now: float) -> None:
        """A gang that waits again has not finished."""
        earlier, self._running = self._running, {}
        for gang in cluster.round.gangs:
            if gang.placement and gang.ran_for is not None:
                self._running[gang.name] = earlier.get(gang.name) or (now - gang.ran_for, gang)
        for name in sorted(earlier.keys() - self._running.keys() - cluster.gangs.keys()):
            started, gang = earlier[name]
            if gpus := gpus_of(gang):
                estimate = gang.duration and gang.duration + (gang.ran_for or 0)
                ran = min(MAX_SECONDS, max(0, round(now - started)))
                self.run_times.add(FinishedGang(ran=ran, estimate=estimate, gpus=gpus))
