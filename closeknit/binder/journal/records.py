"""The stored format of the journal. Gangs go by their names, and times are in seconds since 1970."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from closeknit.adapters import kubernetes
from closeknit.binder.journal.backoff import BackoffEntry
from closeknit.binder.journal.restarts import GangSeats, GpuFault
from closeknit.binder.settings import BinderSettings
from closeknit.models import ClusterSpares, FinishedGang, Gang, Options, Pod, Reservation
from closeknit.models.document import Document
from closeknit.models.round import Version


class Flags(Document):
    """Those that bear on the round."""

    schedulers: tuple[str, ...]
    levels: tuple[str, ...] | None = None
    options: Options
    not_ready_grace: float
    evictions_per_hour: int
    spares: tuple[ClusterSpares, ...] = ()

    @classmethod
    def of(cls, settings: BinderSettings) -> "Flags":
        own = settings.translation
        return cls(
            schedulers=tuple(sorted(own.schedulers or ())),
            levels=own.levels,
            options=own.options,
            not_ready_grace=own.not_ready_grace,
            evictions_per_hour=settings.evictions_per_hour,
            spares=own.spares,
        )

    def settings(self, namespace: str) -> BinderSettings:
        own = kubernetes.Settings(frozenset(self.schedulers), self.levels, self.options, self.not_ready_grace)
        return BinderSettings(replace(own, spares=self.spares), namespace, self.evictions_per_hour)


class Victim(Document):
    evicts_after: float
    """As the plan that stopped it said."""
    until: float
    """When it is forgotten, whether or not its pods have come back."""
    owner: str | None = None
    """The uid of a lone pod's controller, whose next pod may be a gang of another name."""


class Memory(Document):
    """What the binder has seen and the cluster does not show, for its successor and for snapshots."""

    version: Version = 1
    flags: Flags | None = None
    broken: dict[str, float] = Field(default_factory=dict)
    """Since when each has been short of its minimum, having lost a member."""
    growing: tuple[str, ...] = ()
    """Short of their minimum with no member lost, as when a job has been scaled up."""
    stopped: dict[str, float] = Field(default_factory=dict)
    """When each gang that ran a short while ago was left without a bound pod."""
    victims: dict[str, Victim] = Field(default_factory=dict)
    finished: tuple[dict[str, Any], ...] = ()
    """What is kept of the pods that have succeeded and been deleted."""
    refusals: dict[str, BackoffEntry] = Field(default_factory=dict)
    holds: dict[str, str] = Field(default_factory=dict)
    """The policy's."""
    history: tuple[FinishedGang, ...] = ()
    seatings: dict[str, GangSeats] = Field(default_factory=dict)
    gpu_faults: dict[str, GpuFault] = Field(default_factory=dict)
    """By node."""


class Intent(Document):
    """A gang's part of a plan, until it is carried out."""

    gang: str
    pods: tuple[Pod, ...] = ()
    """The places that are held for it."""
    uids: tuple[str | None, ...] = ()
    """The pod of each place, where it is known."""
    until: float
    """When those are given up."""
    victims: dict[str, str] = Field(default_factory=dict)
    """The pods that must go first, by uid, each with the gang that it goes for."""
    moved: Gang | None = None
    """A gang that is moved holds its new places also while it has no pods."""
    owner: str | None = None
    """The uid of a moved pod's controller, whose next pod may have another name."""
    selected: bool = False
    """Its volumes have been told their nodes."""


class BindAttempt(Document):
    """From before a gang's first binding is sent, until it has been whole and undisputed for a while."""

    gang: str
    uids: tuple[str, ...]
    """The pods that may have been sent a binding."""
    since: float
    whole: bool = False


class Contents(Document):
    version: Version = 1
    intents: tuple[Intent, ...] = ()
    attempts: tuple[BindAttempt, ...] = ()
    evictions: tuple[tuple[float, int], ...] = ()
    """When, and how many pods."""
    reservations: tuple[Reservation, ...] = ()
    """Those of starving gangs."""
    sharing: dict[str, Any] = Field(default_factory=dict)
    """What time-sharing remembers. It has a version of its own."""
