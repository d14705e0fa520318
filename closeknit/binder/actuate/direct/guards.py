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
from closeknit.binder.writes.conflicts import refusal_of, update
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import Object
from closeknit.kube.client.writing import create
from closeknit.kube.kinds import resource_of
from closeknit.kube.objects import is_leaving, uid_of

log = logging.getLogger(__name__)


def contested(leader: LeaderContext, own: list[Object]) -> dict[Device, Object]:
    """The devices of these claims that another claim holds too, each with our claim."""
    holders, uids = _holders(leader) if own else {}, set(map(uid_of, own))
    return {one: claim for claim in own for one in exclusive_devices(claim) if holders.get(one, set()) - uids}


def need_tending(leader: LeaderContext) -> bool:
    if any(map(claims.is_paused, leader.cache.all(CLAIM))):
        return True
    guards, holders = _guards(leader)
    return any(device not in holders or not allocation_of(guard) for device, guard in guards.items())


@contextmanager
def letting_go(leader: LeaderContext, own: list[Object]) -> Iterator[None]:
    """Around the deallocation of these claims. It also finishes what an earlier leader began."""
    guards, holders = _guards(leader)
    spent = [device for device, guard in guards.items() if allocation_of(guard) and device not in holders]
    try:
        if spent or contested(leader, own):
            waiting = {uid_of(one): one for pod in rivals(leader) for one in claims_of(leader, pod) if one}
            leader.each(lambda claim: claims.pause(leader, claim), waiting.values())
            leader.each(lambda pair: _prepare(leader, *pair), contested(leader, own).items())
            holders = _holders(leader)
            idle = [guards[device] for device in spent if device not in holders]
            leader.each(lambda guard: _allocate(leader, guard, None), idle)
        yield
        _tend(leader)
    finally:
        paused = filter(claims.is_paused, leader.cache.all(CLAIM))
        leader.each(lambda claim: claims.resume(leader, claim), paused)


def _tend(leader: LeaderContext) -> None:
    guards, holders = _guards(leader)

    def tend(device: Device) -> None:
        guard = guards[device]
        if device in holders:
            _allocate(leader, guard, device)
            log.info("guarding a device", extra={"device": "/".join(device)})
        elif leader.cache.has_echoed(uid_of(guard)):  # so nobody was given the device before we let go
            _mark(leader, guard, None)

    leader.each(tend, [device for device, guard in guards.items() if not allocation_of(guard)])


def _prepare(leader: LeaderContext, device: Device, like: Object) -> None:
    """An empty guard, marked with its device. It stays when it has served, for the next time."""
    resource, namespace = resource_of(like), leader.settings.namespace
    name = f"closeknit-guard-{hashlib.sha256('/'.join(device).encode()).hexdigest()[:16]}"
    asked = {"deviceClassName": "guard.closeknit.io"}
    request = {"name": "guard"} | (asked if resource.api_version.endswith("v1beta1") else {"exactly": asked})
    new = {"metadata": {"namespace": namespace, "name": name}, "spec": {"devices": {"requests": [request]}}}
    guard = get(leader.api, resource, namespace, name) or create(leader.api, resource, new)
    if leader.cache.get(uid_of(guard)) is None:
        leader.cache.observe(CLAIM, guard)
    guard = _mark(leader, guard, "/".join(device))
    if allocation_of(guard):
        _allocate(leader, guard, None)


def _mark(leader: LeaderContext, guard: Object, device: str | None) -> Object:
    return update(leader, guard, {"metadata": {"annotations": {GUARD: device}}})


def _allocate(leader: LeaderContext, guard: Object, device: Device | None) -> None:
    status: Object = {"allocation": None}
    if device:
        result = {"request": "guard"} | dict(zip(("driver", "pool", "device"), device, strict=True))
        status["allocation"] = {"devices": {"results": [result]}}
    update(leader, guard, {"status": status}, "status")


def _guards(leader: LeaderContext) -> tuple[dict[Device, Object], dict[Device, set[str]]]:
    """With the holders of all devices, if there is any guard."""
    guards = {}
    for claim in filter(lambda claim: _is_guard(leader, claim), leader.cache.all(CLAIM)):
        driver, _, rest = claim["metadata"]["annotations"][GUARD].partition("/")
        pool, _, name = rest.rpartition("/")
        guards[driver, pool, name] = claim
    return guards, _holders(leader) if guards else {}


def _is_guard(leader: LeaderContext, claim: Object) -> bool:
    return is_guard(claim) and claim["metadata"]["namespace"] == leader.settings.namespace


def _holders(leader: LeaderContext) -> dict[Device, set[str]]:
    holders = defaultdict(set)
    for claim in leader.cache.all(CLAIM):
        for device in () if _is_guard(leader, claim) else exclusive_devices(claim):
            holders[device].add(uid_of(claim))
    return dict(holders)


def pin_contested(leader: LeaderContext, pods: Iterable[str]) -> None:
    """Before these pods are released: the claim controller would let go of their devices unguarded."""
    used = (one for pod in leader.cache.known(pods) for one in claims_of(leader, pod))
    own = [claim for claim in used if claim and claims.is_ours(claim) and not is_leaving(claim)]
    for claim in {uid_of(claim): claim for claim in contested(leader, own).values()}.values():
        if error := refusal_of(claims.pin, leader, claim):
            log.warning("cannot pin a claim", extra={"error": str(error)})
