"""Hard rules that a user adds from outside the package."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from closeknit.models.arguments import check_fields
from closeknit.models.gang import Gang
from closeknit.models.node import Node
from closeknit.models.role import Role


@dataclass(frozen=True)
class DomainCap:
    """The pods in each domain of a level use at most so much of something, such as power.

    A pod uses `per_pod(gang, role) * per_node(node)`. Both count to three decimals. Running pods count too:
    a domain that they take past its cap is no fault, and gets no pod that uses any.
    """

    name: str
    level: str | None
    """A level or a side level of the round, or `node`. None is the whole cluster."""
    most: float | Callable[[Node], float]
    """Of every domain. A function reads a whole domain's cap from one node, and the least counts."""
    per_pod: Callable[[Gang, Role], float]
    per_node: Callable[[Node], float] | None = None
    """By default 1."""

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True)
class GangRule:
    """A gang gets new pods only if `allows(gang, nodes)`.

    `nodes` has the node of each of its pods, those that already run too, in order of name. The function must
    depend on nothing else. To steer the search it is also asked about a part of a gang's pods.
    """

    name: str
    allows: Callable[[Gang, Sequence[Node]], object]

    def __post_init__(self) -> None:
        check_fields(self)


UserRule = DomainCap | GangRule
