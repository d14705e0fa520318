"""When a user's placer is asked about each job."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from closeknit.adapters.core.user_code import blamed
from closeknit.models import InputError, Round
from closeknit.models.errors import quoted
from closeknit.models.slowdown import Slowdown
from closeknit.models.trace import Job
from closeknit.models.words import duration
from closeknit.placers import PendingJob, Room
from closeknit.planning.replay.baselines import Choose
from closeknit.planning.replay.baselines.first_fit import Closure, FirstFit
from closeknit.planning.replay.baselines.seating import Seating
from closeknit.planning.replay.own.answers import PlacementCheck, nodes_of
from closeknit.planning.replay.own.naming import OwnPlacer
from closeknit.planning.timeline.engine import Events, Replay

_PAUSE, _PAUSE_SHARE = 300, 1 / 12
"""A job that was declined is offered again after so many seconds, or this share of its wait if longer."""
_LONGEST_WAIT = 30 * 86_400
"""After this, time alone brings no more offers, so that a replay ends under a placer that never places."""


class Offers(FirstFit):
    """As for a baseline, but a placer may decline a job for reasons of its own, such as its name or its wait.

    So the jobs behind it are still offered, and it is itself when room is freed, or after a pause.
    """

    def __init__(
        self, placer: OwnPlacer, round: Round, jobs: Sequence[Job], slowdown: Slowdown | None
    ) -> None:
        self._ask: Choose
        """The placer, bound to the job whose turn it is."""
        self.seating = Seating(lambda job, room: self._ask(job, room), round, slowdown)
        super().__init__(self.seating, round, jobs)
        self._placer, self._check = placer, PlacementCheck(round, self.seating)
        self._declined: dict[int, float] = {}
        """Until when."""

    def turn(self, replay: Replay, events: Events) -> float | None:
        is_freed, now = events.finished or events.nodes_changed, replay.state.now
        self._declined = {} if is_freed else {job: at for job, at in self._declined.items() if at > now}
        super().turn(replay, events)
        soonest = min(self._declined.values(), default=math.inf)
        return soonest if soonest < math.inf else None

    def _try(self, replay: Replay, lane: list[int], position: int, closures: list[Closure]) -> int:
        if (job := lane[position]) not in self._declined:
            self._ask = partial(self._offer, replay, job)
            following = super()._try(replay, lane, position, closures)
            if job not in self._declined:
                return following
        return next(
            (at for at in range(position + 1, len(lane)) if lane[at] not in self._declined), len(lane)
        )

    def _offer(self, replay: Replay, number: int, shape: PendingJob, room: Room) -> list[int] | None:
        name, waited, now = replay.jobs[number].name, replay.waited(number), replay.state.now
        job = replace(shape, name=name, waited=waited, estimate=replay.time_left(number))

        def occasion() -> str:
            return f"placer {quoted(self._placer.name)}, for job {quoted(name)} at {duration(now)}"

        try:
            answer = self._placer.function(job, room)
        except (Exception, SystemExit) as error:
            raise blamed(error, occasion()) from None
        if answer is None:
            # On a grid, so that many jobs share a turn.
            again = (now + max(_PAUSE, _PAUSE_SHARE * waited)) // _PAUSE * _PAUSE
            self._declined[number] = again if waited < _LONGEST_WAIT else math.inf
            return None
        try:
            nodes = nodes_of(answer, shape.pods, self.seating.room.number)
            self._check.verify(replay, number, nodes, room.slots.tolist())
        except InputError as error:
            raise InputError(f"{occasion()}: {error.cause}", code="invalidPlan") from None
        return nodes
