"""What a translation is told, beside the objects."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from closeknit import defaults
from closeknit.models import Options


@dataclass(frozen=True)
class Elsewhere:
    """What the other files of a round say of its nodes and queues."""

    has_nodes: bool
    has_network: bool
    levels: Callable[[Collection[str]], tuple[tuple[str, ...], tuple[str, ...]]]
    """The levels and side levels that they give these nodes."""
    stated_levels: tuple[str, ...]
    """Those of a round, which no others can join."""
    labels: Callable[[], dict[str, dict[str, str]]]
    """Of each node that a round lists."""
    queues: frozenset[str] = frozenset()
    """Those that a round lists."""


@dataclass(frozen=True)
class Settings:
    schedulers: frozenset[str] | None = None
    """The `schedulerName`s whose pods are placed. None is all. The other pods only take up room."""
    levels: tuple[str, ...] | None = None
    """Node labels, widest first, in place of the network that would be found."""
    options: Options = field(default_factory=Options)
    not_ready_grace: float = defaults.NOT_READY_GRACE
    """Seconds after which a node that is not ready counts as gone. Until then it takes no new pods."""
    live: bool = True
    """The objects are all that a cluster has, so a gang waits for whatever is missing.

    False is for files: job manifests become pods, claim templates stand in for claims, a kind that was not
    dumped is done without, and no node counts as gone.
    """
    elsewhere: Elsewhere | None = None
