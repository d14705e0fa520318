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


@dataclass(frozen=True)
class Limits:
    body: int
    """Bytes, both as sent and unzipped."""
    seconds: float
    """The longest time limit."""
    memory: int
    """Bytes, for each worker and for each search process."""


@dataclass(frozen=True)
class Settings:
    workers: int
    queue: int
    limits: Limits
    token: str | None = field(default=None, repr=False)
