"""A role's GPUs are of one model, unless it says otherwise."""

from collections import defaultdict

from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    used: dict[int, set[int]] = defaultdict(set)
    for pod_set, node, devices in pods:
        if spec.pod_sets[pod_set].one_model:
            used[spec.pod_sets[pod_set].role].update(state.problem.models_of(node, devices))
    return "a role would mix GPU models" if any(len(models) > 1 for models in used.values()) else None


RULE = Rule(
    "models",
    refuse=_refuse,
    in_spec=lambda spec: any(p.one_model for p in spec.pod_sets),
)
