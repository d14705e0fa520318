"""The nodes of a round as arrays. It depends on no gang, so it lasts from round to round."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from typing import Self, TypeVar

import numpy as np

from closeknit.models import Machine, Node, Round
from closeknit.models.units import thousandths
from closeknit.numerics.arrays import Flags, Floats, Ints, numbered
from closeknit.solver.problem.devices.layout import DeviceLayout
from closeknit.solver.problem.tree import Tree, in_tree_order, paths_of

CORDON = "cordon"
"""The name of the fact `unschedulable`."""
_Fact = TypeVar("_Fact", bound=Hashable)


def _wiring(machine: Machine) -> Machine:
    """Where all GPUs are alike, model and memory are facts of the node, and many machines share a layout."""
    if len({(gpu.model, gpu.memory) for gpu in machine.gpus}) > 1:
        return machine
    gpus = tuple(gpu.model_copy(update={"model": gpu.model and "*", "memory": None}) for gpu in machine.gpus)
    return machine.model_copy(update={"gpus": gpus})


def _key(machine: Machine) -> str:
    devices = [tuple(vars(device).values()) for device in machine.all_devices]
    return repr((devices, len(machine.gpus), len(machine.nics), machine.nvswitch, machine.counters))


class ClusterData:
    """Nodes without a machine take no pods, and are left out."""

    def __init__(self, round: Round) -> None:
        machines = ((node.name, round.machine_of(node)) for node in round.nodes)
        found = {name: machine for name, machine in machines if machine is not None}
        self.nodes, paths = in_tree_order([node for node in round.nodes if node.name in found], round.levels)
        self.number = {node.name: number for number, node in enumerate(self.nodes)}
        # The nodes of one range share these objects.
        self._machine, samples = numbered(
            (n.machine, id(n.resources), id(n.gpus), n.nvswitch, id(n.nics), id(n.devices), id(n.counters))
            for n in self.nodes
        )
        self._machines = [found[self.nodes[node].name] for node in samples]
        wirings = [_wiring(machine) for machine in self._machines]
        layout, samples = numbered(map(_key, wirings))
        self.layouts = [DeviceLayout(wirings[machine]) for machine in samples]
        self.bits = [{device.name: 1 << at for at, device in enumerate(one.devices)} for one in self.layouts]
        """For each layout."""
        self.layout: Ints = layout[self._machine]
        gpus = [machine.gpus for machine in self._machines]
        self.gpu_memory = self._by_node([max((gpu.memory or 0 for gpu in held), default=0) for held in gpus])
        """Of each node's largest GPU."""
        self._models = [{gpu.model for gpu in held} for held in gpus]
        self.models = list(dict.fromkeys(gpu.model for held in gpus for gpu in held))
        first_models = [self.models.index(held[0].model) if held else 0 for held in gpus]
        self.model = self._by_node(first_models).astype(int)
        sizes = np.array([layout.size for layout in self.layouts], np.int64)
        self.tree = Tree(round, paths, paths_of(self.nodes, round.side_levels), sizes[self.layout])
        self._facts: dict[Hashable, tuple[Ints, list[int]]] = {}
        self._capacity: dict[str, Ints] = {}

    def cordoned(self, nodes: Iterable[Node]) -> Self:
        """A copy for the same nodes, of which others are `unschedulable`."""
        other, named = copy(self), {node.name: node for node in nodes}
        other.nodes = [named[node.name] for node in self.nodes]
        other._facts = {name: fact for name, fact in self._facts.items() if name != CORDON}
        return other

    def _by_node(self, by_machine: Sequence[float]) -> Floats:
        return np.array(by_machine, float)[self._machine]

    def capacity(self, resource: str) -> Ints:
        if resource not in self._capacity:
            amounts = [thousandths(machine.resources.get(resource, 0)) for machine in self._machines]
            self._capacity[resource] = np.array(amounts, np.int64)[self._machine]
        return self._capacity[resource]

    def with_model(self, models: Iterable[str | None]) -> Flags:
        wanted = set(models)
        return np.array([not wanted.isdisjoint(held) for held in self._models], bool)[self._machine]

    def named(self, names: Iterable[str]) -> Flags:
        return self.tree.mask(self.number[name] for name in names if name in self.number)

    def where(self, name: Hashable, fact: Callable[[Node], _Fact], test: Callable[[_Fact], bool]) -> Flags:
        """The nodes that pass a test of one named fact. It runs once for each value of the fact."""
        if name not in self._facts:
            self._facts[name] = numbered(map(fact, self.nodes))
        column, samples = self._facts[name]
        return np.array([test(fact(self.nodes[node])) for node in samples], bool)[column]

    def device_names(self, node: int, devices: int) -> list[str]:
        named = self.bits[self.layout[node]] if devices else {}
        return [name for name, bit in named.items() if devices & bit]

    def domain_name(self, depth: int, domain: int) -> str:
        tree = self.tree
        first = tree.path[depth].index(domain)
        if all(parts := tree.parts[depth]):
            return " and ".join(self.domain_name(part, tree.path[part][first]) for part in parts)
        node = self.nodes[first]
        top = 1 if depth <= tree.node else tree.node + 1
        steps = [node.topology.get(level) for level in tree.levels[top : depth + 1]]
        return node.name if None in steps else "/".join(map(str, steps))
