"""What a user's rules say of one round. Amounts are whole numbers, in millionths."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from operator import attrgetter

from closeknit.models import NODE, Gang, InputError, Node, Role, Round
from closeknit.models.errors import quoted, require_known
from closeknit.models.units import thousandths
from closeknit.models.user_rules import DomainCap, GangRule, UserRule

NO_CAP = 1 << 61
_MOST_USE = 10**7
"""Of one pod, so that all the pods of a round sum to less than `NO_CAP`."""


def in_words(millionths: int) -> str:
    return f"{millionths / 10**6:,.12g}"


def permits(rule: GangRule, gang: Gang, nodes: Iterable[Node]) -> bool:
    return bool(rule.allows(gang, sorted(nodes, key=attrgetter("name"))))


class CapAmounts:
    """The user's functions are asked once for each role, and for each node that has a machine."""

    def __init__(self, cap: DomainCap, round: Round) -> None:
        self.name, self.level = cap.name, cap.level
        require_known("level", cap.level, (*round.levels, NODE, *round.side_levels), self._place("level"))
        self.factor: dict[str, int] = {}
        self.most: dict[str, int] = {}
        """What each node says of its domain."""
        for node in filter(round.machine_of, round.nodes):
            factor = cap.per_node(node) if cap.per_node else 1
            self.factor[node.name] = thousandths(self._amount(factor, "per_node", node.name, _MOST_USE))
            most = self._amount(cap.most(node) if callable(cap.most) else cap.most, "most", node.name)
            self.most[node.name] = NO_CAP if most * 10**6 >= NO_CAP else 1000 * thousandths(most)
        heaviest = _MOST_USE / max(1, max(self.factor.values(), default=0) / 1000)
        self._loads = {
            (gang.name, role.name): thousandths(
                self._amount(cap.per_pod(gang, role), "per_pod", gang.name, heaviest)
            )
            for gang in round.occupants()
            for role in gang.roles
        }

    def load(self, gang: Gang, role: Role) -> int:
        """Times a node's `factor`, what one pod uses there."""
        return self._loads[gang.name, role.name]

    def _place(self, field: str) -> tuple[str, ...]:
        return "rules", self.name, field

    def _amount(self, value: object, field: str, of: str, most: float = math.inf) -> float:
        if not isinstance(value, Real) or not float(value) >= 0:
            cause = f"must give a number of at least 0, and gave {quoted(value)} for {quoted(of)}"
            raise InputError(cause, self._place(field))
        if float(value) > most:
            cause = (
                f"gave {value} for {quoted(of)}. A pod may use {_MOST_USE:,} at most: count in a larger unit"
            )
            raise InputError(cause, self._place(field))
        return float(value)


class UserRules:
    def __init__(self, rules: Sequence[UserRule], round: Round) -> None:
        self.caps = [CapAmounts(rule, round) for rule in rules if isinstance(rule, DomainCap)]
        self.gang_rules = [rule for rule in rules if isinstance(rule, GangRule)]

    def loads(self, gang: Gang, role: Role) -> tuple[tuple[int, int], ...]:
        """(cap, load) for each cap that a pod counts toward."""
        return tuple((at, load) for at, cap in enumerate(self.caps) if (load := cap.load(gang, role)))
