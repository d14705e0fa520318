"""A baseline, or a user's own placer, as a scheduler: its rule for one gang, under its order of the queue."""

from collections.abc import Sequence

from closeknit.models import Round
from closeknit.models.slowdown import Slowdown
from closeknit.models.trace import Job
from closeknit.planning.replay.baselines import Baseline
from closeknit.planning.replay.baselines.backfill import Backfill
from closeknit.planning.replay.baselines.first_fit import FirstFit
from closeknit.planning.replay.baselines.seating import Seating
from closeknit.planning.replay.own.naming import OwnPlacer
from closeknit.planning.replay.own.offers import Offers
from closeknit.planning.timeline.engine import Events, Replay
from closeknit.planning.timeline.outages import next_opening


class BaselineScheduler:
    def __init__(
        self, baseline: Baseline | OwnPlacer, round: Round, jobs: Sequence[Job], slowdown: Slowdown | None
    ) -> None:
        self._queue: Backfill | FirstFit
        if isinstance(baseline, OwnPlacer):
            self._queue = offers = Offers(baseline, round, jobs, slowdown)
            self._seating = offers.seating
        else:
            self._seating = Seating(baseline.choose, round, slowdown)
            self._queue = (Backfill if baseline.reserves else FirstFit)(self._seating, round, jobs)
        self._jobs, self._windows = jobs, round.maintenance

    def decide(self, replay: Replay, events: Events) -> float | None:
        state, seating = replay.state, self._seating
        for job in events.found:
            if job in state.running:
                seating.adopt(job, self._jobs[job].asks, state.running[job].seat.pods)
        for job in (*events.finished, *events.interrupted):
            if job in seating.held:
                seating.release(job, self._jobs[job].asks)
        if events.nodes_changed:
            seating.up = ~seating.flags(list(state.down))
        wakes = self._queue.turn(replay, events), next_opening(self._windows, state.now)
        return min(filter(None, wakes), default=None) if state.waiting else None
