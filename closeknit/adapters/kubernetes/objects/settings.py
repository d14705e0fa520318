"""What a translation is told, beside the objects.

Files and the binder share one translation, and differ in this:

- In files, all pods are placed but DaemonSets' and static ones. The binder places those that it steers, and
  those with its scheduler names.
- In files, a missing DeviceClass stands for the driver of its name. In the binder, the gang waits.
- In files, ResourceSlices without Nodes each name a node, where only devices are counted.
- In files, Kueue's queues are enforced. The binder leaves them to Kueue, and never preempts or moves its
  gangs.
- The binder makes no claims, so a pod waits there for an extended resource that only a DeviceClass serves.
- The time of files is that of their newest pod or heartbeat. A running gang counts as past `minRuntime`,
  unless that of its KAI queue still protects it.
- In the binder, a gang is `movable` only if a controller would make its pods again.
"""

from dataclasses import dataclass, field

from closeknit import defaults
from closeknit.adapters.context import RoundContext
from closeknit.models import ClusterSpares, Options


@dataclass(frozen=True)
class ObjectSource:
    """All that differs between a live cluster and files. A rule asks for the one fact that it rests on."""

    is_complete: bool
    """An object that is not here does not exist. Otherwise it may not have been dumped, and what can be
    told without it stands in: a node, a claim, a DeviceClass, a scheduler's own PriorityClasses.
    """
    is_reconciled: bool
    """Controllers and Kueue act on the objects, and a gang waits for them. Otherwise what they would do is
    foreseen: claims come of templates, volumes bind, jobs get their PodGroups, and Kueue's quotas count.
    """
    has_clock: bool
    """The time is the true one, so an unready node goes, and a gang that has just begun is spared."""
    has_binder: bool
    """Our binder carries the plan out. It makes no claims or pods, and gives no other scheduler's shares."""

    def lacks(self, what: str, advice: str) -> str:
        return f"{what} does not exist" if self.is_complete else f"{what} is not in the files. {advice}"


LIVE = ObjectSource(is_complete=True, is_reconciled=True, has_clock=True, has_binder=True)
FILES = ObjectSource(is_complete=False, is_reconciled=False, has_clock=False, has_binder=False)


@dataclass(frozen=True)
class Settings:
    schedulers: frozenset[str] | None = None
    """The `schedulerName`s whose pods are placed. None is all. The other pods only take up room."""
    levels: tuple[str, ...] | None = None
    """Node labels, widest first, in place of the network that would be found."""
    options: Options = field(default_factory=Options)
    not_ready_grace: float = defaults.NOT_READY_GRACE
    """Seconds after which a node that is not ready counts as gone. Until then it takes no new pods."""
    source: ObjectSource = LIVE
    context: RoundContext = field(default_factory=RoundContext)
    spares: tuple[ClusterSpares, ...] = ()
    """Their levels are node labels."""
    all_movable: bool = False
    """Running gangs are read in full, as if they were to be placed again. Those that could be are movable."""
