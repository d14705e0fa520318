"""The pods for which another scheduler may have chosen devices, and not yet have written that down.

kube-scheduler hears of all claims through one watch, in order. So only a claim that was there before our
allocation can be given the same device. It never looks again between its choice and its write.
"""

import time
from collections.abc import Iterator

from closeknit.adapters.kubernetes.objects.kinds import CLAIM, DEVICE_CLASS, POD, VOLUME_CLAIM
from closeknit.adapters.kubernetes.volumes.claims import is_bound, selected_node
from closeknit.binder.context import LeaderContext
from closeknit.binder.writes.claims import FINALIZER, allocation_of
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import bound_to, condition, created_at, has_ended, is_leaving, node_of, uid_of

_DECIDES_WITHIN = 10.0
_WRITES_WITHIN = 60.0
"""Seconds after which the API server gives up on a request."""
_QUIET = 1.0
"""Seconds for a pod that was found unschedulable: it is tried again without a sign."""
_NOTICES_WITHIN = 3.0
"""Seconds. It looks once a second whether a pod's volumes are bound."""
_GLANCE = 0.1
"""Seconds by which the watch on pods may trail the one on claims."""
_OF_A_CLASS = "deviceclass.resource.kubernetes.io/"


def rivals(leader: LeaderContext) -> list[Object]:
    classes = leader.cache.all(DEVICE_CLASS)
    served = {_OF_A_CLASS + one["metadata"]["name"] for one in classes}
    served.update(one["spec"].get("extendedResourceName") for one in classes)

    def needs_devices(pod: Object) -> bool:
        limits = (one.get("resources", {}).get("limits", ()) for one in pod["spec"]["containers"])
        return _lacks_allocation(leader, pod) or any(map(served.intersection, limits))

    return [pod for pod in leader.cache.all(POD) if _waits(leader, pod) and needs_devices(pod)]


def claims_of(leader: LeaderContext, pod: Object) -> list[Object | None]:
    """None for one that we have not heard of."""
    wanted, statuses = pod["spec"].get("resourceClaims", ()), pod["status"].get("resourceClaimStatuses", ())
    made = {one["name"]: one.get("resourceClaimName") for one in statuses}
    names = (one.get("resourceClaimName") or made.get(one["name"]) for one in wanted)
    return [leader.cache.named(CLAIM, f"{pod['metadata']['namespace']}/{name}") for name in names]


def _lacks_allocation(leader: LeaderContext, pod: Object) -> bool:
    return not all(claim and allocation_of(claim) for claim in claims_of(leader, pod))


def chosen_nodes(leader: LeaderContext) -> set[str]:
    """Where a rival waits for a volume. Its devices are chosen, and are written only once that is bound."""
    selected = (claim for pod in rivals(leader) for claim in _selected_volumes(leader, pod))
    return {selected_node(claim) or "" for claim in selected if not is_bound(claim)}


def _selected_volumes(leader: LeaderContext, pod: Object) -> Iterator[Object]:
    metadata = pod["metadata"]
    for volume in pod["spec"].get("volumes", ()):
        own = "ephemeral" in volume and f"{metadata['name']}-{volume['name']}"
        name = volume.get("persistentVolumeClaim", {}).get("claimName") or own
        claim = name and leader.cache.named(VOLUME_CLAIM, f"{metadata['namespace']}/{name}")
        if claim and selected_node(claim):
            yield claim


def _waits(leader: LeaderContext, pod: Object) -> bool:
    """A pod that we have pinned is kube-scheduler's again, should its claims lose their devices."""
    is_theirs = not bound_to(pod) and (node_of(pod) or not leader.settings.schedules(pod))
    return bool(is_theirs) and not (pod["spec"].get("schedulingGates") or is_leaving(pod) or has_ended(pod))


def _still_waiting(leader: LeaderContext, pods: list[Object]) -> list[Object]:
    """A pod's binding may be heard of before its allocation, so its claims decide."""
    return [
        pod
        for pod in leader.cache.known(map(uid_of, pods))
        if _lacks_allocation(leader, pod) or ("resourceClaims" not in pod["spec"] and not node_of(pod))
    ]


class RivalWait:
    """Waits for the rivals' schedulers, around our own allocations."""

    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._undecided: dict[str, float] = {}
        """By uid, since when another scheduler has seemed to be deciding on a pod or a claim."""

    def let_decide(self) -> None:
        """Before we allocate: a race that is not run needs no repair."""
        leader = self._leader
        deadline, pods = time.monotonic() + _QUIET, rivals(leader)
        while time.monotonic() < deadline and any(map(self._is_being_decided, _still_waiting(leader, pods))):
            time.sleep(0.02)

    def outwait(self) -> bool:
        """After our allocations' echo, until those chosen without them have landed. False if one may yet."""
        leader = self._leader
        if not (pods := rivals(leader)):
            time.sleep(_GLANCE)
            pods = rivals(leader)
        self._undecided = {uid: since for uid, since in self._undecided.items() if leader.cache.get(uid)}
        began = stirred = time.monotonic()
        while pods and (now := time.monotonic()) < began + _DECIDES_WITHIN:
            if len(left := _still_waiting(leader, pods)) < len(pods):
                stirred = now
            pods = left
            if now > stirred + _QUIET and not any(map(self._is_being_decided, pods)):
                break
            leader.metrics.beat()
            time.sleep(0.02)
        return not any(map(self._is_being_written, pods))

    def _is_being_decided(self, pod: Object) -> bool:
        """Its scheduler has yet to try it, or has begun to write."""
        reason = condition(pod, "PodScheduled").get("reason")
        if reason in ("SchedulingGated", "SchedulerError"):
            is_untried = self._age(pod) < _DECIDES_WITHIN
        else:
            is_untried = not reason and time.time() < created_at(pod) + _DECIDES_WITHIN
        bound = filter(is_bound, _selected_volumes(self._leader, pod))
        is_about_to_write = any(self._age(claim) < _NOTICES_WITHIN for claim in bound)
        return is_untried or is_about_to_write or self._is_being_written(pod)

    def _is_being_written(self, pod: Object) -> bool:
        """The finalizer comes first. One that a failed attempt has left behind stays."""
        empty = (claim for claim in claims_of(self._leader, pod) if claim and not allocation_of(claim))
        begun = (claim for claim in empty if FINALIZER in claim["metadata"].get("finalizers", ()))
        return any(self._age(claim) < _WRITES_WITHIN for claim in begun)

    def _age(self, object: Object) -> float:
        return time.monotonic() - self._undecided.setdefault(uid_of(object), time.monotonic())
