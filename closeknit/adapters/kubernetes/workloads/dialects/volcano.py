"""Volcano's PodGroup, and its annotations on other pods.

A pod joins a PodGroup by `scheduling.k8s.io/group-name`, and is ranked by `volcano.sh/task-index`. The
minimum is `minMember`, `minTaskMember`, `minSubGroups` or `scheduling.volcano.sh/group-min-member`.
`volcano.sh/preemptable` makes the gang preemptible.

`networkTopology`, or the annotations `volcano.sh/network-topology-*`, keep the gang within a tier, and `soft`
makes that a preference. `subGroupPolicy` gives slices. A hard tier keeps the gang off nodes that no HyperNode
of that tier or below holds. Without HyperNodes, tier 1 is the narrowest level.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft, Pods, grouped
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, listed, mapping, quantities, whole
from closeknit.adapters.kubernetes.objects.node_terms import named
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import passes, tests_of
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect
from closeknit.models.errors import quoted

TASK, INDEX = "volcano.sh/task-spec", "volcano.sh/task-index"
_GROUP = ("scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name")
_MINIMUM, _QUEUE = "scheduling.volcano.sh/group-min-member", "scheduling.volcano.sh/queue-name"
_MODE, _TIER = "volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier"


def _group(pod: PodInfo) -> str | None:
    return pod.mark(_GROUP[0]) or pod.mark(_GROUP[1])


def _join(pod: PodInfo, store: Store) -> str | None:
    return _group(pod) or (pod.owner.get("name") if _MINIMUM in pod.annotations else None)


def _place(pod: PodInfo) -> None:
    if task := pod.mark(TASK):
        pod.role = pod.role or task
        pod.turn = 0 if task.lower() in ("master", "mpimaster", "launcher", "chief") else pod.turn
    pod.rank = pod.number(INDEX) if pod.rank is None else pod.rank


def confine(draft: Draft, sets: list[Pods], topology: Raw, are_runs: bool = False) -> None:
    """Hard with no tier constrains nothing."""
    if (mode := topology.get("mode") or "hard") not in ("hard", "soft"):
        raise ValueError(f"the mode of networkTopology is hard or soft, not {quoted(mode)}")
    level = topology.get("highestTierName")
    if not level and topology.get("highestTierAllowed") is not None:
        level = draft.tracker.ask(draft.tracker.cluster.tier, whole(topology, "highestTierAllowed"))
    is_tier = mode == "hard" and type(level) is str
    if outside := is_tier and draft.tracker.ask(draft.tracker.cluster.outside, level):
        draft.confine((pod for pods in sets for pod in pods), named("NotIn", outside))
    if are_runs:
        draft.each_together(sets, level, mode == "hard", "networkTopology")
    else:
        draft.together(sets[0], level, mode == "hard", "networkTopology")


def align(draft: Draft, pod: PodInfo, policy: object) -> None:
    if policy in ("restricted", "single-numa-node"):
        draft.ask_of(pod, locality={"numa": "required"})
    elif policy and policy not in ("none", "best-effort"):
        known = "none, best-effort, restricted or single-numa-node"
        raise ValueError(f"a NUMA policy is {known}, not {quoted(policy)}")


def state(draft: Draft, spec: Raw, minimum: int, minimums: dict[str, int]) -> None:
    """What a Job and a PodGroup spell alike. The tasks' minimums count only if they fit in the whole's."""
    draft.minimum = minimum
    roles = {role.lower(): role for role in draft.by_role()}
    draft.role_minimums = {roles.get(task.lower(), task): count for task, count in minimums.items()}
    if minimum < sum(minimums.values()):
        draft.role_minimums = {}
    draft.priority_class = spec.get("priorityClassName") or draft.priority_class
    draft.fields["queue"] = spec.get("queue") or draft.fields.get("queue") or "default"
    confine(draft, [draft.pods], mapping(spec, "networkTopology"))


def _subgroups(draft: Draft, policy: Raw) -> None:
    tests, keys = tests_of(mapping(policy, "labelSelector")), listed(policy, "matchLabelKeys")
    pods = [pod for pod in draft.pods if passes(tests, pod.labels) and all(key in pod.labels for key in keys)]
    subgroups = grouped(pods, lambda pod: tuple(pod.labels[key] for key in keys))
    confine(draft, list(subgroups.values()), mapping(policy, "networkTopology"), True)
    if len(roles := {str(pod.role) for pod in pods}) == 1:
        least = whole(policy, "minSubGroups") * whole(policy, "subGroupSize", 1)
        role = roles.pop()
        draft.role_minimums[role] = max(least, draft.role_minimums.get(role, 0))


def _describe(draft: Draft) -> None:
    name, marks = _group(draft.pods[0]), draft.marks
    if _MINIMUM in marks:
        draft.minimum = whole(marks, _MINIMUM)
    if queue := marks.get(_QUEUE) or marks.get("volcano.sh/queue-name"):
        draft.fields["queue"] = queue
    for pod in draft.pods:
        align(draft, pod, pod.annotations.get("volcano.sh/numa-topology-policy"))
    spec = mapping((name and draft.pod_group(kinds.VOLCANO_GROUP, name)) or {}, "spec")
    if spec:
        draft.min_resources = quantities(spec, "minResources")
        tasks = mapping(spec, "minTaskMember")
        state(draft, spec, whole(spec, "minMember", 1), {task: whole(tasks, task) for task in tasks})
        for policy in entries(spec, "subGroupPolicy"):
            _subgroups(draft, policy)
    tier = draft.marks.get(_TIER) or draft.marks.get(_TIER + "-allowed")  # KubeRay's spelling
    if tier and "networkTopology" not in spec:
        confine(draft, [draft.pods], {"mode": draft.marks.get(_MODE), "highestTierAllowed": tier})
    if stated := draft.marks.get("volcano.sh/preemptable"):
        draft.fields["preemptible"] = stated.lower() == "true"


DIALECT = Dialect(("volcano.sh/", "scheduling.volcano.sh/", _GROUP[0]), _join, _place, _describe)
