"""What a hard rule is made of. A rule gives only the hooks that it needs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from closeknit.models import Role
from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.problem.specs import GangSpec, Mode, Pods
from closeknit.solver.state.bookkeeping import Bookkeeping

Refuse = Callable[[Bookkeeping, GangSpec, Pods], str | None]
InSpec = Callable[[GangSpec], object]
Audit = Callable[[Bookkeeping, Collection[int]], str | None]


@dataclass(frozen=True)
class Refusal:
    rule: str
    message: str


@dataclass(frozen=True)
class Rule:
    name: str
    """The same name stands in `check.rules`, where the rule is written a second time."""
    nodes: Callable[[ClusterData, Role], Flags] | None = None
    """The nodes that a role may use, whatever else runs there."""
    excludes: str = ""
    """What to say of the other nodes."""
    refuse: Refuse | None = None
    """Why one gang's pods cannot be added to the solution, if they cannot."""
    audit: Audit | None = None
    """What is wrong between gangs, now that some have changed in the solution."""
    rules_out: Callable[[Bookkeeping, GangSpec, Mode], str | None] | None = None
    """Why a mode cannot start anywhere, where that is quick to tell."""
    closes: Callable[[Bookkeeping, int, int], Flags | None] | None = None
    """The nodes that the solution closes to a gang. The last argument is whom it moves for, or -1."""
    in_spec: InSpec | None = None
    in_round: Callable[[ProblemData], object] | None = None
    """These spare the calls where the rule cannot matter."""
    on_evictions: bool = False
    """Its audit makes sense only once every eviction has the gang that it is for."""
