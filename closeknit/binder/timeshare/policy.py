"""The rounds: when one ends, who leaves, and what the binder may bind until the next."""

import logging
import math
from dataclasses import replace

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.context import LeaderContext
from closeknit.binder.plan.intents import longest_grace
from closeknit.binder.policy import Amendment
from closeknit.binder.timeshare.accounting import Accounting
from closeknit.binder.timeshare.gpus import GpuInventory, by_type
from closeknit.binder.timeshare.placing import asking
from closeknit.binder.timeshare.pod_leases import PodLeases
from closeknit.binder.timeshare.settings import TimeShareSettings
from closeknit.binder.timeshare.shared_gangs import SharedGang, SharedGangs, sharers_in, within_limits
from closeknit.binder.timeshare.state import restored, stored
from closeknit.binder.timeshare.turns import TurnScheduler
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import is_placed, uid_of
from closeknit.models import Gang, Round
from closeknit.policies.jobs import GpuPool
from closeknit.policies.rounds.mechanism import TimeSharing
from closeknit.state.gangs.minimum import is_pending

log = logging.getLogger(__name__)

_HANDOVER = 0.5
"""The part of a round for which a turn waits for its planned nodes. Then any of its type will do."""
_LAST_START = 0.75
"""The part of a round after which idle GPUs stay idle, since a lease would end as it began."""
_NEW_PODS_WITHIN = 60.0
"""Seconds, beyond the old ones' grace."""
_WARNINGS_REMEMBERED = 4096


class TimeSharingPolicy:
    def __init__(self, settings: TimeShareSettings, leader: LeaderContext) -> None:
        self._settings, self._leader, self._leases = settings, leader, PodLeases(leader)
        self._state = state = restored(leader.journal.sharing)
        if state.policy != settings.name:
            state.policy, state.round_ends = settings.name, 0
            state.books = replace(state.books, accounts=[], memory={}, last_solve=0, changed=True)
        state.round_ends = min(state.round_ends, state.round_began + settings.round)
        pool = GpuPool(state.gpus, by_type(settings.prices, state.gpus))
        self._sharing = TimeSharing(
            settings.policy, pool, settings.round, settings.solve_every, 0, state.books
        )
        self._accounting = Accounting(state.tenants, self._sharing, leader, self._warn)
        self._turns, self._gpus = TurnScheduler(state.tenants, self._sharing, settings), GpuInventory(Round())
        self._noticed: set[str] = set()
        """The pods that have been told that their lease has ended."""
        self._warned: dict[tuple[str, str], None] = {}

    def amend(self, cluster: Translation, round: Round, now: float) -> Amendment:
        state = self._state
        sharers = {one.gang.name: one for one in sharers_in(round, cluster, self._leader.cache, self._warn)}
        round, sharers = within_limits(round, sharers, state.tenants)
        if not sharers and not state.tenants:
            return Amendment(round)
        self._gpus = self._gpus if self._gpus.are_of(round) else GpuInventory(round)
        shared = SharedGangs(cluster, round, self._gpus, sharers, now)
        self._accounting.follow(shared)
        self._turns.follow(shared)
        if not state.books.jobs:
            state.round_ends = 0
        elif now >= state.round_ends:
            self._begin(shared)
        if now < self._moment(_LAST_START) and self._is_handed_over(now):
            self._turns.fill(shared)
        saved = replace(state, books=self._sharing.saved(), gpus=dict(self._sharing.pool.gpus))
        self._leader.journal.sharing = stored(saved)
        gangs = tuple(self._amended(gang, shared) if gang.name in sharers else gang for gang in round.gangs)
        moments = [state.round_ends, self._moment(_HANDOVER)]
        moments += [tenant.awaited_until for tenant in state.tenants.values()]
        again_at = min((moment for moment in moments if moment > now), default=math.inf)
        return Amendment(round.replace(gangs=gangs), self._stops(shared), again_at)

    def _moment(self, part: float) -> float:
        return self._state.round_began + part * self._settings.round

    def _is_handed_over(self, now: float) -> bool:
        """Until then, a gang without planned nodes could take those of one whose pods are still to come."""
        tenants = self._state.tenants.values()
        settled = (one.holds == one.turn and not one.ending for one in tenants if one.turn)
        return now >= self._moment(_HANDOVER) or all(settled)

    def _begin(self, shared: SharedGangs) -> None:
        state, metrics, now = self._state, self._leader.metrics, shared.now
        self._accounting.review(shared, self._leases.reports())
        kept = self._turns.assign(shared, self._must_stay, self._leader.journal.intents)
        state.round_began, state.round_ends = now, now + self._settings.round
        for name, sharer in shared.sharers.items():
            tenant = state.tenants[name]
            tenant.finishing = False
            if sharer.bound and name in state.books.jobs:
                metrics.leases.labels("extended" if name in kept else "ended").inc()
                if name not in kept:
                    grace = longest_grace(sharer.bound)
                    tenant.ending, tenant.awaited_until = list(tenant.pods), now + grace + _NEW_PODS_WITHIN
        turns = {name: tenant.turn for name, tenant in state.tenants.items() if tenant.turn}
        log.info("round", extra={"number": state.books.rounds, "turns": turns, "kept": sorted(kept)})

    def _must_stay(self, sharer: SharedGang) -> bool:
        tenant = self._state.tenants[sharer.gang.name]
        if tenant.ending or tenant.finishing:  # no Job would make the pods that have succeeded again
            return not tenant.ending
        if refusal := self._leases.refusal(sharer.bound):
            self._warn(sharer.bound[0], f"{sharer.gang.name} keeps its lease, because {refusal}")
        return bool(refusal)

    def _stops(self, shared: SharedGangs) -> dict[str, str]:
        """The decision is written down before any pod hears of it, so that a successor completes it."""
        tenants, stops = self._state.tenants, {}
        self._noticed &= {uid for tenant in tenants.values() for uid in tenant.ending}
        for name, sharer in shared.sharers.items():
            ending = set(tenants[name].ending)
            if pods := [pod for pod in sharer.bound if uid_of(pod) in ending]:
                turn = tenants[name].turn
                after = f"Its next turn is on {turn}" if turn else "Others' turn has come"
                stops[name] = f"The lease of {name} has ended. {after}."
                if unaware := [pod for pod in pods if uid_of(pod) not in self._noticed]:
                    self._leader.journal.save()
                    self._leases.give_notice(unaware)
                    self._noticed.update(map(uid_of, unaware))
        return stops

    def _amended(self, gang: Gang, shared: SharedGangs) -> Gang:
        tenant = self._state.tenants[gang.name]
        if not is_pending(gang):
            return gang.replace(movable=False) if gang.movable else gang
        if hold := self._hold(gang.name):
            return asking(gang).replace(hold=hold[:2000])
        nodes = tenant.nodes if shared.now < self._moment(_HANDOVER) else ()
        return shared.gpus.confined(asking(gang), str(tenant.turn), nodes)

    def _hold(self, name: str) -> str | None:
        tenant, job, policy = self._state.tenants[name], self._state.books.jobs[name], self._settings.name
        if tenant.ending or not all(map(is_placed, self._leader.cache.known(tenant.pods))):
            return "its last pods may still be saving"
        if tenant.turn:
            return None
        if obstacle := self._settings.policy.obstacle(job, policy):
            return f"it {obstacle}"
        if tenant.fits and not job.rates:
            models = ", ".join(tenant.fits)
            return f"its closeknit.io/throughput names none of the models that it can use, which are {models}"
        if not any(self._sharing.pool.suits(job, model) for model in job.rates):
            return f"no one GPU model that it can use has {job.gpus} GPUs to share"
        if tenant.passed_over:
            return f"its turn came, but no place was found for it on {tenant.passed_over[0]}"
        return f"it is time-shared, and waits for its turn under {policy}"

    def _warn(self, pod: Object, message: str) -> None:
        if (key := (uid_of(pod), message)) not in self._warned:
            self._warned[key] = None
            if len(self._warned) > _WARNINGS_REMEMBERED:
                del self._warned[next(iter(self._warned))]
            log.warning("%s", message, extra={"pod": full_name(pod)})
            self._leader.events.record(pod, "TimeSharing", message, warning=True)
