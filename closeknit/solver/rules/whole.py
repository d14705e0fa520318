"""A gang gets at least its minimum, in whole slices, on nodes that it may use. Or it gets nothing."""

from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    counts = [0] * len(spec.pod_sets)
    for pod_set, node, _ in pods:
        counts[pod_set] += 1
        if not spec.pod_sets[pod_set].pod_type.eligible[node]:
            return "a pod is on a node that it may not use"
    for own, count in zip(spec.pod_sets, counts, strict=True):
        grows = own.pinned and any(
            n for other, n in zip(spec.pod_sets, counts, strict=True) if other.role == own.role
        )
        if not own.count <= count <= own.most or count % own.unit or (grows and not count):
            return f"it cannot run with {counts} pods"
    return None


RULE = Rule("whole", refuse=_refuse)
