"""Gangs start whole, and their pods fit their nodes.

A gang that gets a new pod has every role at its minimum afterwards. A role that gets a new pod has no partly
filled run of its first `slices` entry afterwards. A gang is placed or evicted once at most, and never both.
The pods of a gang that is moved or placed afresh are new pods to every rule.

A gang with a `hold` is never placed. It blocks nobody: it counts as one that plainly cannot fit, and a
reservation for it does not hold. The pods that it has keep their room. The solver may preempt it if it is
running, and does not release it if it is overdue.

The pods of `heldRoom` count as held pods do: on their nodes, toward their queues, and in the rules between
pods. No plan evicts them or adds to them. Their room is closed to every gang, also to one of the same name,
so give that gang a `hold`.
"""

from collections import Counter
from collections.abc import Container, Iterator, Sequence

from closeknit.check.context import Faults, Placed, PlanContext
from closeknit.models import Pod, Role
from closeknit.models.document import once_each
from closeknit.state.cluster.tree import Amounts, Site, asked
from closeknit.state.gangs.pods import pod_name
from closeknit.state.running import of_its


def whole(context: PlanContext) -> Faults:
    """A gang is touched once at most. A placed one has its minimum, in whole runs, on nodes that exist."""
    gangs, seen = context.standing.gangs, set()
    for entry in context.plan.evictions:
        name = entry.gang
        if name not in gangs:
            yield name, "the round has no such gang"
        elif not gangs[name].held:
            yield name, "it is evicted, and holds no pod"
        elif name in seen:
            yield name, "it is evicted twice"
        elif entry.action == "move":
            yield from _faults(context.placed[name], entry.pods, context.cluster.sites)
        seen.add(name)
    unplaced = {entry.gang for entry in context.plan.unplaced}
    seen.clear()
    for placement in context.plan.placements:
        name = placement.gang
        if name not in gangs:
            yield name, "the round has no such gang"
        elif name in context.evicted:
            yield name, "it is both placed and evicted"
        elif name in seen:
            yield name, "it is placed twice"
        else:
            seen.add(name)
            if name in unplaced:
                yield name, "it is placed, and also listed as unplaced"
            if not placement.pods and gangs[name].state == "running":
                yield name, "it is placed, and gets no pod"
            placed = context.placed[name]
            only, *others = placed.new.roles
            if others or not len(placement.pods) == len(only.pods) == only.role.replicas:
                yield from _faults(placed, placement.pods, context.cluster.sites)


def _faults(placed: Placed, listed: Sequence[Pod], nodes: Container[str]) -> Faults:
    name = placed.gang.name
    if sum([len(new.pods) for new in placed.new.roles]) < len(listed):
        yield from ((name, fault) for fault in _dropped(placed, listed, nodes))
    for new in placed.new.roles:
        role = new.role
        if len(new.pods) == role.replicas:
            continue
        # A pod on an unknown node has been reported, and is not missing as well.
        stated = {pod.index for pod in listed if pod.role == role.name and pod.index < role.replicas}
        indexes = stated | new.held.keys()
        if len(indexes) < role.minimum:
            first = next(index for index in range(role.replicas) if index not in indexes)
            count = f"{len(indexes)} of its {role.minimum} pods"
            yield name, f"{role.name} has {count}; the first missing is {role.name}-{first}"
        elif role.slices and new.pods:
            size = role.slices[0].size
            for run, filled in sorted(Counter(index // size for index in indexes).items()):
                if filled < size:
                    yield name, f"the slice from {role.name}-{run * size} has {filled} of its {size} pods"


def _dropped(placed: Placed, listed: Sequence[Pod], nodes: Container[str]) -> Iterator[str]:
    roles = {new.role.name: new for new in placed.new.roles}
    seen = set()
    for pod in listed:
        if pod.node not in nodes:
            yield f"{pod_name(pod)} is on {pod.node}, and the round has no such node"
        if pod.role not in roles:
            yield f"{pod_name(pod)} is of no role that the gang has ({', '.join(roles)})"
        elif pod.index >= (replicas := roles[pod.role].role.replicas):
            yield f"there is no {pod_name(pod)}: the indexes run from 0 to {replicas - 1}"
        elif pod.index in roles[pod.role].held:
            yield f"{pod_name(pod)} is already running"
        elif (pod.role, pod.index) in seen:
            yield f"{pod_name(pod)} is placed twice"
        seen.add((pod.role, pod.index))


def hold(context: PlanContext) -> Faults:
    """A gang on hold gets no new pod."""
    for placed in context.gangs:
        if placed.gang.hold:
            yield placed.gang.name, f"it is on hold: {placed.gang.hold}"


def _needs(role: Role) -> tuple[tuple[str, int], ...]:
    return asked(tuple(role.resources.items()))


def resources(context: PlanContext) -> Faults:
    """What a new pod asks for fits its node, beside the running pods and the other new ones."""
    used: dict[Site, Amounts] = {}
    needs_of = once_each(_needs)
    for placed in context.roles:
        needs = needs_of(placed.role)
        for pod, site in placed.pods.values() if needs else ():
            totals = used.get(site)
            if totals is None:
                held = context.held.get(site)
                totals = used[site] = dict(held.resources) if held else {}
            for resource, amount in needs:
                total = totals[resource] = totals.get(resource, 0) + amount
                capacity = site.capacity.get(resource, 0)
                if total > capacity:
                    load = of_its(total, capacity, resource)
                    yield placed.gang, f"{pod_name(pod)} brings {pod.node} to {load}"
