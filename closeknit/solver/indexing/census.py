"""The tallies behind the rules between gangs. Each counts some pods by domain."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from closeknit.models import Affinity, Gang, Role, Round
from closeknit.models.gang import matches
from closeknit.solver.tree import Ints, Tree


class Stated(NamedTuple):
    sort: Literal["near", "away", "spread"]
    rule: str
    roles: tuple[str, ...]
    selector: Mapping[str, str]
    level: str
    hard: bool
    skew: int = 0


def stated(gang: Gang) -> Iterator[Stated]:
    """A gang's rules about other gangs."""

    def selecting(rules: tuple[Affinity, ...], sort: Literal["near", "away"], name: str) -> Iterator[Stated]:
        for rule in rules:
            if rule.selector is not None:
                yield Stated(sort, name, rule.roles, rule.selector, rule.level, rule.required)

    yield from selecting(gang.affinity, "near", "affinity")
    yield from selecting(gang.anti_affinity, "away", "anti_affinity")
    if gang.topology.exclusive:
        yield Stated("away", "exclusive", (), {}, gang.topology.exclusive, True)
    for spread in gang.spread:
        yield Stated("spread", "spread", spread.roles, spread.selector, spread.level, True, spread.max_skew)


class Census:
    """A `matching` tally counts the pods of gangs with some labels. A `guard` counts pods that repel them."""

    def __init__(self, round: Round, tree: Tree) -> None:
        self._tree = tree
        self.numbers: dict[Hashable, int] = {}
        self._matching: dict[int, Mapping[str, str]] = {}
        self._spreads: set[int] = set()
        self._guards: dict[int, Stated] = {}
        self._by_labels: dict[Hashable, tuple[tuple[int, ...], list[tuple[int, str]]]] = {}
        self.depths: list[int] = []
        for gang in round.gangs:
            if gang.affinity or gang.anti_affinity or gang.spread or gang.topology.exclusive:
                for rule in stated(gang):
                    self._matching[self.matching(rule)] = rule.selector
                    if rule.sort == "spread":
                        self._spreads.add(self.matching(rule))
                    if rule.sort == "away" and rule.hard:
                        self._guards[self._number(rule, rule.rule)] = rule
        self.tallies: list[Ints] = [np.zeros(tree.count[depth], np.int64) for depth in self.depths]

    def _number(self, rule: Stated, guard: str) -> int:
        key = (frozenset(rule.selector.items()), rule.level, guard)
        if key not in self.numbers:
            self.numbers[key] = len(self.depths)
            self.depths.append(self._tree.depth(rule.level))
        return self.numbers[key]

    def matching(self, rule: Stated) -> int:
        return self._number(rule, "spread" if rule.sort == "spread" else "")

    def _about(self, gang: Gang) -> tuple[tuple[int, ...], list[tuple[int, str]]]:
        key = frozenset(gang.labels.items())
        if key not in self._by_labels:
            self._by_labels[key] = (
                tuple(at for at, selector in self._matching.items() if matches(selector, gang.labels)),
                [(at, rule.rule) for at, rule in self._guards.items() if matches(rule.selector, gang.labels)],
            )
        return self._by_labels[key]

    def marks(self, gang: Gang, role: Role) -> tuple[int, ...]:
        """The tallies that count a pod of this role."""
        if not self.depths:
            return ()
        guards = (rule for rule in stated(gang) if rule.sort == "away" and rule.hard)
        own = (self._number(rule, rule.rule) for rule in guards if not rule.roles or role.name in rule.roles)
        matching = self._about(gang)[0]
        counted = (
            at for at in matching if at not in self._spreads or gang.is_spread(role.name, self._matching[at])
        )
        return (*counted, *dict.fromkeys(own))

    def repelling(self, gang: Gang) -> list[tuple[int, str]]:
        """The guards that keep this gang away, each with the name of its rule."""
        return self._about(gang)[1] if self.depths else []
