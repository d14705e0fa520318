"""The hard rules. Searches go through `RULES`, and name none of them.

docs/internals.md has the steps for a new rule. Every hook but `nodes` sees numbers and not the round, so its
field has to be carried into the problem:

- A role's goes into `PodSet`, and is set in `GangSpecs._pod_set`. If it counts the pods of one role, name it
  in `_merged` too, which otherwise makes one pod set of alike roles.
- A gang's goes into `GangSpec`, and is set in `GangSpecs._new`. Add it to the key in `of`, or gangs that
  differ only in it share a spec.
- That of a node, a queue or the round goes into `ProblemData`, and is set in `ProblemBuilder`.

A limit on a role's pods per node would then be kept, steered and posted so:

    # rules/pods.py, with Rule("per_node", refuse=_refuse_crowding) in RULES
    def _refuse_crowding(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
        for (pod_set, _), count in Counter(pod[:2] for pod in pods).items():
            if (most := spec.pod_sets[pod_set].max_per_node) and count > most:
                return f"a node would get more than {most} of its pods"
        return None

    # construct/pod_by_pod.py, in _conditions, with `plain` false in GangSpecs._new
    if most := spec.pod_sets[demand.pod_set].max_per_node:
        yield self._loads[demand.pod_set] >= most, True

    # cpsat/constraints/pods.py, with "per_node": keep_few_per_node in CONSTRAINTS
    def keep_few_per_node(model: RoundModel) -> None:
        for gang in model.gangs:
            for pod_set, counts in zip(gang.spec.pod_sets, gang.counts, strict=True):
                for group, count in counts.items() if pod_set.max_per_node else ():
                    model.cp.add(count <= pod_set.max_per_node * len(group.nodes))

That counts new pods alone. `GangConstraints` shows how to count those that a gang holds already. Greedy tries
few starts, the tightest first, so for a rule over a whole gang also yield the nodes that leave too little
room for its other pods.
"""

from importlib import import_module

from closeknit.solver.rules.rule import Rule

_FILES = (
    *("pods", "nodes", "devices", "network", "affinity", "spread"),
    *("flavors", "limits", "preemption", "moves", "disruption", "reservations", "aside"),
)

RULES: list[Rule] = [rule for name in _FILES for rule in import_module(f"{__name__}.{name}").RULES]
"""In the order in which they are asked. The first that refuses gives the reason."""
