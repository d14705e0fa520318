"""Bind gangs whole: dry-run, record, allocate, check once more, bind."""

import logging
import time
from collections.abc import Iterator

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import CLAIM, POD, Kind
from closeknit.binder.actuate.direct.admission import judges_bindings
from closeknit.binder.actuate.direct.allocations import Allocations
from closeknit.binder.actuate.direct.gang_binding import ClaimBinding, GangBinding, binding_of
from closeknit.binder.actuate.direct.provisioning import Provisioning
from closeknit.binder.actuate.direct.rivals import RivalWait, chosen_nodes, rivals
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import BindAttempt, Intent
from closeknit.binder.observed.view import group_of
from closeknit.binder.plan.intents import aligned
from closeknit.binder.plan.recheck import violations
from closeknit.binder.writes.claims import allocate, allocation_of
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.pods import bind
from closeknit.kube.client.resources import Object
from closeknit.kube.client.retries import is_transient
from closeknit.kube.objects import is_leaving, is_placed, node_of, uid_of
from closeknit.models import hostlist

log = logging.getLogger(__name__)

_BATCH = 256
"""Pods, in whole gangs. It bounds how old the last check is when a binding is sent."""
_FEW = 16
"""So many pods are dry-run sooner than it is found out whether they need to be."""
_ECHO_WITHIN = 10.0


class BindingCycle:
    """Of intents that wait for nothing, and that hold in `cluster`."""

    def __init__(
        self, leader: LeaderContext, rivals: RivalWait, cluster: Translation, ready: list[Intent]
    ) -> None:
        self._leader, self._rivals, self._cluster = leader, rivals, cluster
        allocations = Allocations(leader.cache)
        self._gangs = [binding_of(intent, cluster, leader.cache, allocations) for intent in ready]
        self._provisioning = Provisioning(leader, cluster, self._gangs)
        self._awaiting: set[str] = set()
        """The gangs that wait for volumes. Until those are bound, a shared claim points to one node alone."""
        self._own = {uid_of(pod) for gang in self._gangs for pod, _ in gang.pods}
        self._own.update(*(gang.claims for gang in self._gangs))
        self._waited = {gang.name: gang.waited for gang in cluster.round.gangs if not gang.placement}

    def batches(self) -> Iterator[list[GangBinding]]:
        batch: list[GangBinding] = []
        pods = 0
        for gang in self._gangs:
            if batch and pods + len(gang.pods) > _BATCH:
                yield batch
                batch, pods = [], 0
            batch.append(gang)
            pods += len(gang.pods)
        if batch:
            yield batch

    def commit(self, batch: list[GangBinding]) -> None:
        """What was written for a gang that fails is left for the caller to take back."""
        leader, journal = self._leader, self._leader.journal
        earlier = {gang.name: journal.attempts.get(gang.name) for gang in batch}
        self._dry_run(_viable(batch))
        self._record(_viable(batch))
        self._provision([gang for gang in _viable(batch) if gang.volumes])
        going = [gang for gang in _viable(batch) if not gang.volumes]
        allocates = any(claim.allocation for gang in going for claim in gang.claims.values())
        if allocates and rivals(leader):
            self._rivals.let_decide()
            self._keep_off_chosen_nodes(going)
            self._check_again(going)
        self._hold_room(going)
        self._await_echoes(_viable(going))
        if allocates and _viable(going) and not self._rivals.outwait():
            why = "another scheduler is still writing an allocation, which may be of the same devices"
            for gang in (gang for gang in going if gang.claims):
                gang.fail(why)
        if allocates:
            self._keep_off_chosen_nodes(_viable(going))
        self._check_again(_viable(going))
        sent = _viable(going)
        self._bind([(gang, pod, node) for gang in sent for pod, node in gang.pods])
        for gang in batch:
            if gang not in sent:
                journal.attempts.pop(gang.name, None)
                journal.attempts |= {gang.name: attempt} if (attempt := earlier[gang.name]) else {}
            if gang.failure or not gang.volumes:
                journal.intents.pop(gang.name, None)
                self._report(gang, gang in sent)

    def _hold_room(self, gangs: list[GangBinding]) -> None:
        """By writes that can be taken back."""
        self._leader.each(self._allocate, [(gang, claim) for gang in gangs for claim in gang.claims.values()])

    def _start(self, gang: GangBinding, pod: Object, node: str, dry_run: bool) -> None:
        """The write that cannot."""
        bind(self._leader, pod, node, dry_run)

    def _record(self, gangs: list[GangBinding]) -> None:
        cache, journal, now = self._leader.cache, self._leader.journal, time.time()
        for gang in gangs:
            journal.intents[gang.name] = gang.intent
            if not gang.volumes:
                last = journal.attempts.get(gang.name)
                last = None if last and last.whole else last
                kept = [uid_of(pod) for pod in cache.known(last.uids if last else ()) if is_placed(pod)]
                uids = (*kept, *(uid_of(pod) for pod, _ in gang.pods))
                since = last.since if last and kept else now
                journal.attempts[gang.name] = BindAttempt(gang=gang.name, uids=uids, since=since)
        if journal.is_full():
            for gang in gangs:
                gang.fail("the binder's journal has no room for it")
        elif gangs:
            journal.save()

    def _dry_run(self, gangs: list[GangBinding]) -> None:
        """It costs the server as much as a binding. What it would tell of a pod, the watch tells too."""
        gangs = [gang for gang in gangs if len(gang.pods) > 1 or gang.volumes]  # a lone one is its own trial
        few = sum(len(gang.pods) for gang in gangs) <= _FEW
        each = few or judges_bindings(self._leader.api)
        refused = self._leader.backoff.refusals
        tried = ((gang, gang.pods if each or gang.name in refused else gang.pods[:1]) for gang in gangs)
        self._bind([(gang, pod, node) for gang, pods in tried for pod, node in pods], dry_run=True)

    def _bind(self, sends: list[tuple[GangBinding, Object, str]], dry_run: bool = False) -> None:
        """Once a real binding may have landed, the others are sent whatever happens."""

        def send(item: tuple[GangBinding, Object, str]) -> None:
            gang, pod, node = item
            if dry_run and gang.failure:
                return
            if error := refusal_of(self._start, gang, pod, node, dry_run):
                refused = not is_transient(error) and error.status not in (401, 404, 409)
                gang.failure, gang.refused_on = error, node if refused else None
            else:
                self._leader.metrics.bound.inc(not dry_run)

        self._leader.each(send, sends)

    def _provision(self, gangs: list[GangBinding]) -> None:
        """A gang is bound once it has its volumes, so that it is not split if one cannot be had."""
        if gangs:
            self._check_again(gangs)
        for gang in _viable(gangs):
            self._provisioning.begin(gang)
            self._awaiting.add(gang.name)

    def _keep_off_chosen_nodes(self, gangs: list[GangBinding]) -> None:
        chosen = chosen_nodes(self._leader)
        for gang in (gang for gang in gangs if gang.claims):
            if node := next((node for _, node in gang.pods if node in chosen), None):
                gang.fail(f"another scheduler has chosen devices on {node} for a pod that waits for a volume")
                gang.refused_on = node

    def _allocate(self, item: tuple[GangBinding, ClaimBinding]) -> None:
        gang, one = item
        if error := gang.failure or refusal_of(allocate, self._leader, one.claim, one.allocation, one.pods):
            gang.failure = error

    def _await_echoes(self, gangs: list[GangBinding]) -> None:
        """The watch tells in order. When it has told of our allocations, it has told of all earlier ones."""
        cache, deadline = self._leader.cache, time.monotonic() + _ECHO_WITHIN
        for gang in gangs:
            written = (*gang.claims, *gang.nominated)
            while not (self._leader.watches.are_current() and all(map(cache.has_echoed, written))):
                if time.monotonic() > deadline:
                    gang.fail("the API server's watches lag behind")
                    break
                time.sleep(0.01)

    def _check_again(self, gangs: list[GangBinding]) -> None:
        leader = self._leader
        if leader.view.catch_up(self._can_wait):
            cluster = leader.view.translate(time.time())
            going = (gang for gang in self._gangs if gang.name not in self._awaiting)
            ready = {gang.name: aligned(gang.intent, cluster) for gang in going}
            held = [aligned(one, cluster) for one in leader.journal.intents.values() if one.gang not in ready]
            broken = violations(leader.solver, cluster, ready.values(), held)
            for gang in self._gangs:
                if gang.name in broken:
                    gang.fail(f"the cluster has changed: {broken[gang.name]}")
        for gang in gangs:
            gang.check_still_there(self._leader.cache)

    def _can_wait(self, kind: Kind, object: Object) -> bool:
        """Our own writes, and whatever takes no room."""
        if (kind is not POD and kind is not CLAIM) or is_leaving(object):
            return False
        is_nominated = kind is POD and object["status"].get("nominatedNodeName")
        takes_room = is_nominated or (node_of(object) if kind is POD else allocation_of(object))
        return uid_of(object) in self._own or not takes_room

    def _report(self, gang: GangBinding, sent: bool) -> None:
        leader, name = self._leader, gang.name
        about = [*(uid_of(pod) for pod, _ in gang.pods[:1]), group_of(leader.cache, self._cluster, name)]
        if gang.failure is None:
            nodes = hostlist.compress(dict.fromkeys(node for _, node in gang.pods))
            leader.backoff.refusals.pop(name, None)
            leader.metrics.commits.labels("bound").inc()
            if name in self._waited:
                leader.metrics.wait.observe(self._waited[name])
            done = "Pinned" if gang.nominated else "Bound"
            leader.tell(
                about, "Scheduled", f"{done} {len(gang.pods)} of the pods of {name} to {nodes}", False
            )
            log.info(done.lower(), extra={"gang": name, "pods": len(gang.pods), "nodes": nodes})
        else:
            outcome = "broken off" if sent else "rolled back"
            message = f"its binding was {outcome}: {gang.failure.message}"
            leader.backoff.refuse(name, message, time.time(), gang.refused_on)
            leader.metrics.commits.labels(outcome.replace(" ", "_")).inc()
            leader.tell(about, "FailedBinding", f"{name}: {message}")
            log.warning(outcome, extra={"gang": name, "error": gang.failure.message})


def _viable(gangs: list[GangBinding]) -> list[GangBinding]:
    return [gang for gang in gangs if not gang.failure]
