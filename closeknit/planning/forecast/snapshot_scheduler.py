"""The solver as the scheduler of a snapshot's own gangs, with all their roles and rules.

Each turn is a whole round. The scheduler that replays traces is much faster, and knows only their jobs.
"""

from collections import Counter
from collections.abc import Iterator

from closeknit.models import Gang, Plan, Round
from closeknit.planning.session import Session
from closeknit.planning.timeline.engine import Events, Replay
from closeknit.planning.timeline.outages import next_opening, windows_at
from closeknit.planning.timeline.state import JobPlacement
from closeknit.state.gangs.age import counts_ages
from closeknit.state.gangs.minimum import has_minimum, milli_gpus
from closeknit.state.topology_index import TopologyIndex
from closeknit.state.transition import advance, apply

_PACE, _LEAST_PAUSE = 0.08, 300
_MOST_ALIKE = 3
_ROUNDING = 0.001


class SnapshotScheduler:
    def __init__(self, round: Round, session: Session, opening: Plan, free_rounds: int) -> None:
        """`opening` is a plan for the round as it is. Later plans are greedy's.

        The first `free_rounds` come at every event that may start a gang, and later ones with a pause.
        """
        self._stated = {gang.name: gang for gang in _with_ages(round).occupants()}
        self._round, self._windows = round.replace(gangs=(), held_room=()), round.maintenance
        self._session, self._plan, self._free_rounds = session, opening, free_rounds
        self._up, self._as_of, self._rounds = round.nodes_up(), 0.0, 0
        self._room = sum(gpus for node, gpus in TopologyIndex(round).gpus.items() if node in self._up)
        self._numbers: dict[str, int] = {}
        self._changed: set[int] = set()

    def decide(self, replay: Replay, events: Events) -> float | None:
        now = replay.state.now
        self._changed.update(events.found, events.arrived, events.interrupted, events.finished)
        if not replay.state.waiting or (self._rounds and not self._any_may_start(replay)):
            return None
        if self._rounds > self._free_rounds and now < (paced := self._as_of + _pause(self._as_of)):
            return paced
        self._rounds += 1
        most_alike = _MOST_ALIKE
        while self._hold_a_round(replay, most_alike):
            most_alike *= 2
        return min((now + wait + _ROUNDING for wait in self._timers(now) if wait > 0), default=None)

    def _hold_a_round(self, replay: Replay, most_alike: int) -> bool:
        """Says whether it has started all that it was shown of some kind of job, and more of those wait."""
        round = self._round_of(replay, most_alike)
        self._plan = self._session.solve(round, self._plan, effort=0)
        self._round = apply(round, self._plan)
        self._carry_out(replay)
        shown = {id(replay.asks(job)) for job in replay.state.waiting if job not in self._changed}
        return any(id(replay.asks(job)) not in shown for job in self._changed)

    def _any_may_start(self, replay: Replay) -> bool:
        """By a count of GPUs. A broken gang holds some of those that count as free."""
        state = replay.state
        firm = sum(run.seat.gpus for job, run in state.running.items() if not replay.asks(job).preemptible)
        return min(replay.jobs[job].gpus for job in state.waiting) <= self._room - firm + _ROUNDING

    def _round_of(self, replay: Replay, most_alike: int) -> Round:
        """Of the waiting jobs that are not in the snapshot, it has only the first few of a kind."""
        state, changed = replay.state, self._changed
        round = advance(self._round, state.now - self._as_of)
        gangs = [gang for gang in round.gangs if self._numbers[gang.name] not in changed]
        alike = Counter(id(replay.asks(job)) for job in state.waiting if job not in changed)
        self._as_of, self._changed = state.now, set()
        for job in sorted(job for job in changed if state.records[job].end is None):
            kind = id(replay.asks(job))
            if alike[kind] >= most_alike and replay.jobs[job].name not in self._stated:
                self._changed.add(job)
            else:
                gangs.append(self._gang(replay, job))
                alike[kind] += job in state.waiting
        return round.replace(gangs=tuple(gangs), maintenance=windows_at(self._windows, state.now))

    def _gang(self, replay: Replay, number: int) -> Gang:
        """Of a job that is new to the round, or has been stopped."""
        job, state = replay.jobs[number], replay.state
        stated = self._stated.get(job.name)
        gang = stated or job.asks.replace(name=f"job {number} to come")
        self._numbers[gang.name] = number
        if number in state.running:
            return advance(self._round.replace(gangs=(gang,)), state.now).gangs[0]
        kept = () if state.records[number].restarts else gang.placement
        times = {"waited": replay.waited(number), "duration": replay.time_left(number)}
        return gang.replace(placement=kept, hold=None, hold_until=None, **times)

    def _carry_out(self, replay: Replay) -> None:
        moved = {one.gang for one in self._plan.evictions if one.action == "move"}
        touched = {one.gang for one in self._plan.placements} | {one.gang for one in self._plan.evictions}
        for gang in (gang for gang in self._round.gangs if gang.name in touched):
            job, pods = self._numbers[gang.name], gang.placement
            seat = JobPlacement(milli_gpus(gang, pods) / 1000, 1, pods)
            if job in replay.state.waiting:
                if has_minimum(gang, self._up):
                    replay.start(job, seat)
            elif not pods:
                replay.stop(job)
            elif gang.name in moved:
                replay.move(job, seat)
            else:
                replay.resize(job, seat)

    def _timers(self, now: float) -> Iterator[float]:
        """How long from now until time alone may change the plan."""
        round, options = self._round, self._round.options
        backoffs = {one.gang: one.evicts_after for one in round.reservations if one.evicts_after is not None}
        for gang in round.gangs:
            if gang.name in backoffs:
                yield max(1, backoffs[gang.name]) - gang.waited
            if not has_minimum(gang, self._up):
                yield options.repair_timeout - gang.waited if gang.placement else 0
                yield options.patient_until(gang) - gang.waited
            elif (gang.movable or gang.preemptible) and gang.ran_for is not None:
                yield options.min_runtime_of(gang) - gang.ran_for
        if any(one.reason == "patience" for one in self._plan.unplaced):
            yield _pause(now)
        if any(one.reason == "evictions" for one in self._plan.unplaced) and round.eviction_allowance:
            yield round.eviction_allowance.renews_in * bool(round.eviction_allowance.per_hour)
        yield (next_opening(self._windows, now) or now) - now


def _with_ages(round: Round) -> Round:
    """Later rounds have ages in them. A gang that this one lets be evicted without any must stay so."""
    if counts_ages(round):
        return round
    age = float(round.options.min_runtime)

    def aged(gang: Gang) -> Gang:
        is_exposed = gang.placement and (gang.preemptible or gang.movable) and not gang.min_runtime
        return gang.replace(ran_for=age) if is_exposed else gang

    return round.replace(gangs=tuple(map(aged, round.gangs)))


def _pause(now: float) -> float:
    """It grows with the time so far, so that a week costs few more rounds than a day."""
    return max(_LEAST_PAUSE, _PACE * now)
