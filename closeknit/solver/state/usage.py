"""What pods count toward the limits of their queues."""

from collections.abc import Iterable

from closeknit.solver.problem.data import GangData, HeldPod, ProblemData, QueueLimit
from closeknit.solver.problem.specs import Change, GangSpec, PodType


def of_one_pod(cap: QueueLimit, pod: PodType | HeldPod) -> int:
    """What one pod has of the cap's resource."""
    if cap.resource is None:
        return pod.milli
    return next((amount for resource, amount in pod.needs if resource == cap.resource), 0)


def has_flavor(cap: QueueLimit, spec: GangSpec, flavors: tuple[str, ...], pod_set: int) -> bool:
    """Whether a pod set has the cap's flavor."""
    return cap.flavor is None or any(
        name == cap.flavor and (spec.pod_sets[pod_set].role, cap.resource) in choice.charged
        for choice, name in zip(spec.choices, flavors, strict=False)
    )


def held_toward(problem: ProblemData, cap: QueueLimit, gang: GangData, held_pods: Iterable[HeldPod]) -> int:
    if cap.flavor is not None:
        charged = gang.flavors.get(cap.flavor, ())
        held_pods = [held for held in held_pods if (held.role, cap.resource) in charged]
    if cap.model is None:
        return sum(of_one_pod(cap, held_pod) for held_pod in held_pods)
    return sum(
        problem.models_of(held.node, held.devices).count(cap.model) * (held.share or 1000)
        if held.named and problem.layouts[problem.layout[held.node]].mixed
        else held.milli * (problem.model.item(held.node) == cap.model)
        for held in held_pods
    )


def placed_toward(problem: ProblemData, cap: QueueLimit, spec: GangSpec, change: Change) -> int:
    if cap.model is None:
        amounts = [
            of_one_pod(cap, pod_set.pod_type) * has_flavor(cap, spec, change.flavors, at)
            for at, pod_set in enumerate(spec.pod_sets)
        ]
        return sum([amounts[pod_set] for pod_set, _, _ in change.pods])
    return sum(
        problem.models_of(node, devices).count(cap.model) * spec.pod_sets[pod_set].pod_type.each
        for pod_set, node, devices in change.pods
    )
