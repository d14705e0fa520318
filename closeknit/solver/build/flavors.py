"""Work out the nodes of each flavor once."""

from collections.abc import Sequence

import numpy as np

from closeknit.models import Gang, Node
from closeknit.models.flavor import GPUS, Flavor, FlavorChoice
from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.specs import Charged, FlavorChoiceData, FlavorNodes
from closeknit.state.gangs.flavors import Given


def _charged(gang: Gang, choice: FlavorChoice, resources: Sequence[str]) -> Charged:
    roles = [number for number, role in enumerate(gang.roles) if choice.covers(role.name)]
    counted = [None] * choice.counts(GPUS) + [at for at, name in enumerate(resources) if choice.counts(name)]
    return frozenset((role, resource) for role in roles for resource in counted)


def held_flavors(gang: Gang, given: Given, resources: Sequence[str]) -> dict[str, Charged]:
    found: dict[str, Charged] = {}
    for choice, flavor in zip(gang.flavors, given, strict=True):
        if flavor:
            found[flavor.name] = found.get(flavor.name, frozenset()) | _charged(gang, choice, resources)
    return found


class FlavorTable:
    def __init__(self, cluster: ClusterData, resources: list[str]) -> None:
        self._cluster, self._resources = cluster, resources
        self._pools: dict[str, FlavorNodes] = {}

    def choices(self, gang: Gang, held: Given | None) -> tuple[FlavorChoiceData, ...]:
        """Roles keep the flavor of their `held` pods."""
        found = []
        for choice, kept in zip(gang.flavors, held or [None] * len(gang.flavors), strict=True):
            flavors = (kept,) if kept else choice.one_of
            roles = frozenset(number for number, role in enumerate(gang.roles) if choice.covers(role.name))
            pools = {flavor.name: self._pool((flavor,)) for flavor in flavors}
            charged = _charged(gang, choice, self._resources)
            found.append(FlavorChoiceData(roles, charged, pools, self._pool(flavors)))
        return tuple(found)

    def _pool(self, flavors: tuple[Flavor, ...]) -> FlavorNodes:
        key = repr([(flavor.node_selector, flavor.without_taints) for flavor in flavors])
        if key not in self._pools:
            self._pools[key] = FlavorNodes(np.logical_or.reduce([self._nodes(flavor) for flavor in flavors]))
        return self._pools[key]

    def _nodes(self, flavor: Flavor) -> Flags:
        def labels(node: Node) -> tuple[str | None, ...]:
            return tuple(map(node.labels.get, flavor.node_selector))

        where, wanted = self._cluster.where, tuple(flavor.node_selector.values())
        labelled = where(("flavor", *flavor.node_selector), labels, lambda values: values == wanted)
        return labelled & where("taints", lambda node: node.taints, set(flavor.without_taints).isdisjoint)
