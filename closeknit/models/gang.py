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
    require_unique,
    unstated,
    validated_once,
)
from closeknit.models.errors import InputError, Place, quoted, require_known, unknown
from closeknit.models.flavor import FlavorChoice, check_choices
from closeknit.models.limits import MAX_ROLES
from closeknit.models.role import Role, Within
from closeknit.models.selection import NodeSet, Weight
from closeknit.models.slowdown import StatedSlowdown
from closeknit.models.spares import Spares
from closeknit.models.units import Duration

Selector = dict[Name, Text]
"""Labels that a pod must all have. An empty selector matches every pod."""


def matches(selector: Mapping[str, str], labels: Mapping[str, str]) -> bool:
    return selector.items() <= labels.items()


class Topology(Within):
    patience: Duration | None = None
    balance: bool = False
    exclusive: Name | None = None


class Affinity(Document):
    """Also an anti-affinity. With a `selector` it is about other gangs, and otherwise about its own roles."""

    roles: tuple[Name, ...] = ()
    """By default, all."""
    level: Name = "node"
    required: bool = False
    selector: Selector | None = None
    weight: Weight = Field(default=1, exclude_if=lambda weight: weight == 1)
    by_pod: bool = Field(default=False, exclude_if=not_)
    """An affinity is met as if pods started one by one, and a preferred anti-affinity counts each pod."""
    ignore_missing_level: bool = Field(default=False, exclude_if=not_)
    """Pods on nodes that lack the level are not counted."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.selector is None and (self.by_pod or self.ignore_missing_level):
            raise InputError("is required with byPod or ignoreMissingLevel", ("selector",))
        return self


class Spread(Document):
    selector: Selector
    level: Name
    max_skew: Annotated[Count, Field(ge=1)] = 1
    roles: tuple[Name, ...] = ()
    """By default, all."""
    required: bool = Field(default=True, exclude_if=bool)
    min_domains: Annotated[Count, Field(ge=1)] = Field(default=1, exclude_if=lambda least: least == 1)
    """With fewer domains, the emptiest counts as having no pod."""
    nodes: NodeSet | None = Field(default=None, exclude_if=unstated)
    """Those whose domains are compared, and whose pods are counted."""


class Pod(Document):
    """Where one pod runs, or is to run."""

    role: Name
    index: Count
    node: Name
    gpus: tuple[Name, ...] = ()
    nics: tuple[Name, ...] = ()
    devices: dict[str, tuple[Name, ...]] = Field(default_factory=dict, exclude_if=not_)
    """The answer to each device request."""
    flavors: tuple[Name, ...] = Field(default=(), exclude_if=not_)


class Dependency(Document):
    """It is met once another gang has started or ended. One on a gang that the round lacks is met."""

    gang: Name
    event: Literal["start", "end"] = "end"
    delay: Duration = 0


class HoldEnd(Document):
    """A hold ends once so long has passed, and its dependencies are met."""

    seconds: Duration = 0
    after: tuple[Dependency, ...] = ()
    any: bool = False
    """One of them is enough."""


_ANYWHERE: Topology = Topology()
Priority = Annotated[int, Field(ge=-(2**31), le=2**32), BeforeValidator(no_bool)]
"""Kubernetes' are signed numbers of 32 bits, and Slurm's unsigned."""


class Gang(Document):
    name: Name
    queue: Name | None = None
    priority: Priority = 0
    waited: Duration = 0
    overdue: bool | None = Field(default=None, exclude_if=unstated)
    """Whether it may be released if it is broken. By default, once it has waited for `repairTimeout`."""
    duration: Duration | None = None
    labels: dict[Name, Text] = Field(default_factory=dict)
    topology: Topology = Field(default_factory=lambda: _ANYWHERE)
    roles: tuple[Role, ...] = Field(min_length=1, max_length=MAX_ROLES)
    affinity: tuple[Affinity, ...] = ()
    anti_affinity: tuple[Affinity, ...] = ()
    spread: tuple[Spread, ...] = ()
    flavors: tuple[FlavorChoice, ...] = Field(default=(), max_length=4 * MAX_ROLES)
    throughput: dict[Name, Annotated[float, Field(ge=0, le=1e12)]] = Field(default_factory=dict)
    slowdown: StatedSlowdown | None = Field(default=None, exclude_if=unstated)
    """In place of the round's, at the levels that it names."""
    preemptible: bool = False
    preempts: bool = True
    movable: bool = False
    ran_for: Duration | None = None
    since_checkpoint: Duration | None = Field(default=None, exclude_if=unstated)
    min_runtime: Duration = Field(default=0, exclude_if=not_)
    """It counts where it is longer than the round's."""
    hold: Annotated[str, Field(min_length=1, max_length=2000)] | None = None
    """Why it gets no new pod in this round."""
    hold_until: HoldEnd | None = Field(default=None, exclude_if=unstated)
    """For forecasts, in which a hold otherwise lasts for ever."""
    spares: Spares | None = Field(default=None, exclude_if=unstated)
    """Nodes to keep beside it, in each domain that it uses."""
    placement: tuple[Pod, ...] = ()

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
        if len(self.roles) > 1:
            require_unique("role", (role.name for role in self.roles), ("roles",))
        if all(role.min_replicas == 0 for role in self.roles):
            raise InputError("must be at least 1 in some role of a gang", ("roles", 0, "minReplicas"))
        if self.hold_until and not self.hold:
            raise InputError("is required with holdUntil, to say why the gang waits", ("hold",))
        if self.throughput and not any(self.throughput.values()):
            raise InputError("must be above 0 for some model", ("throughput",))
        if self.affinity or self.anti_affinity or self.spread:
            self._check_affinities()
        if self.flavors:
            check_choices(self.flavors, [role.name for role in self.roles])
        if self.placement:
            self._check_placement()
        return self

    def pod_rules(self) -> Iterator[tuple[Affinity | Spread, Place]]:
        """Its affinities, anti-affinities and spreads, each with its place in the gang."""
        yield from ((rule, ("affinity", at)) for at, rule in enumerate(self.affinity))
        yield from ((rule, ("antiAffinity", at)) for at, rule in enumerate(self.anti_affinity))
        yield from ((rule, ("spread", at)) for at, rule in enumerate(self.spread))

    def _check_affinities(self) -> None:
        names = [role.name for role in self.roles]
        for rule, place in self.pod_rules():
            require_unique("role", rule.roles, (*place, "roles"), ())
            for name in rule.roles:
                require_known("role", name, names, (*place, "roles"))

    def _check_placement(self) -> None:
        roles = {role.name: role for role in self.roles}
        for position, pod in enumerate(self.placement):
            place = ("placement", position)
            role = roles.get(pod.role)
            if role is None:
                raise InputError(unknown("role", pod.role, roles), (*place, "role"))
            if pod.index >= role.replicas:
                cause = f"the indexes of {quoted(role.name)} run from 0 to {role.replicas - 1}"
                raise InputError(cause, (*place, "index"))
            if pod.gpus and not len(set(pod.gpus)) == len(pod.gpus) == role.gpus:
                cause = f"must name {role.gpus} different GPUs, as its role asks, or none"
                raise InputError(cause, (*place, "gpus"))
            if pod.nics and not len(set(pod.nics)) == len(pod.nics) == role.nics:
                cause = f"must name {role.nics} different NICs, as its role asks, or none"
                raise InputError(cause, (*place, "nics"))
        require_unique("pod", (f"{p.role}-{p.index}" for p in self.placement), ("placement",), ("index",))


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
