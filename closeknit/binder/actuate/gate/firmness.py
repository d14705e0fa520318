"""A required pin is final: if its node is taken, only a new pod helps. So not every pod gets one."""

from closeknit.kube.client.resources import Object
from closeknit.models import Gang, Role

_REPLACING = frozenset({"batch", "apps", "kubeflow.org", "ray.io"})
"""The API groups whose controllers make a deleted pod again. To a workflow, say, it is a failed step."""


def is_replaceable(pod: Object) -> bool:
    owners = pod["metadata"].get("ownerReferences", ())
    return any(one.get("controller") and one["apiVersion"].partition("/")[0] in _REPLACING for one in owners)


def has_own_rules(gang: Gang) -> bool:
    """It requires something of its place that kube-scheduler may not know of."""
    between_roles = (
        rule.required and rule.selector is None for rule in (*gang.affinity, *gang.anti_affinity)
    )
    of_gang = gang.topology.required or gang.topology.exclusive or 0 in gang.throughput.values()
    return bool(of_gang) or any(between_roles) or any(map(_of_role, gang.roles))


def _of_role(role: Role) -> bool:
    of_gpus = role.gpu_models or role.gpu_memory or role.min_nvlink_bandwidth
    of_levels = role.topology.required or any(one.required for one in role.slices)
    return bool(of_gpus or of_levels) or "required" in vars(role.locality).values()
