"""One pass, live or dry: observe what was begun, solve if that could change anything, act on the plan."""

import math
import time
from collections.abc import Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.actuate.actuator import Actuator
from closeknit.binder.board.overview import Overview
from closeknit.binder.context import PassContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.view import pods_of
from closeknit.binder.plan.intents import intents_of, planned_victims, victims_in
from closeknit.binder.plan.overlay import with_intents, with_limits, with_refusals
from closeknit.binder.plan.recheck import ready_intents, violations
from closeknit.binder.plan.solve import Planner
from closeknit.binder.plan.timers import next_deadline
from closeknit.binder.plan.victims import next_lapse, victims_after, with_backoffs
from closeknit.binder.policy import Amendment, RoundPolicy
from closeknit.models import Plan, Reservation, Round


class Reconciler:
    def __init__(self, context: PassContext, actuator: Actuator, policy: RoundPolicy | None = None) -> None:
        self.planner = Planner(context, actuator.is_dry)
        self._context, self._actuator, self._policy = context, actuator, policy
        self._was_interrupted = True
        """The last pass, or the last leader, may have left anything behind."""
        self._may_release = False
        """There has been a chance to finish the gangs that the last leader left partly bound."""
        self._holds: dict[str, str] = {}
        self._stops: Mapping[str, str] = {}

    def step(self) -> float:
        """Gives the time of the next pass, if the cluster does not change sooner."""
        now, self._context.due = time.time(), math.inf
        thorough, self._was_interrupted = self._was_interrupted, True
        self._actuator.undo(thorough)
        self._reconcile(now)
        self._was_interrupted = False
        self._save()
        return self._context.due

    def once(self) -> tuple[Round, Plan]:
        """One solve, after any passes that finish earlier work."""
        while self.step() <= time.time() and not self.planner.last and not self._context.stopping():
            pass
        cluster, round = self.look(now := time.time())
        self._save()
        self._post(cluster, round, [], now)
        self._actuator.report(cluster, round, self.planner.current)
        return self.planner.last or self.planner.solve(round, now)

    def look(self, now: float) -> tuple[Translation, Round]:
        """The cluster, and the round that a pass would solve."""
        return (cluster := self._observe(now)), self._overlay(cluster, now)

    def _reconcile(self, now: float) -> None:
        context, actuator, intents = self._context, self._actuator, self._context.journal.intents
        cluster = self._observe(now)
        self.planner.warn(cluster.warnings)
        before, ready = len(intents), ready_intents(context, cluster, now)
        if len(intents) < before:
            actuator.undo(thorough=True)
        if ready:
            actuator.commit(ready, cluster)
            return context.requeue(now)
        context.requeue(context.backoff.expire(now))
        round = self._overlay(cluster, now)
        if plan := self.planner.solve_if_changed(round, now):
            self._act(plan, round, cluster, now)
        why = "Evicted to make room for {}, or to place it afresh"
        victims = victims_in(intents.values())
        actuator.evict({uid: why.format(gang) for uid, gang in victims.items()}, "planned", now)
        planned = {*intents, *(one.gang for one in (plan.placements if plan else ()))}
        overdue = context.history.overdue(cluster, now)
        actuator.release(released := [gang for gang in overdue if gang not in planned], cluster, now)
        self._post(cluster, round, released, now)
        actuator.report(cluster, round, self.planner.current)
        self._may_release = True
        return context.requeue(
            *(intent.until for intent in intents.values()),
            next_deadline(cluster.round, now),
            self.planner.stale_at,
            next_lapse(round, context.journal.memory.victims, now),
            context.history.next_change(cluster.round, now),
            context.restarts.next_change(cluster.round, now),
            context.health.next_change(),
            cluster.stale_at or math.inf,
        )

    def _post(self, cluster: Translation, round: Round, released: list[str], now: float) -> None:
        planner, metrics = self.planner, self._context.metrics
        overview = Overview(now, round, cluster.gangs, planner.current, planner.solved_at, planner.left(now))
        metrics.board.note(overview, {**self._stops, **dict.fromkeys(released, "it could not be mended")})
        metrics.broken.set(len(self._context.history.broken))

    def _observe(self, now: float) -> Translation:
        self._context.view.catch_up()
        cluster = self._context.view.translate(now)
        self._context.history.follow(cluster, now)
        self._context.departures.follow(cluster, now)
        context, deleted = self._context, self._context.view.take_deleted()
        context.health.follow(cluster, deleted, now)
        context.restarts.follow(cluster, deleted, context.health.faults, now)
        self._actuator.observe(cluster, now, self._may_release)
        return cluster

    def _overlay(self, cluster: Translation, now: float) -> Round:
        context, journal = self._context, self._context.journal
        round = context.health.amend(context.history.amend(cluster, now))
        round = context.restarts.amend(round, cluster, context.health.faults, now)
        round = with_intents(round, cluster, journal.intents.values())
        round = round.replace(history=context.departures.run_times.history)
        round = with_refusals(round, context.backoff.refusals, now)
        if self._policy:
            round = self._obey(self._policy.amend(cluster, round, now), round, cluster, now)
        round = with_limits(round, cluster, journal.reservations)
        journal.reservations = round.reservations
        return with_backoffs(round, context, cluster, now)

    def _obey(self, amended: Amendment, before: Round, cluster: Translation, now: float) -> Round:
        held = {gang.name for gang in before.gangs if gang.hold}
        self._holds = {one.name: one.hold for one in amended.round.gangs if one.hold and one.name not in held}
        self._stops = amended.stop
        stops = {pod.uid: why for gang, why in amended.stop.items() for pod in pods_of(cluster, gang)}
        self._actuator.evict(stops, "policy", now)
        self._context.requeue(amended.again_at)
        return amended.round

    def _act(self, plan: Plan, round: Round, cluster: Translation, now: float) -> None:
        context, journal = self._context, self._context.journal
        lasting = (one for one in plan.reservations if one.lasts)
        journal.reservations = tuple(Reservation(gang=one.gang, nodes=one.nodes) for one in lasting)
        intents = intents_of(plan, round, cluster, context.cache, now)
        ready = [intent for intent in intents if not intent.victims]
        # A gang that needs a victim's quota, say, is placed again once that is free.
        if plan.evictions and ready:
            early = violations(context.solver, cluster, ready, journal.intents.values())
            ready = [intent for intent in ready if intent.gang not in early]
        if ready:
            self._actuator.commit(ready, cluster)
        self._hold([intent for intent in intents if intent.victims], cluster, now)
        journal.remember(victims=victims_after(plan, context, cluster, now))
        if (plan.placements or plan.evictions) and not self._actuator.is_dry:
            context.requeue(now)

    def _hold(self, intents: list[Intent], cluster: Translation, now: float) -> None:
        """Hold their places and spend their evictions, unless a write would be refused. Then none is held."""
        context = self._context
        if intents and not context.stopping() and self._actuator.preflight(intents, now):
            context.journal.intents |= {intent.gang: intent for intent in intents}
            if count := len(planned_victims(intents, cluster, context.cache)):
                context.journal.evictions += ((now, count),)

    def _save(self) -> None:
        context, history = self._context, self._context.history
        context.journal.remember(
            broken=dict(history.broken),
            growing=tuple(sorted(history.growing)),
            stopped=dict(history.stopped),
            finished=tuple(context.view.finished.tombstones.values()),
            refusals=dict(context.backoff.refusals),
            holds=self._holds,
            history=context.departures.run_times.history,
            seatings=dict(context.restarts.seatings),
            gpu_faults=dict(context.health.faults),
        )
        context.journal.save()
