"""The pods on a node ask for no more of a resource than it has left."""

from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    asked: dict[tuple[int, int], int] = {}
    for pod_set, node, _ in pods:
        for resource, amount in spec.pod_sets[pod_set].pod_type.needs:
            total = asked[resource, node] = asked.get((resource, node), 0) + amount
            if total > (left := state.spare[resource].item(node)):
                return f"a node has {left / 1000:g} {state.problem.resources[resource]}, not {total / 1000:g}"
    return None


RULE = Rule("resources", refuse=_refuse)
