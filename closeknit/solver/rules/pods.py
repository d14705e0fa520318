"""Gangs start whole, and their pods fit their nodes."""

from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _refuse_size(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    counts = [0] * len(spec.pod_sets)
    for pod_set, node, _ in pods:
        counts[pod_set] += 1
        if not spec.pod_sets[pod_set].pod_type.eligible[node]:
            return "a pod is on a node that it may not use"
    for own, count in zip(spec.pod_sets, counts, strict=True):
        grows = own.pinned and any(counts[at] for at, one in enumerate(spec.pod_sets) if one.role == own.role)
        if not own.count <= count <= own.most or count % own.unit or (grows and not count):
            return f"it cannot run with {counts} pods"
    return None


def _refuse_resources(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    asked: dict[tuple[int, int], int] = {}
    for pod_set, node, _ in pods:
        for resource, amount in spec.pod_sets[pod_set].pod_type.needs:
            total = asked[resource, node] = asked.get((resource, node), 0) + amount
            if total > (left := state.spare[resource].item(node)):
                return f"a node has {left / 1000:g} {state.problem.resources[resource]}, not {total / 1000:g}"
    return None


RULES = [
    # A gang gets at least its minimum, in whole slices, on nodes that it may use. Or it gets nothing.
    Rule("whole", refuse=_refuse_size),
    # A gang on hold gets no new pod. It is given no spec, so no search can propose one.
    Rule("hold"),
    # The pods on a node ask for no more of a resource than it has left.
    Rule("resources", refuse=_refuse_resources),
]
