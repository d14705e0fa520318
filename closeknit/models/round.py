"""The round: a cluster, the gangs that run in it, and the gangs that wait."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from closeknit.models import hostlist
from closeknit.models.document import Count, Document, Name, require_unique
from closeknit.models.errors import InputError, quoted, unknown
from closeknit.models.gang import Gang
from closeknit.models.limits import MAX_GANGS, MAX_LEVELS, MAX_NODES, MAX_QUEUES
from closeknit.models.machine import Machine
from closeknit.models.node import Node
from closeknit.models.queue import Queue, check_tree
from closeknit.models.references import check_references
from closeknit.models.restrictions import LISTING_NODES, DisruptionBudget, Maintenance, Reservation
from closeknit.models.units import Duration

NODE = "node"
"""The level that is implied below all others."""
_THREE_DAYS = 3 * 86_400
"""99 % of the jobs of Microsoft's Philly trace end sooner."""


def _readable(version: int) -> int:
    if version != 1:
        raise ValueError(f"this closeknit reads version 1, not {version}")
    return version


Version = Annotated[Count, AfterValidator(_readable)]


def _applied(named: Machine | None, node: Node) -> Machine:
    base = named or Machine()
    own = {field: value for field in Machine.model_fields if (value := getattr(node, field)) is not None}
    return base.model_copy(update=own | {"resources": base.resources | (node.resources or {})})


class Options(Document):
    time_limit: Duration = 1.0
    effort: Count | None = None
    seed: Count = 0
    patience: Duration = 0
    move_budget: Count = 64
    min_runtime: Duration = 600
    starvation_after: Duration = 1800
    repair_timeout: Duration = 600
    assumed_duration: Duration = Field(default=_THREE_DAYS, exclude_if=lambda days: days == _THREE_DAYS)
    """How long a gang that states no duration is taken to run, when a maintenance window is ahead."""

    def min_runtime_of(self, gang: Gang) -> float:
        return max(self.min_runtime, gang.min_runtime)

    def patience_of(self, gang: Gang) -> float:
        return self.patience if gang.topology.patience is None else gang.topology.patience


class Round(Document):
    """Once validated, `nodes` holds one entry per node, and its names refer to something."""

    version: Version = 1
    levels: tuple[Name, ...] = Field(default=(), max_length=MAX_LEVELS)
    side_levels: tuple[Name, ...] = Field(default=(), max_length=MAX_LEVELS)
    level_costs: dict[Name, Annotated[Count, Field(ge=1, le=10_000)]] = Field(default_factory=dict)
    """What a hop at each level weighs in the objective. By default 1."""
    boundary: Name | None = None
    """A level that no gang crosses, because its domains have no links between them."""
    machines: dict[Name, Machine] = Field(default_factory=dict)
    default_machine: Name | None = None
    nodes: tuple[Node, ...] = Field(default=(), max_length=MAX_NODES)
    queues: Annotated[tuple[Queue, ...], AfterValidator(check_tree)] = Field(
        default=(), max_length=MAX_QUEUES
    )
    gangs: tuple[Gang, ...] = Field(default=(), max_length=MAX_GANGS)
    disruption_budgets: tuple[DisruptionBudget, ...] = ()
    maintenance: Annotated[tuple[Maintenance, ...], LISTING_NODES] = ()
    reservations: Annotated[tuple[Reservation, ...], LISTING_NODES] = ()
    options: Options = Field(default_factory=Options)

    def machine_of(self, node: Node) -> Machine | None:
        """A node's hardware, with its own fields applied. A node with none takes no pods."""
        name = node.machine or self.default_machine
        named = self.machines[name] if name else None
        own = (node.resources, node.gpus, node.nvswitch, node.nics, node.devices, node.counters)
        if own == (None, None, None, None, None, None):
            return named
        return _applied(named, node)

    def nodes_up(self) -> set[str]:
        """A pod on any other node is missing."""
        return {node.name for node in self.nodes}

    @field_validator("levels")
    @classmethod
    def _node_is_implied(cls, levels: tuple[str, ...]) -> tuple[str, ...]:
        require_unique("level", levels, field=())
        if NODE in levels[:-1]:
            raise InputError(f'"{NODE}" is the narrowest level, and comes last', (levels.index(NODE),))
        return tuple(level for level in levels if level != NODE)

    @field_validator("nodes")
    @classmethod
    def _write_out_ranges(cls, entries: tuple[Node, ...], info: ValidationInfo) -> tuple[Node, ...]:
        levels, machines = (
            (*info.data.get("levels", ()), *info.data.get("side_levels", ())),
            info.data.get("machines", {}),
        )
        nodes: dict[str, Node] = {}
        default = info.data.get("default_machine")
        for position, entry in enumerate(entries):
            if entry.machine is not None and entry.machine not in machines:
                raise InputError(unknown("machine", entry.machine, machines), (position, "machine"))
            for level in entry.topology:
                if level not in levels:
                    raise InputError(unknown("level", level, levels), (position, "topology", level))
            try:
                if entry.gpus or entry.nics or entry.devices or entry.counters is not None:
                    _applied(machines.get(entry.machine or default), entry).check_names()
            except InputError as error:
                raise InputError(error.cause, (position, *error.place)) from None
            try:
                names = hostlist.expand(entry.name, MAX_NODES - len(nodes))
            except ValueError as error:
                raise InputError(str(error), (position, "name")) from None
            if entry.ip and len(names) > 1:
                raise InputError("a range of nodes cannot share one address", (position, "ip"))
            for name in names:
                if name in nodes:
                    raise InputError(f"there is already a node {quoted(name)}", (position, "name"))
                nodes[name] = entry if name == entry.name else entry.model_copy(update={"name": name})
        return tuple(nodes.values())

    @model_validator(mode="after")
    def _names_refer_to_something(self) -> Self:
        check_references(self, NODE)
        return self
