"""Take back what was written for pods that were not bound. Kubernetes would leave it for ever."""

import logging
from collections.abc import Callable
from functools import partial

from closeknit.adapters.kubernetes.objects.kinds import CLAIM, VOLUME_CLAIM
from closeknit.adapters.kubernetes.volumes.claims import volume_named
from closeknit.binder.actuate.direct import guards
from closeknit.binder.context import LeaderContext
from closeknit.binder.writes import TRIES, claims, volumes
from closeknit.binder.writes.pods import fence
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import has_ended, node_of, uid_of

log = logging.getLogger(__name__)


def sweep(term: LeaderContext) -> None:
    """No commit of this term may be under way. One of an earlier term may, so pods are fenced first."""
    api, cache = term.api, term.cache
    term.is_swept = True

    def done(write: Callable[[Object], object], object: Object) -> bool:
        """One object that cannot be written must not stop the scheduling of all others."""
        try:
            write(object)
        except ApiError as error:
            term.is_swept = False
            log.warning("cannot roll back", extra={"object": full_name(object), "error": str(error)})
            return False
        return True

    sent = (cache.get(uid) for one in term.journal.attempts.values() if not one.whole for uid in one.uids)
    pods = [pod for pod in sent if pod and not node_of(pod)]
    fenced = term.each(partial(done, partial(fence, api, cache)), pods)
    loose = {uid_of(pod) for pod, is_fenced in zip(pods, fenced, strict=True) if not is_fenced}
    stale = [c for c in cache.all(CLAIM) if _is_stale(term, c) and loose.isdisjoint(_unbound(term, c))]
    try:
        with guards.letting_go(term, [claim for claim in stale if claims.is_ours(claim)]):
            term.each(partial(done, partial(_take_back, term)), stale)
    except ApiError as error:
        term.is_swept = False
        log.warning("cannot guard a device", extra={"error": str(error)})
    for claim in cache.all(VOLUME_CLAIM):
        gang = volumes.selected_for(claim)
        if gang and gang not in term.journal.intents and not volume_named(claim):
            done(lambda claim: volumes.select(api, cache, claim, None, None), claim)


def has_strays(term: LeaderContext) -> bool:
    """An earlier leader's finalizer can land after our sweep, on a claim that gave us no cause to write."""
    own = filter(claims.is_ours, term.cache.all(CLAIM))
    strays = (
        not claims.allocation_of(one) or (claims.is_pinned(one) and _is_stale(term, one)) for one in own
    )
    return any(strays) or guards.need_tending(term)


def _unbound(term: LeaderContext, claim: Object) -> set[str]:
    """Its consumers that wait for us, or all of a pinned claim whose pods have gone."""
    ours = term.settings.translation.schedulers or ()
    uids = {consumer["uid"] for consumer in claims.consumers(claim)}
    pods = list(filter(None, map(term.cache.get, uids)))
    if claims.is_pinned(claim) and claims.is_ours(claim) and all(map(has_ended, pods)):
        return uids
    return {uid_of(pod) for pod in pods if not node_of(pod) and pod["spec"].get("schedulerName") in ours}


def _is_stale(term: LeaderContext, claim: Object) -> bool:
    return bool(_unbound(term, claim)) or (claims.is_ours(claim) and not claims.consumers(claim))


def _take_back(term: LeaderContext, claim: Object) -> None:
    current: Object | None = claim
    for left in reversed(range(TRIES)):
        if current is None or not _is_stale(term, current):
            return
        try:
            claims.take_back(term.api, term.cache, current, _unbound(term, current))
        except ApiError as error:
            if error.status not in (404, 409) or not left:
                raise
            current = term.cache.fetch(claim)
        else:
            log.info("took back a claim", extra={"claim": full_name(claim)})
            return
