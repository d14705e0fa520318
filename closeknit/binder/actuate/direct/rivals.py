"""The pods for which another scheduler may have chosen devices, and not yet have written that down.

kube-scheduler hears of all claims through one watch, in order. So only a claim that was there before our
allocation can be given the same device. It never looks again between its choice and its write.
"""

import time
from collections.abc import Iterator

from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.kinds import CLAIM, DEVICE_CLASS, POD, VOLUME_CLAIM
from closeknit.adapters.kubernetes.volumes.claims import is_bound, selected_node
from closeknit.binder.context import LeaderContext
from closeknit.binder.writes.claims import FINALIZER, allocation_of
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import condition, has_ended, is_leaving, node_of, uid_of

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


def rivals(term: LeaderContext) -> list[Object]:
    classes = term.cache.all(DEVICE_CLASS)
    served = {_OF_A_CLASS + one["metadata"]["name"] for one in classes}
    served.update(one["spec"].get("extendedResourceName") for one in classes)
    return [
        pod
        for pod in term.cache.all(POD)
        if _waits(term, pod)
        and (
            not all(claim and allocation_of(claim) for claim in claims_of(term, pod))
            or any(
                served.intersection(one.get("resources", {}).get("limits", ()))
                for one in pod["spec"]["containers"]
            )
        )
    ]


def claims_of(term: LeaderContext, pod: Object) -> list[Object | None]:
    """None for one that we have not heard of."""
    made = {
        one["name"]: one.get("resourceClaimName") for one in pod["status"].get("resourceClaimStatuses", ())
    }
    names = (
        one.get("resourceClaimName") or made.get(one["name"]) for one in pod["spec"].get("resourceClaims", ())
    )
    return [term.cache.named(CLAIM, f"{pod['metadata']['namespace']}/{name}") for name in names]


def let_decide(term: LeaderContext) -> None:
    """Before we allocate: a race that is not run needs no repair."""
    deadline, pods = time.monotonic() + _QUIET, rivals(term)
    while time.monotonic() < deadline and any(
        _is_being_decided(term, pod) for pod in _still_waiting(term, pods)
    ):
        time.sleep(0.02)


def outwait(term: LeaderContext) -> bool:
    """After our allocations' echo, until those chosen without them have landed. False if one still may."""
    if not (pods := rivals(term)):
        time.sleep(_GLANCE)
        pods = rivals(term)
    term.undecided = {uid: since for uid, since in term.undecided.items() if term.cache.get(uid)}
    began = stirred = time.monotonic()
    while pods and (now := time.monotonic()) < began + _DECIDES_WITHIN:
        if len(left := _still_waiting(term, pods)) < len(pods):
            stirred = now
        pods = left
        if now > stirred + _QUIET and not any(_is_being_decided(term, pod) for pod in pods):
            break
        term.metrics.beat()
        time.sleep(0.02)
    return not any(_is_being_written(term, pod) for pod in pods)


def chosen_nodes(term: LeaderContext) -> set[str]:
    """Where a rival waits for a volume. Its devices are chosen, and are written only once that is bound."""
    selected = (claim for pod in rivals(term) for claim in _selected_volumes(term, pod))
    return {selected_node(claim) or "" for claim in selected if not is_bound(claim)}


def _selected_volumes(term: LeaderContext, pod: Object) -> Iterator[Object]:
    metadata = pod["metadata"]
    for volume in pod["spec"].get("volumes", ()):
        own = "ephemeral" in volume and f"{metadata['name']}-{volume['name']}"
        name = volume.get("persistentVolumeClaim", {}).get("claimName") or own
        claim = name and term.cache.named(VOLUME_CLAIM, f"{metadata['namespace']}/{name}")
        if claim and selected_node(claim):
            yield claim


def _waits(term: LeaderContext, pod: Object) -> bool:
    spec = pod["spec"]
    if node_of(pod) or spec.get("schedulerName") in (term.settings.translation.schedulers or ()):
        return False
    return not (spec.get("schedulingGates") or is_leaving(pod) or has_ended(pod))


def _still_waiting(term: LeaderContext, pods: list[Object]) -> list[Object]:
    """A pod's binding may be heard of before its allocation, so its claims decide."""
    now = filter(None, (term.cache.get(uid_of(pod)) for pod in pods))
    return [
        pod
        for pod in now
        if not all(one and allocation_of(one) for one in claims_of(term, pod))
        or ("resourceClaims" not in pod["spec"] and not node_of(pod))
    ]


def _is_being_decided(term: LeaderContext, pod: Object) -> bool:
    """Its scheduler has yet to try it, or has begun to write."""
    reason, created = condition(pod, "PodScheduled").get("reason"), pod["metadata"]["creationTimestamp"]
    if reason in ("SchedulingGated", "SchedulerError"):
        is_untried = _age(term, uid_of(pod)) < _DECIDES_WITHIN
    else:
        is_untried = not reason and time.time() < (moment(created) or 0) + _DECIDES_WITHIN
    bound = filter(is_bound, _selected_volumes(term, pod))
    is_about_to_write = any(_age(term, uid_of(claim)) < _NOTICES_WITHIN for claim in bound)
    return is_untried or is_about_to_write or _is_being_written(term, pod)


def _is_being_written(term: LeaderContext, pod: Object) -> bool:
    """The finalizer comes first. One that a failed attempt has left behind stays."""
    empty = (claim for claim in claims_of(term, pod) if claim and not allocation_of(claim))
    begun = (claim for claim in empty if FINALIZER in claim["metadata"].get("finalizers", ()))
    return any(_age(term, uid_of(claim)) < _WRITES_WITHIN for claim in begun)


def _age(term: LeaderContext, uid: str) -> float:
    return time.monotonic() - term.undecided.setdefault(uid, time.monotonic())
