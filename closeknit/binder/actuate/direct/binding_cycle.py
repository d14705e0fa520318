"""Bind gangs whole: dry-run, record, allocate, check once more, bind."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import CLAIM, POD, Kind
from closeknit.binder.actuate.direct import rivals
from closeknit.binder.actuate.direct.admission import judges_bindings
from closeknit.binder.actuate.direct.allocations import Allocations
from closeknit.binder.actuate.direct.gang_binding import ClaimBinding, GangBinding, binding_of
from closeknit.binder.actuate.direct.garbage_collect import sweep
from closeknit.binder.actuate.direct.provisioning import Provisioning
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import BindAttempt, Intent
from closeknit.binder.observed.view import ClusterView, group_of
from closeknit.binder.plan.intents import aligned
from closeknit.binder.plan.recheck import violations
from closeknit.binder.writes.claims import allocate, allocation_of
from closeknit.binder.writes.pods import bind
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object
from closeknit.kube.client.retries import is_transient
from closeknit.kube.objects import is_leaving, is_placed, node_of, uid_of
from closeknit.kube.watches import Watches
from closeknit.models import hostlist
from closeknit.solver.api import Solver

log = logging.getLogger(__name__)

_BATCH = 256
"""Pods, in whole gangs. It bounds how old the last check is when a binding is sent."""
_FEW = 16
"""So many pods are dry-run sooner than it is found out whether they need to be."""
_ECHO_WITHIN = 10.0


class BindingCycle:
    """Of intents that wait for nothing, and that hold in `found`."""

    def __init__(
        self,
        term: LeaderContext,
        watches: Watches,
        view: ClusterView,
        solver: Solver,
        found: Translation,
        ready: list[Intent],
    ) -> None:
        self._term, self._watches, self._view, self._solver, self._found = term, watches, view, solver, found
        allocations = Allocations(term.cache)
        self._works = [binding_of(intent, found, term.cache, allocations) for intent in ready]
        self._provisioning = Provisioning(term, found, self._works)
        self._awaiting: set[str] = set()
        """The gangs that wait for volumes. Until those are bound, a shared claim points to one node alone."""
        self._own = {uid_of(pod) for work in self._works for pod, _ in work.pods}
        self._own.update(*(work.claims for work in self._works))
        self._waited = {gang.name: gang.waited for gang in found.round.gangs if not gang.placement}

    def run(self, stopping: Callable[[], bool]) -> None:
        for batch in _batches(self._works):
            if stopping():
                return
            self._commit(batch)

    def _commit(self, batch: list[GangBinding]) -> None:
        term, journal = self._term, self._term.journal
        earlier = {work.gang: journal.attempts.get(work.gang) for work in batch}
        self._dry_run(_sound(batch))
        self._record(_sound(batch))
        self._provision([work for work in _sound(batch) if work.volumes])
        going = [work for work in _sound(batch) if not work.volumes]
        allocates = any(claim.allocation for work in going for claim in work.claims.values())
        if allocates and rivals.rivals(term):
            rivals.let_decide(term)
            self._keep_off_chosen_nodes(going)
            self._check_again(going)
        term.each(self._allocate, [(work, claim) for work in going for claim in work.claims.values()])
        self._await_echoes(_sound(going))
        if allocates and _sound(going) and not rivals.outwait(term):
            for work in (work for work in going if work.claims):
                work.fail(
                    "another scheduler is still writing an allocation, which may be of the same devices"
                )
        if allocates:
            self._keep_off_chosen_nodes(_sound(going))
        self._check_again(_sound(going))
        sent = _sound(going)
        self._bind([(work, pod, node) for work in sent for pod, node in work.pods])
        for work in batch:
            if work not in sent:
                journal.attempts.pop(work.gang, None)
                journal.attempts |= {work.gang: attempt} if (attempt := earlier[work.gang]) else {}
            if work.failure or not work.volumes:
                journal.intents.pop(work.gang, None)
                self._report(work, work in sent)
        if any(work.failure for work in batch):
            sweep(term)

    def _record(self, works: list[GangBinding]) -> None:
        cache, journal, now = self._term.cache, self._term.journal, time.time()
        for work in works:
            journal.intents[work.gang] = work.intent
            if not work.volumes:
                last = journal.attempts.get(work.gang)
                last = None if last and last.whole else last
                kept = [
                    uid for uid in (last.uids if last else ()) if (pod := cache.get(uid)) and is_placed(pod)
                ]
                uids = (*kept, *(uid_of(pod) for pod, _ in work.pods))
                since = last.since if last and kept else now
                journal.attempts[work.gang] = BindAttempt(gang=work.gang, uids=uids, since=since)
        if journal.is_full():
            for work in works:
                work.fail("the binder's journal has no room for it")
        elif works:
            journal.save()

    def _dry_run(self, works: list[GangBinding]) -> None:
        """It costs the server as much as a binding. What it would tell of a pod, the watch tells too."""
        works = [work for work in works if len(work.pods) > 1 or work.volumes]  # a lone one is its own trial
        few = sum(len(work.pods) for work in works) <= _FEW
        each = few or judges_bindings(self._term.api)
        sends = [
            (work, pod, node)
            for work in works
            for pod, node in (
                work.pods if each or work.gang in self._term.backoff.refusals else work.pods[:1]
            )
        ]
        self._bind(sends, dry_run=True)

    def _bind(self, sends: list[tuple[GangBinding, Object, str]], dry_run: bool = False) -> None:
        """Once a real binding may have landed, the others are sent whatever happens."""

        def send(item: tuple[GangBinding, Object, str]) -> None:
            work, pod, node = item
            try:
                if not (dry_run and work.failure):
                    bind(self._term.api, self._term.cache, pod, node, dry_run)
                    self._term.metrics.bound.inc(not dry_run)
            except ApiError as error:
                refused = not is_transient(error) and error.status not in (401, 404, 409)
                work.failure, work.refused_on = error, node if refused else None

        self._term.each(send, sends)

    def _provision(self, works: list[GangBinding]) -> None:
        """A gang is bound once it has its volumes, so that it is not split if one cannot be had."""
        if works:
            self._check_again(works)
        for work in _sound(works):
            self._provisioning.begin(work)
            self._awaiting.add(work.gang)

    def _keep_off_chosen_nodes(self, works: list[GangBinding]) -> None:
        chosen = rivals.chosen_nodes(self._term)
        for work in (work for work in works if work.claims):
            if node := next((node for _, node in work.pods if node in chosen), None):
                work.fail(f"another scheduler has chosen devices on {node} for a pod that waits for a volume")
                work.refused_on = node

    def _allocate(self, item: tuple[GangBinding, ClaimBinding]) -> None:
        work, one = item
        try:
            if not work.failure:
                allocate(self._term.api, self._term.cache, one.claim, one.allocation, one.pods)
        except ApiError as error:
            work.failure = error

    def _await_echoes(self, works: list[GangBinding]) -> None:
        """The watch tells in order. When it has told of our allocations, it has told of all earlier ones."""
        cache, deadline = self._term.cache, time.monotonic() + _ECHO_WITHIN
        for work in works:
            while not (self._watches.are_current() and all(map(cache.has_echoed, work.claims))):
                if time.monotonic() > deadline:
                    work.fail("the API server's watches lag behind")
                    break
                time.sleep(0.01)

    def _check_again(self, works: list[GangBinding]) -> None:
        if self._view.catch_up(self._can_wait):
            found = self._view.translate(time.time())
            going = (work for work in self._works if work.gang not in self._awaiting)
            ready = {work.gang: aligned(work.intent, found) for work in going}
            held = [
                aligned(one, found) for one in self._term.journal.intents.values() if one.gang not in ready
            ]
            broken = violations(self._solver, found, ready.values(), held)
            for work in self._works:
                if work.gang in broken:
                    work.fail(f"the cluster has changed: {broken[work.gang].message}")
        for work in works:
            work.check_still_there(self._term.cache)

    def _can_wait(self, kind: Kind, object: Object) -> bool:
        """Our own writes, and whatever takes no room."""
        if (kind is not POD and kind is not CLAIM) or is_leaving(object):
            return False
        is_nominated = kind is POD and object["status"].get("nominatedNodeName")
        takes_room = is_nominated or (node_of(object) if kind is POD else allocation_of(object))
        return uid_of(object) in self._own or not takes_room

    def _report(self, work: GangBinding, sent: bool) -> None:
        term, gang = self._term, work.gang
        about = [*(uid_of(pod) for pod, _ in work.pods[:1]), group_of(term.cache, self._found, gang)]
        if work.failure is None:
            nodes = hostlist.compress(dict.fromkeys(node for _, node in work.pods))
            term.backoff.forget(gang)
            term.metrics.commits.labels("bound").inc()
            if gang in self._waited:
                term.metrics.wait.observe(self._waited[gang])
            term.tell(about, "Scheduled", f"Bound {len(work.pods)} of the pods of {gang} to {nodes}", False)
            log.info("bound", extra={"gang": gang, "pods": len(work.pods), "nodes": nodes})
        else:
            outcome = "broken off" if sent else "rolled back"
            message = f"its binding was {outcome}: {work.failure.message}"
            term.backoff.refuse(gang, message, time.time(), work.refused_on)
            term.metrics.commits.labels(outcome.replace(" ", "_")).inc()
            term.tell(about, "FailedBinding", f"{gang}: {message}")
            log.warning(outcome, extra={"gang": gang, "error": work.failure.message})


def _sound(works: list[GangBinding]) -> list[GangBinding]:
    return [work for work in works if not work.failure]


def _batches(works: Sequence[GangBinding]) -> Iterator[list[GangBinding]]:
    batch: list[GangBinding] = []
    pods = 0
    for work in works:
        if batch and pods + len(work.pods) > _BATCH:
            yield batch
            batch, pods = [], 0
        batch.append(work)
        pods += len(work.pods)
    if batch:
        yield batch
