"""The solver as a scheduler: each turn is a round, and its plan is carried out."""

import math
from collections import Counter
from collections.abc import Iterable

from closeknit.models import Gang, Plan, Pod, Reservation, Round
from closeknit.models.slowdown import Slowdown
from closeknit.planning.replay.assumptions import node_gpus
from closeknit.planning.replay.backlog import Backlog
from closeknit.planning.replay.expected_ends import ExpectedEnds
from closeknit.planning.replay.restarts import RestartHolds
from closeknit.planning.replay.running_jobs import RunningJobs
from closeknit.planning.replay.timers import Timers
from closeknit.planning.session import FastPath, Occupancy, QuickPlan, Solver, WaitingJob, uninterrupted
from closeknit.planning.timeline.engine import Events, Replay
from closeknit.planning.timeline.outages import windows_ahead
from closeknit.planning.timeline.slowdown import SlowdownModel

MOST_ALIKE = 64
"""The most waiting jobs of one lane in a round. If they all start, another round follows at once."""
_BOOKED = 4
"""Of a lane that has no room, so many jobs of several nodes are in a round, for their reservations."""
REPLAN = 900
"""Seconds for which the tentative reservations stand, while only jobs of one node come and go."""
_ROUNDING = 0.001
"""Rounds state their waits to this."""


class SolverScheduler:
    def __init__(
        self, round: Round, replay: Replay, slowdown: Slowdown | None = None, fast_path: bool = True
    ) -> None:
        """Without `fast_path`, rounds that leave no choice go through the whole solver too."""
        self.rounds = self.solved_rounds = self.improved_rounds = 0
        self.warnings = Counter[str]()
        self._empty = self._cluster = round
        self._replay, self._options, self._has_fast_path = replay, round.options, fast_path
        self._solver, self._slowdown = Solver(round), SlowdownModel(round, slowdown)
        self._occupancy = Occupancy(round.replace(spares=()), (job.asks for job in replay.jobs))
        self._ends = ExpectedEnds(replay, self._occupancy)
        self._backlog, self._running = Backlog(replay.jobs), RunningJobs(replay, self._ends)
        self._planned_at, self._is_stale, self._last_event = -math.inf, True, 0.0
        self._widest = max(node_gpus(round), default=0)
        self._holds = RestartHolds(replay, round.options.restart_hold)
        self._lends_spares = bool(round.spares) and any(job.asks.preemptible for job in replay.jobs)
        self._timers = Timers(replay, round.options)
        self._reservations: tuple[Reservation, ...] = ()
        self._estimated = any(job.estimate is not None for job in replay.jobs)
        self._one_queue = not round.queues and len({job.asks.queue for job in replay.jobs}) < 2

    def decide(self, replay: Replay, events: Events) -> float | None:
        state, most_starts = replay.state, self._occupancy.most_starts
        for job in events.found:
            self._running.add(job, state.running[job].seat.pods)
            self._occupancy.take(job, replay.asks(job), state.running[job].seat.pods)
            self._ends.seated(job)
        for job in (*events.finished, *events.interrupted):
            self._release(job)
        for job in events.finished:
            self._is_stale |= self._ends.history is None
            self._ends.finished(job)
        for job in (*events.arrived, *events.interrupted):
            self._enqueue(job)
        for job, seat in events.lost_seats.items():
            self._timers.add(job, self._holds.add(job, seat.pods))
        if events.nodes_changed:
            down = state.down.keys()
            self._cluster = self._empty.with_nodes(down, down=True)
            self._occupancy.close(down)
            self._reservations = tuple(held for held in self._reservations if down.isdisjoint(held.nodes))
        if events.found or events.finished or events.nodes_changed:
            self._close_spares()
        woken = state.wake is not None and state.now >= state.wake
        freed = events.finished or events.interrupted or events.nodes_changed
        changed = *events.arrived, *events.finished, *events.interrupted
        self._is_stale |= woken or events.nodes_changed or bool(events.arrived and self._empty.queues)
        self._is_stale |= any(replay.jobs[job].gpus > self._widest for job in changed)
        self._last_event = state.now if changed or freed else self._last_event
        if not (woken or freed or any(most_starts(replay.asks(job)) for job in events.arrived)):
            return state.wake
        while self._any_may_start() and self._hold_a_round():
            pass
        return self._next_turn() if self._any_may_start() else None  # else time alone changes nothing

    def _next_turn(self) -> float | None:
        """Forecasts drift, and gangs come to starve. Where nothing has happened for long, nothing will."""
        now, times = self._replay.state.now, [self._timers.next()]
        if (
            any(held.tentative for held in self._reservations)
            and now <= self._last_event + self._options.starvation_after
        ):
            times.append(max(self._planned_at, now - REPLAN / 2) + REPLAN)
        return min((at for at in times if at is not None), default=None)

    def drop(self, job: int) -> None:
        """Give up on a waiting job."""
        self._backlog.remove(job)
        self._reservations = tuple(held for held in self._reservations if int(held.gang) != job)
        self._replay.refuse(job, "it was dropped")

    def _any_may_start(self) -> bool:
        return any(self._occupancy.most_starts(asks) for asks, _ in self._backlog) or self._may_take_a_spare()

    def _close_spares(self) -> None:
        """Where no job may borrow them, the fast path takes them for nodes that are down."""
        if self._empty.spares and not self._lends_spares:
            fields = {"reservations": self._reservations, "restarts": self._holds.restarts()}
            self._solver.follow(self._cluster.replace(gangs=tuple(self._running.gangs()), **fields))
            self._occupancy.close({*self._replay.state.down, *self._solver.verifier().standing.aside.spares})

    def _may_take_a_spare(self) -> bool:
        return bool(self._empty.spares and self._holds.jobs())

    def _shown(self, asks: Gang, lane: list[int]) -> list[int]:
        """The oldest that could start, or one to reserve for; and the shortest, which may backfill."""
        most = int(min(MOST_ALIKE, self._occupancy.most_starts(asks)))
        if len(lane) <= most or not most or not self._estimated:
            return lane[: max(_BOOKED if self._replay.jobs[lane[0]].gpus > self._widest else 1, most)]
        later = ((self._replay.time_left(job), job) for job in lane[most : 8 * MOST_ALIKE])
        return lane[:most] + [job for _, job in sorted(pair for pair in later if pair[0])[:most]]

    def _hold_a_round(self) -> bool:
        """Says whether another round might start more."""
        lanes = [(lane, self._shown(asks, lane)) for asks, lane in self._backlog]
        holders = (int(held.gang) for held in self._reservations)
        shown = sorted({job for _, some in lanes for job in some}.union(holders, self._holds.jobs()))
        self.rounds += 1
        preempts, waiting = False, self._replay.state.waiting.keys()
        self._ends.renew()
        if self._has_fast_path and (settled := self._fast_path(shown)) is not None:
            if settled.reservations is not None:
                self._replan(self._with_backoffs(settled.reservations))
            self._reservations = tuple(
                one for one in self._reservations if int(one.gang) not in settled.starts
            )
            for job, pods in settled.starts.items():
                self._place(job, pods)
        else:
            plan = self._solve(shown)
            self.solved_rounds += 1
            self.improved_rounds += plan.greedy is not None and plan.score != plan.greedy
            self.warnings.update(self._with_names(warning, plan) for warning in plan.warnings)
            self._carry_out(plan)
            self._timers.failed(job for job in shown if job in waiting)
            preempts = any(eviction.action == "preempt" for eviction in plan.evictions)
        if not waiting >= set(shown):
            self._close_spares()
        return preempts or any(lane and waiting.isdisjoint(some) for lane, some in lanes)

    def _with_names(self, warning: str, plan: Plan) -> str:
        """A round knows a job by its number."""
        jobs = self._replay.jobs
        gangs = [one.gang for one in plan.placements] + [one.gang for one in plan.evictions]
        named = (gang for gang in gangs if f" in {gang} " in warning)
        return next((warning.replace(f" in {at} ", f" in {jobs[int(at)].name} ") for at in named), warning)

    def _fast_path(self, shown: list[int]) -> QuickPlan | None:
        """Quotas, fair shares, maintenance, holds and spares on loan are for a round to weigh."""
        if self._holds.jobs():
            return None
        may_start = not self._lends_spares and (
            self._one_queue or (len(shown) == 1 and not self._empty.queues)
        )
        may_start = may_start and not windows_ahead(self._empty.maintenance, self._replay.state.now)
        age = self._replay.state.now - self._planned_at
        waiting = list(map(self._waiting, shown))
        path = FastPath(self._occupancy, waiting, self._timers.throttles)
        starves = any(0 <= one.waited - self._options.starvation_after < age for one in waiting)
        return path.settle(self._reservations, age, self._is_stale or age >= REPLAN or starves, may_start)

    def _waiting(self, job: int) -> WaitingJob:
        replay, waited, remaining = self._replay, self._waited(job), self._ends.remaining(job)
        seniority = self._ends.forecast.seniority(waited, remaining, replay.jobs[job].gpus)
        return WaitingJob(job, replay.asks(job), waited, replay.time_left(job), remaining, seniority)

    def _with_backoffs(self, made: list[Reservation]) -> Iterable[Reservation]:
        found = {one.gang: one for one in made}
        for one in self._reservations:
            if one.evicts_after is not None:
                own = found.get(one.gang) or Reservation(gang=one.gang, nodes=())
                found[one.gang] = own.replace(evicts_after=one.evicts_after)
        return found.values()

    def _replan(self, reservations: Iterable[Reservation]) -> None:
        self._reservations = tuple(one for one in reservations if one.nodes or one.evicts_after is not None)
        self._planned_at, self._is_stale = self._replay.state.now, False

    def _solve(self, shown: list[int]) -> Plan:
        replay = self._replay
        waiting = [
            replay.asks(job).replace(name=str(job), waited=self._waited(job), duration=replay.time_left(job))
            for job in shown
        ]
        gangs = *self._running.gangs(), *waiting
        windows = windows_ahead(self._empty.maintenance, replay.state.now)
        round = self._cluster.replace(
            gangs=gangs, maintenance=windows, reservations=self._reservations, history=self._ends.history
        )
        self._solver.follow(round.replace(restarts=self._holds.restarts()))
        return uninterrupted(self._solver.solve())

    def _waited(self, job: int) -> float:
        return round(self._replay.waited(job), 3)

    def _carry_out(self, plan: Plan) -> None:
        replay, clearing = self._replay, set[str]()
        victims = {int(eviction.gang): eviction for eviction in plan.evictions}
        for job in victims:
            self._release(job)
        for job, eviction in victims.items():
            if eviction.action == "move":
                clearing.update(pod.node for pod in replay.state.running[job].seat.pods)
                self._place(job, eviction.pods)
            else:
                replay.stop(job)
                self._enqueue(job)
        for placement in plan.placements:
            waits = any(pod.node in clearing for pod in placement.pods)
            self._place(int(placement.gang), placement.pods, (replay.restarts.checkpoint or 0) * waits)
        self._replan(
            self._backing_off(held) if int(held.gang) in victims else held for held in plan.reservations
        )

    def _backing_off(self, held: Reservation) -> Reservation:
        """A plan counts a victim's backoff from 0, but a job's `waited` runs on through all its waits."""
        job, seconds = int(held.gang), max(1, held.evicts_after or 0)
        self._timers.add(job, self._replay.state.now + seconds + _ROUNDING)
        return held.replace(evicts_after=self._waited(job) + seconds)

    def _enqueue(self, job: int) -> None:
        self._backlog.add(job)
        patience = self._options.patient_until(self._replay.asks(job)) - self._replay.waited(job)
        self._timers.add(job, self._replay.state.now + patience)

    def _place(self, job: int, pods: tuple[Pod, ...], delay: float = 0) -> None:
        """Start a waiting job, or move a running one."""
        replay, asks = self._replay, self._replay.asks(job)
        self._holds.drop(job)
        self._running.add(job, pods)
        self._occupancy.take(job, asks, pods)
        seat = self._slowdown.seat(replay.jobs[job], pods)
        if job in replay.state.running:
            replay.move(job, seat)
        else:
            self._backlog.remove(job)
            replay.start(job, seat, delay)
        self._ends.seated(job)
        if asks.movable or asks.preemptible:
            self._timers.add(job, replay.state.running[job].seated + self._options.min_runtime)

    def _release(self, job: int) -> None:
        self._running.remove(job)
        self._occupancy.release(job)
