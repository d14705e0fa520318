"""The tallies behind the rules between gangs. Each counts some pods by domain."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from closeknit.models import NODE, Affinity, Gang, Role, Round, Spread
from closeknit.models.gang import matches
from closeknit.numerics.arrays import Ints
from closeknit.solver.problem.tree import Tree


class StatedRule(NamedTuple):
    kind: Literal["near", "away", "spread"]
    name: str
    """Of the rule."""
    entry: Affinity | Spread

    @property
    def selector(self) -> Mapping[str, str]:
        return self.entry.selector or {}

    @property
    def has_followers(self) -> bool:
        return self.kind == "near" and isinstance(self.entry, Affinity) and self.entry.by_pod

    def covers(self, role: Role) -> bool:
        return not self.entry.roles or role.name in self.entry.roles


def stated(gang: Gang) -> Iterator[StatedRule]:
    """A gang's rules about other gangs."""
    near = (one for one in gang.affinity if one.selector is not None)
    away = (one for one in gang.anti_affinity if one.selector is not None)
    yield from (StatedRule("near", "affinity", one) for one in near)
    yield from (StatedRule("away", "anti_affinity", one) for one in away)
    if level := gang.topology.exclusive:
        yield StatedRule("away", "exclusive", Affinity(level=level, required=True, selector={}))
    yield from (StatedRule("spread", "spread", one) for one in gang.spread)


class PodCensus:
    """Each tally is of one of three kinds.

    `matching` counts the pods with some labels, and a guard the pods that repel them. `followers` counts the
    new pods that match an affinity by pod and also state it: they are no company for each other.
    """

    def __init__(self, round: Round, tree: Tree) -> None:
        self._tree = tree
        self.numbers: dict[Hashable, int] = {}
        self._matching: dict[int, StatedRule] = {}
        self.guards: dict[int, StatedRule] = {}
        self._by_labels: dict[Hashable, tuple[tuple[int, ...], tuple[int, ...]]] = {}
        self.depths: list[int] = []
        for gang in round.occupants():
            if gang.affinity or gang.anti_affinity or gang.spread or gang.topology.exclusive:
                for rule in stated(gang):
                    self._matching[self.matching(rule)] = rule
                    if rule.has_followers:
                        self.followers(rule)
                    if rule.kind == "away" and rule.entry.required:
                        self.guards[self._guard(rule)] = rule
        self.tallies: list[Ints] = [np.zeros(tree.count[depth], np.int64) for depth in self.depths]

    def _number(self, rule: StatedRule, level: str, *kind: object) -> int:
        key = (frozenset(rule.selector.items()), level, *kind)
        if key not in self.numbers:
            self.numbers[key] = len(self.depths)
            self.depths.append(self._tree.depth(level))
        return self.numbers[key]

    def matching(self, rule: StatedRule) -> int:
        if rule.kind == "spread":
            return self._number(rule, NODE, "spread")
        return self._number(rule, rule.entry.level)

    def followers(self, rule: StatedRule) -> int:
        return self._number(rule, rule.entry.level, "followers", rule.entry.required)

    def _guard(self, rule: StatedRule) -> int:
        assert isinstance(rule.entry, Affinity)
        return self._number(rule, rule.entry.level, rule.name, rule.entry.ignore_missing_level)

    def _about(self, gang: Gang, role: Role) -> tuple[tuple[int, ...], tuple[int, ...]]:
        labels = gang.labels_of(role)
        key = frozenset(labels.items())
        if key not in self._by_labels:
            self._by_labels[key] = (
                tuple(at for at, rule in self._matching.items() if matches(rule.selector, labels)),
                tuple(at for at, rule in self.guards.items() if matches(rule.selector, labels)),
            )
        return self._by_labels[key]

    def tallies_of(self, gang: Gang, role: Role, new: bool = False) -> tuple[int, ...]:
        """The tallies that count a held pod of this role, or a new one."""
        if not self.depths:
            return ()
        tallies = [
            at
            for at in self._about(gang, role)[0]
            if self._matching[at].kind != "spread" or gang.is_spread(role.name, self._matching[at].selector)
        ]
        for rule in stated(gang):
            if rule.kind == "away" and rule.entry.required and rule.covers(role):
                tallies.append(self._guard(rule))
            elif new and rule.has_followers and rule.covers(role) and self.matching(rule) in tallies:
                tallies.append(self.followers(rule))
        return tuple(dict.fromkeys(tallies))

    def repelling(self, gang: Gang, role: Role) -> tuple[int, ...]:
        """The guards that keep this role away."""
        return self._about(gang, role)[1] if self.depths else ()
