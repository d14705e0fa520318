"""Some pods of a gang, by role, with their nodes looked up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from closeknit.models import Gang, Pod, Role
from closeknit.state.cluster.tree import Site

ByIndex = dict[int, tuple[Pod, Site]]
_NONE: ByIndex = {}


@dataclass(slots=True)
class RolePods:
    gang: str
    role: Role
    pods: ByIndex
    """In order."""
    sites: list[Site]
    """Each once, in the order of the first pod on it."""
    held: ByIndex
    """Where `pods` are new, those of the role that stay in place beside them."""

    @property
    def held_sites(self) -> list[Site]:
        return [site for _, site in self.held.values()]


@dataclass(slots=True)
class GangPods:
    gang: Gang
    roles: list[RolePods]
    sites: list[Site]
    """Those of its roles, one after another."""
    gpus: int
    """In thousandths."""

    @property
    def pods(self) -> list[Pod]:
        return [pod for placed in self.roles for pod, _ in placed.pods.values()]

    def covered(self, names: tuple[str, ...]) -> list[RolePods]:
        """The roles that an affinity names, by default all."""
        return [placed for placed in self.roles if placed.role.name in names] if names else self.roles

    def sites_of(self, names: tuple[str, ...]) -> list[Site]:
        return [site for placed in self.covered(names) for site in placed.sites]


def pod_name(pod: Pod) -> str:
    return f"{pod.role}-{pod.index}"


def look_up(
    gang: Gang, pods: Iterable[Pod], sites: Mapping[str, Site], kept: GangPods | None = None
) -> GangPods:
    """Leaves out a pod that refers to nothing, repeats, or is among the `kept`."""
    if isinstance(pods, tuple) and len(pods) == 1 == len(gang.roles) and not kept:  # as most gangs are
        pod, role = pods[0], gang.roles[0]
        if pod.role == role.name and (index := pod.index) < role.replicas and (site := sites.get(pod.node)):
            alone = RolePods(gang.name, role, {index: (pod, site)}, [site], _NONE)
            return GangPods(gang, [alone], alone.sites, role.milli_gpus)
    by_role: dict[str, ByIndex] = {role.name: {} for role in gang.roles}
    for pod in pods:
        listed, site = by_role.get(pod.role), sites.get(pod.node)
        if listed is not None and site is not None:
            listed.setdefault(pod.index, (pod, site))
    result = GangPods(gang, [], [], 0)
    for position, role in enumerate(gang.roles):
        found, replicas = by_role[role.name], role.replicas
        held = kept.roles[position].pods if kept else _NONE
        valid: ByIndex = {}
        used: dict[Site, None] = {}
        for index in sorted(found):
            if index < replicas and index not in held:
                entry = valid[index] = found[index]
                used[entry[1]] = None
        result.roles.append(RolePods(gang.name, role, valid, list(used), held))
        result.sites += used
        result.gpus += role.milli_gpus * len(valid)
    return result
