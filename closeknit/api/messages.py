"""What passes between the server and a worker. Times are on the monotonic clock, which processes share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from closeknit.api.settings import RequestLimits

OUT_OF_MEMORY = 3
"""The exit status of a worker that has run out."""


@dataclass(frozen=True)
class WorkRequest:
    """It is sent with the size of its body, and then comes the body."""

    request_id: str
    path: str
    query: Mapping[str, str]
    content_type: str
    gzipped: bool
    arrived: float
    limits: RequestLimits
    greedy_only: bool = False
    """All searches are taken, so only greedy may run."""


@dataclass(frozen=True)
class PlanQuality:
    """Of a plan, for the metrics."""

    status: str
    gpu_gap: float | None
    """The part of the bound on GPUs that it does not start."""
    hop_gap: int | None


@dataclass(frozen=True)
class Reply:
    body: bytes
    media_type: str = "application/json"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    quality: PlanQuality | None = None


@dataclass(frozen=True)
class Fallback:
    """What to answer if nothing better comes in time."""

    answer: Reply
    deadline: float
    cost: float
    """Seconds that a worker took to get this far."""


@dataclass(frozen=True)
class Ready:
    """The worker can take a request."""


@dataclass(frozen=True)
class Accepted:
    """The worker has begun to read a request."""
