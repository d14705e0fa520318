"""Slurm's backfill: by priority, each job starts now or reserves the whole nodes that it can have soonest.

Slurm plans every job in every cycle. Here a job is planned only once one behind it could start, which starts
the same jobs. One thing differs: a job that is planned again keeps its nodes as far as they still serve.
"""

import math
from bisect import bisect_left, insort
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from closeknit.models import Gang, Maintenance, Pod, Role, Round
from closeknit.models.trace import Job
from closeknit.numerics.arrays import Floats, Ints
from closeknit.planning.replay.baselines.node_space import NodeSpace, as_bits, as_flags
from closeknit.planning.replay.baselines.releases import Releases
from closeknit.planning.replay.baselines.seating import Seating, roles_apart
from closeknit.planning.timeline.engine import Events, Replay

_DEPTH = 500
"""The jobs that one cycle looks at without starting them: Slurm's `bf_max_job_test`."""
_UNLIMITED = 365 * 86_400
"""What Slurm takes for the length of a job without a limit."""


@dataclass(frozen=True, eq=False)
class _Want:
    """What the jobs that share one `asks` need."""

    asks: Gang
    least: int
    """It needs at least so many nodes."""
    is_plain: bool
    """Any so many will do, each with room for one pod."""
    windows: tuple[tuple[float, float, int], ...]
    """The start, end and nodes of each maintenance window that keeps it out."""


_Kind = tuple[_Want, float | None]
"""Jobs that Slurm cannot tell apart: what they need, and for how long."""


class Backfill:
    def __init__(self, seating: Seating, round: Round, jobs: Sequence[Job]) -> None:
        self._seating, self._jobs, self._releases = seating, jobs, Releases(seating.room)
        self._options, self._count = round.options, len(round.nodes)
        self._windows = [(one, as_bits(seating.flags(one.nodes))) for one in round.maintenance]
        self._wants: dict[tuple[int, bool], _Want] = {}
        self._queue: list[tuple[int, int]] = []
        self._kinds: dict[int, _Kind] = {}
        self._patient: dict[int, float] = {}
        """Until when each job holds out for its preferred level, as with `--switches`."""
        self._reserved: dict[int, int] = {}
        """The nodes that each job had in the last plan that reached it."""
        self._yielding: set[int] = set()
        """The jobs of a snapshot of Slurm that give way to a higher priority. A trace's never do."""
        self._may_preempt = round.scheduler == "slurm"
        self._forget_plan(0)

    def _forget_plan(self, now: float) -> None:
        ends = [(_end(one), nodes) for one, nodes in self._windows if now < _end(one) < math.inf]
        self._up = usable = as_bits(self._seating.up)
        for window, nodes in self._windows:
            usable |= nodes if window.starts_in <= now < _end(window) else 0
        self._space = NodeSpace(usable, (end for end, _ in ends))
        self._planned = 0
        """The jobs at the head of the queue that have been given their reservations."""
        self._soonest: dict[_Kind, float] = {}
        self._lasts_until = min((end for end, _ in ends), default=math.inf)

    def turn(self, replay: Replay, events: Events) -> float | None:
        now = replay.state.now
        is_stale = self._follow_running(replay, events) or events.nodes_changed or now >= self._lasts_until
        for job in (*events.arrived, *events.interrupted):
            is_stale |= self._submit(replay, job) < self._planned
        for job in [job for job, until in self._patient.items() if until <= now]:
            del self._patient[job]
            self._kinds[job], is_stale = (self._want(job, False), self._kinds[job][1]), True
        if is_stale:
            self._forget_plan(now)
        self._cycle(replay)
        while self._yielding and self._preempt(replay):
            self._forget_plan(now)
            self._cycle(replay)
        return min(self._patient.values(), default=None)

    def _follow_running(self, replay: Replay, events: Events) -> bool:
        """Whether any end has changed. Slurm gives a job that outruns its limit as long again."""
        now, gone = replay.state.now, (*events.finished, *events.interrupted)
        for job in events.found:
            if job in self._seating.held:
                self._expect(replay, job)
                self._yielding |= {job} if self._may_preempt and self._jobs[job].asks.preemptible else set()
        self._yielding.difference_update(gone)
        for job in gone:
            if job not in events.found:
                self._releases.remove(job)
        for job in (late := self._releases.overdue(now)):
            self._releases.expect(job, now + (self._jobs[job].estimate or _UNLIMITED))
        return bool(gone or late or events.found)

    def _expect(self, replay: Replay, job: int) -> None:
        left = replay.time_left(job) or self._jobs[job].estimate or _UNLIMITED
        self._releases.add(job, self._jobs[job].asks, self._seating.held[job], replay.state.now + left)

    def _submit(self, replay: Replay, job: int) -> int:
        """Gives its position in the queue."""
        topology = self._jobs[job].asks.topology
        if topology.preferred and (patience := (topology.patience or 0) - replay.waited(job)) > 0:
            self._patient[job] = replay.state.now + patience
        self._kinds[job] = self._want(job, job in self._patient), replay.time_left(job)
        insort(self._queue, turn := (-self._jobs[job].asks.priority, job))
        return bisect_left(self._queue, turn)

    def _cycle(self, replay: Replay) -> None:
        now, queue, unfit = replay.state.now, self._queue, set[_Kind]()
        position = self._planned
        while position < min(len(queue), _DEPTH):
            job = queue[position][1]
            kind = self._kinds[job]
            nodes = 0 if kind in unfit else self._open_now(kind, now)
            while nodes and self._planned < position:
                if self._plan(queue[self._planned][1], now) & nodes:
                    nodes = self._open_now(kind, now)
                self._planned += 1
            if not nodes or not self._start(replay, position, nodes):
                unfit.add(kind)
                position += 1

    def _start(self, replay: Replay, position: int, nodes: int) -> bool:
        job = self._queue[position][1]
        if not self._seating.start(replay, job, self._kinds[job][0].asks, as_flags(nodes, self._count)):
            return False
        self._expect(replay, job)
        del self._queue[position], self._kinds[job]
        self._reserved.pop(job, None)
        self._patient.pop(job, None)
        return True

    def _preempt(self, replay: Replay) -> bool:
        """Start the first job that can by requeuing others, which leave one by one until it fits."""
        now, seating = replay.state.now, self._seating
        self._forget_plan(now)
        yielding = sorted(self._yielding, key=lambda job: (self._jobs[job].asks.priority, job))
        for position, (urgency, job) in enumerate(self._queue[:_DEPTH]):
            kind, left, started = self._kinds[job], dict[int, tuple[Pod, ...]](), False
            victims = [other for other in yielding if self._jobs[other].asks.priority < -urgency]
            if not victims:
                break
            nodes = self._open(kind, self._up, now) if kind[0].asks.preempts else 0
            for victim in victims if nodes else ():
                left[victim] = seating.held[victim]
                seating.release(victim, self._jobs[victim].asks)
                if started := seating.may_fit(kind[0].asks) and self._start(replay, position, nodes):
                    break
            taken = {pod.node for pod in seating.held.get(job, ())}
            for victim, pods in left.items():
                if taken.isdisjoint(pod.node for pod in pods):
                    seating.adopt(victim, self._jobs[victim].asks, pods)
                else:
                    self._requeue(replay, victim)
            if started:
                return True
            self._plan(job, now)
            self._planned += 1
        return False

    def _requeue(self, replay: Replay, job: int) -> None:
        self._yielding.remove(job)
        self._releases.remove(job)
        replay.stop(job)
        self._submit(replay, job)

    def _open_now(self, kind: _Kind, now: float) -> int:
        want = kind[0]
        if not want.is_plain and not self._seating.may_fit(want.asks):
            return 0
        return self._open(kind, self._ready_by(want, -math.inf) & self._up, now)

    def _open(self, kind: _Kind, nodes: int, start: float) -> int:
        """Those of these nodes that it could keep from then on, or none if they are too few."""
        want, length = kind
        for opens, ends, closed in want.windows:
            reaches = opens <= start or (
                not want.asks.preemptible and opens < start + (length or self._options.assumed_duration)
            )
            nodes &= ~closed if reaches and start < ends else nodes
        return self._space.free(nodes, start, start + (length or _UNLIMITED), want.least)

    def _ready_by(self, want: _Want, when: float) -> int:
        nodes = 0
        for role in want.asks.roles:
            nodes |= self._releases.ready_by(role, when)
        return nodes

    def _plan(self, job: int, now: float) -> int:
        """Reserve for it, and give the nodes. A job that has room, and waits for its quota, gets none."""
        want, length = kind = self._kinds[job]
        start, nodes = self._earliest(kind, max(now, self._soonest.get(kind, now)), now)
        self._soonest[kind] = start
        if not nodes or start <= now:
            return 0
        nodes = self._reserved[job] = self._chosen(want, nodes, self._reserved.get(job, 0))
        self._space.reserve(nodes, start, start + (length or _UNLIMITED))
        self._lasts_until = min(self._lasts_until, start)
        return nodes

    def _earliest(self, kind: _Kind, since: float, now: float) -> tuple[float, int]:
        """Its start, and the nodes that nobody has reserved for its time."""
        want, window = kind[0], self._options.backfill_window
        horizon = math.inf if window is None else now + window
        for start, end, free in self._space.spans(since) if since < math.inf else ():
            ready = free & self._ready_by(want, end)
            while start < end and start <= horizon and (nodes := self._open(kind, ready, start)):
                if (room_from := self._room_from(want, nodes, start)) == start:
                    return start, nodes
                start = room_from
            if end > horizon:
                break
        return math.inf, 0

    def _room_from(self, want: _Want, nodes: int, since: float) -> float:
        """When the running jobs have left it room among these nodes."""
        if want.is_plain and (nodes & self._ready_by(want, since)).bit_count() >= want.least:
            return since
        flags = as_flags(nodes, self._count)
        if want.is_plain:
            times: Floats = self._releases.times(want.asks.roles[0])[flags]
            return float(np.partition(times, want.least - 1)[want.least - 1])
        ends = np.concatenate(
            [*(self._releases.times(role)[flags] for role in want.asks.roles), self._releases.emptied[flags]]
        )
        moments = [since, *np.unique(ends[(since < ends) & (ends < math.inf)]).tolist(), math.inf]

        def has_room(when: float) -> bool:
            return when == math.inf or self._seating.holds(want.asks, partial(self._slots, nodes, when))

        return float(moments[bisect_left(moments, True, key=has_room)])

    def _slots(self, nodes: int, when: float, role: Role) -> Ints:
        return self._releases.slots(role, when) * as_flags(nodes, self._count)

    def _chosen(self, want: _Want, nodes: int, earlier: int) -> int:
        """Slurm ends running jobs one by one until it fits, even where it starts long after they all end."""
        when = self._room_from(want, nodes, -math.inf)
        if not want.is_plain:
            return _bits_of(self._seating.nodes_for(want.asks, partial(self._slots, nodes, when)))
        nodes &= self._ready_by(want, when)
        if nodes.bit_count() == want.least:
            return nodes
        kept = earlier & nodes
        if not (lacking := want.least - kept.bit_count()):
            return kept
        others = as_flags(nodes & ~kept, self._count).astype(np.int64)
        return kept | _bits_of(self._seating.any_nodes(others, lacking))

    def _want(self, job: int, is_patient: bool) -> _Want:
        asks = self._jobs[job].asks
        if (key := (id(asks), is_patient)) not in self._wants:
            if is_patient:
                asks = asks.replace(topology=asks.topology.replace(required=asks.topology.preferred))
            room, apart = self._seating.room, roles_apart(asks)
            most = [
                1 if {one.name} in apart else int(room.slots_when_empty(one).max(initial=1))
                for one in asks.roles
            ]
            least = max(math.ceil(role.replicas / each) for role, each in zip(asks.roles, most, strict=True))
            role, *others = asks.roles
            is_tied = asks.topology.required or role.topology.required or role.slices or room.boundary
            is_plain = (
                not others and not asks.flavors and role.replicas == least and (least == 1 or not is_tied)
            )
            windows = tuple(
                (one.starts_in, _end(one), nodes) for one, nodes in self._windows if not one.is_for(asks)
            )
            self._wants[key] = _Want(asks, least, is_plain, windows)
        return self._wants[key]


def _end(window: Maintenance) -> float:
    return math.inf if window.duration is None else window.starts_in + window.duration


def _bits_of(nodes: list[int]) -> int:
    return sum(1 << node for node in set(nodes))
