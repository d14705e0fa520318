"""What the rules that keep pods in one domain have in common."""

from closeknit.solver.problem.specs import GangSpec, Pods, SameDomain
from closeknit.solver.problem.tree import Tree
from closeknit.solver.state.bookkeeping import Bookkeeping


def beyond(tree: Tree, same_domain: SameDomain, pods: Pods) -> int:
    """The domains too many."""
    path = tree.path[same_domain.depth]
    domains = {path[node] for pod_set, node, _ in pods if pod_set in same_domain.pod_sets}
    return len(domains - same_domain.anchors) if same_domain.anchors else max(0, len(domains) - 1)


def hard(spec: GangSpec, rule: str) -> list[SameDomain]:
    return [
        same_domain
        for same_domain in spec.same_domains
        if same_domain.rule == rule and same_domain.preference_id is None
    ]


def refuse(rule: str, state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for same_domain in hard(spec, rule):
        if beyond(state.tree, same_domain, pods):
            return f"pods that must share one {state.tree.levels[same_domain.depth]} would not"
    return None
