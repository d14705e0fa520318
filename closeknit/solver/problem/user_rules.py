"""A user's rules, as the searches see them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pickle import PicklingError, loads
from typing import NamedTuple

from closeknit.models import Gang, InputError, Node
from closeknit.models.user_rules import GangRule
from closeknit.numerics.arrays import Ints
from closeknit.state.user_rules import permits


class DomainCapData(NamedTuple):
    name: str
    depth: int
    factor: Ints
    """Of each node."""
    most: Ints
    running: Ints
    """Both for each domain."""


@dataclass(frozen=True)
class GangRuleData:
    rule: GangRule
    gangs: Sequence[Gang]
    nodes: Sequence[Node]
    """Both by their numbers."""

    def allows(self, gang: int, nodes: Iterable[int]) -> bool:
        return permits(self.rule, self.gangs[gang], map(self.nodes.__getitem__, nodes))

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """The search's process could not import a lambda, or a function of a script or a notebook."""
        import cloudpickle

        try:
            return _unpickled, (cloudpickle.dumps(self.rule), self.gangs, self.nodes)
        except (TypeError, PicklingError) as error:
            cause = f"cannot be sent to the search's process ({error}). With an effort, none is used"
            raise InputError(cause, ("rules", self.rule.name)) from None


def _unpickled(rule: bytes, gangs: Sequence[Gang], nodes: Sequence[Node]) -> GangRuleData:
    return GangRuleData(loads(rule), gangs, nodes)
