"""What the binder has seen and the cluster does not show, for its successor and for `closeknit snapshot`."""

from typing import Any

from pydantic import Field

from closeknit.adapters import kubernetes
from closeknit.binder.backoff import Refusal
from closeknit.binder.settings import Settings
from closeknit.models import Options
from closeknit.models.document import Document
from closeknit.models.round import Version


class Flags(Document):
    """Those that bear on the round."""

    schedulers: tuple[str, ...]
    levels: tuple[str, ...] | None = None
    options: Options
    not_ready_grace: float
    evictions_per_hour: int

    @classmethod
    def of(cls, settings: Settings) -> "Flags":
        own = settings.translation
        return cls(
            schedulers=tuple(sorted(own.schedulers or ())),
            levels=own.levels,
            options=own.options,
            not_ready_grace=own.not_ready_grace,
            evictions_per_hour=settings.evictions_per_hour,
        )

    def settings(self, namespace: str) -> Settings:
        own = kubernetes.Settings(frozenset(self.schedulers), self.levels, self.options, self.not_ready_grace)
        return Settings(own, namespace, self.evictions_per_hour)


class Victim(Document):
    evicts_after: float
    """As the plan that stopped it said."""
    until: float
    """When it is forgotten, whether or not its pods have come back."""
    owner: str | None = None
    """The uid of a lone pod's controller, whose next pod may be a gang of another name."""


class Memory(Document):
    """Gangs go by their names, and times are in seconds since 1970."""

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
    refusals: dict[str, Refusal] = Field(default_factory=dict)
    holds: dict[str, str] = Field(default_factory=dict)
    """The policy's."""
