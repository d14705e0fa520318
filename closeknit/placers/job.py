"""The job that a placer is asked about."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingJob:
    """A job that waits. Its pods are alike, and start together or not at all."""

    name: str = ""
    """As the trace has it."""
    pods: int
    """How many it has."""
    gpus_per_pod: float = 0
    """Below 1 for a share of a GPU."""
    required: str | None = None
    """The level of which one domain must hold all its pods."""
    preferred: str | None = None
    """The level of which it would like one domain to."""
    slices: tuple[tuple[str, int], ...] = ()
    """Pairs of a level and a size, widest first. Each run of so many pods must stay in one domain there."""
    mixes_models: bool = False
    """Whether its GPUs may be of several models."""
    priority: int = 0
    """Jobs are offered by this, highest first, and then by arrival."""
    queue: str | None = None
    """The replay keeps its limits for you."""
    waited: float = 0
    """Seconds, in all its waits so far."""
    estimate: float | None = None
    """The seconds that it says it will run from now. It may be wrong, or unknown."""
