"""A group of pods as gangs: one of the pods that we place, and one for each that only takes up room."""

from closeknit.adapters.kubernetes import queues
from closeknit.adapters.kubernetes.drafts import preemptible
from closeknit.adapters.kubernetes.drafts.draft import Draft, Pods
from closeknit.adapters.kubernetes.drafts.entry import GangEntry, gang_from, placeholder
from closeknit.adapters.kubernetes.drafts.minimums import Minimums
from closeknit.adapters.kubernetes.drafts.priorities import priority_of
from closeknit.adapters.kubernetes.drafts.roles import RoleDraft, TooManyRolesError, parts_of
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.gangs import patience, readiness, time_limits
from closeknit.adapters.kubernetes.gangs.pod_needs import needs_of
from closeknit.adapters.kubernetes.gangs.unmanaged_pods import provide_for_nominee, unmanaged_entry
from closeknit.adapters.kubernetes.objects.edits import MAX_HOLD
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of, field_of, reporting
from closeknit.adapters.kubernetes.objects.origins import GangOrigin
from closeknit.adapters.kubernetes.objects.pods import ENDED, PodInfo, scheduler_of
from closeknit.adapters.kubernetes.pods import affinities
from closeknit.adapters.kubernetes.pods.needs import PodNeeds, origin_of
from closeknit.adapters.kubernetes.workloads import dialects
from closeknit.adapters.kubernetes.workloads.dialects import kueue
from closeknit.adapters.kubernetes.workloads.suspension import hold_if_suspended
from closeknit.models.limits import MAX_ROLES

NODE_BOUND = ("DaemonSet", "Node")


def entries_of(
    tracker: DependencyTracker, name: str, joined_by: object, members: list[PodInfo]
) -> list[GangEntry]:
    schedulers, has_node = tracker.cluster.settings.schedulers, tracker.cluster.has_node
    ours, done, unmanaged = [], [], []
    for pod in members:
        if pod.phase in ENDED:
            done += [pod] * (pod.phase == "Succeeded")
            continue
        is_ours = schedulers is None or scheduler_of(pod.spec) in schedulers
        if is_ours and pod.owner.get("kind") not in NODE_BOUND and not pod.terminating:
            ours.append(pod)
            continue
        done += [pod] * (not pod.terminating)
        unmanaged += [pod] * bool(pod.node)
        if not pod.node:
            provide_for_nominee(tracker, pod)
    found, unread = [], []
    if ours:
        try:
            found = _in_pieces(tracker, name, joined_by, ours, done)
            if len(ours) < len(members):
                _note_absent(found, members)
        except FAULTS as fault:
            found = _malformed(tracker, name, ours, fault)
            unmanaged += (unread := [pod for pod in ours if pod.node])
    for pod in unmanaged:
        if tracker.ask(has_node, pod.node):
            subject = f"the room that Pod {pod.namespace}/{pod.name} takes is not counted"
            with reporting(tracker.warn, subject):
                found.append(unmanaged_entry(tracker, pod))
                found[-1].is_doubtful = bool(unread)
    return found


def _note_absent(entries: list[GangEntry], members: list[PodInfo]) -> None:
    absent = [pod for pod in members if pod.terminating or pod.phase in ENDED]
    finished = tuple(origin_of(pod).uid for pod in absent if pod.phase == "Succeeded")
    interrupted = tuple(origin_of(pod).uid for pod in absent if pod.node and pod.phase != "Succeeded")
    for entry in entries:
        entry.origin = entry.origin._replace(finished=finished, interrupted=interrupted)


def _malformed(tracker: DependencyTracker, name: str, pods: Pods, fault: Exception) -> list[GangEntry]:
    """Its bound pods go on as unmanaged ones."""
    waiting, cause = [pod for pod in pods if not pod.node], cause_of(fault)
    if not waiting:
        tracker.warn(f"{name} only takes up room: {cause}")
        return []
    origins = {("main", at): origin_of(pod) for at, pod in enumerate(waiting)}
    origin = GangOrigin(origins, ours=True, fault=(cause, field_of(fault)), obstacle="unsupported")
    gang = placeholder(name, len(waiting), f"it cannot be read: {cause}")
    return [GangEntry(gang, origin, [], is_doubtful=True)]


def _in_pieces(
    tracker: DependencyTracker, name: str, joined_by: object, pods: list[PodInfo], done: list[PodInfo]
) -> list[GangEntry]:
    """One piece, unless Kueue has given too many pods a node selector each. It has found room for all."""
    try:
        return _ours(tracker, name, joined_by, pods, done)
    except TooManyRolesError:
        if not all(kueue.has_released(pod) for pod in pods):
            raise
    pods, size, found = sorted(pods, key=lambda pod: pod.name), MAX_ROLES // 2, []
    for start in range(0, len(pods), size):
        others = [*done, *pods[:start], *pods[start + size :]]
        found += _ours(tracker, f"{name}~{start // size + 1}", joined_by, pods[start : start + size], others)
    return found


def _ours(
    tracker: DependencyTracker, name: str, joined_by: object, pods: list[PodInfo], done: list[PodInfo]
) -> list[GangEntry]:
    orphaned = [pod for pod in pods if pod.node and not tracker.ask(tracker.cluster.has_node, pod.node)]
    if orphaned and not tracker.source.is_complete:  # the files may hold only some of the nodes
        tracker.warn("pods on nodes that the files do not hold are left out")
        absent = set(orphaned)
        pods, done, orphaned = [pod for pod in pods if pod not in absent], done + orphaned, []
        if not pods:
            return []
    for pod in pods:
        if pod.fault:
            raise ValueError(f"pod {pod.name}: {pod.fault}")
    dialects.assign_roles(pods + done)
    draft = Draft(tracker, name, dialects.in_order(pods, []), done)
    draft.joined_by = joined_by
    dialects.describe(draft)
    preemptible.by_class(draft)
    path = queues.describe(draft)
    patience.describe(draft)
    time_limits.describe(draft)
    affinities.describe(draft)
    if not all(pod.owner for pod in pods) and tracker.source.has_binder:  # nothing would make its pods again
        draft.fields.pop("movable", None)
    if tracker.cluster.settings.all_movable:
        draft.fields["movable"] = True
    all_bound = all(pod.node for pod in pods)
    is_open = bool(orphaned or draft.fields.get("movable") or draft.terms or not all_bound)
    needs = needs_of(draft, is_open, set(orphaned))
    readiness.hold_for_unknowns(draft)
    hold_if_suspended(draft)
    readiness.hold_for_stages(draft)
    minimums = Minimums(draft)
    readiness.leave_out_the_unready(draft, needs, minimums)
    sides = tracker.ask(tracker.cluster.sides, tuple(pods)) if len(pods) > 1 else ()
    side_of = dict(zip(pods, sides, strict=False))
    likeness = {pod: (one.likeness(), side_of.get(pod)) for pod, one in needs.items()}
    parts = parts_of(draft, likeness)
    minimums.share_out(parts)
    if path:
        queues.charge(draft, path, parts, needs)
    return [_entry(draft, parts, needs, orphaned)]


def _entry(draft: Draft, parts: list[RoleDraft], needs: dict[PodInfo, PodNeeds], orphaned: Pods) -> GangEntry:
    roles, placement, origins = [], [], {}
    for part in parts:
        replicas = len(part.pods) + part.missing
        own = {"name": part.name, "replicas": replicas, "topology": part.topology, "slices": part.slices}
        own["minReplicas"] = part.minimum if part.minimum < replicas else None
        roles.append(needs[part.pods[0]].role(part.labels) | own)
        for index, pod in enumerate(part.pods):
            origins[part.name, index] = needs[pod].origin()
            if pod.node:
                placement.append(needs[pod].placed(part.name, index))
    pods, tracker = draft.pods, draft.tracker
    priority, preempts = priority_of(draft)
    fields = draft.fields | {"priority": priority, "preempts": preempts, "topology": draft.topology}
    fields |= {"roles": roles, "hold": draft.hold and draft.hold[:MAX_HOLD]}
    labels = pods[0].labels
    if len(pods) > 1:
        labels = {key: own for key, own in labels.items() if all(pod.labels.get(key) == own for pod in pods)}
    gang = gang_from(fields, draft.name, tuple(placement), labels)
    if draft.time_limit and (gang.duration is None or draft.time_limit < gang.duration):
        gang = gang.replace(duration=float(draft.time_limit))
    there = len(pods) + len(draft.done) + draft.deleted.total()
    expected = sum(draft.sizes.values()) or there + 1
    arriving = draft.is_loose and pods[0].rank is not None and there < expected
    origin = GangOrigin(origins, draft.group, True, draft.terms, arriving=arriving)
    entry = GangEntry(gang, origin._replace(obstacle=draft.obstacle, admitted=draft.is_admitted), pods)
    entry.charges, entry.is_in_line = tuple(draft.charges), draft.is_in_line
    entry.claims = tuple([claim.name for pod in pods for claim in needs[pod].devices.held])
    shared = (claim for pod in pods for claim in needs[pod].devices.answering if not pod.node)
    entry.shared_claims = tuple([claim.name for claim in shared if not claim.is_own])
    if orphaned or len(placement) < sum(part.minimum for part in parts):
        times = [pod.created for pod in pods if not pod.node]
        times += [tracker.ask(tracker.cluster.gone_since, pod.node) for pod in orphaned]
        entry.since, entry.preemption_delay = min(filter(None, times), default=None), draft.preemption_delay
    if placement and (
        gang.preemptible or gang.movable or gang.duration or time_limits.is_aged(gang, tracker)
    ):
        entry.started, entry.checkpointed = time_limits.bound_at(pods), draft.checkpointed
    return entry
