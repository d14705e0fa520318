"""A pass of the leader: settle what was begun, solve if that could change anything, carry out the plan."""

import math
import time
from collections.abc import Callable

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.actuate.direct.attempts import settle
from closeknit.binder.actuate.direct.binding_cycle import BindingCycle
from closeknit.binder.actuate.direct.garbage_collect import has_strays, sweep
from closeknit.binder.actuate.live import Evictor
from closeknit.binder.actuate.lost_nodes import clear_lost_nodes, release
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.history import GangHistory
from closeknit.binder.observed.view import ClusterView, pods_of
from closeknit.binder.plan.intents import intents_of
from closeknit.binder.plan.overlay import with_intents, with_limits, with_refusals
from closeknit.binder.plan.recheck import violations
from closeknit.binder.plan.review import review
from closeknit.binder.plan.solve import Planner
from closeknit.binder.plan.timers import next_deadline
from closeknit.binder.plan.victims import next_lapse, victims_of, with_backoffs
from closeknit.binder.policy import Amendment
from closeknit.binder.status.reasons import statuses_of
from closeknit.binder.status.writer import StatusWriter
from closeknit.kube.watches import Watches
from closeknit.models import Plan, Reservation, Round

_SWEEP_AGAIN = 5.0


class Reconciler:
    def __init__(self, term: LeaderContext, watches: Watches, stopping: Callable[[], bool]) -> None:
        self.view = ClusterView(term.cache, term.settings.translation, term.journal.memory.finished)
        self._history = GangHistory(term.cache, term.journal.memory)
        self._holds: dict[str, str] = {}
        self._planner = Planner(term.metrics)
        self._notices = StatusWriter(term.api, term.cache, term.events)
        self._term, self._watches, self._stopping = term, watches, stopping
        self._evictor = Evictor(term)
        self._policy = term.settings.policy(term) if term.settings.policy else None
        self._has_tried = False
        """This term has had its chance to finish the gangs that the last one left partly bound."""

    def step(self) -> float:
        """Gives the time of the next pass, if no news comes sooner."""
        term, now = self._term, time.time()
        if not term.is_swept or has_strays(term):
            sweep(term)
        try:
            again_at = self._pass(now)
        except BaseException:
            term.is_swept = False  # it may have left anything behind
            raise
        self._save()
        return again_at if term.is_swept else min(again_at, now + _SWEEP_AGAIN)

    def once(self) -> tuple[Round, Plan]:
        """One solve, after any passes that finish earlier work."""
        while self.step() <= time.time() and not self._planner.last and not self._stopping():
            pass
        self._has_tried = True
        found, _ = self._look(now := time.time())
        round = self._amend(found, now).round
        self._save()
        self._explain(found, round)
        self._notices.write(at_once=True)
        return self._planner.last or self._planner.solve_anyway(round, self._evictor.budget(now))

    def _save(self) -> None:
        journal, history = self._term.journal, self._history
        seen = {
            "broken": dict(history.broken),
            "growing": tuple(sorted(history.growing)),
            "stopped": dict(history.stopped),
            "finished": tuple(self.view.finished.remnants.values()),
            "refusals": dict(self._term.backoff.refusals),
            "holds": self._holds,
        }
        journal.memory = journal.memory.model_copy(update=seen)
        journal.save()

    def _pass(self, now: float) -> float:
        term, evictor = self._term, self._evictor
        found, settled_at = self._look(now)
        if ready := review(term, self._planner.solver, found, now):
            self._commit(found, ready)
            return now
        retry_at = term.backoff.expire(now)
        amended = self._amend(found, now)
        if plan := self._planner.solve(amended.round, evictor.budget(now)):
            self._carry_out(plan, amended.round, found, now)
        evictor.make_room(now)
        planned = {*term.journal.intents, *(one.gang for one in (plan.placements if plan else ()))}
        overdue = [gang for gang in self._history.overdue(found.round, found, now) if gang not in planned]
        release(term, evictor, found, overdue, now)
        self._explain(found, amended.round)
        self._has_tried = True
        if plan and (plan.placements or plan.evictions):
            return now
        return min(
            settled_at,
            retry_at,
            amended.again_at,
            evictor.next_change(now),
            min((intent.until for intent in term.journal.intents.values()), default=math.inf),
            next_deadline(found.round, now),
            next_lapse(amended.round, term.journal.memory.victims, now),
            self._history.next_change(found.round, now),
            found.stale_at or math.inf,
        )

    def _look(self, now: float) -> tuple[Translation, float]:
        """The cluster, and when the gangs that were just bound or lost a node need the next look."""
        self.view.catch_up()
        found = self.view.translate(now)
        self._planner.warn(found.warnings)
        again_at = settle(self._term, self._evictor, self._planner.solver, found, now, self._has_tried)
        self._history.follow(found, now)
        return found, min(again_at, clear_lost_nodes(self._term, self._evictor, self._history, found, now))

    def _amend(self, found: Translation, now: float) -> Amendment:
        term, journal = self._term, self._term.journal
        round = with_intents(self._history.amend(found.round, found, now), found, journal.intents.values())
        round = with_refusals(round, term.backoff.refusals, now)
        amended = self._policy.amend(found, round, now) if self._policy else Amendment(round)
        if self._policy:
            held = {gang.name for gang in round.gangs if gang.hold}
            self._holds = {
                one.name: one.hold for one in amended.round.gangs if one.hold and one.name not in held
            }
        stops = {pod.uid: why for gang, why in amended.stop.items() for pod in pods_of(found, gang)}
        self._evictor.stop(stops, "policy", now)
        round = with_limits(amended.round, found, journal.reservations)
        journal.reservations = round.reservations
        round = with_backoffs(round, found, term.cache, journal.memory.victims, now)
        return Amendment(round, again_at=amended.again_at)

    def _carry_out(self, plan: Plan, round: Round, found: Translation, now: float) -> None:
        term = self._term
        term.journal.reservations = tuple(
            Reservation(gang=one.gang, nodes=one.nodes) for one in plan.reservations if one.lasts
        )
        intents = intents_of(plan, round, found, term.cache, now)
        ready = [intent for intent in intents if not intent.victims]
        # A gang that needs a victim's quota, say, is placed again once that is free.
        if plan.evictions and ready:
            early = violations(self._planner.solver, found, ready, term.journal.intents.values())
            ready = [intent for intent in ready if intent.gang not in early]
        self._commit(found, ready)
        if not self._stopping():
            self._evictor.begin([intent for intent in intents if intent.victims], found, now)
        self._remember_victims(plan, found, now)

    def _remember_victims(self, plan: Plan, found: Translation, now: float) -> None:
        journal, placed = self._term.journal, {one.gang for one in plan.placements}
        kept = {name: one for name, one in journal.memory.victims.items() if now < one.until}
        victims = {name: one for name, one in kept.items() if name not in placed}
        victims |= victims_of(plan, journal.intents.values(), found, self._term.cache)
        journal.memory = journal.memory.model_copy(update={"victims": victims})

    def _commit(self, found: Translation, ready: list[Intent]) -> None:
        if ready:
            commit = BindingCycle(self._term, self._watches, self.view, self._planner.solver, found, ready)
            commit.run(self._stopping)

    def _explain(self, found: Translation, round: Round) -> None:
        term = self._term
        notices = statuses_of(term, found, round, self._planner.unplaced)
        self._notices.post(notices)
        term.metrics.waiting.set(sum(bool(one.pods) and not one.state.whole for one in notices.values()))
        term.metrics.broken.set(len(self._history.broken))
        term.metrics.holding.set(len(term.journal.intents))
