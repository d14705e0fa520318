"""The cluster's GPUs by type. A type is a GPU model, as the nodes spell it."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from typing import TypeVar

from closeknit.adapters.kubernetes.objects.edits import with_nodes
from closeknit.models import Gang, Role, Round
from closeknit.models.throughputs import UNNAMED, type_of
from closeknit.state.cluster.hardware import Hardware
from closeknit.state.cluster.slots import selection_of

Value = TypeVar("Value")


def size_of(gang: Gang) -> int:
    return sum(role.replicas * role.gpus for role in gang.roles)


def by_type(stated: Mapping[str, Value], types: Iterable[str]) -> dict[str, Value]:
    """What is stated of `H100` holds for `NVIDIA-H100-80GB-HBM3`."""
    return {model: stated[name] for model in types if (name := type_of(model, list(stated))) in stated}


def _basis(round: Round) -> object:
    return round.nodes, round.machines, round.levels, round.side_levels, round.boundary


class GpuInventory:
    """It lasts for as long as the nodes stay as they are."""

    def __init__(self, round: Round) -> None:
        self._basis, hardware = _basis(round), Hardware(round)
        self._slots, self.sites = hardware.slots, hardware.cluster.sites
        layouts = {site.layout for site in self.sites.values()}
        self._counts = {one: Counter(gpu.model or UNNAMED for gpu in one.gpus.values()) for one in layouts}
        self.types = sorted(set[str]().union(*self._counts.values()))
        self._named = [name for name, site in self.sites.items() if any(site.layout.models)]

    def are_of(self, round: Round) -> bool:
        return self._basis == _basis(round)

    def held(self, gang: Gang, among: Container[str] | None = None) -> Counter[str]:
        """By its bound pods, on any nodes or on these."""
        roles, held = {role.name: role for role in gang.roles}, Counter[str]()
        for pod in gang.placement:
            if roles[pod.role].gpus and pod.node in (self.sites if among is None else among):
                layout = self.sites[pod.node].layout
                models = [gpu.model for gpu in layout.named(pod)] or layout.models[:1] * roles[pod.role].gpus
                held.update(model or UNNAMED for model in models)
        return held

    def pool(self, sharers: Iterable[Gang], others: Iterable[Gang]) -> dict[str, int]:
        """On the nodes that some sharer may use, the GPUs that the others do not hold."""
        roles = {selection_of(role): role for gang in sharers for role in gang.roles if role.gpus}
        pools = (pool for role in roles.values() for pool in self._slots.pools(role))
        usable = {site.node.name: site.layout for pool in pools for site in pool.sites}
        counts = Counter[str]()
        for layout, nodes in Counter(usable.values()).items():
            counts.update({model: nodes * count for model, count in self._counts[layout].items()})
        for gang in others:
            counts.subtract(self.held(gang, usable))
        return {model: counts[model] for model in self.types if counts[model] > 0}

    def fitting(self, gang: Gang) -> list[str]:
        """The types that it accepts, and that plainly do not have too few nodes for it."""
        gang = gang.replace(hold=None)
        return [
            model
            for model in self.types
            if all(not role.gpu_models or model in role.gpu_models for role in gang.roles)
            and not self._slots.plainly_cannot_fit(self.confined(gang, model))
        ]

    def confined(self, gang: Gang, model: str, nodes: Collection[str] = ()) -> Gang:
        """With its GPUs of this type, and on these nodes if any are named."""

        def confine(role: Role) -> Role:
            if not role.gpus:
                return role
            if model == UNNAMED:
                role = with_nodes(role, "NotIn", self._named)
            else:
                role = role.replace(gpu_models=(model,))
            return with_nodes(role, "In", nodes)

        return gang.replace(roles=tuple(map(confine, gang.roles)))
