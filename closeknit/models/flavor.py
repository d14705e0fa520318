"""Flavors: the kinds of node, such as spot and reserved, for each of which a queue has a quota of its own."""

from collections.abc import Sequence

from pydantic import Field

from closeknit.models.document import Document, Name, Text
from closeknit.models.errors import Faults, conflict, quoted, repeats
from closeknit.models.names import NameLookup
from closeknit.models.node import Taint

GPUS = "gpus"
"""Stands for a role's GPUs among the names of resources."""
MAX_FLAVORS = 64


class Flavor(Document):
    """A kind of node, such as spot or reserved."""

    name: Name
    """As queues' limits name it."""
    node_selector: dict[Name, Text] = Field(default_factory=dict)
    """Labels that its nodes have."""
    without_taints: tuple[Taint, ...] = ()
    """Taints that its nodes do not have."""


class FlavorChoice(Document):
    """Some roles get one flavor together, and keep to its nodes."""

    roles: tuple[Name, ...] = ()
    """The roles that get one flavor together. By default, all."""
    resources: tuple[Name, ...] = ()
    """Those that count under the flavor, of which `gpus` is one. By default, all."""
    one_of: tuple[Flavor, ...] = Field(min_length=1, max_length=MAX_FLAVORS)
    """Up to 64 flavors. No role is offered a name twice."""

    def covers(self, role: str) -> bool:
        return not self.roles or role in self.roles

    def counts(self, resource: str) -> bool:
        return not self.resources or resource in self.resources


def faults_of_choices(choices: Sequence[FlavorChoice], roles: Sequence[str]) -> Faults:
    """A pod names its flavors, so each name must lead to one choice."""
    offered: dict[str, set[str]] = {role: set() for role in roles}
    names = NameLookup()
    for position, choice in enumerate(choices):
        flavors = [flavor.name for flavor in choice.one_of]
        yield from repeats("flavor", flavors, ("flavors", position, "oneOf"))
        yield from repeats("role", choice.roles, ("flavors", position, "roles"), ())
        for role in dict.fromkeys(choice.roles or roles):
            yield from names.unknown("role", role, roles, ("flavors", position, "roles"))
            if twice := offered.setdefault(role, set()).intersection(flavors):
                cause = f"an earlier entry offers {quoted(min(twice))} to {quoted(role)} already"
                yield conflict(cause, "flavors", position, "oneOf")
            offered[role].update(flavors)
