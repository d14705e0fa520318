"""One gang's pods in a relaxation: how many of each role go where."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ortools.sat.python.cp_model import IntVar

from closeknit.models import NODE, Gang
from closeknit.models.gang import Affinity, Spread
from closeknit.planning.session.relaxation import Amount, Relaxation
from closeknit.state.gangs.minimum import lacking
from closeknit.state.topology_index import TopologyIndex


@dataclass(frozen=True, eq=False)
class AlikeNodes:
    """A node, or any number of alike nodes in one rack."""

    node: str
    """The one, or a sample."""
    slots: Sequence[int]
    """The most pods of each role on one node."""
    nodes: IntVar | None = None
    """How many there are, if not one."""


def minds_others(gang: Gang) -> bool:
    """Then a place that it has can be lost when others leave, or when a node is added."""
    rules: tuple[Spread | Affinity, ...] = (*gang.spread, *gang.affinity)
    return any(rule.required and rule.selector is not None for rule in rules)


class GangModel:
    """It keeps the gang's required levels, slices and spacing, and no rule about other gangs."""

    def __init__(
        self,
        model: Relaxation,
        gang: Gang,
        groups: Sequence[AlikeNodes],
        tree: TopologyIndex,
        boundary: str | None,
    ) -> None:
        self._model, self._gang, self._tree, short = model, gang, tree, lacking(gang, gang.placement)
        self._wanted = [short.get(role.name, 0) for role in gang.roles]
        self.pods: list[dict[AlikeNodes, IntVar]] = []
        """For each role."""
        for position, wanted in enumerate(self._wanted):
            fitting = [group for group in groups if wanted and group.slots[position]]
            self.pods.append({group: model.count(self._most(position, group)) for group in fitting})
            model.cp.add(model.sum(self.pods[-1].values()) == wanted)
        for level, roles in self._ties(boundary):
            self._together(level, roles)
        for position in range(len(gang.roles)):
            self._slices(position)
            self._spacing(position)

    def milli(self, group: AlikeNodes) -> Amount:
        """The GPUs that the gang takes there."""
        pairs = zip(self._gang.roles, self.pods, strict=True)
        taken = [role.milli_gpus * pods[group] for role, pods in pairs if role.gpus and group in pods]
        return self._model.sum(taken) if taken else 0

    def _most(self, role: int, group: AlikeNodes) -> int:
        return self._wanted[role] if group.nodes is not None else min(self._wanted[role], group.slots[role])

    def _ties(self, boundary: str | None) -> Iterator[tuple[str, list[int]]]:
        gang, names = self._gang, [role.name for role in self._gang.roles]
        stated = [(gang.topology.required, names), (boundary, names)]
        stated += [(role.topology.required, [role.name]) for role in gang.roles]
        own = (rule for rule in gang.affinity if rule.required and rule.selector is None)
        stated += [(rule.level, list(rule.roles) or names) for rule in own]
        return ((level, list(map(names.index, roles))) for level, roles in stated if level)

    def _by_domain(self, role: int, level: str) -> dict[int, dict[AlikeNodes, IntVar]]:
        found: dict[int, dict[AlikeNodes, IntVar]] = defaultdict(dict)
        for group, pods in self.pods[role].items():
            found[self._tree.domain_of(group.node, level)][group] = pods
        return found

    def _together(self, level: str, roles: list[int]) -> None:
        model, names = self._model, {self._gang.roles[role].name for role in roles}
        held = {self._tree.domain_of(pod.node, level) for pod in self._gang.placement if pod.role in names}
        chosen: dict[int, IntVar] = defaultdict(model.flag)
        for role in roles:
            wanted = self._wanted[role]
            for domain, pods in self._by_domain(role, level).items():
                if not held:
                    model.cp.add(model.sum(pods.values()) == wanted * chosen[domain])
                    for group in pods:  # implied, but the relaxation is far weaker without it
                        most = min(wanted, group.slots[role]) if level == NODE else self._most(role, group)
                        model.cp.add(pods[group] <= most * chosen[domain])
                elif domain not in held:
                    model.cp.add(model.sum(pods.values()) == 0)
        model.cp.add(model.sum(chosen.values()) <= 1)

    def _slices(self, position: int) -> None:
        model, role = self._model, self._gang.roles[position]
        for at, rule in enumerate(role.slices) if self._wanted[position] == role.minimum else ():
            if not rule.required or any(pod.role == role.name for pod in self._gang.placement):
                continue
            levels = [one.required for one in role.slices[: at + 1] if one.required]
            cells: dict[tuple[int, ...], dict[AlikeNodes, IntVar]] = defaultdict(dict)
            for group, count in self.pods[position].items():  # a run also lies where those around it must
                cells[tuple(self._tree.domain_of(group.node, level) for level in levels)][group] = count
            for pods in cells.values():
                alone = rule.exclusive and rule.required != NODE  # a group may stand for several nodes
                slices = model.count(1 if alone else role.minimum // rule.size)
                model.cp.add(model.sum(pods.values()) == rule.size * slices)
                for group in pods:
                    if group.nodes is None:
                        model.cp.add(pods[group] <= group.slots[position] * slices)
                    elif rule.required == NODE:
                        model.cp.add(slices <= group.slots[position] // rule.size * group.nodes)

    def _spacing(self, position: int) -> None:
        model, gang = self._model, self._gang
        for rule in gang.anti_affinity:
            roles = list(rule.roles) or [role.name for role in gang.roles]
            if rule.required and rule.selector is None and roles == [gang.roles[position].name]:
                for pods in self._by_domain(position, rule.level).values():
                    several = next(iter(pods)).nodes if rule.level == NODE else None
                    model.cp.add(model.sum(pods.values()) <= (1 if several is None else several))
