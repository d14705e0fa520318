"""A kind that a cluster has and that cannot be read may hold any rule. The gangs that it bears on wait."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from closeknit.adapters.kubernetes.drafts.entry import GangEntry
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.gangs.groups import GroupState
from closeknit.adapters.kubernetes.nodes.network.levels import SOURCES
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.edits import altered, on_hold
from closeknit.adapters.kubernetes.objects.kinds import KINDS, Kind

Unread = Mapping[Kind, str]
"""Each with the cause."""

_FIXED = {"preemptible": False, "movable": False}
_OF_QUEUES = (
    *(kinds.VOLCANO_QUEUE, kinds.KAI_QUEUE),
    *(kinds.CLUSTER_QUEUE, kinds.LOCAL_QUEUE, kinds.COHORT, kinds.FLAVOR),
)
_OF_DEVICES = (kinds.DEVICE_CLASS, kinds.TAINT_RULE, kinds.CONFIG_MAP)
_OF_VOLUMES = (kinds.VOLUME, kinds.VOLUME_CLAIM, *(one for one in KINDS if one.group == "storage.k8s.io"))


def entries_despite(unread: Unread, groups: list[GroupState]) -> Iterator[GangEntry]:
    for group in groups:
        for entry in group.entries:
            if not entry.origin.ours or not group.tracker:
                yield entry
            elif kind := next((one for one in _bearing(entry, group.tracker) if one in unread), None):
                hold = f"it depends on objects of the kind {kind!r}, which cannot be read: {unread[kind]}"
                gang = on_hold(altered(entry.gang, _FIXED), hold)
                yield replace(
                    entry, gang=gang, origin=entry.origin._replace(in_doubt=True, obstacle="unseen")
                )
            else:
                yield replace(entry, gang=altered(entry.gang, _FIXED)) if kinds.BUDGET in unread else entry


def _bearing(entry: GangEntry, tracker: DependencyTracker) -> Iterator[Kind]:
    """Those that it looked an object up in, and those that are read as a whole."""
    yield from tracker.kinds()
    pods = entry.origin.pods.values()
    if entry.gang.queue:
        yield from _OF_QUEUES
    if any(pod.claims for pod in pods):
        yield from _OF_DEVICES
    if any(pod.volumes for pod in pods):
        yield from _OF_VOLUMES
    if len(pods) > 1 or any(isinstance(need, tuple) and need[0] == "level" for need in tracker.needs):
        yield from SOURCES
    if any("schedulingGroup" in pod.spec for pod in entry.pods):
        yield from (kinds.NATIVE_GROUP, kinds.COMPOSITE_GROUP)
    if any("namespaceSelector" in str(pod.spec.get("affinity")) for pod in entry.pods):
        yield kinds.NAMESPACE
