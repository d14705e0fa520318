"""A gang: pods that start together or not at all."""

import math
from collections.abc import Iterator, Mapping
from operator import not_
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from closeknit.models.document import (
    Count,
    Document,
    Name,
    Text,
    no_bool,
    unstated,
    validated_once,
)
from closeknit.models.errors import Faults, InputError, Place, conflict, quoted, raise_all, repeats
from closeknit.models.fault import InputFault
from closeknit.models.flavor import FlavorChoice, faults_of_choices
from closeknit.models.limits import MAX_FAULTS, MAX_ROLES
from closeknit.models.names import NameLookup
from closeknit.models.role import Role, Within
from closeknit.models.selection import NodeSet, Weight
from closeknit.models.slowdown import StatedSlowdown
from closeknit.models.spares import Spares
from closeknit.models.units import Duration

MAX_HOLD = 2000
Selector = dict[Name, Text]
"""Labels that a pod must all have. An empty selector matches every pod."""


def matches(selector: Mapping[str, str], labels: Mapping[str, str]) -> bool:
    return selector.items() <= labels.items()


class Topology(Within):
    """Where a gang's pods lie."""

    patience: Duration | None = None
    """How long it holds out for the preferred level, or for its fewest hops. By default
    `options.patience`.
    """
    balance: bool = False
    """Its pods are spread evenly over the narrowest domains that it spans."""
    exclusive: Name | None = None
    """A level. It shares no domain of it with another gang."""


class Affinity(Document):
    """Draws pods together, or as an anti-affinity keeps them apart."""

    roles: tuple[Name, ...] = ()
    """The gang's own roles that it covers. By default, all."""
    level: Name = "node"
    """The level at which pods are together or apart."""
    required: bool = False
    """Otherwise it is a preference."""
    selector: Selector | None = None
    """Makes it about the pods of other gangs that have these labels, in place of its own roles."""
    weight: Weight = Field(default=1, exclude_if=lambda weight: weight == 1)
    """From 1 to 100. It multiplies the cost of a preference."""
    by_pod: bool = Field(default=False, exclude_if=not_)
    """With a `selector`, it counts as kube-scheduler does: an affinity is met as if pods started one by one,
    and a preferred anti-affinity counts each pod.
    """
    ignore_missing_level: bool = Field(default=False, exclude_if=not_)
    """With a `selector`, pods on nodes that lack the level are not counted."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.selector is None and (self.by_pod or self.ignore_missing_level):
            raise InputError(
                "is required with byPod or ignoreMissingLevel", ("selector",), code="missingField"
            )
        return self


class Spread(Document):
    """Evens pods out over the domains of a level."""

    selector: Selector
    """The labels of the pods that are counted. `{}` matches every pod."""
    level: Name
    """The level whose domains are compared."""
    max_skew: Annotated[Count, Field(ge=1)] = 1
    """How many more pods a domain may have than the emptiest."""
    roles: tuple[Name, ...] = ()
    """The gang's own roles that it covers. By default, all."""
    required: bool = Field(default=True, exclude_if=bool)
    """Otherwise it is a preference."""
    min_domains: Annotated[Count, Field(ge=1)] = Field(default=1, exclude_if=lambda least: least == 1)
    """With fewer domains, the emptiest counts as having no pod."""
    nodes: NodeSet | None = Field(default=None, exclude_if=unstated)
    """Only the domains of these nodes are compared, and only the pods on them are counted."""


class Pod(Document):
    """Where one pod runs, or is to run."""

    role: Name
    """One of its gang's roles."""
    index: Count
    """Within the role, from 0."""
    node: Name
    """In a round, a pod on a node that is `down` or not listed counts as missing."""
    gpus: tuple[Name, ...] = ()
    """Their names. A running pod may leave them out, and then holds unnamed ones."""
    nics: tuple[Name, ...] = ()
    """Their names, which a running pod may leave out too."""
    devices: dict[str, tuple[Name, ...]] = Field(default_factory=dict, exclude_if=not_)
    """The names that answer each device request, under `request` or `request/alternative`."""
    flavors: tuple[Name, ...] = Field(default=(), exclude_if=not_)
    """The one that it has of each choice that covers its role."""


class Dependency(Document):
    """It is met once another gang has started or ended."""

    gang: Name
    """One that the round lacks counts as ended."""
    event: Literal["start", "end"] = "end"
    """What that gang must do."""
    delay: Duration = 0
    """After that event."""


class HoldEnd(Document):
    """A hold ends once so long has passed, and its dependencies are met."""

    seconds: Duration = 0
    """The hold lasts at least so long."""
    after: tuple[Dependency, ...] = ()
    """And until these dependencies are met."""
    any: bool = False
    """One of them is enough."""


_ANYWHERE: Topology = Topology()
Priority = Annotated[int, Field(ge=-(2**31), le=2**32), BeforeValidator(no_bool)]
"""Kubernetes' are signed numbers of 32 bits, and Slurm's unsigned."""


class Gang(Document):
    """Pods that start together or not at all."""

    name: Name
    """Unique among the gangs."""
    queue: Name | None = None
    """If the round lists `queues`, one of them."""
    priority: Priority = 0
    """Higher goes first. It may be negative."""
    waited: Duration = 0
    """How long it has been waiting, or broken."""
    overdue: bool | None = Field(default=None, exclude_if=unstated)
    """Whether it may be placed afresh or released while it is broken. By default, once `waited` is
    `repairTimeout`.
    """
    duration: Duration | None = None
    """How much longer it is expected to run, at most: its estimate or time limit, less its age."""
    labels: dict[Name, Text] = Field(default_factory=dict)
    """What selectors match."""
    topology: Topology = Field(default_factory=lambda: _ANYWHERE)
    """Where its pods lie."""
    roles: tuple[Role, ...] = Field(min_length=1, max_length=MAX_ROLES)
    """Its kinds of pod, in the order of their ranks."""
    affinity: tuple[Affinity, ...] = ()
    """Entries that draw pods together."""
    anti_affinity: tuple[Affinity, ...] = ()
    """Entries that keep pods apart."""
    spread: tuple[Spread, ...] = ()
    """Entries that even pods out over domains."""
    flavors: tuple[FlavorChoice, ...] = Field(default=(), max_length=4 * MAX_ROLES)
    """Choices of a kind of node, such as spot or reserved."""
    throughput: dict[Name, Annotated[float, Field(ge=0, le=1e12)]] = Field(default_factory=dict)
    """Its relative speed by GPU model, such as `{H100: 3.1, A100: 1}`."""
    slowdown: StatedSlowdown | None = Field(default=None, exclude_if=unstated)
    """In place of `options.slowdown`, at the levels that it names."""
    preemptible: bool = False
    """It may be stopped for another gang."""
    preempts: bool = True
    """Other gangs may be stopped for it."""
    movable: bool = False
    """It may be restarted elsewhere to make room."""
    ran_for: Duration | None = None
    """Its age. Left out, the gang is not evicted while `minRuntime` applies: wherever that is stated, or
    another running gang has a `ranFor`. `apply` counts the age of such a gang from 0.
    """
    since_checkpoint: Duration | None = Field(default=None, exclude_if=unstated)
    """How long ago it last saved its work. By default `ranFor`. Of equal victims, those that lose least are
    preempted.
    """
    min_runtime: Duration = Field(default=0, exclude_if=not_)
    """Counts in place of `options.minRuntime`, if it is longer."""
    hold: Annotated[str, Field(min_length=1, max_length=MAX_HOLD)] | None = None
    """A message. The gang gets no new pod, and waits with this as its reason."""
    hold_until: HoldEnd | None = Field(default=None, exclude_if=unstated)
    """When that hold ends, for forecasts. Without it, never."""
    spares: Spares | None = Field(default=None, exclude_if=unstated)
    """Nodes to keep beside it, in each domain that it uses."""
    placement: tuple[Pod, ...] = ()
    """The pods that it has. A gang with none is waiting."""
    faults: tuple[InputFault, ...] = Field(default=(), max_length=MAX_FAULTS, exclude_if=not_)
    """Set under `options.invalidGangs: wait`. It only stands in for a gang with these faults, whose paths
    begin at that gang, and is on `hold`. Put the mended gang in its place.
    """

    @property
    def unsaved_minutes(self) -> int:
        """Of the work that a preemption would lose, rounded up."""
        seconds = self.ran_for if self.since_checkpoint is None else self.since_checkpoint
        return math.ceil((seconds or 0) / 60)

    _shared = field_validator("topology", "roles", mode="wrap")(validated_once)

    def labels_of(self, role: Role) -> dict[str, str]:
        return self.labels | role.labels if role.labels else self.labels

    def matching(self, selector: Mapping[str, str]) -> tuple[str, ...]:
        """The roles whose pods a selector finds."""
        return tuple([role.name for role in self.roles if matches(selector, self.labels_of(role))])

    def is_spread(self, role: str, selector: Mapping[str, str]) -> bool:
        """Whether a spread counts the pods of a role that its selector finds."""
        own = [rule.roles for rule in self.spread if rule.selector == selector]
        if not own or any(not roles or role in roles for roles in own):
            return True
        return any(one.name == role and one.labels for one in self.roles)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        raise_all(self._faults())
        return self

    def _faults(self) -> Faults:
        if len(self.roles) > 1 or self.placement or self.affinity or self.anti_affinity or self.spread:
            yield from self.faults_of_role_names()
        if all(role.min_replicas == 0 for role in self.roles):
            yield conflict("must be at least 1 in some role of a gang", "roles", 0, "minReplicas")
        if self.hold_until and not self.hold:
            yield InputError(
                "is required with holdUntil, to say why the gang waits", ("hold",), code="missingField"
            )
        if self.faults and not self.hold:
            yield InputError(
                "is required with faults. Put the mended gang in the place of this one.",
                ("hold",),
                code="missingField",
            )
        if self.throughput and not any(self.throughput.values()):
            yield InputError("must be above 0 for some model", ("throughput",))
        if self.flavors:
            yield from faults_of_choices(self.flavors, [role.name for role in self.roles])
        if self.placement:
            yield from self._faults_of_placement()

    def pod_rules(self) -> Iterator[tuple[Affinity | Spread, Place]]:
        """Its affinities, anti-affinities and spreads, each with its place in the gang."""
        yield from ((rule, ("affinity", at)) for at, rule in enumerate(self.affinity))
        yield from ((rule, ("antiAffinity", at)) for at, rule in enumerate(self.anti_affinity))
        yield from ((rule, ("spread", at)) for at, rule in enumerate(self.spread))

    def faults_of_role_names(self) -> Faults:
        """Those that it gives twice, and those that it uses and lacks."""
        known, names = [role.name for role in self.roles], NameLookup()
        yield from repeats("role", known, ("roles",))
        for rule, place in self.pod_rules():
            yield from repeats("role", rule.roles, (*place, "roles"), ())
            for name in rule.roles:
                yield from names.unknown("role", name, known, (*place, "roles"))
        for position, pod in enumerate(self.placement):
            if pod.role not in known:
                yield from names.unknown("role", pod.role, known, ("placement", position, "role"))

    def _faults_of_placement(self) -> Faults:
        roles = {role.name: role for role in self.roles}
        for position, pod in enumerate(self.placement):
            if (role := roles.get(pod.role)) is None:
                continue
            if pod.index >= role.replicas:
                cause = f"the indexes of {quoted(role.name)} run from 0 to {role.replicas - 1}"
                yield conflict(cause, "placement", position, "index")
            if pod.gpus and not len(set(pod.gpus)) == len(pod.gpus) == role.gpus:
                cause = f"must name {role.gpus} different GPUs, as its role asks, or none"
                yield conflict(cause, "placement", position, "gpus")
            if pod.nics and not len(set(pod.nics)) == len(pod.nics) == role.nics:
                cause = f"must name {role.nics} different NICs, as its role asks, or none"
                yield conflict(cause, "placement", position, "nics")
        yield from repeats("pod", (f"{p.role}-{p.index}" for p in self.placement), ("placement",), ("index",))


def stated_levels(gang: Gang) -> Iterator[tuple[str | None, Place]]:
    groups: list[tuple[Within, Place]] = [(gang.topology, ("topology",))]
    for r, role in enumerate(gang.roles):
        groups.append((role.topology, ("roles", r, "topology")))
        groups += [(rule, ("roles", r, "slices", s)) for s, rule in enumerate(role.slices)]
    for group, place in groups:
        if group.required or group.preferred:
            yield group.required, (*place, "required")
            yield group.preferred, (*place, "preferred")
    if gang.spares:
        yield gang.spares.level, ("spares", "level")
    if gang.topology.exclusive:
        yield gang.topology.exclusive, ("topology", "exclusive")
    if gang.affinity or gang.anti_affinity or gang.spread:
        yield from ((rule.level, (*place, "level")) for rule, place in gang.pod_rules())
