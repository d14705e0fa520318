"""Turn what a gang states about the places of its own pods into constraints on its pod sets."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, count
from typing import NamedTuple

from closeknit.models import Affinity, Gang, Role, Slice, Within
from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.build.missing_pods import MissingPods
from closeknit.solver.problem.data import HeldPod
from closeknit.solver.problem.specs import AntiAffinity, NodePreference, PodSet, SameDomain, SliceConstraint
from closeknit.solver.problem.tree import Tree


class SetOfRoles(NamedTuple):
    """A pod set, and whose pods it stands for. `missing` is of the first role."""

    roles: list[int]
    missing: MissingPods
    pod_set: PodSet


def _crossings(tree: Tree, slices: list[SliceConstraint]) -> Iterator[SliceConstraint]:
    """Runs nest, so a run of the smaller of two sizes lies in one domain of both levels.

    Within one tree that says nothing new. With these, whole numbers are enough for ranks across both.
    """
    for one, other in combinations(slices, 2):
        depth = tree.common(one.depth, other.depth)
        if one.pod_set == other.pod_set and depth not in (one.depth, other.depth):
            soft = (each.preference_id for each in (one, other) if each.preference_id is not None)
            yield SliceConstraint(one.pod_set, depth, min(one.size, other.size), *soft)


class GangConstraints:
    """A preference that held pods break is left out."""

    def __init__(
        self, tree: Tree, gang: Gang, sets: list[SetOfRoles], held: Sequence[HeldPod], fixed: bool
    ) -> None:
        self._tree, self._gang, self._pod_sets, self._held, self._fixed = tree, gang, sets, held, fixed
        self._preference_ids = count()
        self.same_domains: list[SameDomain] = []
        self.slices: list[SliceConstraint] = []
        self.node_preferences: list[NodePreference] = []
        self.anti_affinities: list[AntiAffinity] = []
        self.broken = 0
        """What the held pods cost in preferences."""

    def add_all(self, boundary: str | None, patient: bool, welcomes: list[Flags | None]) -> None:
        gang, everyone = self._gang, range(len(self._gang.roles))
        self._same_domain("levels", everyone, boundary)
        self._within(everyone, gang.topology)
        if patient:
            self._same_domain("patience", everyone, gang.topology.preferred)
        for number, (role, welcome) in enumerate(zip(gang.roles, welcomes, strict=True)):
            self._within([number], role.topology)
            known = len(self.slices)
            self._slices(number, role)
            self.slices += _crossings(self._tree, self.slices[known:])
            if role.slices and role.slices[0].exclusive:
                self._each_alone(number, role.slices[0])
            if welcome is not None and not welcome[self._nodes([number])].all():
                self.broken += 1
            elif welcome is not None:
                self._prefer_nodes(number, welcome)
        for rule in gang.affinity:
            if rule.selector is None:
                roles = self.roles(rule.roles)
                self._same_domain("affinity", roles, rule.level, not rule.required, rule.weight)
        for rule in gang.anti_affinity:
            if rule.selector is None:
                self._anti_affinity(rule)

    def prefer(self, role: int, costs: Ints) -> None:
        """What a pod of the role costs on each node."""
        self.broken += int(costs[self._nodes([role])].sum())
        self._prefer_nodes(role, costs == 0, costs)

    def _prefer_nodes(self, role: int, welcome: Flags, costs: Ints | None = None) -> None:
        preference = NodePreference(self.pod_sets_of([role]), welcome, next(self._preference_ids), costs)
        self.node_preferences.append(preference)

    def roles(self, names: tuple[str, ...]) -> list[int]:
        return [number for number, role in enumerate(self._gang.roles) if not names or role.name in names]

    def pod_sets_of(self, roles: Iterable[int]) -> frozenset[int]:
        return frozenset(at for at, one in enumerate(self._pod_sets) if not set(one.roles).isdisjoint(roles))

    def _nodes(self, roles: Sequence[int]) -> list[int]:
        return [held_pod.node for held_pod in self._held if held_pod.role in roles]

    def _domains(self, nodes: Iterable[int], depth: int) -> frozenset[int]:
        return frozenset(self._tree.path[depth][node] for node in nodes)

    def _within(self, roles: Sequence[int], within: Within) -> None:
        self._same_domain("levels", roles, within.required)
        self._same_domain("levels", roles, within.preferred, soft=True)

    def _same_domain(
        self, rule: str, roles: Sequence[int], level: str | None, soft: bool = False, graded: int = 0
    ) -> None:
        if level is None:
            return
        depth, pod_sets = self._tree.depth(level), self.pod_sets_of(roles)
        anchors = self._domains(self._nodes(roles), depth)
        if soft and len(anchors) > 1:
            self.broken += graded * (len(anchors) - 1) if graded else 1
            if not graded:
                return
        preference_id = next(self._preference_ids) if soft else None
        alone = self._fixed and len(pod_sets) == 1 < len(self._pod_sets) and depth <= self._tree.node
        if alone and not (soft and graded):  # one slice of the whole role, which best fit can place
            size = sum(self._gang.roles[role].replicas for role in self._pod_sets[min(pod_sets)].roles)
            self.slices.append(SliceConstraint(min(pod_sets), depth, size, preference_id))
        elif pod_sets:
            self.same_domains.append(SameDomain(rule, pod_sets, depth, anchors, preference_id, soft * graded))

    def _slices(self, number: int, role: Role) -> None:
        for position, rule in enumerate(role.slices):
            levels: list[tuple[str | None, int | None]] = [(rule.required, None)]
            if rule.preferred:
                runs: dict[int, set[int]] = {}
                for held_pod in self._held:
                    if held_pod.role == number:
                        runs.setdefault(held_pod.rank // rule.size, set()).add(held_pod.node)
                depth = self._tree.depth(rule.preferred)
                if any(len(self._domains(run, depth)) > 1 for run in runs.values()):
                    self.broken += 1
                else:
                    levels.append((rule.preferred, next(self._preference_ids)))
            for level, preference_id in levels:
                depth = self._tree.depth(level)
                for pod_set in self.pod_sets_of([number]) if level else ():
                    around = self._pod_sets[pod_set].missing.around
                    if position < len(around):
                        own, anchors = frozenset([pod_set]), self._domains(around[position], depth)
                        self.same_domains.append(SameDomain("slices", own, depth, anchors, preference_id))
                    elif rule.size > 1:
                        self.slices.append(SliceConstraint(pod_set, depth, rule.size, preference_id))

    def _each_alone(self, role: int, rule: Slice) -> None:
        """A domain takes one run of new pods, and none if another run holds a pod there."""
        depth, held = self._tree.depth(rule.required), [one for one in self._held if one.role == role]
        for pod_set in self.pod_sets_of([role]):
            missing = self._pod_sets[pod_set].missing
            own = missing.ranks[0] // rule.size if missing.around else None
            taken = self._domains((one.node for one in held if one.rank // rule.size != own), depth)
            groups = (frozenset([pod_set]),)
            self.anti_affinities.append(AntiAffinity(groups, (taken,), depth, hard=True, most=rule.size))

    def _anti_affinity(self, rule: Affinity) -> None:
        roles, depth = self.roles(rule.roles), self._tree.depth(rule.level)
        held = tuple(self._domains(self._nodes([role]), depth) for role in roles)
        groups = tuple(self.pod_sets_of([role]) for role in roles)
        self.anti_affinities.append(AntiAffinity(groups, held, depth, rule.required, rule.weight))
        if not rule.required and len(roles) == 1:
            self.broken += rule.weight * (len(self._nodes(roles)) - len(held[0]))
        elif not rule.required:
            shared = (sum(domain in one for one in held) > 1 for domain in frozenset().union(*held))
            self.broken += rule.weight * sum(shared)
