"""Turn what a gang states about the places of its pods into ties, runs and aparts."""

from collections.abc import Iterable, Sequence
from itertools import count

from closeknit.models import Gang, Role, Within
from closeknit.solver.index import Holding
from closeknit.solver.indexing.pieces import Piece
from closeknit.solver.shapes import Apart, Avoid, Run, Tie
from closeknit.solver.tree import Flags, Tree


class Constraints:
    """`parts` gives the roles of each part, and its piece. A preference that held pods break is left out."""

    def __init__(
        self,
        tree: Tree,
        gang: Gang,
        parts: list[tuple[list[int], Piece]],
        held: Sequence[Holding],
        fixed: bool,
    ) -> None:
        self._tree, self._gang, self._parts, self._held, self._fixed = tree, gang, parts, held, fixed
        self._wishes = count()
        self.ties: list[Tie] = []
        self.runs: list[Run] = []
        self.avoids: list[Avoid] = []
        self.aparts: list[Apart] = []
        self.broken = 0
        """What the held pods cost in preferences."""

    def add_all(self, boundary: str | None, patient: bool, welcomes: list[Flags | None]) -> None:
        gang, everyone = self._gang, range(len(self._gang.roles))
        self._tie("levels", everyone, boundary)
        self._within(everyone, gang.topology)
        if patient:
            self._tie("patience", everyone, gang.topology.preferred)
        for number, (role, welcome) in enumerate(zip(gang.roles, welcomes, strict=True)):
            self._within([number], role.topology)
            self._slices(number, role)
            if welcome is not None and not welcome[self._nodes([number])].all():
                self.broken += 1
            elif welcome is not None:
                self.avoids.append(Avoid(self.parts_of([number]), welcome, next(self._wishes)))
        for rule in gang.affinity:
            if rule.selector is None:
                self._tie("affinity", self.roles(rule.roles), rule.level, not rule.required, graded=True)
        for rule in gang.anti_affinity:
            if rule.selector is None:
                self._apart(self.roles(rule.roles), self._tree.depth(rule.level), rule.required)

    def roles(self, names: tuple[str, ...]) -> list[int]:
        return [number for number, role in enumerate(self._gang.roles) if not names or role.name in names]

    def parts_of(self, roles: Iterable[int]) -> frozenset[int]:
        return frozenset(
            number for number, (own, _) in enumerate(self._parts) if not set(own).isdisjoint(roles)
        )

    def _nodes(self, roles: Sequence[int]) -> list[int]:
        return [holding.node for holding in self._held if holding.role in roles]

    def _domains(self, nodes: Iterable[int], depth: int) -> frozenset[int]:
        return frozenset(self._tree.path[depth][node] for node in nodes)

    def _within(self, roles: Sequence[int], within: Within) -> None:
        self._tie("levels", roles, within.required)
        self._tie("levels", roles, within.preferred, soft=True)

    def _tie(
        self, rule: str, roles: Sequence[int], level: str | None, soft: bool = False, graded: bool = False
    ) -> None:
        if level is None:
            return
        depth, parts = self._tree.depth(level), self.parts_of(roles)
        anchors = self._domains(self._nodes(roles), depth)
        if soft and len(anchors) > 1:
            self.broken += len(anchors) - 1 if graded else 1
            if not graded:
                return
        wish = next(self._wishes) if soft else None
        alone = self._fixed and len(parts) == 1 < len(self._parts) and depth <= self._tree.node
        if alone and not (soft and graded):  # one slice of the whole role, which best fit can place
            size = sum(self._gang.roles[role].replicas for role in self._parts[min(parts)][0])
            self.runs.append(Run(min(parts), depth, size, wish))
        elif parts:
            self.ties.append(Tie(rule, parts, depth, anchors, wish, soft and graded))

    def _slices(self, number: int, role: Role) -> None:
        for position, rule in enumerate(role.slices):
            levels: list[tuple[str | None, int | None]] = [(rule.required, None)]
            if rule.preferred:
                runs: dict[int, set[int]] = {}
                for holding in self._held:
                    if holding.role == number:
                        runs.setdefault(holding.rank // rule.size, set()).add(holding.node)
                if any(
                    len(self._domains(run, self._tree.depth(rule.preferred))) > 1 for run in runs.values()
                ):
                    self.broken += 1
                else:
                    levels.append((rule.preferred, next(self._wishes)))
            for level, wish in levels:
                depth = self._tree.depth(level)
                for part in self.parts_of([number]) if level else ():
                    around = self._parts[part][1].around
                    if position < len(around):
                        anchors = self._domains(around[position], depth)
                        self.ties.append(Tie("slices", frozenset([part]), depth, anchors, wish))
                    elif rule.size > 1:
                        self.runs.append(Run(part, depth, rule.size, wish))

    def _apart(self, roles: list[int], depth: int, hard: bool) -> None:
        held = tuple(self._domains(self._nodes([role]), depth) for role in roles)
        self.aparts.append(Apart(tuple(self.parts_of([role]) for role in roles), held, depth, hard))
        if not hard and len(roles) == 1:
            self.broken += len(self._nodes(roles)) - len(held[0])
        elif not hard:
            self.broken += sum(sum(domain in one for one in held) > 1 for domain in frozenset().union(*held))
