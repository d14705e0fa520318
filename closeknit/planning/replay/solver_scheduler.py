"""The solver as a scheduler: each turn is a round, and its plan is carried out."""

import math
from collections import Counter
from dataclasses import dataclass

from closeknit.models import Gang, Plan, Pod, Reservation, Round
from closeknit.planning.replay.backlog import Backlog
from closeknit.planning.replay.fast_path import FastPath, Starts
from closeknit.planning.replay.occupancy import Occupancy
from closeknit.planning.replay.retries import Retries
from closeknit.planning.replay.running_jobs import RunningJobs
from closeknit.planning.replay.timers import Timers
from closeknit.planning.timeline.engine import Events, Replay
from closeknit.planning.timeline.estimates import is_patient, time_left, windows_ahead
from closeknit.planning.timeline.slowdown import Slowdown, SlowdownModel
from closeknit.planning.timeline.state import JobPlacement
from closeknit.solver.api import Solver
from closeknit.state.cluster.tree import Cluster

MOST_ALIKE = 64
"""The most waiting jobs of one lane in a round. If they all start, another round follows at once."""


@dataclass
class RoundCounts:
    trivial: int = 0
    solved: int = 0
    improved: int = 0
    """Those whose plan is better than greedy's."""


class SolverScheduler:
    def __init__(self, round: Round, replay: Replay, slowdown: Slowdown, shortcuts: bool = True) -> None:
        """Without `shortcuts`, trivial rounds go through the whole solver too."""
        cluster = Cluster(round)
        self.rounds, self.warnings = RoundCounts(), Counter[str]()
        self._empty, self._nodes, self._replay = round, round.nodes, replay
        self._solver, self._seating = Solver(round), SlowdownModel(cluster, slowdown)
        self._backlog, self._residents = Backlog(replay.jobs), RunningJobs(replay, round.options.min_runtime)
        self._gpus = {name: site.layout.count for name, site in cluster.sites.items()}
        self._capacity = self._capacity_of_usable_nodes()
        self._reservations: tuple[Reservation, ...] = ()
        self._vacancy = Occupancy(round, (job.asks for job in replay.jobs))
        self._retries, self._shortcuts = Retries(), shortcuts
        self._timers = Timers(replay, round.options)
        self._estimated = any(job.estimate is not None for job in replay.jobs)
        self._one_queue = not round.queues and len({job.asks.queue for job in replay.jobs}) < 2

    def decide(self, replay: Replay, events: Events) -> float | None:
        state = replay.state
        for job in (*events.finished, *events.interrupted):
            self._unseat(job)
        for job in (*events.arrived, *events.interrupted):
            self._enqueue(job)
        if events.nodes_changed:
            self._close_nodes()
        woken = state.wake is not None and state.now >= state.wake
        freed = events.finished or events.interrupted or events.nodes_changed
        if not (woken or freed or any(self._may_start(replay.jobs[job].asks) for job in events.arrived)):
            return state.wake
        while self._hopeful() and self._a_round():
            pass
        return self._next_timer()

    def drop(self, job: int) -> None:
        """Give up on a waiting job."""
        self._backlog.remove(job)
        self._reservations = tuple(held for held in self._reservations if int(held.gang) != job)
        self._replay.refuse(job, "it was dropped")

    def _close_nodes(self) -> None:
        down = self._replay.state.down
        self._nodes = tuple(
            node.replace(unschedulable=True) if node.name in down else node for node in self._empty.nodes
        )
        self._capacity = self._capacity_of_usable_nodes()
        self._vacancy.close(down)
        self._reservations = tuple(held for held in self._reservations if down.keys().isdisjoint(held.nodes))

    def _capacity_of_usable_nodes(self) -> int:
        return 1000 * sum(self._gpus[node.name] for node in self._nodes if not node.unschedulable)

    def _may_start(self, asks: Gang) -> float:
        """No more such gangs than this can start. A move frees no GPU, and a preemption only its own."""
        role, gpus = asks.roles[0], self._capacity - self._residents.milli_gpus
        gpus += self._residents.outranked_by(asks)
        return gpus // (role.replicas * role.milli_gpus) if role.gpus else math.inf

    def _hopeful(self) -> list[list[int]]:
        return [lane for asks, lane in self._backlog if self._may_start(asks)]

    def _shown(self, asks: Gang, lane: list[int]) -> list[int]:
        """The oldest that could start, or one to reserve for; and the shortest, which may backfill."""
        most = int(min(MOST_ALIKE, self._may_start(asks)))
        if len(lane) <= most or not most or not self._estimated:
            return lane[: max(1, most)]
        later = ((time_left(self._replay, job), job) for job in lane[most : 8 * MOST_ALIKE])
        return lane[:most] + [job for _, job in sorted(pair for pair in later if pair[0])[:most]]

    def _a_round(self) -> bool:
        """Says whether another round might start more."""
        lanes = [(lane, self._shown(asks, lane)) for asks, lane in self._backlog]
        holders = (int(held.gang) for held in self._reservations)
        shown = sorted({job for _, some in lanes for job in some}.union(holders))
        plan = None
        if not self._shortcuts or (starts := self._trivial(shown)) is None:
            plan = self._solve_a_round(shown)
        else:
            self.rounds.trivial += 1
            self._reservations = tuple(held for held in self._reservations if int(held.gang) not in starts)
            for job, pods in starts.items():
                self._start(job, pods)
        preempts = plan is not None and any(eviction.action == "preempt" for eviction in plan.evictions)
        waiting = self._replay.state.waiting.keys()
        return preempts or any(lane and waiting.isdisjoint(some) for lane, some in lanes)

    def _trivial(self, shown: list[int]) -> Starts | None:
        """Quotas, fair shares and maintenance are for a round to weigh."""
        empty, replay = self._empty, self._replay
        free_to_start = self._one_queue or (len(shown) == 1 and not empty.queues)
        trivial = FastPath(empty, replay, self._residents, self._vacancy, self._reservations, self._retries)
        return trivial.starts(shown, free_to_start and not windows_ahead(empty.maintenance, replay.state.now))

    def _solve_a_round(self, shown: list[int]) -> Plan:
        replay = self._replay
        plan = self._solve(shown)
        self.rounds.solved += 1
        self.rounds.improved += plan.greedy is not None and plan.score != plan.greedy
        self.warnings.update(plan.warnings)
        self._carry_out(plan)
        victims = {eviction.gang for eviction in plan.evictions}
        self._reservations = tuple(
            self._from_now(held) if held.gang in victims else held for held in plan.reservations
        )
        left = (job for job in shown if job in replay.state.waiting)
        self._retries.failed(
            ((job, is_patient(replay, job, self._empty.options)) for job in left), replay.state.now
        )
        return plan

    def _from_now(self, held: Reservation) -> Reservation:
        """A victim's backoff, as a job's `waited` runs on through all its waits."""
        job, seconds = int(held.gang), max(1, held.evicts_after or 0)
        self._timers.backs_off(job, seconds)
        return held.replace(evicts_after=self._waited(job) + seconds)

    def _waited(self, job: int) -> float:
        return round(self._replay.waited(job), 3)

    def _solve(self, shown: list[int]) -> Plan:
        replay = self._replay
        waiting = [
            replay.jobs[job].asks.replace(
                name=str(job), waited=self._waited(job), duration=time_left(replay, job)
            )
            for job in shown
        ]
        starving = any(gang.waited >= self._empty.options.starvation_after for gang in waiting)
        timed = starving or any(held.lasts for held in self._reservations)
        now = {
            "nodes": self._nodes,
            "gangs": (*self._residents.gangs(timed), *waiting),
            "maintenance": windows_ahead(self._empty.maintenance, self._replay.state.now),
            "reservations": self._reservations,
        }
        self._solver.follow(self._empty.replace(**now))
        return self._solver.solve()

    def _carry_out(self, plan: Plan) -> None:
        replay, clearing = self._replay, set[str]()
        for eviction in plan.evictions:
            self._unseat(int(eviction.gang))
        for eviction in plan.evictions:
            job = int(eviction.gang)
            if eviction.action == "move":
                clearing.update(pod.node for pod in replay.state.running[job].seat.pods)
                replay.move(job, self._seated(job, eviction.pods))
                self._timers.runs(job)
            else:
                replay.stop(job)
                self._enqueue(job)
        for placement in plan.placements:
            waits = any(pod.node in clearing for pod in placement.pods)
            self._start(int(placement.gang), placement.pods, replay.restarts.checkpoint * waits)

    def _enqueue(self, job: int) -> None:
        self._backlog.add(job)
        self._timers.waits(job)

    def _start(self, job: int, pods: tuple[Pod, ...], delay: float = 0) -> None:
        self._backlog.remove(job)
        self._replay.start(job, self._seated(job, pods), delay)
        self._timers.runs(job)

    def _unseat(self, job: int) -> None:
        self._residents.remove(job)
        self._vacancy.release(job)

    def _seated(self, job: int, pods: tuple[Pod, ...]) -> JobPlacement:
        self._residents.add(job, pods)
        self._vacancy.take(job, self._replay.jobs[job].asks, pods)
        return self._seating.seat(self._replay.jobs[job], pods)

    def _next_timer(self) -> float | None:
        """While no waiting job could start, time alone changes nothing."""
        timers = [self._timers.next(), self._retries.next()] if self._hopeful() else []
        return min((at for at in timers if at is not None and at > self._replay.state.now), default=None)
