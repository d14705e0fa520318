"""What an operator chooses, and the limits that every request meets."""

from dataclasses import dataclass, field

MAX_FILES = 50_000
MAX_EXPANSION = 2_000_000
"""Names and GPUs that ranges and counts are written out to. Merging writes some out twice."""
MAX_PODS = 1_000_000
MAX_DEVICES = 4_000_000
"""GPUs, NICs and other devices, over all nodes."""
MAX_LABELS = 10_000_000
"""Labels, taints and resources, over all nodes. A range repeats them for each."""
EFFORT_PER_SECOND = 1000
MAX_CONNECTIONS = 1000
HEADER_SECONDS = 10.0
KEEP_ALIVE_SECONDS = 75
"""Longer than a scheduler's loop, and than most proxies wait."""
BODY_SECONDS = 30.0
"""For a whole body, beyond what its size earns it, and for any pause in it."""
SLOWEST = 2**18
"""Bytes a second that a body or an answer must keep up."""


@dataclass(frozen=True)
class RequestLimits:
    body: int
    """Bytes, both as sent and unzipped."""
    seconds: float
    """The longest time limit."""
    memory: int
    """Bytes, for each worker and for each search process."""


@dataclass(frozen=True)
class ServiceSettings:
    workers: int
    queue: int
    limits: RequestLimits
    token: str | None = field(default=None, repr=False)
    hosts: frozenset[str] = frozenset()
    """The names by which callers know the service, in lower case."""
    host: str = "localhost"
    """Where it listens."""
