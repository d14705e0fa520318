"""What there is to say about each of our gangs."""

from collections.abc import Iterator

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import VOLCANO_GROUP
from closeknit.binder.context import LeaderContext
from closeknit.binder.observed.discretion import for_namespace, namespace_of
from closeknit.binder.observed.view import group_of, is_ours, pods_of
from closeknit.binder.status.growth import lacks_nodes
from closeknit.binder.status.pod_groups import GroupStatus, schedulers_in
from closeknit.binder.status.writer import GangStatus
from closeknit.kube.client.resources import full_name
from closeknit.kube.objects import controller_of, uid_of
from closeknit.models import Gang, Plan, Round, Unplaced
from closeknit.state.gangs.minimum import has_minimum


def statuses_of(
    leader: LeaderContext, cluster: Translation, round: Round, plan: Plan
) -> dict[str, GangStatus]:
    nodes = round.nodes_up()
    unplaced = {one.gang: one for one in plan.unplaced}
    by_gang = {}
    for gang in round.gangs:
        if not is_ours(cluster, gang.name):
            continue
        pods, group = pods_of(cluster, gang.name), group_of(leader.cache, cluster, gang.name)
        waiting = tuple(pod.uid for pod in pods if not pod.node)
        if waiting or group:
            whole = has_minimum(gang, nodes)
            statuses = [(leader.cache.get(pod.uid) or {}).get("status", {}) for pod in pods if pod.node]
            running = sum(status.get("phase") == "Running" for status in statuses)
            why = _why(leader, gang, unplaced.get(gang.name), whole) if waiting or not whole else None
            said = f"{gang.name} waits: {why.message}" if why else ""
            state = GroupStatus(whole, for_namespace(leader.cache, namespace_of(gang.name), said), running)
            reason, pending = (why.reason, waiting) if why else ("", ())
            grows = bool(why) and lacks_nodes(gang, cluster.gangs[gang.name], reason, leader.solver)
            by_gang[gang.name] = GangStatus(state, reason, pending, group, grows)
    known = {status.group for status in by_gang.values()}
    unopened = {name: uid for name, uid in _unopened(leader) if uid not in known}
    return by_gang | {name: GangStatus(GroupStatus(False), group=uid) for name, uid in unopened.items()}


def _why(leader: LeaderContext, gang: Gang, unplaced: Unplaced | None, whole: bool) -> Unplaced | None:
    if gang.hold:  # holds that begin alike count as one reason, so that they are reworded slowly
        return Unplaced(gang=gang.name, reason=f"hold: {gang.hold[:24]}", message=gang.hold)
    if unplaced is None:
        extras = "it runs with its minimum, and there is no room for more"
        return Unplaced(gang=gang.name, reason="extras", message=extras) if whole else None
    if refusal := leader.backoff.refusals.get(gang.name):
        return unplaced.replace(message=f"{unplaced.message}; earlier, {refusal.message}")
    return unplaced


def _unopened(leader: LeaderContext) -> Iterator[tuple[str, str]]:
    """Volcano's PodGroups that get no pods until their scheduler lets them in."""
    ours = leader.settings.translation.schedulers or frozenset()
    for group in leader.cache.all(VOLCANO_GROUP):
        if (group.get("status") or {}).get("phase", "Pending") == "Pending":
            owner = leader.cache.get(controller_of(group) or "") or {}
            if not ours.isdisjoint(set(schedulers_in(owner.get("spec"))) or {"volcano"}):
                yield f"PodGroup {full_name(group)}", uid_of(group)
