"""What a hard rule is made of. A rule gives only the parts that it needs."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from closeknit.solver.shapes import Pods, Shape, Way

if TYPE_CHECKING:
    from closeknit.models import Role
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.index import Index
    from closeknit.solver.indexing.cluster import Cluster
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.tree import Flags

Refuse = Callable[["Ledger", Shape, Pods], str | None]
Audit = Callable[["Ledger", Collection[int]], str | None]


@dataclass(frozen=True)
class Refusal:
    rule: str
    message: str


@dataclass(frozen=True)
class Rule:
    name: str
    """The same name stands in `check.rules`, where the rule is written a second time."""
    flow: Literal["exact", "relaxed"]
    """Whether the flow model holds it for every gang. Either way, that model never forbids what it allows."""
    nodes: Callable[[Cluster, Role], Flags] | None = None
    """The nodes that a role may use, whatever else runs there."""
    excludes: str = ""
    """What to say of the other nodes."""
    refuse: Refuse | None = None
    """Why one gang's pods cannot be added to the ledger, if they cannot."""
    audit: Audit | None = None
    """What is wrong between gangs, now that some have changed in the ledger."""
    rules_out: Callable[[Ledger, Shape, Way], str | None] | None = None
    """Why a way cannot start anywhere, where that is quick to tell."""
    closes: Callable[[Ledger, int, int], Flags | None] | None = None
    """The nodes that the ledger closes to a gang. The last argument is whom it moves for, or -1."""
    post: Callable[[RoundModel], None] | None = None
    """Adds the rule to a CP-SAT model."""
    in_shape: Callable[[Shape], object] | None = None
    in_round: Callable[[Index], object] | None = None
    """These spare the calls where the rule cannot matter."""
    on_evictions: bool = False
    """Its audit makes sense only once every eviction has the gang that it is for."""
