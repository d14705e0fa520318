"""The round: a cluster, the gangs that run in it, and the gangs that wait."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from datetime import datetime
from itertools import chain
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, Field, ValidationInfo, field_validator, model_validator

from closeknit.models import references, stand_ins
from closeknit.models.arguments import checked
from closeknit.models.document import Count, Document, Name, require_unique, unstated
from closeknit.models.errors import (
    Faults,
    InputError,
    Place,
    gathered,
    raise_all,
    repeats,
    require_known,
    under,
)
from closeknit.models.gang import Gang
from closeknit.models.history import FinishedGang
from closeknit.models.limits import MAX_GANGS, MAX_HISTORY, MAX_LEVELS, MAX_NAME, MAX_NODES, MAX_QUEUES
from closeknit.models.machine import Machine
from closeknit.models.names import NameLookup
from closeknit.models.node import Node
from closeknit.models.options import Options
from closeknit.models.queue import Queue, faults_of_tree
from closeknit.models.restart import Restart
from closeknit.models.restrictions import (
    LISTING_NODES,
    DisruptionBudget,
    EvictionAllowance,
    Maintenance,
    Reservation,
)
from closeknit.models.salvage import salvaged
from closeknit.models.slowdown import by_level, named_levels
from closeknit.models.spares import ClusterSpares

NODE = "node"
"""The level that is implied below all others."""
_MOST_SPARES = 100
_FIXED = {"preemptible": False, "movable": False, "overdue": False, "hold": "it only holds room"}


def _readable(version: int) -> int:
    if version != 1:
        raise ValueError(f"this closeknit reads version 1, not {version}")
    return version


Version = Annotated[Count, AfterValidator(_readable)]


def _usable_time(time: datetime) -> datetime:
    if not 1970 <= time.year < 9000:
        raise ValueError(f"must be a time from 1970 to 8999, not in the year {time.year}")
    return time


class Round(Document):
    """A cluster, its queues, and the gangs that run or wait."""

    version: Version = 1
    """Of this format."""
    now: Annotated[AwareDatetime, AfterValidator(_usable_time)] | None = Field(
        default=None, exclude_if=unstated
    )
    """The time from which its durations count, with its zone: `2026-03-01T12:00:00Z`. Messages may then give
    times of day. It changes no decision.
    """
    scheduler: Literal["slurm"] | None = Field(default=None, exclude_if=unstated)
    """`slurm`, if Slurm runs the cluster. Forecasts then follow it, and a gang that loses a node
    stops whole.
    """
    levels: tuple[Name, ...] = Field(default=(), max_length=MAX_LEVELS)
    """The tiers of the network, widest first. `node` is implied last."""
    side_levels: tuple[Name, ...] = Field(default=(), max_length=MAX_LEVELS)
    """A second tree, widest first, for NVLink domains that do not nest in the switches."""
    level_costs: dict[Name, Annotated[Count, Field(ge=1, le=10_000)]] = Field(default_factory=dict)
    """What a hop weighs at each of `levels` and `node`, from 1 to 10,000. By default 1. Reported hops are not
    weighed.
    """
    boundary: Name | None = None
    """One of `levels`, or `node`, that no gang may span, because its domains have no links between them."""
    machines: dict[Name, Machine] = Field(default_factory=dict)
    """The kinds of hardware, by name."""
    default_machine: Name | None = None
    """The machine of nodes that name none."""
    nodes: tuple[Node, ...] = Field(default=(), max_length=MAX_NODES)
    """The cluster's nodes. Once the round is read, ranges are written out to one entry for each node."""
    queues: tuple[Queue, ...] = Field(default=(), max_length=MAX_QUEUES)
    """Who owns how much of the cluster."""
    gangs: tuple[Gang, ...] = Field(default=(), max_length=MAX_GANGS)
    """Running and waiting alike."""
    held_room: tuple[Gang, ...] = Field(default=(), max_length=MAX_GANGS, exclude_if=not_)
    """Gangs whose `placement` is room held for pods that have not started. They may be among the
    `gangs` too.
    """
    disruption_budgets: tuple[DisruptionBudget, ...] = ()
    """Caps on the evictions of some pods."""
    eviction_allowance: EvictionAllowance | None = Field(default=None, exclude_if=unstated)
    """A cap on all evictions, by the hour."""
    maintenance: Annotated[tuple[Maintenance, ...], LISTING_NODES] = ()
    """Windows in which nodes are down. Together they name at most 500,000 nodes."""
    reservations: Annotated[tuple[Reservation, ...], LISTING_NODES] = ()
    """Those of the last plan. Together they name at most 500,000 nodes."""
    restarts: Annotated[tuple[Restart, ...], LISTING_NODES] = Field(
        default=(), max_length=MAX_GANGS, exclude_if=not_
    )
    """The gangs that restart, and whose nodes are held."""
    spares: tuple[ClusterSpares, ...] = Field(default=(), max_length=_MOST_SPARES, exclude_if=not_)
    """The cluster's spare nodes."""
    history: tuple[FinishedGang, ...] | None = Field(
        default=None, max_length=MAX_HISTORY, exclude_if=unstated
    )
    """At most 100,000 finished gangs, from which run times are learnt. With one, even an empty one, the round
    looks ahead although no running gang has a `duration`.
    """
    options: Options = Field(default_factory=Options)
    """How it is solved."""

    def machine_of(self, node: Node) -> Machine | None:
        """A node's hardware, with its own fields applied. A node with none takes no pods."""
        name = node.machine or self.default_machine
        named = self.machines[name] if name else None
        own = (node.resources, node.gpus, node.nvswitch, node.nics, node.devices, node.counters)
        return named if own == (None, None, None, None, None, None) else references.applied(named, node)

    def slowdown_of(self, gang: Gang | None = None) -> list[float]:
        """At each level, and last at that of the nodes."""
        return by_level((*self.levels, NODE), self.options.slowdown, gang.slowdown if gang else None)

    def with_options(self, **fields: Any) -> Self:
        return self.replace(options=self.options.replace(**fields))

    @checked
    def with_gangs(self, gangs: Iterable[Gang | Mapping[str, Any]]) -> Self:
        """A copy to which these have arrived, validated. Each is a `Gang`, or a mapping of its fields."""
        may_wait = self.options.invalid_gangs == "wait"
        listed = [gang if isinstance(gang, Gang) else dict(gang) for gang in gangs]
        with under("gangs"):
            new = Gang.parse_each(stand_ins.screened(listed) if may_wait else listed)
        new = self._with_stand_ins(new) if may_wait else new
        if len(self.gangs) + len(new) > MAX_GANGS:
            raise InputError(
                f"take the round past the limit of {MAX_GANGS:,} gangs", ("gangs",), code="pastLimit"
            )
        taken = (gang.name for gang in self.occupants())
        require_unique("gang", (gang.name for gang in new), ("gangs",), taken=taken)
        self.check_gangs(new)
        return self.replace(gangs=(*self.gangs, *new))

    @checked
    def without_gangs(self, names: Iterable[str]) -> Self:
        """A copy in which these have ended or are withdrawn. What was held or reserved for them is free."""
        gone = dict.fromkeys(names)
        known = dict.fromkeys(gang.name for gang in (*self.gangs, *self.held_room))
        known |= dict.fromkeys(one.gang for one in self.restarts)
        for name in gone:
            require_known("gang", name, known, ("names",))
        return self.replace(
            gangs=tuple(gang for gang in self.gangs if gang.name not in gone),
            held_room=tuple(gang for gang in self.held_room if gang.name not in gone),
            reservations=tuple(one for one in self.reservations if one.gang not in gone),
            restarts=tuple(one for one in self.restarts if one.gang not in gone),
        )

    def with_nodes(self, names: Collection[str], **state: bool) -> Self:
        """A copy in which these nodes are in this state."""
        nodes = (node.replace(**state) if node.name in names else node for node in self.nodes)
        return self.replace(nodes=tuple(nodes)) if names else self

    def nodes_up(self) -> set[str]:
        """A pod on any other node is missing."""
        return {node.name for node in self.nodes if not node.down}

    def under_maintenance(self) -> set[str]:
        """The nodes that a window closes to every gang."""
        windows = (one for one in self.maintenance if not one.starts_in and one.admits is None)
        return {node for window in windows for node in window.nodes}

    def sets_nodes_aside(self) -> bool:
        return bool(self.restarts or self.spares) or any(gang.spares for gang in self.gangs)

    def occupants(self) -> tuple[Gang, ...]:
        """The gangs, then the held room. That counts as running pods do, and no plan changes it."""
        held = (
            gang.model_copy(update=_FIXED | {"name": f"room {number} held for {gang.name}"[:MAX_NAME]})
            for number, gang in enumerate(self.held_room)
        )
        return self.gangs + tuple(held)

    def eviction_budgets(self) -> tuple[DisruptionBudget, ...]:
        """The disruption budgets, then the allowance, which covers every pod."""
        if self.eviction_allowance is None:
            return self.disruption_budgets
        return *self.disruption_budgets, DisruptionBudget(selector={}, pods=self.eviction_allowance.pods)

    def allows_evictions(self) -> bool:
        """Now, or once the allowance is renewed."""
        return self.eviction_allowance is None or self.eviction_allowance.per_hour > 0

    def move_budget(self) -> int:
        """In GPUs. Nothing moves once the allowance is spent."""
        return 0 if self.eviction_allowance and not self.eviction_allowance.pods else self.options.move_budget

    def check_gangs(self, gangs: Sequence[Gang], field: str = "gangs") -> None:
        """Raises `InputError` if they name a level, a queue or a device that the round lacks."""
        with under(field):
            raise_all(self._faults_of_gangs(gangs, NameLookup()))

    def with_stand_in(self, position: int, fault: InputError) -> Self:
        """For a fault under `gangs[position]` that is found later. It is raised unless the gang may wait."""
        gang = self.gangs[position]
        if self.options.invalid_gangs != "wait" or gang.placement or gang.faults:
            raise fault
        gang = stand_ins.stand_in(gang, [fault.at(fault.place[2:])])
        return self.replace(gangs=(*self.gangs[:position], gang, *self.gangs[position + 1 :]))

    @classmethod
    def parse(cls, raw: object) -> Self:
        """Validate decoded JSON or YAML. Raises an `InputError` with all its faults."""
        listed = raw.get("gangs") if isinstance(raw, dict) and stand_ins.asks_to_wait(raw) else None
        if not isinstance(raw, dict) or not isinstance(listed, list | tuple):
            return cls._parse_or_refuse(raw)
        with suppress(InputError):  # mostly no gang has a fault
            return super().parse(raw)
        gangs: list[Any] = stand_ins.screened(listed)
        rest = cls._parse_or_refuse(raw | {"gangs": list(map(stand_ins.name_alone, gangs))})
        return rest.replace(gangs=rest._with_stand_ins(gangs))

    @classmethod
    def _parse_or_refuse(cls, raw: object) -> Self:
        try:
            return super().parse(raw)
        except InputError as error:
            if not isinstance(raw, dict) or any(fault.code == "pastLimit" for fault in error.faults):
                raise
            found = [error]
            blamed = [
                fault for fault in error.faults if fault.code == "unknownName" and fault.place[0] == "nodes"
            ]
            if blamed and error.code == "unknownField":  # which may be a misspelt `levels` or `machines`
                found = [fault for fault in error.faults if fault not in blamed]
            raise gathered(chain(found, cls.faults_of_names(raw, NameLookup()))) from None

    @classmethod
    def faults_of_names(cls, raw: object, names: NameLookup) -> Faults:
        """Those that are given twice or refer to nothing, in a round whose fields may have faults as well."""
        round, lost = cls.sound_part(raw)
        names.unsure |= lost
        levels = (*round.levels, *round.side_levels)
        faults = references.faults_of_nodes(round.nodes, levels, round.machines, round.default_machine, names)
        for fault in faults:
            names.unsure.add("device")
            yield fault.under(("nodes",))
        try:
            nodes = references.written_out([one for one in round.nodes if "node" not in lost])
        except InputError as error:
            names.unsure |= {"node", "device"}
            nodes = ()
            yield error.under(("nodes",))
        yield from round.replace(nodes=nodes)._faults(names)
        for field, gangs in ("gangs", round.gangs), ("heldRoom", round.held_room):
            for position, gang in enumerate(gangs):
                if gang.roles and all(role.name for role in gang.roles):
                    yield from (fault.under((field, position)) for fault in gang.faults_of_role_names())

    @classmethod
    def sound_part(cls, raw: object) -> tuple[Self, set[str]]:
        """Only for finding faults. With it come the kinds of name of which it may have lost some."""
        lost: set[Place] = set()
        round = copy_context().run(salvaged, cls, raw, lost)  # its ranges are not charged a second time
        whole, within = {place[0] for place in lost if len(place) == 1}, {place[0] for place in lost if place}
        unsure = {
            "level": whole & {"levels", "sideLevels"},
            "machine": "machines" in whole,
            "queue": "queues" in whole or not all(queue.name for queue in round.queues),
            "node": "nodes" in whole or not all(node.name for node in round.nodes),
            "device": within & {"machines", "defaultMachine", "nodes"},
        }
        return round, {kind for kind, is_unsure in unsure.items() if is_unsure}

    def _with_stand_ins(self, gangs: Sequence[Gang]) -> tuple[Gang, ...]:
        """For those that wait, and name what the round lacks."""
        faults: dict[object, list[InputError]] = {}
        for fault in self._faults_of_gangs(gangs, NameLookup(unsure={"device"})):
            faults.setdefault(fault.place[0], []).append(fault.at(fault.place[1:]))
        return tuple(
            stand_ins.stand_in(gang, faults[at]) if at in faults and not gang.placement else gang
            for at, gang in enumerate(gangs)
        )

    def _faults_of_gangs(self, gangs: Sequence[Gang], names: NameLookup) -> Faults:
        yield from references.faults_of_levels(gangs, (*self.levels, NODE), self.side_levels, names)
        queues = dict.fromkeys(sorted(queue.name for queue in self.queues if queue.name))
        yield from references.faults_of_queues(gangs, queues, names)
        if "device" not in names.unsure and any(gang.placement for gang in gangs):
            nodes = {node.name: node for node in self.nodes}
            yield from references.faults_of_devices(gangs, nodes, self.machine_of, names)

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
        nodes = references.written_out(entries)
        if (data := info.data).keys() >= {
            "levels",
            "side_levels",
            "machines",
            "default_machine",
        }:  # are sound
            levels, machines = (*data["levels"], *data["side_levels"]), data["machines"]
            raise_all(
                references.faults_of_nodes(entries, levels, machines, data["default_machine"], NameLookup())
            )
        return nodes

    @model_validator(mode="after")
    def _names_refer_to_something(self) -> Self:
        raise_all(self._faults(NameLookup()))
        return self

    def _faults(self, names: NameLookup) -> Faults:
        """A stale reservation lapses, which is no error."""
        yield from faults_of_tree(self.queues, names)
        if self.default_machine and self.default_machine not in self.machines:
            names.unsure.add("device")
            yield from names.unknown("machine", self.default_machine, self.machines, ("defaultMachine",))
        gangs = [gang.name for gang in self.occupants()]
        yield from repeats("gang", gangs[: len(self.gangs)], ("gangs",), taken=gangs[len(self.gangs) :])
        holders = (one.gang for one in self.reservations)
        yield from repeats("reservation for", holders, ("reservations",), ("gang",))
        yield from repeats("restart of", (one.gang for one in self.restarts), ("restarts",), ("gang",))
        yield from self._faults_of_levels(names)
        for field, listed in ("gangs", self.gangs), ("heldRoom", self.held_room):
            yield from (fault.under((field,)) for fault in self._faults_of_gangs(listed, names))
        nodes = dict.fromkeys(node.name for node in self.nodes if self.maintenance)
        for position, window in enumerate(self.maintenance):
            missing = next((name for name in window.nodes if name not in nodes), None)
            yield from names.unknown("node", missing, nodes, ("maintenance", position, "nodes"))

    def _faults_of_levels(self, names: NameLookup) -> Faults:
        main = (*self.levels, NODE)
        yield from repeats("level", self.side_levels, ("sideLevels",), (), taken=main)
        yield from names.unknown("level", self.boundary, main, ("boundary",))
        for name in self.level_costs:
            yield from names.unknown("level", name, main, ("levelCosts", name))
        asked = {("spares", at): one for at, one in enumerate(self.spares)}
        kept = {("restarts", at, "spares"): one.spares for at, one in enumerate(self.restarts)}
        for place, spares in (*asked.items(), *kept.items()):
            level = spares.level if spares else None
            yield from names.unknown("level", level, (*self.levels, *self.side_levels), (*place, "level"))
        for name in named_levels(self.options.slowdown):
            yield from names.unknown("level", name, main, ("options", "slowdown", name))
