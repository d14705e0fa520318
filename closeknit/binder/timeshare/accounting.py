"""Keep the books in step with the cluster: who is there, who holds GPUs, and how fast they train on them."""

import logging

from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.binder.context import LeaderContext
from closeknit.binder.timeshare.gpus import size_of
from closeknit.binder.timeshare.pod_leases import Reports, key_of
from closeknit.binder.timeshare.rates import RateEstimator, count_report, have_drifted
from closeknit.binder.timeshare.shared_gangs import SharedGang, SharedGangs, Warn
from closeknit.binder.timeshare.state import Tenant
from closeknit.kube.objects import condition, created_at, has_ended, node_of, uid_of
from closeknit.policies.jobs import ActiveJob
from closeknit.policies.rounds.mechanism import TimeSharing

log = logging.getLogger(__name__)

_REMEMBERED = 3600
"""Seconds for which the rates of a gang without pods are kept. A Job may wait ten minutes after a failure."""
_UNSTATED_LENGTH = 86_400


class Accounting:
    def __init__(
        self, tenants: dict[str, Tenant], sharing: TimeSharing, leader: LeaderContext, warn: Warn
    ) -> None:
        self._tenants, self._sharing, self._leader, self._warn = tenants, sharing, leader, warn

    def follow(self, shared: SharedGangs) -> None:
        tenants, jobs = self._tenants, self._sharing.history.jobs
        for name, sharer in shared.sharers.items():
            old = tenants.get(name)
            if old is None or sharer.owners.isdisjoint(old.owners):
                self._remove(name)
                tenants[name] = Tenant({}, min(map(created_at, sharer.pods)), pods=old.pods if old else {})
            self._observe(sharer, shared)
        for name, tenant in list(tenants.items()):
            self._forget_ended(tenant, shared)
            if name not in shared.sharers:
                self._observe_absent(name, shared.now)
        arrived = [name for name, one in shared.sharers.items() if name not in jobs and not one.gang.hold]
        estimator = RateEstimator(tenants.values() if arrived else ())
        for name in sorted(arrived, key=lambda name: (tenants[name].arrival, name)):
            self._sharing.admit(self._job(shared.sharers[name], shared, estimator))
            log.info("admitted", extra={"gang": name})

    def review(self, shared: SharedGangs, reports: Reports) -> None:
        """At the end of a round, tell the policy what each job has had, and what has been learnt of it."""
        for name in self._tenants:
            self._charge(name, shared.now)
        for sharer in shared.sharers.values():
            self._read_report(sharer, reports, shared.now)
        jobs, estimator = self._sharing.history.jobs, RateEstimator(self._tenants.values())
        for name, old in jobs.items():
            if (present := shared.sharers.get(name)) and not present.gang.hold:
                new = self._job(present, shared, estimator)
                asked = [(job.gpus, job.weight, job.deadline) for job in (old, new)]
                if have_drifted(old.rates, new.rates) or asked[0] != asked[1]:
                    self._sharing.reconsider()
                else:
                    new.rates = old.rates
                jobs[name] = new

    def _charge(self, name: str, now: float) -> None:
        tenant = self._tenants[name]
        if tenant.holds:
            seconds = max(0, now - tenant.charged)
            self._sharing.charge((name,), tenant.holds, seconds)
            tenant.received[tenant.holds] = tenant.received.get(tenant.holds, 0) + seconds
            tenant.charged = now

    def _read_report(self, sharer: SharedGang, reports: Reports, now: float) -> None:
        """The first sound report of a gang's pods stands for all."""
        tenant = self._tenants[sharer.gang.name]
        for pod in sharer.bound:
            if tenant.holds and uid_of(pod) in tenant.pods and key_of(pod) in reports:
                try:
                    return count_report(tenant, tenant.holds, uid_of(pod), reports[key_of(pod)], now)
                except ValueError as fault:
                    self._leader.metrics.ignored_reports.inc()
                    self._warn(pod, f"a report of {sharer.gang.name} is ignored: {fault}")
        return None

    def _observe(self, sharer: SharedGang, shared: SharedGangs) -> None:
        name, bound, now = sharer.gang.name, sharer.bound, shared.now
        tenant = self._tenants[name]
        tenant.owners |= {uid: bool(self._leader.cache.get(uid)) for uid in sorted(sharer.owners)}
        tenant.left_at = None
        new = [pod for pod in bound if uid_of(pod) not in tenant.pods]
        tenant.pods |= {uid_of(pod): created_at(pod) for pod in new}
        holds = next((model for model, _ in shared.gpus.held(sharer.gang).most_common(1)), None)
        if holds != tenant.holds:
            self._charge(name, now)
            # The last binder may have been killed between binding them and writing that down.
            stamps = (moment(condition(pod, "PodScheduled").get("lastTransitionTime")) for pod in new)
            bound_by = max(filter(None, stamps), default=now) + 1 if tenant.turn else now
            tenant.holds, tenant.charged = holds, min(now, max(bound_by, tenant.charged))
        if not sharer.gang.hold and not bound:
            tenant.awaited_until = 0

    def _forget_ended(self, tenant: Tenant, shared: SharedGangs) -> None:
        for uid in list(tenant.pods):
            pod = self._leader.cache.get(uid)
            if pod is None or has_ended(pod) or node_of(pod) not in shared.gpus.sites:
                del tenant.pods[uid]
                if pod and pod["status"].get("phase") == "Succeeded" and uid not in tenant.ending:
                    tenant.finishing = True
        tenant.ending = [uid for uid in tenant.ending if uid in tenant.pods]

    def _observe_absent(self, name: str, now: float) -> None:
        """It has finished, has failed, or is between two sets of pods."""
        tenant = self._tenants[name]
        self._charge(name, now)
        tenant.holds, tenant.left_at = None, tenant.left_at or now
        deleted = all(watched and not self._leader.cache.get(uid) for uid, watched in tenant.owners.items())
        if deleted or now >= tenant.awaited_until:
            self._remove(name)
            tenant.turn, tenant.awaited_until = None, 0
            if not tenant.pods and (deleted or now >= tenant.left_at + _REMEMBERED):
                del self._tenants[name]

    def _remove(self, name: str) -> None:
        if name in self._sharing.history.jobs:
            self._sharing.remove(name)
            log.info("left", extra={"gang": name, "received": self._tenants[name].received})

    def _job(self, sharer: SharedGang, shared: SharedGangs, estimator: RateEstimator) -> ActiveJob:
        gang, terms, policy = sharer.gang, sharer.terms, self._sharing.policy
        tenant = self._tenants[gang.name]
        tenant.fits = [] if policy.single_gpu and size_of(gang) > 1 else shared.gpus.fitting(gang)
        rates = estimator.rates(tenant, gang.throughput)
        day = _UNSTATED_LENGTH * max(rates.values(), default=1)
        if terms.steps is None and (policy.reads_steps or terms.deadline):
            self._warn(sharer.pods[0], f"{gang.name} has no closeknit.io/steps, and is taken to need a day")
        steps = terms.steps or tenant.steps_done + day  # so that a policy can tell what it has done
        left = max(1, steps - tenant.steps_done) if terms.steps else day
        deadline = None if terms.deadline is None else tenant.arrival + terms.deadline
        return ActiveJob(gang.name, rates, size_of(gang), steps, left, tenant.arrival, terms.weight, deadline)
