"""Let go of a device that another claim holds too, without kube-scheduler taking it for free.

kube-scheduler keeps a plain set of allocated devices, and removes a device when any claim loses it. So a
guard, a claim of ours that no pod uses, allocates the device anew, and keeps it while another claim does.
In between, the claims that wait for other schedulers are paused. All this reaches them in order.
"""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from closeknit.adapters.kubernetes.devices.dra.guards import GUARD, is_guard
from closeknit.adapters.kubernetes.objects.kinds import CLAIM
from closeknit.binder.actuate.direct.rivals import claims_of, rivals
from closeknit.binder.context import LeaderContext
from closeknit.binder.writes import claims
from closeknit.binder.writes.claims import Device, allocation_of, exclusive_devices
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import Object
from closeknit.kube.client.writing import create, patch
from closeknit.kube.kinds import resource_of
from closeknit.kube.objects import is_leaving, uid_of

log = logging.getLogger(__name__)


def contested(term: LeaderContext, own: list[Object]) -> dict[Device, Object]:
    """The devices of these claims that another claim holds too, each with our claim."""
    holders, uids = _holders(term) if own else {}, set(map(uid_of, own))
    return {one: claim for claim in own for one in exclusive_devices(claim) if holders.get(one, set()) - uids}


def need_tending(term: LeaderContext) -> bool:
    if any(map(claims.is_paused, term.cache.all(CLAIM))):
        return True
    guards = _guards(term)
    holders = _holders(term) if guards else {}
    return any(device not in holders or not allocation_of(guard) for device, guard in guards.items())


@contextmanager
def letting_go(term: LeaderContext, own: list[Object]) -> Iterator[None]:
    """Around the deallocation of these claims. It also finishes what an earlier leader began."""
    guards = _guards(term)
    holders = _holders(term) if guards else {}
    spent = [device for device, guard in guards.items() if allocation_of(guard) and device not in holders]
    try:
        if spent or contested(term, own):
            waiting = {uid_of(one): one for pod in rivals(term) for one in claims_of(term, pod) if one}
            term.each(lambda claim: claims.pause(term.api, term.cache, claim), waiting.values())
            term.each(lambda pair: _prepare(term, *pair), contested(term, own).items())
            holders = _holders(term)
            term.each(lambda one: _allocate(term, guards[one], None), [d for d in spent if d not in holders])
        yield
        _tend(term)
    finally:
        paused = filter(claims.is_paused, term.cache.all(CLAIM))
        term.each(lambda claim: claims.resume(term.api, term.cache, claim), paused)


def _tend(term: LeaderContext) -> None:
    guards = _guards(term)
    holders = _holders(term) if guards else {}

    def tend(device: Device) -> None:
        guard = guards[device]
        if device in holders:
            _allocate(term, guard, device)
            log.info("guarding a device", extra={"device": "/".join(device)})
        elif term.cache.has_echoed(uid_of(guard)):  # so nobody was given the device before we let go
            _mark(term, guard, None)

    term.each(tend, [device for device, guard in guards.items() if not allocation_of(guard)])


def _prepare(term: LeaderContext, device: Device, like: Object) -> None:
    """An empty guard, marked with its device. It stays when it has served, for the next time."""
    resource, namespace = resource_of(like), term.settings.namespace
    name = f"closeknit-guard-{hashlib.sha256('/'.join(device).encode()).hexdigest()[:16]}"
    asked = {"deviceClassName": "guard.closeknit.io"}
    request = {"name": "guard"} | (asked if resource.api_version.endswith("v1beta1") else {"exactly": asked})
    new = {"metadata": {"namespace": namespace, "name": name}, "spec": {"devices": {"requests": [request]}}}
    guard = get(term.api, resource, namespace, name) or create(term.api, resource, new)
    if term.cache.get(uid_of(guard)) is None:
        term.cache.observe(CLAIM, guard)
    guard = _mark(term, guard, "/".join(device))
    if allocation_of(guard):
        _allocate(term, guard, None)


def _mark(term: LeaderContext, guard: Object, device: str | None) -> Object:
    change = {"metadata": {"annotations": {GUARD: device}}}
    return term.cache.wrote(patch(term.api, resource_of(guard), guard, change))


def _allocate(term: LeaderContext, guard: Object, device: Device | None) -> None:
    status: Object = {"allocation": None}
    if device:
        result = {"request": "guard"} | dict(zip(("driver", "pool", "device"), device, strict=True))
        status["allocation"] = {"devices": {"results": [result]}}
    term.cache.wrote(patch(term.api, resource_of(guard), guard, {"status": status}, "status"))


def _guards(term: LeaderContext) -> dict[Device, Object]:
    guards = {}
    for claim in filter(lambda claim: _is_guard(term, claim), term.cache.all(CLAIM)):
        driver, _, rest = claim["metadata"]["annotations"][GUARD].partition("/")
        pool, _, name = rest.rpartition("/")
        guards[driver, pool, name] = claim
    return guards


def _is_guard(term: LeaderContext, claim: Object) -> bool:
    return is_guard(claim) and claim["metadata"]["namespace"] == term.settings.namespace


def _holders(term: LeaderContext) -> dict[Device, set[str]]:
    holders = defaultdict(set)
    for claim in term.cache.all(CLAIM):
        for device in () if _is_guard(term, claim) else exclusive_devices(claim):
            holders[device].add(uid_of(claim))
    return dict(holders)


def pin_contested(term: LeaderContext, pods: Iterable[str]) -> None:
    """Before these pods are released: the claim controller would let go of their devices unguarded."""
    used = (one for pod in filter(None, map(term.cache.get, pods)) for one in claims_of(term, pod))
    own = [claim for claim in used if claim and claims.is_ours(claim) and not is_leaving(claim)]
    for claim in {uid_of(claim): claim for claim in contested(term, own).values()}.values():
        try:
            claims.pin(term.api, term.cache, claim)
        except ApiError as error:
            log.warning("cannot pin a claim", extra={"error": str(error)})
