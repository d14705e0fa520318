"""Take back what was written for pods that were not bound. Kubernetes would leave it for ever."""

import logging
from collections.abc import Callable
from functools import partial

from closeknit.adapters.kubernetes.objects.kinds import CLAIM, VOLUME_CLAIM
from closeknit.adapters.kubernetes.volumes.claims import volume_named
from closeknit.binder.actuate.direct import guards
from closeknit.binder.context import LeaderContext
from closeknit.binder.writes import claims, volumes
from closeknit.binder.writes.conflicts import refusal_of, versions
from closeknit.binder.writes.pods import fence
from closeknit.kube.client.errors import ApiError, ignoring
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import has_ended, node_of, uid_of

log = logging.getLogger(__name__)


def collect_garbage(leader: LeaderContext) -> bool:
    """Whether all is gone. Only a commit of an earlier leader may be under way, so pods are fenced first."""
    cache, failed = leader.cache, set[str]()

    def attempt(write: Callable[[LeaderContext, Object], object], object: Object) -> None:
        """One object that cannot be written must not stop the scheduling of all others."""
        if error := refusal_of(write, leader, object):
            failed.add(uid_of(object))
            log.warning("cannot roll back", extra={"object": full_name(object), "error": str(error)})

    sent = cache.known(uid for one in leader.journal.attempts.values() if not one.whole for uid in one.uids)
    leader.each(partial(attempt, fence), [pod for pod in sent if not node_of(pod)])
    stale = [c for c in cache.all(CLAIM) if _is_stale(leader, c) and failed.isdisjoint(_unbound(leader, c))]
    is_guarded = True
    try:
        with guards.letting_go(leader, [claim for claim in stale if claims.is_ours(claim)]):
            leader.each(partial(attempt, _take_back), stale)
    except ApiError as error:
        is_guarded = False
        log.warning("cannot guard a device", extra={"error": str(error)})
    for claim in cache.all(VOLUME_CLAIM):
        gang = volumes.selected_for(claim)
        if gang and gang not in leader.journal.intents and not volume_named(claim):
            attempt(partial(volumes.select, node=None, gang=None), claim)
    return is_guarded and not failed


def has_strays(leader: LeaderContext) -> bool:
    """An earlier leader's finalizer can land late, on a claim that gave us no cause to write."""
    for claim in filter(claims.is_ours, leader.cache.all(CLAIM)):
        if not claims.allocation_of(claim) or (claims.is_pinned(claim) and _is_stale(leader, claim)):
            return True
    return guards.need_tending(leader)


def _unbound(leader: LeaderContext, claim: Object) -> set[str]:
    """Its consumers that wait for us, or all of a pinned claim whose pods have gone."""
    uids = {consumer["uid"] for consumer in claims.consumers(claim)}
    pods = list(leader.cache.known(uids))
    if claims.is_pinned(claim) and claims.is_ours(claim) and all(map(has_ended, pods)):
        return uids
    return {uid_of(pod) for pod in pods if not node_of(pod) and leader.settings.schedules(pod)}


def _is_stale(leader: LeaderContext, claim: Object) -> bool:
    return bool(_unbound(leader, claim)) or (claims.is_ours(claim) and not claims.consumers(claim))


def _take_back(leader: LeaderContext, claim: Object) -> None:
    for current in versions(leader, claim, "claim"):
        if current is None or not _is_stale(leader, current):
            return
        with ignoring(404, 409):
            claims.take_back(leader, current, _unbound(leader, current))
            log.info("took back a claim", extra={"claim": full_name(claim)})
            return
