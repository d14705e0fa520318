"""Nominate a node for a gated pod, pin it there, or lift its gate with no pin."""

from closeknit.adapters.kubernetes.objects.steering import GATE, PIN, is_gated, pinned_to, pinning
from closeknit.binder.context import LeaderContext
from closeknit.binder.writes.conflicts import update, versions
from closeknit.binder.writes.pods import unscheduled
from closeknit.kube.client.errors import ApiError, ignoring
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.resources import PODS, Object, full_name
from closeknit.kube.client.writing import STRATEGIC, patch
from closeknit.kube.objects import is_leaving


def nominated_node(pod: Object) -> str | None:
    return pod.get("status", {}).get("nominatedNodeName") or None


def nominate(leader: LeaderContext, pod: Object, node: str) -> None:
    """kube-scheduler then keeps that room from pods of the same priority or below, and tries it first.

    The new condition tells its verdict on the pod from what we have written, and dates the gang's start.
    """
    said = unscheduled("SchedulingGated", f"closeknit has chosen {node} for it", timestamp())
    change = {"status": {"nominatedNodeName": node, "conditions": [said]}}
    for current in versions(leader, pod, "pod"):
        gated = _still_gated(pod, current)
        with ignoring(409):
            update(leader, gated, change, "status", unchanged=True, style=STRATEGIC)
            return


def withdraw(leader: LeaderContext, pod: Object) -> None:
    """The nomination of a pod that was not pinned after all."""
    for current in versions(leader, pod, "pod"):
        if current is None or not is_gated(current) or not nominated_node(current):
            return
        with ignoring(404, 409):
            update(leader, current, {"status": {"nominatedNodeName": None}}, "status", unchanged=True)
            return


def pin(leader: LeaderContext, pod: Object, node: str, is_firm: bool, dry_run: bool = False) -> None:
    """One write narrows the pod and lifts our gate. It names the pod's version, so a `fence` stops it."""
    for current in versions(leader, pod, "pod"):
        if current and pinned_to(current) == node:  # by a try whose answer was lost
            return
        gated = _still_gated(pod, current)
        with ignoring(409):
            change = pinning(gated, node, is_firm)
            answer = patch(leader.api, PODS, gated, change, unchanged=True, dry_run=dry_run)
            if not dry_run:
                leader.cache.wrote(answer)
            return


def let_go(leader: LeaderContext, pod: Object) -> None:
    """From now on it is kube-scheduler's alone. Others' gates stay."""
    change: Object = {"metadata": {"annotations": {PIN: None}}}
    if is_gated(pod):
        change = {"spec": {"schedulingGates": [{"name": GATE, "$patch": "delete"}]}}
    with ignoring(404):
        update(leader, pod, change, style=STRATEGIC)


def _still_gated(pod: Object, current: Object | None) -> Object:
    if current is None or is_leaving(current):
        raise ApiError(404, f"pod {full_name(pod)} was deleted")
    if not is_gated(current):
        raise ApiError(409, f"the gate of pod {full_name(pod)} was lifted by someone else")
    return current
